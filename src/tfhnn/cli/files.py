"""The options that say how to read groups, labels and features, and loading what they name."""

from __future__ import annotations

from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import tfhnn
from tfhnn.cli.messages import say
from tfhnn.exceptions import AmbiguityError, InputError, require
from tfhnn.io.options import FORMATS, LISTS, Options, as_texts

if TYPE_CHECKING:
    from tfhnn.datasets import Dataset
    from tfhnn.hypergraph import Hypergraph
    from tfhnn.io.attributes.joining import NodeFiles

_COLUMN_OPTIONS = ("group_column", "member_column", "list_separator", "lists")


class Inputs(NamedTuple):
    hg: Hypergraph
    X: Any
    labels: dict | None


def add_groups_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading the groups (most files need none)").add_argument
    add(
        "--format",
        choices=FORMATS,
        metavar="NAME",
        help="a row for each group and member (memberships) or each group (lists); a line for each "
        "group (lines), after its name (named-lines) or a count (counted-lines); a column for each "
        "member (matrix) or each group (incidence); gmt, hmetis or hif",
    )

    def add_repeatable(flag: str, metavar: str, text: str) -> None:
        add(flag, metavar=metavar, action="append", help=f"{text}. May be repeated")

    add_repeatable("--group-column", "NAME", "the column of groups, by name or position from 1")
    add_repeatable("--member-column", "NAME", "a column of members or lists, or a range such as 2-")
    add("--kind-column", metavar="NAME", help="the column of the groups' kinds, or '' for none")
    add("--weight-column", metavar="NAME", help="the column of weights or counts")
    add("--unweighted", dest="weighted", action="store_false", help="ignore all weights")
    add_repeatable("--list-separator", "TEXT", "what separates the items within a cell")
    add("--lists", choices=LISTS, help="which columns hold lists")
    add_text_options(add)


def add_text_options(add: Callable[..., object]) -> None:
    text = "leave out rows, as in 'price<=0' or 'invoice=C*'. May be repeated"
    add("--exclude", metavar="CONDITION", action="append", help=text)
    text = "what stands for an empty cell, such as NA. May be repeated"
    add("--missing", metavar="TEXT", action="append", help=text)
    add("--header", action=BooleanOptionalAction, help="whether the first row names the columns")
    add("--skip-rows", type=int, metavar="N", help="the number of rows above the header or data")
    add("--separator", metavar="TEXT", help="what separates the cells, such as ';' or tab")
    add("--sheet", metavar="NAME", help="the sheet of a workbook, or the table of a database")
    add("--decimal", choices=(".", ","), metavar="CHAR", help="the decimal mark, in every file")
    add("--encoding", metavar="NAME", help="the encoding of every text file, such as cp1251")


def add_features_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("features").add_argument
    add("--features", metavar="FILE", help="a table with a row for each node, .npy or .npz")
    add("--no-features", action="store_true", help="do not use the node attributes of a HIF file")
    add("--id-column", metavar="NAME", help="the column of node ids (default: node, id, the first)")
    columns: dict[str, Any] = {"metavar": "NAME,...", "type": listed, "action": "extend"}
    add("--ignore-columns", **columns, help="columns that are not features")
    add("--categories", **columns, help="columns whose numbers are only names")
    add("--feature-ids", metavar="FILE", help="the node of each row of an array, one id a line")
    add("--features-sheet", metavar="NAME", help="the sheet or table of the features")


def add_labels_options(parser: ArgumentParser, numbers: bool = False) -> None:
    add = parser.add_argument_group("labels").add_argument
    add("--labels", metavar="FILE", help="a table of nodes and their labels")
    where = "in that table, or else in the features or HIF attributes"
    add("--label-column", metavar="NAME", help=f"the column of labels {where}")
    add("--labels-sheet", metavar="NAME", help="the sheet or table of the labels")
    parser.set_defaults(numbers=numbers)
    if numbers:
        add("--unknown-label", metavar="TEXT", action="append", help="text that means no number")
        return
    add_spelling_options(add)
    add("--label-separator", metavar="TEXT", action="append", help="what separates a cell's labels")
    add("--several-labels", action="store_true", help="give a node the labels of all its rows")


def add_spelling_options(add: Callable[..., object]) -> None:
    add("--unknown-label", metavar="TEXT", action="append", help="a label such as NA that is none")
    add("--merge-labels", action="store_true", help="take red, Red and red. as one class")
    add("--exact-labels", action="store_true", help="take every label as a class, even NA or a|b")


def listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def groups_options(args: Namespace) -> dict[str, Any]:
    """The keywords for `read_hypergraph`, `read_hypergraphs` and `read_times`."""
    return {name: getattr(args, name) for name in vars(Options()) if name in args}


def refuse_reading_options(args: Namespace, where: str, *, but_columns: bool = False) -> None:
    """Stop at an option for reading groups where none are read."""
    general = "weighted", "missing", "decimal", "encoding", *_COLUMN_OPTIONS * but_columns
    said = Options(**groups_options(args))
    said.refuse(where, *(name for name in vars(said) if name not in general))
    if vars(args).get("more_groups"):
        raise InputError(f"further files of groups do not apply to {where}. Leave them out")


