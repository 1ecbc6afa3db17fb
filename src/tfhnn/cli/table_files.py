"""Reading the main and the related tables that the options name."""

from argparse import Namespace
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from tfhnn.cli import files
from tfhnn.exceptions import InputError, examples
from tfhnn.io.attributes.row_table import RowTable
from tfhnn.io.attributes.spelling import Spelling
from tfhnn.io.formats import excel, sqlite
from tfhnn.io.formats.files import read_bytes
from tfhnn.io.formats.grid import ROW
from tfhnn.io.options import COLUMN_OPTIONS, Options, as_texts
from tfhnn.io.reading import Reading, reading
from tfhnn.preprocessing import names
from tfhnn.tables.joins import naming
from tfhnn.tables.keys import is_id
from tfhnn.tables.times import TimeColumn

_FOR_NODES = ["labels", "labels_sheet", "features", "feature_ids", "features_sheet", "no_features"]
_FOR_NODES += ["several_labels", "node_names", "scheduler", "validation", "more_groups"]
_CURES = "decimal", "encoding", "missing"
_OTHERWISE = "Choose its sheet with --related-sheet, or leave a column out with --ignore-related"


class Wanted(NamedTuple):
    """The columns to keep `as_text`, and the `only` ones to read, where a model knows them."""

    as_text: Collection[str]
    only: Collection[str] | None = None


class MainTable(NamedTuple):
    """The user's own `cells`, the typed `rows` without the labels, and the `labels`.

    Rows have `numbers` in the file, and go by those unless a column of `ids` was named.
    """

    cells: pl.DataFrame
    rows: pl.DataFrame
    labels: list[Any]
    title: str | None
    numbers: pl.Series
    ids: pl.Series

    @property
    def known(self) -> pl.Series:
        return pl.Series([label is not None for label in self.labels], dtype=pl.Boolean)

    def find(self, id: str) -> int:
        if len(found := (self.ids.cast(pl.String) == id).arg_true()) != 1:
            span = f"from {self.ids[0]!r} to {self.ids[-1]!r}" if len(self.ids) else "nowhere"
            raise InputError(
                f"{len(found) or 'no'} rows have the {self.ids.name} {id!r}, which runs {span}. "
                "To name a row by its id, give that column with --id-column"
            )
        return found[0]


def read_main(args: Namespace, wanted: Wanted, title: str | None, needed: bool) -> MainTable:
    """The labels are in the column `title`. Unless they are `needed`, it may be absent."""
    said, given = Options(**files.groups_options(args)), vars(args)
    said.refuse("a table of rows", "format", "kind_column", "weighted", *COLUMN_OPTIONS[:3])
    if flags := [
        name.removeprefix("more_").replace("_", "-") for name in _FOR_NODES if given.get(name)
    ]:
        raise InputError(f"--{flags[0]} does not apply to a table of rows. Leave it out")
    with reading(args.groups) as account:
        table = RowTable.read(args.groups, said, account, [title] if title and needed else [])
        columns, labels = table.columns, [None] * table.cells.height
        if needed:
            title = names.find_column(columns, title, names.LABEL[:2], "label_column")
            if title is None:
                raise InputError(
                    f"name the labels with --label-column. It has {examples(columns, 12)}"
                )
            labels = table.labels(title, _spelling(args))
            account.layout.append(f"labels in {title!r}")
        unused = names.select_all(
            columns, [*(args.ignore_columns or ()), *as_texts(args.id_column)]
        )
        kept = [name for name in columns if name not in (*unused, title)]
        categories = names.select_all(columns, args.categories or ())
        rows = _typed(table, kept, wanted._replace(as_text=[*wanted.as_text, *categories]))
        rows = rows.with_columns(
            pl.col(name).cast(pl.String) for name in categories if name in rows
        )
        numbers, named = table.cells[ROW].alias("row"), names.find_column(columns, args.id_column)
        ids = table.cells[named] if named else numbers
        return MainTable(table.cells.drop(ROW), rows, labels, title, numbers, ids)


def read_related(
    args: Namespace, wanted: Wanted, known: Sequence[str] = ()
) -> dict[str, pl.DataFrame]:
    """Each goes by the name of its file or table, or by the `known` one that this starts with."""
    shared = Options(missing=args.missing, decimal=args.decimal, encoding=args.encoding)
    tables = {}
    for name, path, sheet in _sources(args):
        starts = [one for one in known if name.startswith(one)]
        name = max(starts, key=len, default=known[0] if len(known) == 1 and not sheet else name)
        if name in tables:
            raise InputError(f"two related tables go by {name!r}. Give each as --related NAME=FILE")
        if sheet is None or not known or name in known:
            with reading(path) as account, naming(name), files.curable_by(_CURES, _OTHERWISE):
                table = RowTable.read(path, replace(shared, sheet=sheet), account, [])
                ignored = {*map(names.spelling, vars(args).get("ignore_related") or ())}
                kept = [column for column in table.columns if names.spelling(column) not in ignored]
                tables[name] = _typed(table, kept, wanted)
    return tables


def _sources(args: Namespace) -> Iterator[tuple[str, Any, str | None]]:
    """A name, a path and a sheet. A database gives all its tables but the main one."""
    for name, path in args.related:
        sheets: Sequence[str | None] = [None]
        with Reading(path).naming_errors():
            data = read_bytes(path)
        if data.startswith(sqlite.SIGNATURE):
            own = Path(path).resolve() == Path(args.groups).resolve()
            sheets = [t for t in sqlite.table_names(path, data) if not (own and t == args.sheet)]
        if args.related_sheet and data.startswith((sqlite.SIGNATURE, *excel.SIGNATURES)):
            sheets = args.related_sheet
        stem = Path(str(path).removesuffix(".gz")).stem
        yield from ((sheet or name or stem, path, sheet) for sheet in sheets)


def _typed(table: RowTable, columns: Sequence[str], wanted: Wanted) -> pl.DataFrame:
    """Ids stay as they are spelled. So do dates, whose format the model remembers."""
    if wanted.only is not None:
        only = {*map(names.spelling, wanted.only)}
        columns = [name for name in columns if names.spelling(name) in only] or columns
    text = {*map(names.spelling, wanted.as_text)}
    kept = [
        name
        for name in columns
        if names.spelling(name) in text or is_id(name) or TimeColumn.holds_dates(table.cells[name])
    ]
    return table.typed(columns, kept)


def _spelling(args: Namespace) -> Spelling:
    given = vars(args).get
    classes = (
        as_texts(given("unknown_label")),
        bool(given("merge_labels")),
        bool(given("exact_labels")),
    )
    return Spelling(*classes, as_texts(given("label_separator")), False, args.numbers, args.decimal)
