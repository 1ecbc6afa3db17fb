import copy
import datetime
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from shop import DAY, START, orders, payments, unscaled
from sklearn.metrics import roc_auc_score

import tfhnn
from tfhnn import DataWarning, GroupFeatures, InputError, TableClassifier
from tfhnn.propagation.timeline import Timeline

ROWS, Y = orders()
PAID = payments()
OPTIONS = {"groups": ["customer", "device", "bank"], "time": "date", "label_delay": "7d"}
EARLY = (ROWS.date < START + 120 * DAY).to_numpy()


@pytest.fixture(scope="module")
def fitted():
    return TableClassifier(**OPTIONS).fit(ROWS[EARLY], Y[EARLY], related={"paid": PAID})


@pytest.fixture
def model(fitted):
    return copy.copy(fitted)


@pytest.mark.parametrize("seed", range(6))
def test_nothing_at_or_after_a_rows_time_changes_its_answer(fitted, seed):
    rng = np.random.default_rng(seed)
    now = START + int(rng.integers(125, 195)) * DAY
    asked, later, y = ROWS.sample(40, random_state=seed).assign(date=now), ROWS[~EARLY], Y[~EARLY]

    def answers(rows, y, paid):
        return copy.copy(fitted).update(rows, y).predict_proba(asked, {"paid": paid})

    expected, future, due = answers(later, y, PAID), later.date >= now, PAID.date >= now
    assert np.array_equal(answers(later[~future], y[~future], PAID[~due]), expected)
    rows = later.assign(amount=later.amount + 50 * future, device=later.device + future)
    paid = PAID.assign(late=PAID.late + 9 * due, bank=PAID.bank + due)
    awaited = later.date + 7 * DAY > now
    assert np.array_equal(answers(rows, np.where(awaited, 1 - y, y), paid), expected)
    assert not np.allclose(answers(later, np.where(awaited, y, 1 - y), PAID), expected)
    assert not np.allclose(answers(later, y, PAID.assign(late=PAID.late + 9 * ~due)), expected)


def test_related_rows_after_the_labels_have_no_say_in_the_fit(fitted):
    cut = {"paid": PAID[PAID.date <= ROWS.date[EARLY].max()]}
    other = TableClassifier(**OPTIONS).fit(ROWS[EARLY], Y[EARLY], related=cut)
    assert np.array_equal(other.predict_proba(ROWS, {"paid": PAID}), fitted.predict_proba(ROWS))


def test_features_are_what_their_names_say(fitted):
    row = pd.DataFrame({"customer": ["c4"], "device": 103, "amount": 1, "date": START + 100 * DAY})
    heard, now = {name: v[0] for name, v in unscaled(fitted, row).items()}, row.date[0]

    def weighed(table, key, value):
        table = table[(table[key] == value) & (table.date < now)]
        return table, 2 ** ((table.date - now) / (15 * DAY))

    own, w = weighed(ROWS.assign(y=Y)[EARLY], "customer", "c4")
    assert heard["mean of amount over customer, 15 days"] == pytest.approx(
        w @ own.amount / w.sum(), 1e-3
    )
    assert heard["number of rows over customer, 15 days"] == pytest.approx(np.log1p(w.sum()), 1e-5)
    ratio = np.log(row.amount[0] / own.amount.mean())
    assert heard["amount against its mean over customer"] == pytest.approx(ratio, abs=0.05)
    w, prior = w * (own.date + 7 * DAY <= now), fitted.target_.prior[1]
    expected = (w @ own.y + 3 * prior) / (w.sum() + 3)
    assert heard["mean of label=1 over customer, 15 days"] == pytest.approx(expected, 1e-5)
    paid, _ = weighed(PAID, "customer", "c4")
    at_bank, w = weighed(PAID, "bank", paid.sort_values("date", kind="stable").bank.iloc[-1])
    assert heard["mean of paid.late over bank, 15 days"] == pytest.approx(
        w @ at_bank.late / w.sum(), 1e-3
    )


def test_the_summary_is_of_the_latest_rows_and_holds_where_risk_is_fleeting():
    rng = np.random.default_rng(0)
    rows, _ = orders(9000, customers=40)
    week = (rows.date - START).dt.days // 7
    y = (rng.random((40, 40)) < 0.3)[rows.customer.str[1:].astype(int), week] * 1
    rows, past = rows.assign(week=week), (rows.date < START + 157 * DAY).to_numpy()  # within a week
    groups = ["customer", ("customer", "week")]
    model = TableClassifier(groups, time="date").fit(rows[past], y[past])
    assert rows.date[past].iloc[model.summary_.rows].min() > START + 100 * DAY
    later = roc_auc_score(y[~past], model.predict_proba(rows[~past])[:, 1])
    assert abs(model.summary_.auc - later) < 0.1
    with pytest.warns(DataWarning, match="does not hold for future rows.*--time-column date"):
        timeless = TableClassifier(groups).fit(rows[past], y[past])
    assert timeless.summary_.auc > 0.9
    assert "time='date'" in str(timeless.summary_)


