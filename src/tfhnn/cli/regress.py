from argparse import Namespace

import tfhnn
from tfhnn.cli import classify, files, options, outputs, tables
from tfhnn.cli.messages import say
from tfhnn.exceptions import InputError


def add_command(commands: options.Commands) -> None:
    parser = options.add_parser(commands, "regress", run, "predict a number for each member or row")
    options.add_groups(parser)
    files.add_labels_options(parser, numbers=True)
    tables.add_options(parser)
    classify.add_prediction_options(parser)
    options.add_fit_options(parser)
    options.add_report(parser)
    text = "squared predicts the mean (the default); absolute, the median, which resists outliers"
    parser.add_argument("--loss", choices=("squared", "absolute"), default="squared", help=text)


def run(args: Namespace) -> None:
    """Learn from the nodes whose number is known, and write node,prediction,low,high for all.

    Given a table and --label-column, predict its rows, and write those beside its own columns.
    """
    classify.check_coverage(args)
    if tables.is_table(args):
        tables.fit_and_write(args, tfhnn.TableRegressor(loss=args.loss, random_state=args.seed))
        return
    (hg, X, labels), _ = files.load(args)
    if labels is None:
        raise InputError("there are no numbers to learn from. Give --labels FILE or --label-column")
    say(f"{hg!r} with {len(labels):,} numbers")
    model = tfhnn.NodeRegressor(loss=args.loss, random_state=args.seed)
    validation, names = files.read_validation(args, hg), files.read_names(args, hg)
    with files.on_cluster(args.scheduler, X) as held:
        model.fit(hg, held, labels, validation)
    outputs.tell_and_save(model, args)
    outputs.report(model, args, hg, X, names=names)
    outputs.of_nodes(model, None, None, args, names)
