from argparse import Namespace

import tfhnn
from tfhnn.cli import files, options, tables
from tfhnn.cli.messages import say
from tfhnn.exceptions import InputError


def add_command(commands: options.Commands) -> None:
    parser = options.add_parser(commands, "update", run, "add rows and labels to a table's model")
    parser.add_argument("saved", metavar="MODEL", help="a file written by --save")
    parser.add_argument("groups", metavar="TABLE", help="new rows, with labels where those are in")
    parser.add_argument("--save", metavar="FILE", help="where to write the model (default: MODEL)")
    add = parser.add_argument_group("labels").add_argument
    add("--label-column", metavar="NAME", help="the column of labels (default: that of the fit)")
    add("--no-labels", action="store_true", help="the table has no such column")
    files.add_spelling_options(add)
    add("--label-separator", metavar="TEXT", action="append", help="what separates a cell's labels")
    files.add_text_options(parser.add_argument_group("reading the table").add_argument)
    tables.add_options(parser, fits=False)
    parser.set_defaults(ignore_columns=None, id_column=None, categories=None)


def run(args: Namespace) -> None:
    """Add rows to the history that a model's predictions draw on, with no refit."""
    from tfhnn.tables.base import TableEstimator

    if not isinstance(model := tfhnn.load(args.saved), TableEstimator):
        raise InputError(f"{args.saved} holds a {type(model).__name__}. Give a table's model")
    table, related = tables.read_for(model, args, needed=not args.no_labels)
    model.update(table.rows, table.labels, related).save(args.save or args.saved)
    labelled = model.history_.schema.has_label(model.history_.own.rows)
    say(f"The history now has {len(labelled):,} rows, and {labelled.sum():,} labels.")
