from argparse import Namespace
from typing import Any

import tfhnn
from tfhnn.cli import files, models, options, tables
from tfhnn.cli.messages import say
from tfhnn.exceptions import InputError, check_integer


def add_command(commands: options.Commands) -> None:
    parser = options.add_parser(commands, "audit", run, "list the labels most likely to be wrong")
    options.add_groups(parser, ", a table of rows, or a model written by --save")
    files.add_labels_options(parser)
    tables.add_options(parser)
    options.add_name_column(parser)
    options.add_output(parser)
    options.add_seed(parser)
    add = parser.add_argument
    add("--numbers", action="store_true", help="the labels are numbers, as for `regress`")
    add("-k", type=int, default=100, help="how many to list (default: 100)")


def run(args: Namespace) -> None:
    """Write the most doubtful of the given labels, beside what the model says without them.

    It takes the inputs of `classify`, or a saved model of nodes.
    """
    from tfhnn.persistence.archive import is_model

    check_integer("-k", args.k, 1)
    if is_model(args.groups):
        files.refuse_reading_options(args, "a saved model")
        if args.labels or args.features or args.name_column:
            raise InputError("a saved model holds its labels. For other files, give their groups")
        if hasattr(model := models.load_stacked(args.groups), "history_"):
            raise InputError("a table's model does not keep its rows. Give the table instead")
        issues = model.label_issues()
    else:
        issues = _of_rows(args) if tables.is_table(args) else _of_nodes(args)
    if "difference" in issues:
        issues = issues.with_columns(
            issues[name].round_sig_figs(5) for name in ("predicted", "difference")
        )
    say(f"Checked {issues.height:,} labels. The most doubtful come first.")
    tfhnn.io.write_table(issues.head(args.k).to_dict(), args.output)


def _of_nodes(args: Namespace) -> Any:
    from tfhnn.preprocessing.series import as_column

    (hg, X, labels), data = files.load(args)
    if labels is None and data is None:
        raise InputError("there are no labels to check. Give --labels FILE or --label-column")
    names = files.read_names(args, hg)
    model = (tfhnn.NodeRegressor if args.numbers else tfhnn.NodeClassifier)(random_state=args.seed)
    model.fit(
        hg, X, data.labels if data and labels is None else labels, exact_labels=args.exact_labels
    )
    issues = model.label_issues(hg, X)
    if names:
        issues.insert_column(1, as_column(map(names.get, issues["node"])).alias("name"))
    return issues


def _of_rows(args: Namespace) -> Any:
    import polars as pl

    from tfhnn.preprocessing.series import beside

    model = (tfhnn.TableRegressor if args.numbers else tfhnn.TableClassifier)(
        random_state=args.seed
    )
    table, related = tables.fit(args, model)
    issues = model.label_issues(table.rows, table.labels, related)
    rows = issues.drop_in_place("node")
    found = {"row": table.numbers[rows]} | issues.to_dict()
    columns = beside(table.cells[rows].to_dict(), found)
    first = list(columns)[table.cells.width :]
    return pl.DataFrame(columns).select(*first, *table.cells.columns)
