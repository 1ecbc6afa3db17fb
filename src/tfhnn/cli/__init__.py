"""The command line. Commands import what they need when they run, so that help is instant."""

import argparse
import gc
import os
import sys
import warnings
from collections.abc import Sequence
from typing import Any, NoReturn

from tfhnn import __version__, progress
from tfhnn.cli import classify, demo, explain, graphs, info, link, predict, propagate, reproduce
from tfhnn.cli.messages import say
from tfhnn.cli.paths import check_paths
from tfhnn.errors import DataWarning, TFHNNError

COMMANDS = (demo, classify, predict, explain, link, graphs, propagate, info, reproduce)


def build_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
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
    """argparse gives up on an optional positional argument once an option precedes it."""
    parser = build_parser()
    args, rest = parser.parse_known_args(argv)
    words = not any(word.startswith("-") for word in rest)
    if words and "members" in args:
        args.members += rest
    elif words and len(rest) == 1 and args.run is predict.run and args.groups is None:
        args.groups = rest[0]
    elif rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return args


def main(argv: Sequence[str] | None = None) -> int:
    args = _parse(argv)
    token = progress.shown.set(sys.stderr.isatty())
    try:
        with warnings.catch_warnings(action="default", category=DataWarning):
            warnings.showwarning = _show_warning
            check_paths(args)
            args.run(args)
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        say("tfhnn: interrupted")
        return 130
    except (TFHNNError, OSError, MemoryError) as error:
        say(f"tfhnn: error: {_describe(error)}")
        return 1
    finally:
        progress.shown.reset(token)
    return 0


def run_program() -> NoReturn:
    """`main`, as the whole life of a process."""
    # Importing the numerical libraries makes a million lasting objects. Searching those for
    # garbage, then and at exit, would take a quarter of a short run.
    gc.set_threshold(200_000)
    status = main()
    gc.freeze()
    sys.exit(status)


def _describe(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    if isinstance(error, MemoryError):
        return f"out of memory ({error}). Use fewer features or a larger machine"
    return str(error)


def _show_warning(message: Any, *_: Any, **__: Any) -> None:
    say(f"tfhnn: note: {message}")
