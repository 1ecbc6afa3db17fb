"""Public sets with kinds, numbers or several labels, built from their publishers' files.

The files come from `TFHNN_DATA`, or are downloaded and checked. docs/accuracy.md has the credits.
"""

from io import BytesIO
from typing import Any, NamedTuple
from zipfile import ZipFile

import numpy as np
import polars as pl
import scipy.sparse as sp

from tfhnn import Hypergraph
from tfhnn.datasets.download import fetch
from tfhnn.io import from_shared_values


class Task(NamedTuple):
    """`y` holds classes, numbers, or a row of 0 and 1 for each node."""

    hg: Hypergraph
    X: Any
    y: np.ndarray
    train: np.ndarray
    validation: np.ndarray
    test: np.ndarray

    def labels_of(self, rows):
        return dict(zip(rows.tolist(), self.y[rows].tolist(), strict=True))


def of_kinds(**blocks):
    """A hypergraph from an incidence matrix for each kind. Empty columns are dropped."""
    blocks = {kind: H.tocsc()[:, H.sum(axis=0) > 0] for kind, H in blocks.items()}
    kinds = np.repeat(list(blocks), [H.shape[1] for H in blocks.values()])
    H = sp.hstack(list(blocks.values()))
    return Hypergraph.from_incidence(H, kinds=kinds, weighted_members=True)


def linked(pairs, shape):
    return sp.coo_array((np.ones(len(pairs)), pairs.T), shape).tocsr().sign()


def undirected(pairs, n_nodes):
    """A hyperedge for each pair of different nodes that are linked either way."""
    A = linked(pairs, (n_nodes, n_nodes))
    ends = np.transpose(sp.triu(A + A.T, 1).coords)
    return Hypergraph(ends, range(n_nodes)).incidence()


def hgb(name):
    """The Heterogeneous Graph Benchmark's fixed split. Its nodes of type 0 are predicted."""
    archive = ZipFile(BytesIO(fetch(f"hgb/{name}.zip")))

    def table(file, *titles):
        text = archive.read(f"{name}/{file}")
        schema = dict.fromkeys(titles, pl.String)
        rows = pl.read_csv(text, separator="\t", has_header=False, quote_char=None, schema=schema)
        return rows.drop_nulls(titles[0])

    nodes = table("node.dat", "id", "name", "type", "value")
    X = nodes.filter(type="0")["value"].str.split(",").cast(pl.List(pl.Float32)).to_list()
    X, n = sp.csr_array(np.array(X, np.float32)), len(X)
    links = table("link.dat", "start", "end", "type", "weight")[:, :3].cast(int).to_numpy()

    def relation(number):
        return linked(links[links[:, 2] == number, :2], (len(nodes), len(nodes)))[:n]

    if name == "DBLP":  # authors reach terms and venues through their papers
        onward = (linked(links[links[:, 2] == k, :2], (len(nodes), len(nodes))) for k in (1, 2))
        term, venue = (relation(0) @ second for second in onward)
        hg = of_kinds(paper=relation(0), term=term, venue=venue)
    elif name == "ACM":
        cited = undirected(links[links[:, 2] < 2, :2], n)
        hg = of_kinds(author=relation(2), subject=relation(4), term=relation(6), citation=cited)
    else:
        hg = of_kinds(director=relation(0), actor=relation(2), keyword=relation(4))
    parts = [table(file, "id", "name", "type", "y") for file in ("label.dat", "label.dat.test")]
    pairs = pl.concat(parts).select("id", pl.col("y").str.split(",")).explode("y").cast(int)
    y = linked(pairs.to_numpy(), (n, pairs["y"].max() + 1)).toarray().astype(int)
    train, test = (part["id"].cast(int).to_numpy() for part in parts)
    return Task(hg, X, y if name == "IMDB" else y.argmax(1), train, train[:0], test)


def heco(folder, **files):
    """HeCo's split with 20 labels a class."""
    y, *parts = (
        np.load(BytesIO(fetch(f"{folder}/{name}.npy"))).astype(int)
        for name in ("labels", "train_20", "val_20", "test_20")
    )
    pairs = {
        kind: np.loadtxt(BytesIO(fetch(f"{folder}/{f}.txt")), int) for kind, f in files.items()
    }
    hg = of_kinds(**{kind: linked(p, (len(y), p[:, 1].max() + 1)) for kind, p in pairs.items()})
    return Task(hg, None, y, *parts)


def tolokers(split):
    arrays = np.load(BytesIO(fetch("tolokers/tolokers.npz")))
    y = arrays["node_labels"]
    parts = (arrays[f"{part}_masks"][split].nonzero()[0] for part in ("train", "val", "test"))
    hg = of_kinds(edge=undirected(arrays["edges"], len(y)))
    return Task(hg, arrays["node_features"], y, *parts)


def counties(split):
    """The Republican margin in 2012, from six figures and the borders. Gaps get the mean."""

    def figures(file, *names):
        table = pl.read_csv(
            fetch(f"counties/{file}.csv"), infer_schema=False, encoding="utf8-lossy"
        )
        numbers = pl.col(names).str.replace_all("[, ]", "").cast(float, strict=False)
        table = table.select(numbers, fips=pl.first().cast(int)).unique("fips", keep="first")
        table = codes.join(table, "fips", "left", maintain_order="left").drop("fips")
        return table.fill_null(strategy="mean").to_numpy()

    text = fetch("counties/adjacency.txt").decode("latin-1").encode()
    borders = pl.read_csv(text, separator="\t", has_header=False)
    pairs = borders.select(pl.nth(1).forward_fill(), pl.nth(3)).cast(int).to_numpy()
    distinct, ends = np.unique(pairs, return_inverse=True)
    codes, n = pl.DataFrame({"fips": distinct}), len(distinct)
    X = np.c_[
        figures("income", "MedianIncome2012"),
        figures("population", "R_NET_MIG_2012", "R_birth_2012", "R_death_2012"),
        figures("education", "BachelorRate2012"),
        figures("unemployment", "Unemployment_rate_2012"),
    ].astype(np.float32)
    red, blue = figures("election", "gop_2012", "dem_2012").T
    parts = np.split(np.random.default_rng(split).permutation(n), [round(0.6 * n), round(0.8 * n)])
    return Task(of_kinds(border=undirected(ends, n)), X, (red - blue) / (red + blue), *parts)


def netflix(split):
    """A title's 42 genres, from its cast, directors, countries, type, year, rating and blurb."""
    titles, kinds = (
        pl.read_csv(fetch("netflix/netflix_titles.csv")),
        ["cast", "director", "country"],
    )
    titles = titles.with_columns(pl.col(*kinds, "listed_in").str.split(", ")).with_row_index("node")
    y = from_shared_values(titles, "listed_in").incidence().toarray().astype(int)
    X = titles.select("node", "type", "release_year", "rating", "description")
    train, test = np.split(np.random.default_rng(split).permutation(len(y)), [len(y) * 3 // 4])
    return Task(from_shared_values(titles, kinds), X, y, train, train[:0], test)


# Each takes the number of a split, which the first five do not have.
TASKS = {
    "hgb-dblp": lambda _: hgb("DBLP"),
    "hgb-acm": lambda _: hgb("ACM"),
    "hgb-imdb": lambda _: hgb("IMDB"),
    "heco-aminer": lambda _: heco("heco-aminer", author="pa", reference="pr"),
    "heco-freebase": lambda _: heco("heco-freebase", actor="ma", director="md", writer="mw"),
    "tolokers": tolokers,
    "county-election": counties,
    "netflix-genres": netflix,
}
