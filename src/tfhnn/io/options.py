"""What a user can say about a file."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any

from tfhnn.exceptions import InputError, check_choice, check_integer

Names = str | int | Sequence[str | int] | None

TABLE_FORMATS = ("memberships", "lists")
MATRIX_FORMATS = ("matrix", "incidence")
LEADING_CELLS = {"lines": 0, "named-lines": 1, "counted-lines": 1, "gmt": 2}  # before the members
FORMATS = (*TABLE_FORMATS, *LEADING_CELLS, *MATRIX_FORMATS, "hif", "hmetis")
LISTS = ("members", "groups", "both", "none")

COLUMN_OPTIONS = ("group_column", "member_column", "weight_column", "list_separator", "lists")
_REPEATABLE = ("group_column", "member_column", "list_separator", "exclude", "missing")
_ESCAPES = {"tab": "\t", r"\t": "\t", r"\n": "\n"}


@dataclass(frozen=True)
class Options:
    """The keywords of `read_hypergraph`. Those that may be repeated become tuples of text."""

    format: str | None = None
    group_column: Any = ()
    member_column: Any = ()
    kind_column: str | int | None = None
    weight_column: str | int | None = None
    weighted: bool = True
    list_separator: Any = ()
    lists: str | None = None
    exclude: Any = ()
    missing: Any = ()
    header: bool | None = None
    skip_rows: int | None = None
    separator: str | None = None
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        tidy: dict[str, Any] = {name: as_texts(getattr(self, name)) for name in _REPEATABLE}
        tidy["list_separator"] = tuple(_ESCAPES.get(mark, mark) for mark in tidy["list_separator"])
        tidy["separator"] = _ESCAPES.get(self.separator or "", self.separator or None)
        vars(self).update(tidy)
        for name, choices in (("format", FORMATS), ("lists", LISTS)):
            if getattr(self, name) is not None:
                check_choice(name, getattr(self, name), choices)
        if self.skip_rows is not None:
            check_integer("skip_rows", self.skip_rows, 0)
        if "" in self.list_separator:
            raise InputError("the list separator is empty. For no lists, say `--lists none`")
        if {*(self.separator or "")} & {*'"\n\r'}:
            raise InputError(f"cells cannot be separated by {self.separator!r}. Name another")
        if not self.weighted:
            self.refuse("--unweighted", "weight_column")
        if self.format == "lists":
            self.refuse("--format lists, where a row is a group", "group_column")
        if self.lists == "none":
            self.refuse("--lists none", "list_separator")

    @property
    def named(self) -> list[str]:
        """The columns of groups and members that were named."""
        return [*self.group_column, *self.member_column]

    def refuse(self, where: str, *names: str) -> None:
        """Stop if one of these options was given, since it would be ignored in silence."""
        for field in fields(self):
            if field.name in names and getattr(self, field.name) != field.default:
                flag = f"--{field.name.replace('_', '-')}"
                raise InputError(f"{flag} does not apply to {where}. Leave it out")


def as_texts(value: Any) -> tuple[str, ...]:
    """None, one value or several, as a tuple of text."""
    several = isinstance(value, Sequence) and not isinstance(value, str)
    return tuple(map(str, value if several else [] if value is None else [value]))
