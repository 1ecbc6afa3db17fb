"""Random hypergraphs in every layout are read right, or stop with a cure that reads them right."""

import csv
import io
import json
import random
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.sparse as sp
from cures import outcomes

from tfhnn import read_hypergraph

pytestmark = pytest.mark.filterwarnings("ignore::tfhnn.DataWarning")

SEEDS = range(12)
TITLES = ["Baskets sold in May", "# exported by hand", "Shop report\n", "Sales, May 2024\n"]
ODD_IDS = ["007", "NA", "1e3", "Zoë", "New York", '5" nail', "a, b", "-1", "#ai", "x|y", "R&D"]


def word(rng):
    return "".join(rng.choice("bdfgklmprst") + rng.choice("aeiou") for _ in range(3))


def draw(rng, numbered=False, odd=False):
    """Groups over ids of one style. Some nodes are popular, and lines may be in order."""
    n_nodes, start = rng.choice([12, 40, 300]), rng.choice([0, 1, 100])
    styles = [str, "sku-{}".format, "item{}".format, lambda _: word(rng)]
    styles.append(lambda _: f"{word(rng).title()} {word(rng).title()}")
    style, start = (str, 1) if numbered else (rng.choice(styles), start)
    nodes = list(dict.fromkeys(style(start + i) for i in range(n_nodes)))
    for name in rng.sample(ODD_IDS, 2) if odd else []:
        nodes[rng.randrange(len(nodes))] = name
    popularity = [1 / (1 + i) ** rng.choice([0, 0.7]) for i in range(len(nodes))]
    in_order = rng.random() < 0.5
    groups = []
    for _ in range(rng.choice([15, 40, 150])):
        members = list(dict.fromkeys(rng.choices(nodes, popularity, k=rng.randint(1, 7))))
        groups.append(sorted(members) if in_order else members)
    return groups


def pairs(groups):
    return [(f"g{i}", node) for i, group in enumerate(groups) for node in group]


def nodes_of(groups):
    return sorted({node for group in groups for node in group})


def padded(groups, filler=""):
    width = max(map(len, groups))
    return [[*group, *[filler] * (width - len(group))] for group in groups]


def numbered_header(groups, name):
    return [name.format(i + 1) for i in range(max(map(len, groups)))]


def invoices(groups):
    return [
        [5000 + i, node, f"About {len(node)}", 1 + j % 3, 17 + i % 5, "Norway"]
        for i, group in enumerate(groups)
        for j, node in enumerate(group)
    ]


def visits(groups):
    days = [
        (f"c{i % 4}", f"2024-{1 + i // 100:02}-{1 + i // 4 % 25:02}") for i in range(len(groups))
    ]
    return [[*days[i], node] for i, group in enumerate(groups) for node in group]


