from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
import scipy.sparse as sp
from sklearn.metrics import confusion_matrix, silhouette_score

from tfhnn import Hypergraph, InputError, NodeClassifier
from tfhnn.preprocessing.encoder import FeatureEncoder
from tfhnn.report import write_report
from tfhnn.report.projection import before_and_after

TRAP = '"></title></td><script>alert(1)</script>'


class Page(HTMLParser):
    """The tags, attributes and table rows of a page, as a browser would parse them."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.rows, self.text = set(), set(), [], []
        self.links, self.in_cell = [], False
        self.feed(path.read_text("utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}
        self.links += [value for name, value in attributes if name == "xlink:href"]
        if tag == "tr":
            self.rows.append([])
        if tag == "td":
            self.rows[-1].append("")
        self.in_cell = tag == "td"

    def handle_endtag(self, tag):
        self.in_cell = False

    def handle_data(self, data):
        self.text.append(data)
        if self.in_cell:
            self.rows[-1][-1] += data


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
    model = NodeClassifier().fit(hg, table, {nodes[i]: f"{y[i]}{TRAP}" for i in range(60)})
    write_report(tmp_path / "report.html", model, hg, table)
    page, summary = Page(tmp_path / "report.html"), model.summary_
    assert not page.tags & {"script", "link", "img", "iframe"}
    assert not page.attributes & {"src", "href"}
    assert all(link.startswith("#") for link in page.links)  # charts reuse their own shapes
    assert {f"{summary.accuracy:.1%}", f"{summary.majority_accuracy:.1%}"} <= set(page.text)
    rows = [row for row in page.rows if row]
    shown = [[int(cell or 0) for cell in row] for row in rows[:3]]
    assert shown == confusion_matrix(summary.truth, summary.proba.argmax(1)).tolist()
    assert rows[3][0] == nodes[60 + model.predict_proba()[60:].max(1).argmin()]


def test_many_classes_are_pooled(tmp_path):
    hg, _, y = communities(160, 40)
    model = NodeClassifier().fit(hg, None, y)
    write_report(tmp_path / "report.html", model, hg)
    page = Page(tmp_path / "report.html")
    assert "(26 other classes)" in page.text
    assert sum(int(cell or 0) for row in page.rows for cell in row) == len(model.summary_.truth)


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
