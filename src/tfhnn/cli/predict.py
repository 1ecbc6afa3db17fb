from argparse import Namespace
from typing import Any

import tfhnn
from tfhnn.cli import classify, files, graphs, options, regress, tables
from tfhnn.exceptions import InputError


def add_command(commands: options.Commands) -> None:
    parser = options.add_parser(commands, "predict", run, "apply a saved classifier or regressor")
    parser.add_argument("saved", metavar="MODEL", help="a file written by --save")
    options.add_groups(parser, " (default: the groups of the fit)", nargs="?")
    text = "a column of labels among the features, to ignore"
    parser.add_argument("--label-column", metavar="NAME", help=text)
    graphs.add_column_option(parser)
    text = "the column of the groups' times, if the fit had one"
    parser.add_argument("--time-column", metavar="NAME", help=text)
    tables.add_options(parser, fits=False)
    classify.add_prediction_options(parser)
    classify.add_positive(parser)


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
    from tfhnn.preprocessing.columns import NumberColumn

    write = (classify if hasattr(model, "classes_") else regress).write_predictions
    if args.groups is None:
        if args.features:
            raise InputError("--features needs the groups too: tfhnn predict MODEL GROUPS")
        files.refuse_reading_options(args, "the groups of the fit")
        write(model, None, None, args)
        return
    # The fit decided which columns are text. One new row must not turn them into numbers.
    columns = model.encoder_.columns or ()
    text = [column.name for column in columns if not isinstance(column, NumberColumn)]
    args.categories = [*(args.categories or ()), *text]
    (hg, X, _), _ = files.load(args)
    if model.encoder_.width is None and not args.features:
        X = None  # a HIF file's attributes, which the fit did not use
    with files.on_cluster(args.scheduler, X) as held:
        write(model, hg, held, args)
