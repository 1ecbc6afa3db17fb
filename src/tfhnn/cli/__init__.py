"""The command line. Commands import what they need when they run, so that help is instant."""

import argparse
import gc
import sys
from collections.abc import Sequence
from io import TextIOWrapper
from typing import NoReturn

from tfhnn import __version__
from tfhnn._runtime.devices import is_out_of_memory
from tfhnn.cli import (
    audit,
    classify,
    demo,
    explain,
    graphs,
    info,
    link,
    predict,
    propagate,
    regress,
    reproduce,
    update,
)
from tfhnn.cli.messages import say, silence, telling
from tfhnn.cli.options import Parser
from tfhnn.cli.paths import check_paths, spooling_pipes
from tfhnn.exceptions import AmbiguityError, TFHNNError

COMMANDS = [demo, classify, regress, predict, update, explain, audit]
COMMANDS += [link, graphs, propagate, info, reproduce]


def build_parser() -> argparse.ArgumentParser:
    parser = Parser(
        prog="tfhnn",
        description="Label the members of groups, and find the groups that are missing.",
        epilog="Start with `tfhnn demo`. Data goes to standard output, messages to standard error.",
    )
    parser.add_argument("--version", action="version", version=f"tfhnn {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for command in COMMANDS:
        command.add_command(commands)
    return parser


def _parse(argv: Sequence[str] | None) -> argparse.Namespace:
    """Spare words are further members or files. argparse gives up on them after an option."""
    parser = build_parser()
    args, rest = parser.parse_known_args(argv)
    words = not any(word.startswith("-") for word in rest)
    if words and "members" in args:
        args.members += rest
    elif words and "more_groups" in args and "candidates" not in args:
        args.groups, *more = [args.groups, *rest] if args.groups or not rest else rest
        args.more_groups = more + args.more_groups
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return args


def main(argv: Sequence[str] | None = None) -> int:
    args = _parse(argv)
    try:
        check_paths(args)
        with telling(), spooling_pipes(args):
            args.run(args)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough. Files come before this.
        silence(sys.stdout)
    except KeyboardInterrupt:
        say("tfhnn: interrupted")
        return 130
    except Exception as error:
        if not (isinstance(error, TFHNNError | OSError) or is_out_of_memory(error)):
            raise
        say(f"tfhnn: error: {_describe(error)}")
        return 1
    return 0


def run_program() -> NoReturn:
    """`main`, as the whole life of a process."""
    # Importing the numerical libraries makes a million lasting objects. Searching those for
    # garbage, then and at exit, would take a quarter of a short run.
    gc.set_threshold(200_000)
    if isinstance(sys.stdout, TextIOWrapper):  # a terminal may lack the letters of an id
        sys.stdout.reconfigure(errors="backslashreplace")
    status = main()
    gc.freeze()
    sys.exit(status)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, AmbiguityError):
        return error.worded(python=False)
    if is_out_of_memory(error):
        return f"out of memory ({error}). Use fewer features or a larger machine"
    return str(error)
