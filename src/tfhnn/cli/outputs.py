"""What a fit tells and saves, and predictions as the columns of a table."""

from argparse import Namespace
from contextlib import suppress
from typing import Any

import tfhnn
from tfhnn.cli.messages import say


def tell_and_save(model: Any, args: Namespace) -> None:
    if (positive := vars(args).get("positive")) is not None and model.summary_:
        model.summary_ = model.summary_.about(positive)
    say(model.summary_ or "There are too few labels to estimate the accuracy.")
    if args.save:
        with suppress(BrokenPipeError):  # a pipe's reader may leave; the other outputs are due
            model.save(args.save)


def report(model: Any, args: Namespace, *data: Any, **named: Any) -> None:
    if args.report:
        from tfhnn.report import write_report

        with suppress(BrokenPipeError):
            write_report(args.report, model, *data, title=args.label_column, **named)


def of_nodes(model: Any, hg: Any, X: Any, args: Namespace, names: Any = None) -> None:
    """Write the answers for `hg`, or for the nodes of the fit."""
    answers, nodes = model.answers(hg, X), model.nodes_ if hg is None else hg.nodes
    if count := answers.uninformed.sum():
        what = "number. They get none"
        what = what if model.target_.numeric else "label. They get an empty label and probability 0"
        say(f"{count:,} nodes have no features and no path to a {what}.")
    named = {"name": [names.get(node) for node in nodes]} if names else {}
    tfhnn.io.write_table({"node": nodes} | named | columns(answers, "label", args), args.output)


def columns(answers: Any, title: str, args: Namespace) -> dict[str, Any]:
    import numpy as np
    import polars as pl

    found = answers.columns(title, args.coverage, vars(args).get("positive"))
    if answers.target.numeric:
        say(f"From low to high is a {100 * (args.coverage or 0.9):g}% interval.")
        # Digits far below the model's error are noise. A known number keeps all of its own.
        digits = 3 - int(np.floor(np.log10(answers.summary.mae or answers.target.spread)))
        guessed = (found["low"] < found["high"]).fill_null(False)
        for name in ("prediction", "low", "high"):
            rounded = found[name].to_numpy().round(digits)
            found[name] = found[name].zip_with(~guessed, pl.Series(rounded))
    return found