def test_labels_of_one_day_still_hear_the_related_tables():
    rows = pd.DataFrame({"customer": [f"c{i}" for i in range(400)], "date": START + 200 * DAY})
    paid = payments(6000, customers=400)
    y = paid[paid.date < rows.date[0]].groupby("customer").late.mean()[rows.customer] > 5
    with pytest.warns(DataWarning, match="too short a time"):
        model = TableClassifier(["customer"], time="date").fit(rows, y.to_numpy(), {"paid": paid})
    assert model.summary_.auc > 0.95


def test_the_weekly_routine_equals_one_update(model, tmp_path):
    weeks = [(ROWS.date - START).dt.days.between(a, a + 19).to_numpy() for a in (120, 140, 160)]
    at_once = copy.copy(model).update(ROWS[weeks[0] | weeks[1]], Y[weeks[0] | weeks[1]])
    before = model.predict_proba(ROWS[weeks[2]])
    for week in weeks[:2]:
        rows = ROWS[week].reset_index(drop=True)
        model.update(rows).save(tmp_path / "m")  # the labels come later, and then once too often
        model = tfhnn.load(tmp_path / "m").update(rows[::-1], Y[week][::-1]).update(rows, Y[week])
        model.update(rows)
    assert len(model.history_.own.rows) == (EARLY | weeks[0] | weeks[1]).sum()
    assert np.allclose(
        after := model.predict_proba(ROWS[weeks[2]]),
        at_once.predict_proba(ROWS[weeks[2]]),
        atol=1e-4,
    )
    assert not np.allclose(after, before)


def test_a_related_table_may_come_whole_or_in_any_parts():
    day = (PAID.date - START).dt.days
    model = TableClassifier(["customer"], time="date").fit(
        ROWS[EARLY], Y[EARLY], {"paid": PAID[day < 120]}
    )
    whole = model.predict_proba(ROWS, {"paid": PAID})
    late = day.between(60, 100) & (PAID.index % 50 == 0)
    for parts in (
        [day >= 120],
        [day.between(120, 150), day < -99, day >= 140, day.between(120, 150)],
        [
            day.between(120, 150) | (day == 151) & (PAID.index % 2 == 0),
            (day > 151) | (day == 151) & (PAID.index % 2 == 1),
        ],
        [late | (day >= 120)],
    ):
        updated = copy.copy(model)
        for part in parts:
            updated.update(ROWS[:0], related={"paid": PAID[part]})
        assert np.allclose(updated.predict_proba(ROWS), whole, atol=1e-4)
    corrected = PAID.assign(late=PAID.late + 1)
    assert len(
        model.update(ROWS[:0], related={"paid": corrected}).history_.related.sources["paid"].rows
    ) == len(PAID)


def test_a_late_label_finds_its_row_though_a_number_was_corrected(model):
    model.update(ROWS[~EARLY]).update(ROWS[~EARLY].assign(amount=1.0), Y[~EARLY])
    assert len(model.history_.own.rows) == len(ROWS)


def test_a_copy_of_the_labels_in_a_related_table_does_not_beat_the_delay():
    first, _ = orders(600, customers=10**6)
    rows = pd.concat([first, first.assign(date=first.date + 3 * DAY)], ignore_index=True)
    y = np.tile(np.random.default_rng(0).integers(2, size=600), 2)
    with pytest.warns(DataWarning, match="'outcome' holds the labels"):
        model = TableClassifier(["customer"], time="date", label_delay="20d").fit(
            rows, y, {"all": rows.assign(outcome=y)}
        )
    assert model.summary_.auc < 0.6


def test_a_day_with_no_clock_is_not_heard_on_that_day():
    events = pd.DataFrame({"customer": ROWS.customer, "date": ROWS.date, "n": Y})
    model = GroupFeatures(["customer"], time="date").fit(ROWS, None, {"events": events})
    midnight, morning = (
        unscaled(model, ROWS.assign(date=ROWS.date + h * DAY / 24)) for h in (0, 9)
    )
    assert np.array_equal(
        *(heard["mean of events.n over customer"] for heard in (midnight, morning))
    )


def test_a_long_delay_does_not_hide_a_good_model():
    rows, y = orders(4000)
    with pytest.warns(DataWarning, match="may be too high"):
        assert (
            TableClassifier(["customer"], time="date", label_delay="70d")
            .fit(rows.assign(customer=rows.customer + rows.device.mod(3).astype(str)), y)
            .summary_.auc
            > 0.75
        )


def test_strange_ids_and_stale_tables_are_noticed(fitted):
    later = ROWS[~EARLY]
    with warnings.catch_warnings(action="error"):
        fitted.predict(later)
    with pytest.warns(DataWarning, match="column 'customer' for 0% of these rows"):
        fitted.predict(later.assign(customer=later.customer.str.upper()))
    with pytest.warns(DataWarning, match="'paid' ends at 2024-09"):
        fitted.predict(later.assign(date=later.date + 300 * DAY))


