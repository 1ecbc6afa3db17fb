from argparse import ArgumentParser, Namespace

import tfhnn
from tfhnn.cli import files, models, options, outputs, tables
from tfhnn.cli.messages import say
from tfhnn.exceptions import InputError, check_number


def add_command(commands: options.Commands) -> None:
    parser = options.add_parser(
        commands, "classify", run, "label the members of groups, or the rows of a table"
    )
    options.add_groups(parser)
    files.add_labels_options(parser)
    tables.add_options(parser)
    add_prediction_options(parser)
    add_positive(parser)
    options.add_fit_options(parser)
    options.add_report(parser)
    models.add_model_choice(parser)


def add_prediction_options(parser: ArgumentParser) -> None:
    options.add_output(parser)
    text = "how often the possible labels, or an interval, should hold the truth, such as 0.9"
    parser.add_argument("--coverage", type=float, metavar="SHARE", help=text)
    options.add_scheduler(parser)


def add_positive(parser: ArgumentParser) -> None:
    text = "of two classes, the one whose probability is written (default: the rarer)"
    parser.add_argument("--positive", metavar="LABEL", help=text)


def check_coverage(args: Namespace) -> None:
    if args.coverage is not None:
        check_number("--coverage", args.coverage, 0, 1, "()")


def run(args: Namespace) -> None:
    """Learn from the labelled nodes, and write node,label,probability for all.

    With several labels a node, write node,labels and a column of probabilities for each label.
    Given a table and --label-column, label its rows, and write those beside its own columns.
    A public data set with no --labels is split 50/25/25, and its test accuracy is shown.
    """
    check_coverage(args)
    if tables.is_table(args):
        if args.model != "auto":
            raise InputError("--model tfhnn takes groups, not a table of rows. Leave it out")
        tables.fit_and_write(args, models.make_model(args, "TableClassifier", ""))
        return
    (hg, X, labels), data = files.load(args)
    published = tfhnn.datasets.PAPER_SETTINGS.get(data.name) if data else None
    model = models.make_model(args, "NodeClassifier", "TFHNNClassifier", published)
    validation, test, names = files.read_validation(args, hg), None, files.read_names(args, hg)
    if labels is None and data is not None:
        *known, test = tfhnn.datasets.split(len(data.labels), args.seed)
        labels, validation = map(data.labels_of, known)
    elif labels is None:
        raise InputError("there are no labels to learn from. Give --labels FILE or --label-column")
    say(f"{hg!r} with {len(labels):,} labels")
    with files.on_cluster(args.scheduler, X) as held:
        model.fit(hg, held, labels, validation, exact_labels=args.exact_labels)
    outputs.tell_and_save(model, args)
    if data is not None and test is not None:
        right = model.predict()[test] == data.labels[test]
        say(f"Test accuracy: {right.mean():.2%} on {len(test):,} nodes (split {args.seed})")
    outputs.report(model, args, hg, X, names=names)
    outputs.of_nodes(model, None, None, args, names)
