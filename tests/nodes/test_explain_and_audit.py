"""`explain`, `label_issues` and `predict_frame`, and their commands."""

import numpy as np
import polars as pl
import pytest

import tfhnn
from tfhnn import DataWarning, Hypergraph, InputError, NodeClassifier, NodeRegressor
from tfhnn.cli import main
from tfhnn.datasets import make_communities

DATA, RNG = make_communities(900, 1200, purity=0.85), np.random.default_rng(0)
Y, NOISE = DATA.labels, make_communities(900, 600, purity=0, seed=1).hypergraph.hyperedges
GROUPS = [[f"n{i}" for i in group] for group in [*DATA.hypergraph.hyperedges, *NOISE]]
NODES, KINDS = [f"n{i}" for i in range(900)], ["real"] * 1200 + ["noise"] * 600
HG = Hypergraph(GROUPS, nodes=NODES, kinds=KINDS)
TABLE = pl.DataFrame({"node": NODES, "size": RNG.normal(size=900), "idle": RNG.normal(size=900)})
PRICES = 100 + 20 * TABLE["size"].to_numpy() + 10 * Y + RNG.normal(0, 2, 900)
TARGETS = {"class": Y.tolist(), "number": PRICES.tolist()}
TARGETS["tags"] = [["odd"] * int(y % 2) + ["high"] * int(y > 1) for y in Y]


def fit(target, values=None, count=600):
    labels = dict(zip(NODES[:count], values or TARGETS[target], strict=False))
    return (NodeRegressor if target == "number" else NodeClassifier)().fit(HG, TABLE, labels)


@pytest.fixture(scope="module")
def models():
    return {target: fit(target) for target in TARGETS}


def total(why, *kinds):
    return why.effects.filter(pl.col("kind").is_in(kinds))["contribution"].sum()


@pytest.mark.parametrize("row", [3, 700, 801])
@pytest.mark.parametrize(("target", "label"), [("class", 2), ("number", None), ("tags", "odd")])
def test_contributions_add_up_to_the_prediction(models, target, label, row):
    why = (model := models[target]).explain(NODES[row], None, label=label, X=TABLE)
    column = 0 if label is None else model.classes_.tolist().index(label)
    expected = model.predict()[row] if label is None else model.predict_proba()[row, column]
    assert why.prediction == pytest.approx(expected) and why.label == label
    difference = pytest.approx(why.prediction - why.baseline, abs=1e-4)
    assert total(why, "feature", "kind", "label") == difference
    for parts in ("group", "neighbour"):
        assert total(why, parts) == pytest.approx(total(why, "kind"), abs=1e-4)


def test_a_features_contribution_is_in_the_numbers_units(models):
    rows = range(600, 630)
    effects = [models["number"].explain(NODES[row], X=TABLE).effects for row in rows]
    found = {
        name: np.array([one.filter(id=name)["contribution"].sum() for one in effects])
        for name in ("size", "idle", "real", "noise")
    }
    assert np.abs(found["size"] - 20 * TABLE["size"][rows].to_numpy()).mean() < 4
    assert np.abs(found["idle"]).mean() < 2 and not found["noise"].any()
    assert np.corrcoef(found["real"], Y[rows])[0, 1] > 0.7


def test_a_new_node_is_explained_by_its_new_group(models):
    friends = [NODES[i] for i in np.flatnonzero(Y[:600] == 1)[:5]]
    grown = Hypergraph([*GROUPS, ["new", *friends]], nodes=[*NODES, "new"], kinds=[*KINDS, "real"])
    with pytest.warns(DataWarning):  # it has no row of features
        why = models["class"].explain("new", hg=grown, X=TABLE)
    assert why.label == 1 and why.hyperedges[0][0] == len(GROUPS) and total(why, "group") > 0.2
    with pytest.raises(InputError, match="give the hypergraph"):
        models["class"].explain("new")
    with pytest.raises(InputError, match="no class 9"):
        models["class"].explain("n1", label=9)


@pytest.mark.parametrize("target", TARGETS)
def test_changed_labels_come_first(target):
    values = list(TARGETS[target])
    for row in range(0, 600, 20):
        other = np.flatnonzero((Y[row] + 1) % 4 == Y)[0]
        values[row] = values[row] + 60 if target == "number" else TARGETS[target][other]
    issues = fit(target, values).label_issues()
    assert issues.height == 600
    assert issues["node"][:30].is_in(NODES[:600:20]).sum() >= 20
    first = NODES.index(issues["node"][0])
    assert np.array_equal(np.sort(issues["given"].to_list()[:1]), np.sort([values[first]]))


def test_labels_that_the_fit_did_not_hold_out_are_checked_on_request(monkeypatch):
    monkeypatch.setattr(tfhnn.thresholds, "HELD_OUT_ROWS", 200)
    model = fit("class")
    with pytest.warns(DataWarning, match="only those are checked"):
        assert model.label_issues().height < 600
    assert sorted(model.label_issues(HG, TABLE)["node"]) == sorted(NODES[:600])


def test_results_come_by_id(models):
    frame = models["class"].predict_frame(coverage=0.9)
    assert frame.columns == ["node", "label", "probability", "possible_labels"]
    assert frame["node"].to_list() == NODES
    assert np.array_equal(frame["label"], models["class"].predict())
    ends = models["number"].predict_frame().select("low", "high")
    assert np.array_equal(ends, models["number"].predict_interval())


def test_the_commands(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tfhnn.write_hypergraph(HG, "g.csv")
    TABLE.with_columns(title=pl.format("The {}", "node")).write_csv("x.csv")
    given = pl.DataFrame({"node": NODES, "price": PRICES + 500 * (np.arange(900) == 7)})
    given[:600].write_csv("y.csv")
    given[600:700].write_csv("v.csv")
    data = "g.csv --features x.csv --ignore-columns title"
    named = f"{data} --labels y.csv --name-column title -o out.csv"

    def run(line):
        assert main(line.split()) == 0
        return pl.read_csv("out.csv")

    assert run(f"audit {named} --numbers -k 5").row(0)[:2] == ("n7", "The n7")
    out = run(f"regress {named} --validation v.csv --save m --report r.html")
    assert out["name"].equals("The " + out["node"]) and tfhnn.load("m").summary_.n_labels == 700
    assert "The n7" in (tmp_path / "r.html").read_text("utf-8")
    assert run("audit m -k 1 -o out.csv")["node"].to_list() == ["n7"]
    why = run(f"explain m n800 {data} -o out.csv")
    assert {*why["kind"]} == {"feature", "kind", "group", "neighbour"} and "size" in why["id"]
    assert main(["audit", *data.split(), "--labels", "y.csv", "--name-column", "nom"]) == 1


def test_words_go_by_name():
    texts = [
        f"the {['good', 'fine', 'poor', 'bad'][y]} thing {i % 7}x {i}y" for i, y in enumerate(Y)
    ]
    table = TABLE.with_columns(text=pl.Series([t[4 * (i % 5 == 0) :] for i, t in enumerate(texts)]))
    model = NodeClassifier().fit(HG, table, dict(zip(NODES[:600], Y.tolist(), strict=False)))
    names = model.explain("n700", None, X=table).effects.filter(kind="feature")["id"]
    assert texts[700].split()[1] in names[0] and not names.str.starts_with("column").any()
