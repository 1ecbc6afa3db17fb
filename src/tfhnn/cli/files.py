"""The options that say how to read groups, labels and features, and loading what they name."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import tfhnn
from tfhnn.cli.messages import say

if TYPE_CHECKING:
    from tfhnn.datasets import Dataset
    from tfhnn.hypergraph import Hypergraph

_GROUPS_OPTIONS = (
    *("format", "group_column", "member_column", "weight_column", "weighted", "list_separator"),
    *("separator", "decimal", "encoding", "sheet"),
)


class Inputs(NamedTuple):
    hg: Hypergraph
    X: Any
    labels: dict[Any, Any] | None


def add_groups_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group(
        "reading the groups (most files need none of these)"
    ).add_argument
    add(
        "--format",
        choices=("memberships", "lines", "named-lines", "hif"),
        help="a row for each group and member, a line for each group, the same with the group's "
        "name first, or HIF",
    )
    add("--group-column", metavar="NAME", help="the column of groups")
    add("--member-column", metavar="NAME", help="the column of members, or of lists of members")
    add("--weight-column", metavar="NAME", help="the column of weights")
    add("--unweighted", dest="weighted", action="store_false", help="ignore all weights")
    add("--list-separator", metavar="TEXT", help="what separates the members within a cell")
    add("--separator", metavar="CHAR", help="what separates the cells, such as ';' or tab")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--decimal", choices=(".", ","), metavar="CHAR", help="the decimal mark, in every file")
    add("--encoding", metavar="NAME", help="the encoding of every text file, such as cp1251")


def add_features_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("features").add_argument
    add("--features", metavar="FILE", help="a table with a row for each node, .npy or .npz")
    add("--no-features", action="store_true", help="do not use the node attributes of a HIF file")
    add("--id-column", metavar="NAME", help="the column of node ids (default: node, id, the first)")
    columns: dict[str, Any] = {"metavar": "NAME,...", "type": _listed, "action": "extend"}
    add("--ignore-columns", **columns, help="columns that are not features")
    add("--categories", **columns, help="columns whose numbers are only names")
    add("--feature-ids", metavar="FILE", help="the node of each row of an array, one id a line")
    add("--features-sheet", metavar="NAME", help="the sheet of a workbook")


def add_labels_options(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("labels").add_argument
    add("--labels", metavar="FILE", help="a table of nodes and their labels")
    add(
        "--label-column",
        metavar="NAME",
        help="the column of labels in that table, or else in the features or HIF attributes",
    )
    add("--labels-sheet", metavar="NAME", help="the sheet of a workbook")


def _listed(text: str) -> list[str]:
    return [name.strip() for name in text.split(",")]


def groups_options(args: Namespace) -> dict[str, Any]:
    """The keywords for `read_hypergraph`, `read_hypergraphs` and `read_times`."""
    return {name: getattr(args, name) for name in _GROUPS_OPTIONS if name in args}


def read_candidates(args: Namespace, path: str, hg: Hypergraph) -> Hypergraph:
    """Groups to score or complete. The options for the main file's layout do not apply."""
    shared = "group_column", "member_column", "list_separator", "encoding"
    return tfhnn.io.read_candidates(path, hg=hg, **{name: getattr(args, name) for name in shared})


def load_inputs(args: Namespace, hg: Hypergraph | None = None) -> Inputs:
    """Read `args.groups`, unless `hg` is given, and the labels and features that go with it."""
    from tfhnn.io.hif import is_json
    from tfhnn.io.joining import FeatureFile, LabelFile, join_files

    option = vars(args).get
    features, encoding, names = option("features"), option("encoding"), None
    if hg is None:
        hg = tfhnn.read_hypergraph(args.groups, **groups_options(args))
        is_hif = option("format") == "hif" or (option("format") is None and is_json(args.groups))
        features = features or (args.groups if is_hif else None)
    if option("node_names"):
        names = tfhnn.io.read_node_names(args.groups, encoding=encoding)
        hg = hg.renamed(names)
    feature_file = FeatureFile(
        features,
        used="features" in args and not option("no_features"),
        ids=option("feature_ids"),
        ignore=option("ignore_columns") or (),
        categories=option("categories") or (),
        sheet=option("features_sheet"),
        decimal=option("decimal"),
    )
    label_file = LabelFile(
        option("labels"),
        used="labels" in args,
        column=option("label_column"),
        sheet=option("labels_sheet"),
    )
    return Inputs(*join_files(hg, feature_file, label_file, option("id_column"), encoding, names))


def load(args: Namespace) -> tuple[Inputs, Dataset | None]:
    """The inputs that the options name, and the public data set if `groups` names one."""
    if Path(args.groups).exists() or args.groups not in tfhnn.datasets.NAMES:
        return load_inputs(args), None
    data = tfhnn.datasets.load(args.groups, seed=vars(args).get("seed", 0))
    inputs = load_inputs(args, data.hypergraph)
    if not args.features and not args.no_features:
        if data.synthetic_features:
            say("This set's features are its one-hot labels plus noise, as in the paper.")
        inputs = inputs._replace(X=data.features)
    return inputs, data
