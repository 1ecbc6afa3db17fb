"""A table with a row for each node, from which labels and features may both come."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import polars as pl

from tfhnn._typing import LabelMap, Source
from tfhnn.exceptions import AmbiguityError, InputError, examples
from tfhnn.hypergraph import Hypergraph
from tfhnn.io.attributes.spelling import Spelling
from tfhnn.io.checks.advice import Cures
from tfhnn.io.formats import arrays, hif
from tfhnn.io.formats.grid import ROW, Grid, columns_of, starts_untitled
from tfhnn.io.formats.sources import declared_format, open_source
from tfhnn.io.formats.values import decimal_mark, refuse, typed
from tfhnn.io.groups.memberships import as_ids
from tfhnn.io.guess.bounds import first_rows, node_layout, table_of
from tfhnn.io.guess.columns import likeliest_ids
from tfhnn.io.options import Options
from tfhnn.io.reading import Reading
from tfhnn.preprocessing import names
from tfhnn.preprocessing.columns import copies_of_labels
from tfhnn.preprocessing.labels import as_text, by_node, marked_labels
from tfhnn.preprocessing.names import find_column, flag


@dataclass(frozen=True)
class NodeTable:
    table: pl.DataFrame
    id_column: str
    separator: str
    account: Reading

    @classmethod
    def read(
        cls,
        source: Source,
        said: Options,
        account: Reading,
        hg: Hypergraph | None,
        id_column: str | None,
        label_column: str | None = None,
        optional_id: bool = False,
    ) -> Self:
        content = open_source(source, replace(said, format=declared_format(source)), account)
        separator = ","
        if isinstance(content, dict):
            table, id_column = hif.node_table(hif.as_hif(content)), "node"
        elif isinstance(content, Grid):
            given = [str(name) for name in (id_column, label_column) if name]
            layout = node_layout(first_rows(content, said), said, given, hg)
            table, separator = table_of(content, layout, said, account, hg), content.separator
        else:
            table = content
        columns = columns_of(table)
        if not columns:
            raise InputError("the file is empty: it has no rows. Check that it is the right file")
        if id_column and optional_id and not names.spelled(columns, id_column):
            id_column = None
        found = find_column(columns, id_column) or likeliest_ids(table, hg)
        with_ids = f", with ids in {found!r}" * (len(columns) > 1)
        account.layout.append(f"a row for each node{with_ids}")
        return cls(table, found, separator, account)

    @cached_property
    def columns(self) -> list[str]:
        """All but the ids, and the row numbers that R and pandas save under no name."""
        every = columns_of(self.table)
        return [name for name in every[starts_untitled(every) :] if name != self.id_column]

    def find(self, given: Sequence[str]) -> list[str]:
        return names.select_all(columns_of(self.table), map(str, given))

    def nodes(self) -> pl.Series:
        if self.table[self.id_column].dtype.is_nested():
            raise InputError(f"column {self.id_column!r} holds lists. A node takes one id")
        ids = as_ids(self.table[self.id_column], self.account.from_file)
        refuse(self.table, self.id_column, ids.is_null(), "should name a node. Fill it in")
        return ids

    def distinct_nodes(self) -> list[Hashable]:
        return self.nodes().unique(maintain_order=True).to_list()

    def label_column(self, given: str | None) -> str:
        among = self.columns if given is None else columns_of(self.table)
        found = find_column(among, given, names.LABEL, "label_column")
        if found == self.id_column:
            raise InputError(f"{found!r} cannot hold ids and labels. Name the ids with --id-column")
        if found is None and len(self.columns) != 1:
            why = f"cannot tell which column holds the labels: {examples(self.columns, 8)}"
            fewest = sorted(self.columns[:50], key=lambda name: self.table[name].n_unique())[:3]
            cures: Cures = {repr(name): {"label_column": name} for name in fewest}
            if marked_labels(self.table[self.columns].head(100)) is not None:
                cures = {"a label in each column": {"several_labels": True}} | cures
            raise AmbiguityError(why, cures)
        return found or self.columns[0]

    def marks(self, column: str | None, spelling: Spelling) -> list | None:
        """Each row's labels, where several were asked for and each has a column of 0 and 1."""
        named = column or names.matching(self.columns, names.LABEL[:1])
        return marked_labels(self.table[self.columns]) if spelling.several and not named else None

    def labels(
        self,
        column: str | None,
        spelling: Spelling,
        hg: Hypergraph | None,
        node_names: arrays.NodeNames = None,
    ) -> LabelMap:
        rows = self.table[ROW].to_list()
        if self.table.is_empty():
            return spelling.settled({}, self.account)
        if (marked := self.marks(column, spelling)) is not None:
            self.account.layout.append("a column for each label")
            return _gathered(self.nodes().to_list(), marked)
        if self.columns:
            column = self.label_column(column)
            ids = self.nodes().to_list()
            self.account.layout.append(f"labels in {column!r}")
        else:  # labels alone: an empty line keeps its place
            first = 1 if self.id_column == "column 1" else rows[0]
            numbered = arrays.numbered_ids(hg, rows[-1] - first + 1, node_names)
            ids, column = [numbered[row - first] for row in rows], self.id_column
            self.account.layout.append(f"labels in order from node {examples(numbered[:1])}")
        values = spelling.parsed(self.table, column, self.separator, self.account).to_list()
        if spelling.several:
            return spelling.settled(_gathered(ids, values), self.account)
        try:
            known = by_node(ids, values, rows)
        except InputError as error:
            cures = {} if spelling.numbers else {"several labels": {"several_labels": True}}
            raise AmbiguityError(error.args[0], cures) from None
        return spelling.settled(known, self.account)

    def copies_of(self, labels: LabelMap) -> list[str]:
        """The columns that agree with `labels` on every node, beyond what chance could do."""
        given = as_text(map(labels.get, self.nodes().to_list()))
        rows = given.is_not_null().arg_true().to_numpy()
        return copies_of_labels(self.table[self.columns], rows, given.drop_nulls())

    def features(
        self, ignore: Sequence[str], categories: Sequence[str], decimal: str | None
    ) -> pl.DataFrame:
        unused = {*self.find(ignore), *names.matching(self.columns, names.LABEL[:1])}
        columns = {name: self.table[name] for name in self.columns if name not in unused}
        named = {n: as_ids(columns[n], True) for n in self.find(categories) if n in columns}
        text = [n for n, column in columns.items() if n not in named and column.dtype == pl.String]
        mark = decimal_mark((columns[name] for name in text), decimal, self.separator)
        columns |= named | typed(self.table, text, mark)
        if "node" in columns:
            raise InputError("the column 'node' is not the ids. Rename it or leave it out")
        self.account.layout.append(f"features in {examples(columns) or 'no column'}")
        nodes = self.nodes()
        features = pl.DataFrame({"node": nodes, **columns})
        if nodes.is_duplicated().any():
            distinct = features.select(pl.struct(pl.all()).is_first_distinct()).to_series()
            self.account.left_out(self.table[ROW].filter(~distinct), "as copies", warn=False)
            features, rows = features.filter(distinct), self.table[ROW].filter(distinct)
            if len(twice := features["node"].filter(features["node"].is_duplicated())):
                first, second = rows.filter(features["node"] == twice[0]).head(2)
                raise InputError(
                    f"node {examples(twice[:1])} has different features in rows {first} and "
                    f"{second}. Keep one, or name the right column of ids with {flag('id_column')}"
                )
        return features


def _gathered(ids: Sequence[Hashable], values: list) -> LabelMap:
    """The labels of all of each node's rows, as a list."""
    lists: LabelMap = {}
    for node, value in zip(ids, values, strict=True):
        if value is not None:
            lists.setdefault(node, []).extend(value if isinstance(value, list) else [value])
    return lists
