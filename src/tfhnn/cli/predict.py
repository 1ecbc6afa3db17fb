from argparse import ArgumentParser, Namespace
from typing import Any

import tfhnn
from tfhnn.cli import classify, files, graphs, options, outputs, tables
from tfhnn.exceptions import InputError


def add_command(commands: options.Commands) -> None:
    parser = options.add_parser(commands, "predict", run, "apply a saved classifier or regressor")
    parser.add_argument("saved", metavar="MODEL", help="a file written by --save")
    add_inputs(parser)
    classify.add_prediction_options(parser)
    classify.add_positive(parser)
    graphs.add_column_option(parser)


def add_inputs(parser: ArgumentParser) -> None:
    options.add_groups(parser, " (default: the groups of the fit)", nargs="?")
    text = "a column of labels among the features, to ignore"
    parser.add_argument("--label-column", metavar="NAME", help=text)
    text = "the column of the groups' times, if the fit had one"
    parser.add_argument("--time-column", metavar="NAME", help=text)
    tables.add_options(parser, fits=False)


def run(args: Namespace) -> None:
    """Predict with a saved model, with no refit. Give all groups, the old with the new.

    For a table's model, give only the new rows.
    """
    from tfhnn.nodes.base import NodeEstimator

    model = tfhnn.load(args.saved)
    classify.check_coverage(args)
    if hasattr(model, "history_") and hasattr(model, "summary_"):
        tables.predict(model, args)
    elif args.related:
        raise InputError("--related applies only to a table's model. Leave it out")
    elif isinstance(model, NodeEstimator):
        _label_nodes(model, args)
    elif isinstance(model, tfhnn.HypergraphClassifier):
        graphs.predict(model, args)
    else:
        raise InputError(f"{args.saved} is no classifier. Use a link model with `tfhnn link`")


def _label_nodes(model: Any, args: Namespace) -> None:
    hg, X = files.load_for(model, args)
    with files.on_cluster(args.scheduler, X) as held:
        outputs.of_nodes(model, hg, held, args)
