"""A table whose rows are the items to predict, or a table that is related to one."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from tfhnn._typing import Source
from tfhnn.exceptions import InputError
from tfhnn.io.attributes.spelling import Spelling
from tfhnn.io.formats.grid import ROW, Grid, columns_of, starts_untitled
from tfhnn.io.formats.sources import open_source
from tfhnn.io.formats.values import decimal_mark, typed
from tfhnn.io.groups.filters import without_excluded
from tfhnn.io.guess.bounds import first_rows, node_layout, table_of
from tfhnn.io.options import Options
from tfhnn.io.reading import Reading


@dataclass(frozen=True)
class RowTable:
    """`cells` are as the file has them, to be written again beside the predictions."""

    cells: pl.DataFrame
    said: Options
    account: Reading

    @classmethod
    def read(cls, source: Source, said: Options, account: Reading, named: Sequence[str]) -> Self:
        """The columns that were `named` help to find the header."""
        content = open_source(source, said, account)
        if isinstance(content, dict):
            raise InputError(
                "it is one JSON object, not a table. Give a list with one for each row"
            )
        if isinstance(content, Grid):
            said = replace(said, separator=content.separator, header=said.header is not False)
            layout = node_layout(first_rows(content, said), said, named, None)
            content = table_of(content, layout, said, account)
        cells = without_excluded(content, said, account)
        account.layout.append(f"{cells.height:,} rows of {cells.width - 1:,} columns")
        return cls(cells, said, account)

    @property
    def columns(self) -> list[str]:
        """All but the row numbers that R and pandas save under no name."""
        every = columns_of(self.cells)
        return every[bool(every) and starts_untitled(every) :]

    def typed(self, columns: Sequence[str], as_text: Collection[str]) -> pl.DataFrame:
        """With numbers in place of the text that spells them, except `as_text`."""
        table = self.cells.select(ROW, *columns)
        if self.said.missing:
            table = table.with_columns(pl.col(pl.String).replace(self.said.missing, None))
        text = [name for name in columns if table[name].dtype == pl.String and name not in as_text]
        mark = decimal_mark(table[text], self.said.decimal, self.said.separator or ",")
        return table.with_columns(**typed(table, text, mark)).drop(ROW)

    def labels(self, column: str, spelling: Spelling) -> list[Any]:
        """One for each row, with None where it is unknown."""
        spelling = replace(spelling, unknown=[*spelling.unknown, *self.said.missing])
        values = spelling.parsed(self.cells, column, self.said.separator or ",", self.account)
        if spelling.numbers or not values.count():
            return values.to_list()
        known = spelling.settled(
            {i: v for i, v in enumerate(values) if v is not None}, self.account
        )
        return list(map(known.get, range(len(values))))