# Each gives a header or None, and rows.
PLAIN = {
    "a row for each member": lambda g: (["order_id", "product"], pairs(g)),
    "members first": lambda g: (["node", "hyperedge"], [pair[::-1] for pair in pairs(g)]),
    "further columns": lambda g: (
        ["Invoice No", "Item", "Description", "Quantity", "Customer ID", "Country"],
        invoices(g),
    ),
    "lines": lambda g: (None, g),
    "padded lines": lambda g: (None, padded(g)),
    "lists": lambda g: (["paper", "authors"], [(f"p{i}", "; ".join(m)) for i, m in enumerate(g)]),
    "lists with commas": lambda g: (
        ["year", "title", "tags"],
        [(2000, "A, b", ", ".join(m)) for m in g],
    ),
    "lists in brackets": lambda g: (["id", "items"], [(i, str(m)) for i, m in enumerate(g)]),
    "member columns": lambda g: (numbered_header(g, "Item {}"), padded(g)),
    "a count and member columns": lambda g: (
        ["Item(s)", *numbered_header(g, "Item {}")],
        [[len(m), *row] for m, row in zip(g, padded(g), strict=True)],
    ),
    "ids that repeat across types": lambda g: (
        ["group_type", "group", "node"],
        [("ab"[i % 2], i // 2, node) for i, group in enumerate(g) for node in group],
    ),
}
OTHERS = {
    "no header": lambda g: (None, pairs(g)),
    "unusual names": lambda g: (["visit", "upc"], pairs(g)),
    "a customer as the only usual member": lambda g: (
        ["InvoiceNo", "StockCode", "Description", "Quantity", "CustomerID", "Country"],
        invoices(g),
    ),
    "ratings": lambda g: (
        None,
        [(i, n, 1 + j % 5, 10**9 + 77 * i + j) for i, m in enumerate(g) for j, n in enumerate(m)],
    ),
    "a key of two columns": lambda g: (["Shopper", "Date", "Goods"], visits(g)),
    "named lines": lambda g: (None, [[f"set_{i}", *m] for i, m in enumerate(g)]),
    "numbered lines": lambda g: (None, [[i, *m] for i, m in enumerate(g)]),
    "counted lines": lambda g: (None, [[len(m), *m] for m in g]),
    "lines padded by R": lambda g: (numbered_header(g, "V{}"), padded(g, "NA")),
    "lists under a code": lambda g: (
        ["PT", "AU", "TI", "VL", "PY"],
        [("J", "; ".join(m), f"On {i}", "v" * (i % 2), 2000 + i % 3) for i, m in enumerate(g)],
    ),
    "matrix": lambda g: (
        ["", *nodes_of(g)],
        [[i, *(node in m for node in nodes_of(g))] for i, m in enumerate(g)],
    ),
}


def as_text(header, rows, separator=","):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(
        [header] * bool(header) + rows
    )
    return text.getvalue()


def contents(groups):
    return sorted(map(sorted, groups))


def read(source, **options):
    return contents(read_hypergraph(source, **options).hyperedges)


@pytest.mark.parametrize("layout", PLAIN)
def test_plain_forms_are_never_stopped(saved, layout):
    for seed in SEEDS:
        rng = random.Random(f"{layout} {seed}")
        groups = draw(rng)
        text = as_text(*PLAIN[layout](groups), rng.choice(",;\t|"))
        assert read(saved(text)) == contents(groups), seed


@pytest.mark.parametrize("layout", PLAIN | OTHERS)
def test_any_form_is_read_right_or_cured(saved, layout):
    for seed in SEEDS:
        rng = random.Random(f"untidy {layout} {seed}")
        groups = draw(rng, odd=rng.random() < 0.5 and "list" not in layout and "by R" not in layout)
        header, rows = (PLAIN | OTHERS)[layout](groups)
        if len(rows) > len(groups) and rng.random() < 0.5:  # a membership counts once
            rows = [row for row in rows for _ in range(1 + (rng.random() < 0.1))]
        text = as_text(header, rows, rng.choice(",;\t|"))
        text = f"{rng.choice(TITLES)}\n{text}" if rng.random() < 0.5 else text
        assert contents(groups) in outcomes(read, saved(text)), seed


def json_lines(groups, path):
    path.write_text("".join(json.dumps({"id": i, "tags": m}) + "\n" for i, m in enumerate(groups)))


def database(groups, path):
    path.unlink(missing_ok=True)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("CREATE TABLE sold (basket, item)")
        connection.executemany("INSERT INTO sold VALUES (?, ?)", pairs(groups))


def gene_sets(groups, path):
    path.write_text(
        as_text(None, [[f"S{i}", "na" * (i % 2), *m] for i, m in enumerate(groups)], "\t")
    )


def hmetis(groups, path):
    sizes = [len(groups), max(map(int, nodes_of(groups)))]
    path.write_text(as_text(sizes, groups, " "))


def matrix_market(groups, path):
    entries = [(int(node) - 1, i) for i, group in enumerate(groups) for node in group]
    with path.open("wb") as file:
        scipy.io.mmwrite(file, sp.coo_array((np.ones(len(entries)), np.transpose(entries))))


def parquet(groups, path):
    pd.DataFrame({"authors": groups}).to_parquet(path)


FILES = {"a.jsonl": json_lines, "a.db": database, "a.gmt": gene_sets, "a.parquet": parquet}
NUMBERED_FILES = {"a.hgr": hmetis, "a.mtx": matrix_market}


@pytest.mark.parametrize("name", FILES | NUMBERED_FILES)
def test_other_formats_under_their_own_name_and_under_another(tmp_path, name):
    for seed in SEEDS[:5]:
        rng = random.Random(f"{name} {seed}")
        groups = draw(rng, numbered=name in NUMBERED_FILES, odd=name in FILES and seed % 2)
        (FILES | NUMBERED_FILES)[name](groups, tmp_path / name)
        assert read(tmp_path / name) == contents(groups), seed
        renamed = (tmp_path / name).replace(tmp_path / "a.txt")
        assert contents(groups) in outcomes(read, renamed), seed


def test_ragged_rows_as_pandas_reads_them():
    for seed in SEEDS:
        groups = draw(random.Random(seed))
        frame = pd.read_csv(io.StringIO(as_text(None, padded(groups))), header=None)
        found = read_hypergraph(frame).hyperedges
        assert contents([map(str, group) for group in found]) == contents(groups), seed
