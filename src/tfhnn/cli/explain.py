from argparse import Namespace
from typing import Any

import tfhnn
from tfhnn.cli import files, models, options, predict, tables
from tfhnn.cli.messages import say
from tfhnn.exceptions import InputError


def add_command(commands: options.Commands) -> None:
    parser = options.add_parser(commands, "explain", run, "show what moved one prediction")
    add = parser.add_argument
    add("saved", metavar="MODEL", help="a file written by `classify --save` or `regress --save`")
    add("node", metavar="NODE", help="for a table, a row's number in the file, or its --id-column")
    predict.add_inputs(parser)
    add("--label", help="the class to explain (default: the likeliest)")
    add("-k", type=int, default=10, help="how many of each to list (default: 10)")
    options.add_output(parser)


def run(args: Namespace) -> None:
    """List the features, kinds of groups, groups and neighbours that moved a prediction most.

    A contribution is in probability, or in the number's own units. To split the features' part,
    or for a new node, give the groups and the features as for `predict`.
    """
    import polars as pl

    model = models.load_stacked(args.saved)
    why = _of_row(model, args) if hasattr(model, "history_") else _of_node(model, args)
    say(f"{why.headline}.")
    effects = why.effects.with_columns(pl.col("contribution").round_sig_figs(4))
    tfhnn.io.write_table(effects.to_dict(), args.output)


def _of_node(model: Any, args: Namespace) -> Any:
    hg, X = files.load_for(model, args)
    if hg is None and model.encoder_.width:
        say("For each feature's part, give the groups and --features too.")
    return model.explain(args.node, args.k, label=args.label, hg=hg, X=X)


def _of_row(model: Any, args: Namespace) -> Any:
    from dataclasses import replace

    if args.groups is None:
        raise InputError("give the row's table too: tfhnn explain MODEL ROW TABLE")
    table, related = tables.read_for(model, args, needed=False)
    why = model.explain(
        table.rows, table.find(args.node), args.k, label=args.label, related=related
    )
    return replace(why, node=f"{table.ids.name} {args.node}")