@contextmanager
def curable_by(options: Collection[str], otherwise: str) -> Iterator[None]:
    """Keep only the cures whose options apply to the file that is read in the block."""
    try:
        yield
    except AmbiguityError as error:
        cures = {meaning: cure for meaning, cure in error.cures.items() if {*cure} <= {*options}}
        why = error.args[0] if cures == error.cures else f"{error.args[0]}. {otherwise}"
        raise AmbiguityError(why, cures) from None


def read_candidates(args: Namespace, path: str, hg: Hypergraph) -> Hypergraph:
    """Groups to score or complete. The options for the main file's layout do not apply."""
    shared = {name: getattr(args, name) for name in (*_COLUMN_OPTIONS, "encoding")}
    with curable_by(shared, "Save it as a table with the header group,node"):
        return tfhnn.io.read_candidates(path, hg=hg, **shared)


def _node_files(args: Namespace) -> NodeFiles:
    from tfhnn.io.attributes.joining import NodeFiles

    given = {name: value for name in vars(NodeFiles()) if (value := vars(args).get(name))}
    return NodeFiles(**given, optional="features" not in given, no_labels="labels" not in args)


def load_inputs(args: Namespace, hg: Hypergraph | None = None) -> Inputs:
    """Read `args.groups`, unless `hg` is given, and the labels and features that go with it."""
    from tfhnn.io.checks.memberships import check_groups
    from tfhnn.io.groups.layouts import Request, membership_rows
    from tfhnn.io.groups.memberships import assemble
    from tfhnn.io.reading import reading

    files = _node_files(args)
    time, *others = as_texts(vars(args).get("time_column")) or [None]
    if others or (time and hg is not None):
        raise InputError("--time-column names one column of a file of groups. Keep one, or none")
    if hg is None and vars(args).get("more_groups"):
        paths = [args.groups, *args.more_groups]
        hg = tfhnn.read_hypergraph(paths, time_column=time, **groups_options(args))
        check_groups(hg)
    elif hg is None:
        with reading(args.groups) as account:
            said = Options(**groups_options(args))
            hg = assemble(membership_rows(args.groups, said, Request(account)))
            check_groups(hg)
        if time:
            hg = hg.with_times(tfhnn.io.read_times(args.groups, time, **groups_options(args)))
        if account.has_attributes and files.optional:
            files = replace(files, features=args.groups)
    if vars(args).get("node_names"):
        names = tfhnn.io.read_node_names(args.groups, encoding=args.encoding)
        hg, files = hg.renamed(names), replace(files, name_of=names)
    return Inputs(*files.join(hg))


def load(args: Namespace) -> tuple[Inputs, Dataset | None]:
    """The inputs that the options name, and the public data set if `groups` names one."""
    if Path(args.groups).exists() or args.groups not in tfhnn.datasets.NAMES:
        return load_inputs(args), None
    reads_more = "candidates" in args or "partials" in args
    refuse_reading_options(args, "a public data set", but_columns=reads_more)
    data = tfhnn.datasets.load(args.groups, seed=vars(args).get("seed", 0))
    inputs = load_inputs(args, data.hypergraph)
    if not args.features and not args.no_features:
        if data.synthetic_features:
            say("This set's features are its one-hot labels plus noise, as in the paper.")
        inputs = inputs._replace(X=data.features)
    return inputs, data


def load_for(model: Any, args: Namespace) -> tuple[Hypergraph | None, Any]:
    """The groups and features to apply a model of nodes to. None stands for those of its fit."""
    from tfhnn.preprocessing.columns import NumberColumn

    if args.groups is None:
        if args.features:
            raise InputError("--features needs the groups too. Name their file after the model's")
        refuse_reading_options(args, "the groups of the fit")
        return None, None
    # The fit decided which columns are text. One new row must not turn them into numbers.
    columns = model.encoder_.columns or ()
    text = [column.name for column in columns if not isinstance(column, NumberColumn)]
    args.categories = [*(args.categories or ()), *text]
    (hg, X, _), _ = load(args)
    unused = model.encoder_.width is None and not args.features  # such as a HIF file's attributes
    return hg, None if unused else X


def read_validation(args: Namespace, hg: Hypergraph) -> dict | None:
    if not args.validation:
        return None
    files = replace(_node_files(args), labels=args.validation, labels_sheet=None, features=None)
    return files.join(hg)[2]


def read_names(args: Namespace, hg: Hypergraph) -> dict | None:
    return _node_files(args).names(hg, args.name_column, args.groups) if args.name_column else None


@contextmanager
def on_cluster(address: str | None, X: Any) -> Iterator[Any]:
    """X as it is, or as a Dask array with a client connected to `address`."""
    if address is None:
        yield X
        return
    distributed = require("distributed", "dask")
    from tfhnn.propagation.cluster import as_dask_array

    X = as_dask_array(X)
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}. Check the address") from error
    with client:
        yield X
