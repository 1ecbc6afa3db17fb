"""`classify`, `regress` and `predict` for a table whose rows share ids."""

import shlex
import warnings
from argparse import ArgumentParser, Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

import tfhnn
from tfhnn.cli import files, outputs
from tfhnn.cli.messages import say
from tfhnn.exceptions import FutureEstimateWarning, InputError
from tfhnn.io.options import Options


def add_options(parser: ArgumentParser, fits: bool = True) -> None:
    add = parser.add_argument_group("a table of rows, in place of GROUPS").add_argument
    repeated: dict[str, Any] = {"action": "append", "default": []}
    if fits:
        text = "a column of ids that rows share, or a+b for one key of two. May be repeated"
        add("--group-by", metavar="NAME", **repeated, help=text)
        text = "the column of dates. Repeat it for related tables that call theirs otherwise"
        add("--time-column", metavar="NAME", **repeated, help=text)
        add("--label-delay", metavar="TIME", help="how long a label takes to be known, such as 14d")
        text = "columns of related tables to leave out"
        add("--ignore-related", metavar="NAME,...", type=files.listed, action="extend", help=text)
    text = "a table that shares ids, or an SQLite file of several. May be repeated"
    add("--related", metavar="[NAME=]FILE", type=_named_file, **repeated, help=text)
    text = "a sheet or table to take from such a file. May be repeated"
    add("--related-sheet", metavar="NAME", **repeated, help=text)


def _named_file(text: str) -> tuple[str, str]:
    name, _, path = text.partition("=")
    return (name, path) if path and not Path(text).exists() else ("", text)


def is_table(args: Namespace) -> bool:
    """Otherwise a label column needs a file of labels or features, or HIF's attributes."""
    if args.group_by or args.related or args.label_delay:
        return True
    path = Path(args.groups)
    is_hif = args.format == "hif" or {".json", ".hif"} & {*map(str.lower, path.suffixes)}
    elsewhere = args.labels or args.features or is_hif
    return bool((args.label_column or args.time_column) and path.is_file() and not elsewhere)


def fit_and_write(args: Namespace, model: Any) -> None:
    table, _ = fit(args, model)
    outputs.tell_and_save(model, args)
    if args.report:
        shown = [table.ids, *([table.cells[args.name_column]] if args.name_column else [])]
        shown = [column.alias(f"{column.name} ") for column in shown]  # beside any typed namesake
        rows, names = table.rows.with_columns(shown), [column.name for column in shown]
        new = rows.filter(~table.known)
        outputs.report(model, args, X=rows.filter(table.known), new=new, names=names)
    _write(model, table, {}, args)


def fit(args: Namespace, model: Any) -> tuple[Any, dict[str, Any]]:
    """Returns the main table and the related ones."""
    from tfhnn.cli.table_files import Wanted, read_main, read_related
    from tfhnn.preprocessing.names import find_column
    from tfhnn.tables.guessing import likely_groups
    from tfhnn.tables.inputs import NamedLabels

    parts = [part.strip() for text in args.group_by for part in text.replace("+", ",").split(",")]
    table = read_main(args, ids := Wanted([*args.group_by, *parts]), args.label_column, needed=True)
    args.name_column = find_column(table.cells.columns, args.name_column)
    related = read_related(args, ids)
    columns = [name for frame in (table.rows, *related.values()) for name in frame.columns]
    groups = [kind for text in args.group_by for kind in _kinds(text, columns)]
    if not groups:
        groups = sorted(likely_groups(table.rows.drop(args.time_column, strict=False)))
        flags = " ".join(f"--group-by {shlex.quote(name)}" for name in groups)
        found = f"These columns look like groups, and are used: {flags}"
        say(found if groups else "No column looks like a group. Name any with --group-by.")
    if not (known := table.known).any():
        raise InputError(f"column {table.title!r} holds no labels. Fill in some")
    model.set_params(groups=groups, time=args.time_column or None, label_delay=args.label_delay)
    marks = Options(list_separator=args.list_separator).list_separator
    model.set_params(list_separator="" if args.lists == "none" else marks or None)
    labels = NamedLabels((label for label in table.labels if label is not None), table.title)
    say(f"{len(labels):,} rows to learn from, and {len(known) - len(labels):,} to predict")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureEstimateWarning)  # the summary says it
        exact = vars(args).get("exact_labels", False)
        model.fit(table.rows.filter(known), labels, related, exact_labels=exact)
    return table, related


def _kinds(text: str, columns: list[str]) -> list[Any]:
    if text in columns:
        return [text]
    return [tuple(map(str.strip, key.split("+"))) for key in files.listed(text)]


def read_for(model: Any, args: Namespace, needed: bool) -> tuple[Any, dict[str, Any]]:
    """The fit decided which columns are text. A few new rows must not turn them into numbers."""
    from tfhnn.cli.table_files import Wanted, read_main, read_related
    from tfhnn.preprocessing.columns import NumberColumn

    history, related = model.history_, model.history_.related
    schemas = history.schema, *related.schemas.values()
    encoders = model.featuriser_.own.encoder, *(schema.followed for schema in schemas)
    text = [c.name for one in encoders for c in one.columns if not isinstance(c, NumberColumn)]
    text += [name for schema in schemas for name in schema.key_names]
    used = [*text, *model.featuriser_.own.used, *(c.name for e in encoders for c in e.columns)]
    wanted = Wanted(text, ["id", *used, *(schema.time.name for schema in schemas if schema.time)])
    args.numbers = model.target_.numeric
    table = read_main(args, wanted, args.label_column or history.title, needed)
    return table, read_related(args, wanted, [*related.schemas, *related.unused])


def predict(model: Any, args: Namespace) -> None:
    if args.groups is None:
        raise InputError("give the new rows too: tfhnn predict MODEL TABLE")
    _write(model, *read_for(model, args, needed=False), args)


def _write(model: Any, table: Any, related: dict[str, Any], args: Namespace) -> None:
    """A row that has a label keeps it."""
    import numpy as np

    from tfhnn.preprocessing.series import beside
    from tfhnn.targets.answers import Answers

    target, known = model.target_, table.known.to_numpy()
    y = target.recognise([label for label in table.labels if label is not None])
    predictions = np.empty((len(known), target.width), np.float32)
    predictions[known] = target.encode(y)
    predictions[~known] = model.infer(table.rows.filter(~known), related)
    answers = Answers.plain(target, model.summary_, predictions)
    columns = outputs.columns(replace(answers, known=known.nonzero()[0], y=y), "prediction", args)
    tfhnn.io.write_table(beside(table.cells.to_dict(), columns), args.output)
