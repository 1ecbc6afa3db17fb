from argparse import Namespace
from contextlib import suppress
from typing import Any

import tfhnn
from tfhnn.cli import classify, files, options
from tfhnn.cli.messages import say
from tfhnn.exceptions import InputError


def add_command(commands: options.Commands) -> None:
    parser = options.add_parser(commands, "regress", run, "predict a number for each member")
    options.add_groups(parser)
    files.add_labels_options(parser, numbers=True)
    classify.add_prediction_options(parser)
    options.add_fit_options(parser)
    text = "squared predicts the mean (the default); absolute, the median, which resists outliers"
    parser.add_argument("--loss", choices=("squared", "absolute"), default="squared", help=text)


def run(args: Namespace) -> None:
    """Learn from the nodes whose number is known, and write node,prediction,low,high for all."""
    classify.check_coverage(args)
    (hg, X, labels), _ = files.load(args)
    if labels is None:
        raise InputError("there are no numbers to learn from. Give --labels FILE or --label-column")
    say(f"{hg!r} with {len(labels):,} numbers")
    model = tfhnn.NodeRegressor(loss=args.loss, random_state=args.seed)
    with files.on_cluster(args.scheduler, X) as held:
        model.fit(hg, held, labels)
    say(model.summary_)
    if args.save:
        with suppress(BrokenPipeError):  # a pipe's reader may leave; the other outputs are due
            model.save(args.save)
    write_predictions(model, None, None, args)


def write_predictions(model: Any, hg: Any, X: Any, args: Namespace) -> None:
    import numpy as np
    import polars as pl

    coverage = args.coverage or 0.9
    numbers, bounds, uninformed = model.answers(hg, X, coverage)
    say(f"From low to high is a {100 * coverage:g}% interval.")
    if uninformed.any():
        say(f"{uninformed.sum():,} nodes have no features and no path to a number. They get none.")
    values = np.c_[numbers, bounds]
    # Digits far below the model's error are noise. A known number keeps all of its own.
    guessed = bounds[:, 0] < bounds[:, 1]
    digits = 3 - int(np.floor(np.log10(model.summary_.mae or model.target_.spread)))
    values[guessed] = values[guessed].round(digits)
    values[uninformed] = np.nan
    named = zip(("prediction", "low", "high"), values.T, strict=True)
    columns = {name: pl.Series(column, nan_to_null=True) for name, column in named}
    tfhnn.io.write_table({"node": (hg or model.hypergraph_).nodes} | columns, args.output)
