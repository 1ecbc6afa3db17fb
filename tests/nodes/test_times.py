import datetime

import numpy as np
import pandas as pd
import pytest

import tfhnn
from tfhnn import Hypergraph, InputError, NodeClassifier
from tfhnn.cli import main

GROUPS, DAYS = [["a", "b"], ["b", "c"], ["c", "d"]], ["2024-01-03", "2024-01-01", "2024-01-02"]
SECONDS = (1_704_067_200 + 86_400 * np.array([2, 0, 1])).tolist()
HG = Hypergraph(GROUPS, kinds=["x", "y", "x"], times=DAYS)


@pytest.mark.parametrize(
    "times",
    [
        SECONDS,
        np.array(DAYS, "M8[D]"),
        [*map(datetime.date.fromisoformat, DAYS)],
        pd.Series(pd.to_datetime(DAYS)),
        pd.to_datetime(DAYS, utc=True).tz_convert("Asia/Tokyo"),
    ],
)
def test_times_are_seconds(times):
    assert Hypergraph(GROUPS, times=times).times.tolist() == HG.times.tolist() == SECONDS


@pytest.mark.parametrize(
    "times",
    [[1, 2], [1, 2, None], [1, 2, np.nan], [*DAYS[1:], "soon"], [*DAYS[1:], "2024-01-01T00:00Z"]],
)
def test_bad_times_are_refused(times):
    with pytest.raises(InputError, match="`times`"):
        Hypergraph(GROUPS, times=times)


@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_times_survive_changes_and_files(suffix, tmp_path):
    changed = HG.with_nodes(["e"]).reweighted(weights=[1, 2, 3]).with_kinds(HG.kinds)
    assert changed.of_kind("x").times.tolist() == SECONDS[::2]
    tfhnn.write_hypergraph(changed, path := tmp_path / f"g.{suffix}")
    assert tfhnn.read_hypergraph(path, time_column="time").times.tolist() == SECONDS


def test_the_latest_groups_are_held_out():
    assert tfhnn.split_hyperedges(HG, share=0.3)[1].hyperedges == [("a", "b")]


def drifting(seed=0):
    """Everyone changes class at time 70, and groups follow the classes of their day."""
    rng = np.random.default_rng(seed)
    before, after, times = *rng.integers(3, size=(2, 900)), rng.integers(100, size=2500)
    pools = (np.flatnonzero((after if t >= 70 else before) == rng.integers(3)) for t in times)
    return Hypergraph([rng.choice(pool, 4) for pool in pools], range(900), times=times), after


def test_recent_groups_count_for_more_where_that_helps(tmp_path):
    hg, y = drifting()
    labels = dict(enumerate(y[:400]))
    timed, plain = (NodeClassifier().fit(one, None, labels) for one in (hg, hg.with_times(None)))
    assert (
        np.mean(timed.predict()[400:] == y[400:]) > np.mean(plain.predict()[400:] == y[400:]) + 0.1
    )
    timed.save(tmp_path / "m")
    assert np.allclose(
        tfhnn.load(tmp_path / "m").predict_proba(hg), timed.predict_proba(), atol=1e-5
    )
    with pytest.raises(InputError, match="their times"):
        timed.predict(hg.with_times(None))
    shuffled = hg.with_times(np.random.default_rng(0).permutation(hg.times))
    assert "half_life" not in NodeClassifier().fit(shuffled, None, labels).summary_.settings


def test_the_command_line_reads_them(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    hg, y = drifting()
    tfhnn.write_hypergraph(hg, "g.csv")
    tfhnn.io.write_table({"node": range(400), "label": y[:400]}, "y.csv")
    assert (
        main(["classify", "g.csv", "--labels", "y.csv", "--time-column", "time", "--save", "m"])
        == 0
    )
    assert "half_life" in capsys.readouterr().err
    assert main(["predict", "m", "g.csv", "--time-column", "time"]) == 0


def test_nodes_that_arrive_after_the_labels_get_an_estimate_from_the_last_to_arrive():
    rng = np.random.default_rng(0)
    y = np.repeat(rng.integers(2, size=300), 5)  # only a node's own cohort tells its class
    hg = Hypergraph(np.arange(1500).reshape(-1, 5), times=range(300))
    later = NodeClassifier().fit(hg, None, dict(enumerate(y[:1000]))).summary_
    assert (later.rows.min(), later.accuracy < 0.65) == (750, True)
    among = {node: y[node] for node in rng.permutation(1500)[:1000]}
    assert NodeClassifier().fit(hg, None, among).summary_.accuracy > 0.9
