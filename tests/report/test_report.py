from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from sklearn.metrics import confusion_matrix, recall_score, silhouette_score

from tfhnn import Hypergraph, InputError, NodeClassifier, NodeRegressor, TableClassifier
from tfhnn.preprocessing.encoder import FeatureEncoder
from tfhnn.report import write_report
from tfhnn.report.projection import before_and_after

TRAP = '"></title></td><script>alert(1)</script>'


class Page(HTMLParser):
    """A page as a browser would parse it. `rows` has the cells of the table under each heading."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.text, self.links = set(), set(), [], []
        self.headings, self.rows, self.row, self.inside = [], {}, [], None
        self.feed(path.read_text("utf-8"))
        self.prose = " ".join(" ".join(self.text).split())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}
        self.links += [value for name, value in attributes if name == "xlink:href"]
        self.row += [""] * (tag == "td")
        self.inside = tag

    def handle_endtag(self, tag):
        if tag == "tr" and self.row:
            self.rows.setdefault(self.headings[-1], []).append(self.row)
            self.row = []
        self.inside = None

    def handle_data(self, data):
        self.text.append(data)
        self.headings += [data] * (self.inside == "h2")
        if self.inside == "td":
            self.row[-1] += data

    def counts(self):
        return [[int(cell or 0) for cell in row] for row in self.rows["What is taken for what"]]


def communities(n_nodes, n_classes):
    rng = np.random.default_rng(0)
    y = np.arange(n_nodes) % n_classes
    groups = [rng.choice(np.flatnonzero(y == label), 3) for label in np.tile(y, 2)]
    X = np.eye(n_classes)[y] + rng.normal(size=(n_nodes, n_classes))
    return Hypergraph(groups, nodes=range(n_nodes)), X, y


def test_the_page_shows_the_models_figures_and_escapes_text(tmp_path):
    hg, X, y = communities(90, 3)
    nodes = [f"{i}{TRAP}" for i in range(90)]
    hg = Hypergraph.from_incidence(hg.incidence(), nodes=nodes)
    table = pl.DataFrame(X).with_columns(node=pl.Series(nodes))
    y[0] += 1  # a doubtful label
    model = NodeClassifier().fit(hg, table, {nodes[i]: f"{y[i]}{TRAP}" for i in range(60)})
    write_report(tmp_path / "report.html", model, hg, table)
    page, summary = Page(tmp_path / "report.html"), model.summary_
    assert not page.tags & {"script", "link", "img", "iframe"}
    assert not page.attributes & {"src", "href"}
    assert all(link.startswith("#") for link in page.links)  # charts reuse their own shapes
    assert {f"{summary.accuracy:.1%}", f"{summary.majority_accuracy:.1%}"} <= set(page.text)
    guesses = summary.truth, summary.proba.argmax(1)
    assert page.counts() == confusion_matrix(*guesses).tolist()
    recalls = {f"{share:.1%}" for share in recall_score(*guesses, average=None)}
    assert {row[2] for row in page.rows["Results by class"]} == recalls
    least = 60 + model.predict_proba()[60:].max(1).argmin()
    assert page.rows["Least certain answers"][0][0] == nodes[least]
    assert page.rows["Doubtful labels"][0][0] == model.label_issues()["node"][0]
    assert page.headings[-1] == "Data and settings"


def test_many_classes_are_pooled(tmp_path):
    hg, _, y = communities(160, 40)
    model = NodeClassifier().fit(hg, None, y)
    write_report(tmp_path / "report.html", model, hg)
    page = Page(tmp_path / "report.html")
    assert "(26 other classes)" in page.text
    assert np.sum(page.counts()) == len(model.summary_.truth)


@pytest.mark.parametrize("X", [None, np.ones(5), np.ones((5, 4)), sp.eye_array(5)])
@pytest.mark.parametrize("groups", [[], [[0, 1], [2, 3]]])
def test_tiny_inputs(tmp_path, groups, X):
    hg = Hypergraph(groups, nodes=range(5))
    write_report(tmp_path / "report.html", NodeClassifier().fit(hg, X, {0: "a", 2: "b"}), hg, X)
    assert '"nan"' not in (tmp_path / "report.html").read_text("utf-8")


def test_propagation_pulls_the_classes_apart_in_the_picture():
    hg, X, y = communities(120, 4)
    before, after = before_and_after(hg, X, FeatureEncoder.fit(hg, X), np.arange(120), 8, 0.0)
    assert silhouette_score(after, y) > silhouette_score(before, y) + 0.3


def test_another_hypergraph_is_refused(tmp_path):
    hg = Hypergraph([[0, 1], [2, 3]])
    model = NodeClassifier().fit(hg, None, {0: "a", 2: "b"})
    with pytest.raises(InputError, match="other nodes"):
        write_report(tmp_path / "report.html", model, hg.with_nodes([9]))
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("helpful", [True, False])
def test_the_opening_says_whether_the_groups_helped(tmp_path, helpful):
    hg, X, y = communities(600, 3)
    hg = (
        hg
        if helpful
        else Hypergraph(np.random.default_rng(0).integers(600, size=(900, 3)), range(600))
    )
    model = NodeClassifier().fit(hg, X, dict(enumerate(y[:400].tolist())))
    write_report(tmp_path / "r.html", model, hg, X)
    prose = Page(tmp_path / "r.html").prose
    assert "for 200 unlabelled nodes" in prose and f"right for {model.summary_.score:.1%}" in prose
    assert ("The groups helped" if helpful else "did not clearly help") in prose


def test_numbers_show_their_errors_columns_and_names(tmp_path):
    hg, X, y = communities(300, 3)
    table = pl.DataFrame({"node": range(300), "size": X[:, 0], "idle": X[::-1, 1], "name": TRAP})
    model = NodeRegressor().fit(hg, table, dict(enumerate((9 * X[:200, 0] + y[:200]).tolist())))
    write_report(tmp_path / "r.html", model, hg, table, names="name", title="price")
    page = Page(tmp_path / "r.html")
    assert f"off by {model.summary_.mae:.4g}" in page.prose and "'price'" in page.prose
    assert page.text.index("size") < page.text.index("idle") and "script" not in page.tags
    assert page.rows["Highest predictions"][0][:2] == [
        str(200 + model.predict()[200:].argmax()),
        TRAP,
    ]


def test_several_labels_have_a_row_each(tmp_path):
    hg, X, y = communities(300, 3)
    model = NodeClassifier().fit(hg, X, {i: ["a", "b"][: y[i]] for i in range(200)})
    write_report(tmp_path / "r.html", model, hg, X)
    assert [row[0] for row in Page(tmp_path / "r.html").rows["Results by class"]] == ["a", "b"]


def test_a_withheld_figure_is_nowhere(tmp_path):
    hg, X, y = communities(900, 3)
    model = NodeClassifier().fit(hg, X, {i: y[i] for i in np.argsort(-hg.degrees)[:100].tolist()})
    write_report(tmp_path / "r.html", model, hg, X)
    page = Page(tmp_path / "r.html")
    assert "is not known" in page.prose and not {"Accuracy", "Results by class"} & {*page.headings}


def test_a_rare_class_gets_its_lift_and_top_risks(tmp_path):
    rng = np.random.default_rng(0)
    rows = pl.DataFrame({"shop": rng.integers(20, size=2100), "idle": rng.random(2100)})
    y = rng.random(2100) < np.where(rows["shop"] == 3, 0.6, 0.02)
    model = TableClassifier(["shop"]).fit(rows[:2000], y[:2000])
    write_report(tmp_path / "r.html", model, X=rows[:2000], new=rows[2000:], names="shop")
    page = Page(tmp_path / "r.html")
    tenth = next(row for row in page.rows["Lift: finding True"] if row[0] == "10%")
    assert (
        tenth[1] == f"{model.summary_.precision_at(0.1):.1%}" and "picking at random" in page.prose
    )
    assert page.rows["Top risks"][0] == ["3", f"{model.predict_proba(rows[2000:])[:, 1].max():.1%}"]
    assert float(page.rows["Groups that mattered"][0][1][:-1]) > 70
