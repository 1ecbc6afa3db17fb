"""The model that the options choose, or that a file holds."""

from argparse import ArgumentParser, Namespace
from typing import Any

import tfhnn
from tfhnn.exceptions import InputError, require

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


def add_model_choice(parser: ArgumentParser) -> None:
    text = "auto has nothing to tune (the default); tfhnn is the paper's, and needs PyTorch"
    parser.add_argument("--model", choices=("auto", "tfhnn"), default="auto", help=text)
    add = parser.add_argument_group("settings of --model tfhnn").add_argument
    for flag, name, kind in _PAPER_SETTINGS:
        add(flag, dest=name, type=kind, metavar=kind.__name__.upper().replace("STR", "NAME"))


def make_model(args: Namespace, default: str, paper: str, published: Any = None) -> Any:
    """The two classes come by name, so that only the chosen one is imported."""
    given = {name: vars(args)[name] for _, name, _ in _PAPER_SETTINGS}
    given = {name: value for name, value in given.items() if value is not None}
    if args.model == "tfhnn":
        require("torch", "torch")
        return getattr(tfhnn, paper)(**(published or {}) | given, random_state=args.seed)
    if given:
        flags = ", ".join(flag for flag, name, _ in _PAPER_SETTINGS if name in given)
        raise InputError(f"the default model has no settings. For {flags}, add --model tfhnn")
    return getattr(tfhnn, default)(random_state=args.seed)


def load_stacked(path: str) -> Any:
    if not hasattr(model := tfhnn.load(path), "label_issues"):
        raise InputError(
            f"{path} holds a {type(model).__name__}. Give a model saved by `tfhnn regress`, or by "
            "`tfhnn classify --model auto`"
        )
    return model


def load_model(path: str, kind: type, maker: str) -> Any:
    model = tfhnn.load(path)
    if not isinstance(model, kind):
        raise InputError(f"{path} holds a {type(model).__name__}. Give a model saved by {maker}")
    return model
