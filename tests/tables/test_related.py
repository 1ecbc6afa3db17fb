import numpy as np
import pandas as pd
import pytest
from shop import DAY, START, orders, payments, unscaled

import tfhnn
from tfhnn import DataWarning, GroupFeatures, InputError, TableClassifier

RNG = np.random.default_rng(0)
ROWS, Y = orders()
PAID = payments()
USERS = pd.DataFrame({"user_id": range(300), "date": START + RNG.integers(100, 200, 300) * DAY})
VISITS = pd.DataFrame(
    {
        "visit_id": range(2000),
        "user_id": RNG.integers(300, size=2000),
        "date": START + RNG.integers(200, size=2000) * DAY,
    }
)
ITEMS = pd.DataFrame(
    {"visit_id": RNG.integers(2000, size=5000), "count": RNG.integers(9, size=5000)}
)
PRODUCTS = pd.DataFrame({"id": range(50), "price": RNG.lognormal(size=50)})


def earlier_mean(events, column):
    pairs = USERS.merge(events, on="user_id", suffixes=("", " of event"))
    return pairs[pairs["date of event"] < pairs.date].groupby("user_id")[column].mean()


def test_a_second_hop_brings_the_columns_of_a_lookup_table(tmp_path):
    visits = VISITS.assign(product_id=VISITS.visit_id % 50)
    model = GroupFeatures([], time="date").fit(
        USERS, None, {"visits": visits, "products": PRODUCTS}
    )
    expected = earlier_mean(visits.assign(price=PRODUCTS.price[visits.product_id].values), "price")
    name = "mean of products.price in visits over user_id"
    assert np.allclose(unscaled(model, USERS)[name][expected.index], expected, atol=0.01)
    assert len({*model.get_feature_names_out()}) == model.transform(USERS).shape[1]
    model.save(tmp_path / "m")
    dearer = {"products": PRODUCTS.assign(price=PRODUCTS.price + 1)[::-1]}
    heard = unscaled(tfhnn.load(tmp_path / "m"), USERS, dearer)
    assert np.allclose(heard[name][expected.index], expected + 1, atol=0.01)


def test_undated_details_take_their_parents_time():
    model = GroupFeatures([], time="date").fit(USERS, None, {"items": ITEMS, "visits": VISITS})
    expected = earlier_mean(ITEMS.merge(VISITS), "count")
    heard = unscaled(model, USERS)["mean of items.count over user_id"]
    assert np.allclose(heard[expected.index], expected, atol=0.01)


def test_labels_pass_through_an_id_that_only_a_related_table_has():
    people = pd.DataFrame({"person": range(900), "town": np.arange(900) % 30})
    rows, y = people[["person"]], people.town % 2
    model = TableClassifier(["person", "town"]).fit(rows[:600], y[:600], {"people": people})
    assert model.score(rows[600:], y[600:]) == 1


def test_a_row_hears_all_its_undated_details():
    baskets = pd.DataFrame(
        {"basket_id": RNG.integers(500, size=1500), "product_id": RNG.integers(50, size=1500)}
    )
    rows = baskets[["basket_id"]].drop_duplicates()
    model = GroupFeatures([]).fit(rows, None, {"lines": baskets, "products": PRODUCTS})
    prices = PRODUCTS.price[baskets.product_id].groupby(baskets.basket_id.values).mean()
    heard = unscaled(model, rows)["mean of products.price in lines over basket_id"]
    assert np.allclose(heard, prices[rows.basket_id], atol=0.01)


@pytest.mark.parametrize("kind", [str, float, "category", "uint16"])
def test_ids_match_across_types_and_spellings_of_the_column(kind):
    def features(visits):
        return GroupFeatures(["user_id"], time="date").fit_transform(USERS, None, {"v": visits})

    other = VISITS.astype({"user_id": kind}).rename(columns={"user_id": "UserID", "date": "Date"})
    assert np.array_equal(features(other), features(VISITS))


