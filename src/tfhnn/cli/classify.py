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
    text = "how often the possible labels, or an interval, should hold the truth, such as 0.9"
    parser.add_argument("--coverage", type=float, metavar="SHARE", help=text)
    options.add_scheduler(parser)


def check_coverage(args: Namespace) -> None:
    if args.coverage is not None:
        check_number("--coverage", args.coverage, 0, 1, "()")


def run(args: Namespace) -> None:
    """Learn from the labelled nodes, and write node,label,probability for all.

    With several labels a node, write node,labels and a column of probabilities for each label.
    A public data set with no --labels is split 50/25/25, and its test accuracy is shown.
    """
    check_coverage(args)
    (hg, X, labels), data = files.load(args)
    published = tfhnn.datasets.PAPER_SETTINGS.get(data.name) if data else None
    model = models.make_model(args, "NodeClassifier", "TFHNNClassifier", published)
    validation = test = None
    if labels is None and data is not None:
        *known, test = tfhnn.datasets.split(len(data.labels), args.seed)
        labels, validation = map(data.labels_of, known)
    elif labels is None:
        raise InputError("there are no labels to learn from. Give --labels FILE or --label-column")
    if args.report and list in map(type, labels.values()):
        raise InputError("a report describes one label a node. Leave out --report")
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
    write_predictions(model, None, None, args)


def write_predictions(model: Any, hg: Any, X: Any, args: Namespace) -> None:
    import numpy as np

    from tfhnn.io.writers import as_column, write_table
    from tfhnn.targets.label_sets import LabelSets

    proba, uninformed = model.infer(hg, X)
    classes, informed = as_column(model.classes_.astype(object)), as_column(~uninformed)
    columns = {"node": model.nodes_ if hg is None else hg.nodes}

    def known(column: Any) -> Any:
        return column.zip_with(informed, column.clear(len(column)))

    def rounded(values: Any) -> Any:
        return np.where(uninformed, 0, values.astype(float).round(4))

    if isinstance(model.target_, LabelSets):
        columns["labels"] = known(_as_lists(proba > 0.5, classes))
        titles = (f"probability of {label}" for label in classes)
        columns |= dict(zip(titles, map(rounded, proba.T), strict=True))
    else:
        columns["label"] = known(classes.gather(proba.argmax(1)))
        columns["probability"] = rounded(proba.max(1))
    if args.coverage is not None:
        columns["possible_labels"] = _as_lists(proba >= model.threshold(args.coverage), classes)
    if uninformed.any():
        say(
            f"{uninformed.sum():,} nodes have no features and no path to a label. "
            "They get an empty label and probability 0."
        )
    write_table(columns, args.output)


def _as_lists(sets: Any, classes: Any) -> Any:
    import numpy as np
    import polars as pl

    keys = np.packbits(sets, 1).view(f"V{-(-sets.shape[1] // 8)}").ravel()
    _, first, which = np.unique(keys, return_index=True, return_inverse=True)  # few differ
    names = np.array(classes.to_list(), object)
    distinct = [names[row].tolist() for row in sets[first]]
    return pl.Series(distinct, dtype=pl.List(classes.dtype)).gather(which)