def test_scoring_builds_no_index(model, monkeypatch, tmp_path):
    expected = model.predict_proba(ROWS[:50])
    model.save(tmp_path / "m")
    monkeypatch.delattr(Timeline, "of")
    assert np.array_equal(tfhnn.load(tmp_path / "m").predict_proba(ROWS[:50]), expected)


def test_a_failed_update_leaves_the_model_whole(model):
    history = model.history_
    with pytest.raises(InputError, match="no class 2"):
        model.update(ROWS[:3], [0, 1, 2])
    assert model.history_ is history


def features(dates, **options):
    rows = ROWS.assign(date=dates) if dates is not None else ROWS
    return GroupFeatures(["customer"], time="date", **options).fit_transform(rows, Y)


@pytest.mark.parametrize(
    "spell",
    [
        lambda d: d.dt.strftime("%Y-%m-%d"),
        lambda d: d.dt.strftime("%d/%m/%Y"),
        lambda d: d.dt.strftime("%m/%d/%Y 00:00"),
        lambda d: d.dt.strftime(" %B %d, %Y").where(d.dt.day > 5, d.dt.strftime("%d-%b-%y")),
        lambda d: d.dt.strftime("%Y%m%d").astype(int),
        lambda d: d.dt.strftime("%Y-%m-%d").astype("category"),
        lambda d: d.dt.date,
        lambda d: d.dt.to_period("D"),
        lambda d: d.dt.strftime("%Y%m%d"),
        lambda d: d.astype("datetime64[s]"),
        lambda d: d.dt.tz_localize("UTC").dt.tz_convert("Asia/Tokyo"),
        lambda d: [
            t.tz_localize("UTC").tz_convert(["Asia/Tokyo", "CET"][i % 2]) for i, t in enumerate(d)
        ],
        lambda d: [f"{t:%Y-%m-%d}T0{i % 3}:00:00+0{i % 3}:00" for i, t in enumerate(d)],
    ],
)
def test_dates_however_spelled_give_the_same_features(spell):
    assert np.array_equal(features(spell(ROWS.date)), features(None))


@pytest.mark.parametrize(
    "delay", ["1w", "7 days", "168h", datetime.timedelta(7), np.timedelta64(7, "D"), 7 * DAY]
)
def test_delays_however_spelled_give_the_same_features(delay, tmp_path):
    assert np.array_equal(features(None, label_delay=delay), features(None, label_delay="7d"))
    GroupFeatures(["customer"], time="date", label_delay=delay).fit(ROWS, Y).save(tmp_path / "m")
    assert tfhnn.load(tmp_path / "m").history_.delay == 7 * 86_400


def test_a_few_new_rows_are_read_with_the_fits_order_of_day_and_month():
    model = GroupFeatures(["customer"], time="date")
    model.fit(ROWS.assign(date=ROWS.date.dt.strftime("%d/%m/%Y")), Y)
    written, typed = (ROWS[:1].assign(date=day) for day in ("01/06/2024", "2024-06-01"))
    assert np.array_equal(model.transform(written), model.transform(typed))
    with pytest.raises(InputError, match="'06/25/2024' in column 'date' is not a date like"):
        model.transform(ROWS[:1].assign(date="06/25/2024"))


TEXT = ROWS.date.dt.strftime("%Y-%m-%d %H:%M:%S")


@pytest.mark.parametrize(
    ("dates", "options", "message"),
    [
        (TEXT.mask(ROWS.index == 7, "2024-02-30"), {}, "'2024-02-30' in column 'date'"),
        (TEXT.mask(ROWS.index == 0, "soon"), {}, "'soon' in column 'date'"),
        (ROWS.date.mask(ROWS.index == 7), {}, "no time for 1 of 1,500 rows, first for data row 8"),
        (TEXT.mask(ROWS.index > 7, TEXT + "+01:00"), {}, "with and without a time zone"),
        (["01/02/2024", "03/04/2024"] * 750, {}, "day or the month first"),
        (ROWS.index, {"label_delay": "7d"}, "a number in its unit"),
        (None, {"label_delay": 7}, "like 14d"),
        (None, {"label_delay": "1m"}, "like 14d"),
        (None, {"label_delay": "-1d"}, "like 14d"),
    ],
)
def test_bad_times_are_named(dates, options, message):
    with pytest.raises(InputError, match=message):
        features(dates, **options)


def test_times_with_a_zone_do_not_mix_with_those_without(fitted):
    with pytest.raises(InputError, match="time zone"):
        fitted.predict(ROWS.assign(date=ROWS.date.dt.tz_localize("CET")))
    zoned = {"paid": PAID.assign(date=PAID.date.dt.tz_localize("CET"))}
    with pytest.raises(InputError, match=r"'paid'.*time zone"):
        TableClassifier(**OPTIONS).fit(ROWS, Y, zoned)


def test_numbers_serve_as_times():
    rows = pl.from_pandas(ROWS.assign(date=(ROWS.date - START).dt.days))
    with warnings.catch_warnings(action="error"):
        model = TableClassifier(["customer"], time="date", label_delay=7).fit(rows, Y)
    assert model.summary_.auc > 0.8
