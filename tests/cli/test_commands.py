import csv
import datetime
import io
import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import tfhnn
from tfhnn.cli import main

DATA = "baskets.csv --labels labels.csv --features features.csv"


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    assert main(["demo", str(folder)]) == 0
    return folder


@pytest.fixture
def run(example, monkeypatch, capsys):
    """Run a command in the demo's folder, and return its rows and its messages."""
    monkeypatch.chdir(example)

    def call(command, status=0):
        capsys.readouterr()
        assert main(shlex.split(command)) == status
        out, messages = capsys.readouterr()
        return list(csv.DictReader(io.StringIO(out))), messages

    return call


def test_classify_save_predict_explain_and_info(run, capsys):
    rows, messages = run(f"classify {DATA} --save model.tfhnn --report report.html")
    assert list(rows[0]) == ["node", "label", "probability"]
    assert rows == list(csv.DictReader(Path("predictions.csv").read_text().splitlines()))
    assert "features only" in messages and "<svg" in Path("report.html").read_text("utf-8")
    truth = tfhnn.datasets.make_communities(240, 300, n_classes=3, n_features=3, purity=0.75).labels
    names = ["bakery", "garden", "toys"]
    assert np.mean([row["label"] == names[truth[int(row["node"][-3:])]] for row in rows]) > 0.8
    assert run("predict model.tfhnn")[0] == rows
    assert run("predict model.tfhnn baskets.csv --features features.csv")[0] == rows
    sets = run("predict model.tfhnn --coverage 0.9")[0]
    assert sum(row["label"] in row["possible_labels"] for row in sets) > 230
    reasons = run("explain model.tfhnn product-001 -k 2")[0]
    assert [row["kind"] for row in reasons][-4:] == ["group"] * 2 + ["neighbour"] * 2
    assert main(["info", "model.tfhnn"]) == main(["info", *DATA.split()]) == 0
    assert "1,222" in capsys.readouterr().out


def test_the_papers_model(run):
    pytest.importorskip("torch")
    rows, messages = run(f"classify {DATA} --model tfhnn --hidden 16 --epochs 3 --hops 1")
    assert len(rows) > 230 and "n_hops=1" in messages


def test_a_named_set_is_split_and_tested(public, run):
    rows, messages = run("classify senate")
    assert len(rows) == 282 and "Test accuracy" in messages and "plus noise" in messages


def test_lines_and_a_node_that_nothing_is_known_about(run):
    Path("lines.txt").write_text("007,7,NA\n7,007\nx,y,z\nlost,alone\n")
    Path("few.csv").write_text("node,label\n007,-1\nx,=1+1\n")
    rows, messages = run("classify lines.txt --labels few.csv")
    labels = {row["node"]: row["label"] for row in rows}
    assert (labels["NA"], labels["z"], labels["lost"]) == ("-1", "'=1+1", "")
    assert "no path to a label" in messages


def test_propagate(run):
    rows, _ = run("propagate baskets.csv --features features.csv --hops inf --alpha 0.2")
    hg, X = tfhnn.read_hypergraph("baskets.csv"), tfhnn.read_features("features.csv")
    expected = tfhnn.propagate(hg, X, 200, 0.2, tolerance=0)
    assert np.allclose([float(row["grams"]) for row in rows], expected[:, 1], rtol=1e-4)


def test_propagate_from_zarr_to_zarr(run):
    zarr = pytest.importorskip("zarr")
    Path("numbered.txt").write_text("0,1\n1,2,3\n")
    zarr.create_array("X.zarr", data=np.eye(4))
    run("propagate numbered.txt --features X.zarr -o Z.zarr")
    expected = tfhnn.propagate(tfhnn.Hypergraph([[0, 1], [1, 2, 3]]), np.eye(4))
    assert np.allclose(zarr.open("Z.zarr")[:], expected)


def test_link(run):
    Path("asked.txt").write_text("product-001,product-002,product-003\nproduct-009,product-001\n")
    rows, _ = run("link score baskets.csv asked.txt --save link.tfhnn")
    model = tfhnn.load("link.tfhnn")
    expected = model.score_hyperedges(
        [line.split(",") for line in Path("asked.txt").read_text().split()]
    )
    assert [float(row["score"]) for row in rows] == pytest.approx(expected)
    rows, _ = run("link complete link.tfhnn product-001 product-002 -k 3")
    assert [row["node"] for row in rows] == [
        *dict(model.complete(["product-001", "product-002"], 3))
    ]
    assert len(run("link complete link.tfhnn --partials asked.txt -k 4")[0]) == 8
    assert len(run("link propose link.tfhnn -k 5")[0]) == 5
    assert float(run("link evaluate baskets.csv")[0][0]["auc"]) > 0.55
    assert "tfhnn link" in run("predict link.tfhnn", 1)[1]


def test_link_evaluate_by_time(run):
    lines = Path("baskets.csv").read_text().split()[1:]
    dated = [f"{line},{line.split(',')[0].removeprefix('basket-')}" for line in lines]
    Path("dated.csv").write_text("\n".join(["basket,item,day", *dated]))
    assert run("link evaluate dated.csv --time-column day --share 0.1")[0][0]["n_held_out"] == "30"


