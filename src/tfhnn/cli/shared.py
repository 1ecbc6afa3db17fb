"""Options and steps that several commands have in common."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tfhnn.atomic import check_writable
from tfhnn.cli import files
from tfhnn.errors import InputError, require

if TYPE_CHECKING:
    from tfhnn.datasets import Dataset

_READ = ("groups", "labels", "features", "feature_ids", "saved", "candidates", "partials")
_WRITTEN = ("output", "save", "report")
_TABLES = "CSV on standard output"


def say(message: Any) -> None:
    print(message, file=sys.stderr)


def add_parser(commands: Any, name: str, run: Any, summary: str) -> ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=run.__doc__)
    parser.set_defaults(run=run)
    return parser


def add_groups(parser: ArgumentParser, also: str = "", **options: Any) -> None:
    text = f"a file of groups, or a public data set such as cora-ca{also}"
    parser.add_argument("groups", metavar="GROUPS", help=text, **options)
    files.add_groups_options(parser)
    files.add_features_options(parser)


def add_output(parser: ArgumentParser, kinds: str = ".csv, .parquet or .json") -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help=f"{kinds} (default: {_TABLES})")


def add_fit_options(parser: ArgumentParser) -> None:
    parser.add_argument("--save", metavar="FILE", help="keep the fitted model in this file")
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")


def add_model_choice(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        choices=("auto", "tfhnn"),
        default="auto",
        help="auto has nothing to tune (the default); tfhnn is the paper's, and needs PyTorch",
    )
    add = parser.add_argument_group("settings of --model tfhnn").add_argument
    for flag, name, kind in _PAPER_SETTINGS:
        add(flag, dest=name, type=kind, metavar=kind.__name__.upper().replace("STR", "NAME"))


_PAPER_SETTINGS = (
    ("--hops", "n_hops", int),
    ("--alpha", "alpha", float),
    ("--layers", "n_layers", int),
    ("--hidden", "hidden", int),
    ("--dropout", "dropout", float),
    ("--learning-rate", "learning_rate", float),
    ("--epochs", "max_epochs", int),
    ("--patience", "patience", int),
    ("--batch-size", "batch_size", int),
    ("--device", "device", str),
    ("--precision", "precision", str),
)


def make_model(args: Namespace, default: Any, paper: Any, published: Any = None) -> Any:
    given = {name: vars(args)[name] for _, name, _ in _PAPER_SETTINGS}
    given = {name: value for name, value in given.items() if value is not None}
    if args.model == "tfhnn":
        require("torch", "torch")
        return paper(**(published or {}) | given, random_state=args.seed)
    if given:
        flags = ", ".join(flag for flag, name, _ in _PAPER_SETTINGS if name in given)
        raise InputError(f"the default model has no settings. For {flags}, add --model tfhnn")
    return default(random_state=args.seed)


def check_paths(args: Namespace) -> None:
    """Fail before any long work if an output cannot be written, or would replace an input."""
    if "experiments" in args:  # `reproduce` writes a folder, and looks after it
        return
    taken = {Path(path).resolve() for name in _READ if (path := vars(args).get(name))}
    for path in filter(None, map(vars(args).get, _WRITTEN)):
        if Path(path).suffix.lower() in (".xlsx", ".xls", ".ods"):
            raise InputError(
                f"cannot write a workbook, {path}. Name a .csv file, which opens as one"
            )
        if Path(path).suffix != ".zarr":
            check_writable(path)
        if Path(path).resolve() in taken and not Path(path).is_char_device():
            raise InputError(
                f"{path} is named twice, and would be overwritten. Choose another name"
            )
        taken.add(Path(path).resolve())


def load(args: Namespace) -> tuple[files.Inputs, Dataset | None]:
    """The inputs that the options name, and the public data set if `groups` names one."""
    from tfhnn import datasets

    if Path(args.groups).exists() or args.groups not in datasets.NAMES:
        return files.load_inputs(args), None
    data = datasets.load(args.groups, seed=vars(args).get("seed", 0))
    inputs = files.load_inputs(args, data.hypergraph)
    if not args.features and not args.no_features:
        if data.synthetic_features:
            say("This set's features are its one-hot labels plus noise, as in the paper.")
        inputs = inputs._replace(X=data.features)
    return inputs, data


def load_model(path: str, kind: type, maker: str) -> Any:
    import tfhnn

    model = tfhnn.load(path)
    if not isinstance(model, kind):
        raise InputError(f"{path} holds a {type(model).__name__}. Give a model saved by {maker}")
    return model


def add_scheduler(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--scheduler", metavar="ADDRESS", help="a Dask scheduler whose workers hold the features"
    )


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