def test_each_table_may_have_its_own_name_for_the_time():
    renamed = {"paid": PAID.rename(columns={"date": "paid_at"})}
    with pytest.raises(InputError, match=r"heard before they happened.*\['date', 'paid_at'\]"):
        GroupFeatures(["customer"], time="date").fit(ROWS, Y, renamed)
    model = GroupFeatures(["customer"], time=["date", "paid_at"]).fit(ROWS, Y, renamed)
    plain = GroupFeatures(["customer"], time="date").fit(ROWS, Y, {"paid": PAID})
    assert np.array_equal(model.transform(ROWS, renamed), plain.transform(ROWS))


@pytest.mark.parametrize("spell", ["%Y%m%d", "%s"])
def test_dates_as_numbers_do_not_pass_for_facts(spell):
    refunds = PAID.assign(refund_date=PAID.date.dt.strftime(spell).astype(int)).drop(columns="date")
    with pytest.raises(InputError, match="dates in 'refund_date'"):
        GroupFeatures(["customer"], time="date").fit(ROWS, Y, {"refunds": refunds})


def test_new_rows_of_a_lookup_table_leave_the_others():
    facts = pd.DataFrame({"user_id": range(300), "size": range(300)})
    model = GroupFeatures(["user_id"], time="date").fit(USERS, None, {"facts": facts[:200]})
    heard = unscaled(model, USERS, {"facts": facts[150:].assign(size=-1)})
    assert np.allclose(
        heard["mean of facts.size over user_id"], [*range(150), *[-1] * 150], atol=0.01
    )


def test_a_lookup_table_may_have_dates_from_the_past_only():
    born = pd.DataFrame({"user_id": range(300), "day": START - 900 * DAY, "size": range(300)})
    model = GroupFeatures(["user_id"], time="date").fit(USERS, None, {"facts": born})
    assert "mean of facts.size over user_id" in model.get_feature_names_out()
    with pytest.raises(InputError, match="dates in 'day'"):
        model.fit(USERS, None, {"facts": born.assign(day=START + 900 * DAY)})


def test_an_undated_table_does_not_give_the_labels_away():
    rows, y = (
        pd.DataFrame({"order_id": range(1500), "amount": ROWS.amount}),
        pd.Series(Y, name="bad"),
    )
    with pytest.warns(DataWarning, match="holds the labels"):
        model = TableClassifier([]).fit(rows, y, {"copy": rows.assign(bad=Y)})
    assert model.summary_.auc < 0.6


@pytest.mark.parametrize(
    ("visits", "message"),
    [
        (VISITS.assign(user_id=VISITS.user_id.map("{:04}".format)), "leading zeros"),
        (VISITS.assign(user_id=VISITS.user_id.map("u{}".format)), "would not match"),
        (VISITS.assign(user_id=VISITS.user_id + 1000), "none of the ids in column 'user_id'"),
        (VISITS.drop(columns="user_id"), "no column of ids leads to it"),
        (VISITS.assign(date=VISITS.date.dt.day), "holds numbers there"),
        (VISITS.assign(date=VISITS.date + 900 * DAY), "no row that is as early"),
    ],
)
def test_faults_name_the_table(visits, message):
    with pytest.raises(InputError, match=f"related table 'visits'.*{message}"):
        GroupFeatures(["user_id"], time="date").fit(USERS, None, {"visits": visits})


def test_a_table_that_cannot_be_used_beside_one_that_can_is_named():
    related = {"paid": PAID, "notes": pd.DataFrame({"text": ["a", "b"]})}
    with pytest.warns(DataWarning, match="'notes' is not used"):
        model = TableClassifier(["customer"], time="date").fit(ROWS, Y, related)
    assert "Skipped the table notes" in str(model.summary_)
    assert np.array_equal(model.predict(ROWS, related), model.predict(ROWS))
    with pytest.raises(InputError, match="no related table 'other'"):
        model.predict(ROWS, {"other": PAID})
