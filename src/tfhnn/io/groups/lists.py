"""Splitting cells that hold lists."""

import ast
from dataclasses import dataclass

import polars as pl

from tfhnn.exceptions import InputError, examples
from tfhnn.persistence.state import stored

# As JSON, Python, NumPy, R or PostgreSQL print lists and sets. The second group is the inside.
BRACKETED = r"(?s)^(frozenset\(\{|c?\(|\[|\{)(.*?)(\}\)|[)\]}])$"
_ITEM = r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|[^,\s'"][^,]*"""


@stored("lists", "marks", "bracketed", "full_stop")
@dataclass(frozen=True)
class Lists:
    """How a column spells its lists. With no marks and no brackets, they are lists already."""

    marks: tuple[str, ...] = ()
    bracketed: bool = False
    full_stop: bool = False  # whether one ends each list, and is no part of its last item

    def __str__(self) -> str:
        if not self.marks:
            return "lists in brackets" if self.bracketed else "lists"
        marks = " and ".join(map(repr, self.marks))
        return f"lists split at {marks}{', less the final full stop' * self.full_stop}"

    def split(self, cells: pl.Series) -> pl.Series:
        if self.bracketed:
            return _literals(cells)
        if not self.marks or cells.dtype != pl.String:
            return cells
        cells = cells.str.strip_suffix(".") if self.full_stop else cells
        for mark in self.marks[1:]:
            cells = cells.str.replace_all(mark, self.marks[0], literal=True)
        return cells.str.split(self.marks[0])


def _literals(cells: pl.Series) -> pl.Series:
    inside = cells.str.extract(BRACKETED, 2)
    if len(nested := cells.filter(inside.str.contains(r"""^\s*([\[{]|['"][^'"]*['"]\s*:)"""))):
        raise InputError(
            f"the lists in column {cells.name!r} hold objects or other lists, such as "
            f"{examples(nested, 1)}. Keep only an id for each item"
        )
    lists = inside.str.extract_all(_ITEM if inside.str.contains(r"""[,'"]""").any() else r"\S+")
    quoted = lists.explode().drop_nulls().unique()
    quoted = quoted.filter(quoted.str.contains("""^['"]"""))
    try:
        # JSON spells a character outside the basic plane as two halves.
        plain = [
            ast.literal_eval(text).encode("utf-16", "surrogatepass").decode("utf-16")
            for text in quoted
        ]
    except (SyntaxError, ValueError) as error:
        raise InputError(f"a list in column {cells.name!r} is malformed: {error}") from error
    lists = lists.list.eval(pl.element().replace(quoted, pl.Series(plain, dtype=pl.String)))
    return lists.fill_null(cells.str.split("\0"))  # a cell with no brackets is one item
