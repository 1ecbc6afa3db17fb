"""Options that several commands have in common."""

from argparse import Action, ArgumentError, ArgumentParser, Namespace, _SubParsersAction
from collections.abc import Callable
from typing import Any, TypeAlias

from tfhnn.cli import files

Commands: TypeAlias = "_SubParsersAction[Parser]"


class Parser(ArgumentParser):
    """Refuses two values for an option that takes one, where argparse would keep the last."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.register("action", None, _StoreOnce)


class _StoreOnce(Action):
    def __call__(self, parser: ArgumentParser, args: Namespace, value: Any, *_: Any) -> None:  # type: ignore[override]
        given = vars(args).setdefault("given", {})
        if self.nargs in ("+", "*"):
            value = given[self.dest] = [*given.get(self.dest, []), *value]
        if given.setdefault(self.dest, value) != value:
            both = f"{given[self.dest]!r} and {value!r}"
            raise ArgumentError(self, f"it takes one value, but got {both}. Keep one")
        setattr(args, self.dest, value)


def add_parser(
    commands: Commands, name: str, run: Callable[[Namespace], None], summary: str
) -> ArgumentParser:
    parser = commands.add_parser(name, help=summary, description=run.__doc__)
    parser.set_defaults(run=run)
    return parser


def add_groups(parser: ArgumentParser, also: str = "", **options: Any) -> None:
    text = f"a file of groups, or a public data set such as cora-ca{also}"
    parser.add_argument("groups", metavar="GROUPS", help=text, **options)
    text = "another file of groups. Each file is a kind, and goes by its name. May be repeated"
    add = parser.add_argument
    add("--groups", dest="more_groups", metavar="FILE", action="append", default=[], help=text)
    text = "call a Cornell set's nodes by name, not number"
    add("--node-names", action="store_true", help=text)
    files.add_groups_options(parser)
    files.add_features_options(parser)


def add_output(parser: ArgumentParser, kinds: str = ".csv, .parquet or .json") -> None:
    text = f"{kinds} (default: CSV on standard output)"
    parser.add_argument("-o", "--output", metavar="FILE", help=text)


def add_fit_options(parser: ArgumentParser) -> None:
    parser.add_argument("--save", metavar="FILE", help="keep the fitted model in this file")
    add_seed(parser)


def add_seed(parser: ArgumentParser) -> None:
    parser.add_argument("--seed", type=int, default=0, help="the random seed (default: 0)")


def add_report(parser: ArgumentParser) -> None:
    parser.add_argument("--report", metavar="FILE", help="write an HTML page about the result")
    text = "labels of other nodes, drawn at random, which are only to judge the model by"
    parser.add_argument("--validation", metavar="FILE", help=text)
    add_name_column(parser)


def add_name_column(parser: ArgumentParser) -> None:
    text = "a column of the table, features or labels that says what each row or node is called"
    parser.add_argument("--name-column", metavar="NAME", help=text)


def add_scheduler(parser: ArgumentParser) -> None:
    text = "a Dask scheduler whose workers hold the features"
    parser.add_argument("--scheduler", metavar="ADDRESS", help=text)
