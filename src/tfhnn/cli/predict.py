from argparse import Namespace
from typing import Any

from tfhnn.cli import classify, graphs, shared
from tfhnn.errors import InputError


def add_command(commands: Any) -> None:
    parser = shared.add_parser(commands, "predict", run, "apply a saved classifier")
    parser.add_argument("saved", metavar="MODEL", help="a file written by --save")
    shared.add_groups(parser, " (default: the groups of the fit)", nargs="?")
    graphs.add_column_option(parser)
    classify.add_prediction_options(parser)


def run(args: Namespace) -> None:
    """Predict with a saved model, with no refit. Give all groups, the old with the new."""
    import tfhnn
    from tfhnn.inputs.columns import NumberColumn
    from tfhnn.links.base import LinkModel

    model = tfhnn.load(args.saved)
    if isinstance(model, LinkModel):
        raise InputError(f"{args.saved} is a link model. Use it with `tfhnn link`")
    if isinstance(model, tfhnn.HypergraphClassifier):
        graphs.predict(model, args)
    elif args.groups is None:
        if args.features:
            raise InputError("--features needs the groups too: tfhnn predict MODEL GROUPS")
        classify.write_predictions(model, model.nodes_, model.infer(), args)
    else:
        # The fit decided which columns are text. One new row must not turn them into numbers.
        columns = model.encoder_.columns or ()
        args.categories = [c.name for c in columns if not isinstance(c, NumberColumn)]
        (hg, X, _), _ = shared.load(args)
        if model.encoder_.width is None and not args.features:
            X = None  # a HIF file's attributes, which the fit did not use
        with shared.on_cluster(args.scheduler, X) as held:
            classify.write_predictions(model, hg.nodes, model.infer(hg, held), args)
