from argparse import ArgumentParser, Namespace
from contextlib import suppress
from typing import Any

import tfhnn
from tfhnn.cli import files, models, options
from tfhnn.cli.messages import say
from tfhnn.exceptions import InputError, check_number


def add_command(commands: options.Commands) -> None:
    parser = options.add_parser(commands, "classify", run, "label the members of groups")
    options.add_groups(parser)
    files.add_labels_options(parser)
    add_prediction_options(parser)
    options.add_fit_options(parser)
    parser.add_argument("--report", metavar="FILE", help="write an HTML page about the result")
    models.add_model_choice(parser)


def add_prediction_options(parser: ArgumentParser) -> None:
    options.add_output(parser)
    text = "add a column of possible labels that holds the true one this often, such as 0.9"
    parser.add_argument("--coverage", type=float, metavar="SHARE", help=text)
    options.add_scheduler(parser)


def run(args: Namespace) -> None:
    """Learn from the labelled nodes, and write node,label,probability for all.

    A public data set with no --labels is split 50/25/25, and its test accuracy is shown.
    """
    if args.coverage is not None:
        check_number("--coverage", args.coverage, 0, 1, "()")
    (hg, X, labels), data = files.load(args)
    published = tfhnn.datasets.PAPER_SETTINGS.get(data.name) if data else None
    model = models.make_model(args, "NodeClassifier", "TFHNNClassifier", published)
    validation = test = None
    if labels is None and data is not None:
        *known, test = tfhnn.datasets.split(len(data.labels), args.seed)
        labels, validation = map(data.labels_of, known)
    elif labels is None:
        raise InputError("there are no labels to learn from. Give --labels FILE or --label-column")
    say(f"{hg!r} with {len(labels):,} labels")
    with files.on_cluster(args.scheduler, X) as held:
        model.fit(hg, held, labels, validation, exact_labels=args.exact_labels)
    say(model.summary_ or "There are too few labels to estimate the accuracy.")
    if data is not None and test is not None:
        right = model.predict()[test] == data.labels[test]
        say(f"Test accuracy: {right.mean():.2%} on {len(test):,} nodes (split {args.seed})")
    if args.save:
        with suppress(BrokenPipeError):  # a pipe's reader may leave; the other outputs are due
            model.save(args.save)
    if args.report:
        from tfhnn.report import write_report

        with suppress(BrokenPipeError):
            write_report(args.report, model, hg, X)
    write_predictions(model, hg.nodes, model.infer(), args)


def write_predictions(model: Any, nodes: Any, inferred: Any, args: Namespace) -> None:
    import numpy as np
    import polars as pl

    from tfhnn.io.writers import as_column, write_table

    proba, uninformed = inferred
    classes = as_column(model.classes_.astype(object))
    labels = classes.gather(proba.argmax(1)).scatter(np.flatnonzero(uninformed), None)
    confidence = np.where(uninformed, 0, proba.max(1).astype(float).round(4))
    columns = {"node": nodes, "label": labels, "probability": confidence}
    if args.coverage is not None:
        sets = proba >= model.threshold(args.coverage)
        keys = np.packbits(sets, 1).view(f"V{-(-sets.shape[1] // 8)}").ravel()
        _, first, which = np.unique(keys, return_index=True, return_inverse=True)  # few differ
        names = np.array(classes.to_list(), object)
        distinct = [names[row].tolist() for row in sets[first]]
        columns["possible_labels"] = pl.Series(distinct, dtype=pl.List(classes.dtype)).gather(which)
    if uninformed.any():
        say(
            f"{uninformed.sum():,} nodes have no features and no path to a label. "
            "They get an empty label and probability 0."
        )
    write_table(columns, args.output)
