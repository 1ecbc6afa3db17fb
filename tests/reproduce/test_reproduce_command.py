import csv
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("torch")

import torch

pytest.importorskip("matplotlib")

from tfhnn import InputError, datasets
from tfhnn.cli import main
from tfhnn.reproduce import study
from tfhnn.reproduce.catalogue import EXPERIMENTS

SMALL = ["--set", "hidden=32", "--precision", "float32"]
DATA = datasets.make_communities(160, 240, n_classes=3, purity=0.9)


@pytest.fixture(autouse=True)
def own_files(tmp_path, monkeypatch):
    """Named nodes, a column on a scale of its own, and labels for three quarters of the nodes."""
    monkeypatch.chdir(tmp_path)
    groups = DATA.hypergraph.hyperedges
    members = [(f"g{i}", f"n{node}") for i, group in enumerate(groups) for node in group]
    write("groups.csv", ["group", "member"], members)
    X = DATA.features[:, :4] * [1, 1, 1, 1e6]
    write("features.csv", ["node", *"abcd"], [(f"n{i}", *row) for i, row in enumerate(X)])
    write_labels(DATA.labels[:120])


def write(path, header, rows):
    with Path(path).open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def write_labels(labels):
    write("labels.csv", ["node", "label"], [(f"n{i}", f"c{y}") for i, y in enumerate(labels)])


OWN = ["--groups", "groups.csv", "--features", "features.csv", "--labels", "labels.csv"]
TWO = ["nodes", *OWN, *SMALL, "--models", "hgnn", "tfhnn", "--set", "max_epochs=3"]


def reproduce(*arguments):
    return main(["reproduce", *arguments])


def results():
    with Path("reproduction/results.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def spy(monkeypatch, effect=lambda run: None):
    """The list of runs that get made. `effect` comes before each."""
    made, make = [], study.Study._make

    def recorded(self, run, data):
        effect(run)
        make(self, run, data)
        made.append((run.model, run.seed))

    monkeypatch.setattr(study.Study, "_make", recorded)
    return made


def test_every_model_of_every_experiment_learns_from_a_users_files(tmp_path, capsys):
    faster = ["--set", "learning_rate=0.01", "--set", "dropout=0.0", "--set", "max_epochs=15"]
    assert reproduce(*OWN, *SMALL, *faster, "--seeds", "1") == 0
    scores = {(row["task"], row["model"]): float(row["test"]) for row in results()}
    assert set(scores) == {(e.task, model) for e in EXPERIMENTS.values() for model in e.models}
    for model in EXPERIMENTS["nodes"].models.keys() - {"features"}:
        assert scores["nodes", model] > 55, model  # chance is 33
    assert capsys.readouterr().out == (tmp_path / "reproduction/results.md").read_text("utf-8")
    for name in EXPERIMENTS:
        assert (tmp_path / f"reproduction/{name}.png").read_bytes().startswith(b"\x89PNG")


def test_an_interrupted_study_resumes_and_gives_the_same_scores(monkeypatch, tmp_path):
    def interrupt(run):
        if len(made) == 3 and not resumed:
            raise KeyboardInterrupt

    made, resumed = spy(monkeypatch, interrupt), False
    assert reproduce(*TWO, "--seeds", "2") != 0
    resumed = True
    assert reproduce(*TWO, "--seeds", "2") == 0
    assert made == [("hgnn", 0), ("tfhnn", 0), ("hgnn", 1), ("tfhnn", 1)]
    scores = [(row["test"], row["validation"]) for row in results()]
    (tmp_path / "reproduction").rename("first")
    reproduce(*TWO, "--seeds", "2")
    assert [(row["test"], row["validation"]) for row in results()] == scores


def test_runs_on_other_settings_or_data_are_kept_apart(monkeypatch):
    made = spy(monkeypatch)
    reproduce(*TWO, "--seeds", "2")
    reproduce(*TWO, "--seeds", "1", "--set", "n_hops=1")
    assert made[4:] == [("tfhnn", 0)]
    assert [row["model"] for row in results()] == ["hgnn", "hgnn", "tfhnn"]
    write_labels(DATA.labels[:100])
    reproduce(*TWO, "--report-only")
    assert results() == []


def test_the_quick_preset_works_with_no_features():
    files = ["--groups", "groups.csv", "--labels", "labels.csv"]
    assert reproduce("nodes", *files, "--models", "hgnn", "--quick") == 0
    (row,) = results()
    assert float(row["n_epochs"]) == 30
    assert float(row["test"]) > 70


def test_a_failed_run_is_reported_and_the_others_go_on(monkeypatch, capsys):
    def diverge(run):
        if run.model == "hgnn":
            raise InputError("training diverged")

    spy(monkeypatch, diverge)
    assert reproduce(*TWO, "--seeds", "1") != 0
    assert [row["model"] for row in results()] == ["tfhnn"]
    assert "hgnn on own, seed 0, failed: training diverged" in capsys.readouterr().err


def test_a_run_that_exhausts_memory_is_reported_and_the_others_go_on(monkeypatch, capsys):
    spy(monkeypatch, lambda run: run.model == "hgnn" and torch.empty(2**60, dtype=torch.uint8))
    assert reproduce(*TWO, "--seeds", "1") != 0
    assert [row["model"] for row in results()] == ["tfhnn"]
    assert "hgnn on own, seed 0, failed" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["table-99"], "must be one of nodes, links"),
        (["links", "--models", "hgnn"], "'hgnn' is no model of links"),
        (["--seeds", "0"], "--seeds must be"),
        (["-o", "groups.csv"], "is a file"),
        (["--labels", "labels.csv"], "Add --groups"),
        ([*OWN, "--datasets", "house"], "not both"),
        (["--groups", "groups.csv"], "needs 8 labels"),
        (["--set", "width=3"], "has a setting 'width'"),
        (["--set", "hidden=wide"], "cannot read 'hidden=wide'"),
        (["--set", "hidden=0"], "hidden must be"),
        (["--set", "dropout=1"], "dropout must be"),
        (["--device", "abacus"], "device 'abacus'"),
    ],
)
def test_bad_input_gets_one_clear_error(arguments, message, capsys, tmp_path):
    assert reproduce(*arguments) != 0
    assert message in capsys.readouterr().err
    assert not (tmp_path / "reproduction").exists()


def test_a_damaged_record_is_named(tmp_path, capsys):
    (tmp_path / "reproduction/runs").mkdir(parents=True)
    (tmp_path / "reproduction/runs/notes.json").write_text("[]")
    assert reproduce("--report-only") != 0
    assert "notes.json is not the record of a run" in capsys.readouterr().err


def test_the_help_lists_everything_and_loads_no_library():
    code = (
        "import atexit, sys; from tfhnn.cli import main;"
        "atexit.register(lambda: print({'torch', 'numpy'} & set(sys.modules)));"
        "main(['reproduce', '--help'])"
    )
    shown = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert all(name in shown for key, e in EXPERIMENTS.items() for name in (key, *e.models))
    assert shown.endswith("set()\n")


@pytest.mark.skipif("TFHNN_DATA" not in os.environ, reason="needs the public data")
def test_hgnn_comes_within_two_points_of_the_paper_on_cora():
    reproduce("nodes", "--datasets", "cora-ca", "--models", "hgnn", "--seeds", "2", *SMALL)
    assert np.mean([float(row["test"]) for row in results()]) == pytest.approx(82.64, abs=2)