def test_whole_hypergraphs(run):
    lines = ["graph,group,member"]
    for n in range(4, 14):
        lines += [f"star{n},{i},{node}" for i in range(1, n) for node in (0, i)]
        lines += [f"path{n},{i},{node}" for i in range(1, n) for node in (i - 1, i)]
    Path("shapes.csv").write_text("\n".join(lines))
    known = [f"{kind}{n},{kind}" for kind in ("star", "path") for n in range(4, 14) if n != 9]
    Path("kinds.csv").write_text("\n".join(["graph,label", *known]))
    for command in (
        "classify-hypergraphs shapes.csv --labels kinds.csv --save g",
        "predict g shapes.csv",
    ):
        rows, _ = run(command)
        assert [row["label"] for row in rows] == ["star", "path"] * 10


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("classify missing.csv --labels labels.csv", "missing.csv"),
        ("classify baskets.csv", "--labels"),
        (f"classify {DATA} --hops 3", "--model tfhnn"),
        (f"classify {DATA} -o labels.csv", "overwritten"),
        (f"classify {DATA} -o nowhere/out.csv", "create the folder"),
        (f"classify {DATA} --coverage 90", "(0, 1)"),
        (f"classify {DATA} --seed -1", "random_state"),
        ("propagate baskets.csv", "--features"),
        ("propagate baskets.csv --features features.csv --alpha 7", "alpha"),
        ("predict labels.csv", "not a tfhnn model"),
        ("predict missing.tfhnn", "missing.tfhnn"),
        ("link complete baskets.csv nobody", "nobody"),
    ],
)
def test_one_clear_error(run, command, message):
    rows, messages = run(command, 1)
    assert not rows
    assert messages.splitlines()[-1].startswith("tfhnn: error:") and message in messages


def test_the_demo_overwrites_nothing_of_the_users(tmp_path):
    (tmp_path / "labels.csv").write_text("mine")
    assert main(["demo", str(tmp_path)]) == 1
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_categories_stay_categories_in_a_later_file(run):
    sizes = [f"{node},{i % 3}" for i, node in enumerate(tfhnn.read_hypergraph("baskets.csv").nodes)]
    Path("sizes.csv").write_text("\n".join(["item,size", *sizes]))
    Path("more.csv").write_text("\n".join(["item,size", *sizes, "new,2.5"]))
    rows, _ = run(
        "classify baskets.csv --labels labels.csv --features sizes.csv --categories size --save s"
    )
    again = run("predict s baskets.csv --features more.csv")[0][:-1]
    before, after = ([float(row["probability"]) for row in found] for found in (rows, again))
    assert after == pytest.approx(before, abs=0.002)


def test_predict_ignores_the_label_column_whether_or_not_it_is_there(run):
    header, *lines = Path("features.csv").read_text().split()
    # Read as a feature, text among so many numbers would be an error.
    graded = [f"{line},{i % 2 if i % 50 else 'other'}" for i, line in enumerate(lines)]
    Path("graded.csv").write_text("\n".join([f"{header},grade", *graded]))
    rows, _ = run("classify baskets.csv --features graded.csv --label-column grade --save graded")
    for table in ("graded.csv", "features.csv"):
        assert run(f"predict graded baskets.csv --features {table} --label-column grade")[0] == rows


def test_partials_of_one_member_whose_name_has_a_space(run):
    Path("spaced.csv").write_text(Path("baskets.csv").read_text().replace("product-", "product "))
    Path("one.txt").write_text("product 001\n")
    rows, _ = run("link complete spaced.csv --partials one.txt --save spaced")
    expected = tfhnn.load("spaced").complete(["product 001"])
    assert [row["node"] for row in rows] == [*dict(expected)]


def test_a_cornell_set_by_name(run):
    Path("toy").mkdir()
    Path("toy/hyperedges-toy.txt").write_text("1,2\n3,4,5\n")
    Path("toy/node-names-toy.txt").write_text("Al Li\nBo\nAl Li\nDi\nEd\n")
    Path("toy/by-number.txt").write_text("1\n1\n2\n2\n2\n")
    Path("toy/by-name.csv").write_text("node,label\nBo,1\nAl Li (3),2\nEd,2\n")
    np.save("toy/y.npy", [1, 1, 2, 2, 2])
    np.save("toy/X.npy", np.arange(5.0))
    expected = {"Al Li (1)": "1", "Bo": "1", "Al Li (3)": "2", "Di": "2", "Ed": "2"}
    for labels in ("by-number.txt", "by-name.csv", "y.npy"):
        rows, _ = run(f"classify toy --node-names --labels toy/{labels}")
        assert {row["node"]: row["label"] for row in rows} == expected
    rows, _ = run("propagate toy --node-names --features toy/X.npy --hops 0")
    assert [(row["node"], float(row["x0"])) for row in rows] == [
        *zip(expected, range(5), strict=True)
    ]


def test_a_positional_argument_may_follow_an_option(run):
    run(f"classify {DATA} --save late.tfhnn")
    assert len(run("predict late.tfhnn --features features.csv baskets.csv")[0]) > 200
    late = run("link complete baskets.csv -k 3 product-001 product-002")[0]
    assert late == run("link complete baskets.csv product-001 product-002 -k 3")[0]
    with pytest.raises(SystemExit):
        run("link complete baskets.csv product-001 --no-such-option")


def test_labels_of_any_type_are_spelled_alike_in_both_columns(run):
    labels = {0: datetime.date(2020, 1, 2), 2: True, 4: (1, "a")}
    tfhnn.NodeClassifier().fit(tfhnn.Hypergraph([[0, 1], [2, 3], [4]]), None, labels).save("odd")
    rows = run("predict odd --coverage 0.9")[0]
    assert [row["label"] for row in rows[::2]] == ["2020-01-02", "True", "(1, 'a')"]
    assert all(row["label"] in json.loads(row["possible_labels"]) for row in rows)
