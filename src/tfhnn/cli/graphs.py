from argparse import ArgumentParser, Namespace
from typing import Any

import tfhnn
from tfhnn import jit
from tfhnn.cli import files, options
from tfhnn.cli.messages import say
from tfhnn.errors import InputError, examples


def add_command(commands: Any) -> None:
    parser = options.add_parser(commands, "classify-hypergraphs", run, "label whole hypergraphs")
    add = parser.add_argument
    add("groups", metavar="TABLE", help="memberships, with a column that names the hypergraph")
    add("--labels", metavar="FILE", required=True, help="a table of hypergraphs and their labels")
    add("--id-column", metavar="NAME", help="the column of hypergraphs in the labels")
    add("--label-column", metavar="NAME", help="the column of labels")
    files.add_spelling_options(add)
    files.add_groups_options(parser)
    add_column_option(parser)
    options.add_output(parser)
    options.add_fit_options(parser)


def add_column_option(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--hypergraph-column",
        metavar="NAME",
        help="for whole hypergraphs: the column that names them (default: hypergraph or graph)",
    )


def run(args: Namespace) -> None:
    """Learn from the labelled hypergraphs, and write hypergraph,label,probability for all."""
    from tfhnn.inputs.tables import as_nodes

    hypergraphs = _read(args)
    names = tfhnn.Hypergraph([], nodes=hypergraphs)  # labels join to names as they do to nodes
    shared = (
        "unknown_label",
        "merge_labels",
        "exact_labels",
        "label_column",
        "id_column",
        "encoding",
    )
    with files.curable_by(shared, "Save it as CSV with the header hypergraph,label"):
        read = tfhnn.read_labels(
            args.labels, hg=names, **{name: vars(args)[name] for name in shared}
        )
    labels = dict(zip(as_nodes(names, list(read)), read.values(), strict=True))
    if unknown := [name for name in labels if name not in hypergraphs]:
        raise InputError(f"{args.groups} has no hypergraph {examples(unknown)}. Check the labels")
    model = tfhnn.HypergraphClassifier(random_state=args.seed)
    with jit.sparing(*hypergraphs.values(), limit=jit.SMALL_ONCE):
        known = [hypergraphs[name] for name in labels]
        model.fit(known, list(labels.values()), exact_labels=args.exact_labels)
    say(model.summary_)
    if args.save:
        model.save(args.save)
    _write(model, hypergraphs, labels, args)


def predict(model: Any, args: Namespace) -> None:
    if args.groups is None or args.features or args.coverage or args.scheduler:
        raise InputError(
            "this model labels whole hypergraphs. Give it a table of them, "
            "with no --features, --coverage or --scheduler"
        )
    _write(model, _read(args), {}, args)


def _read(args: Namespace) -> dict[Any, Any]:
    from tfhnn.io import read_hypergraphs

    layout = files.groups_options(args)
    return read_hypergraphs(args.groups, hypergraph_column=args.hypergraph_column, **layout)


def _write(model: Any, hypergraphs: dict[Any, Any], known: dict[Any, Any], args: Namespace) -> None:
    from tfhnn.io import write_table

    with jit.sparing(*hypergraphs.values(), limit=jit.SMALL_ONCE):
        proba, names = model.predict_proba(list(hypergraphs.values())), list(hypergraphs)
    guesses = zip(names, model.classes_[proba.argmax(1)].tolist(), strict=True)
    labels = [known.get(name, guess) for name, guess in guesses]
    confidence = proba.max(1).astype(float).round(4)
    confidence[[name in known for name in names]] = 1
    write_table({"hypergraph": names, "label": labels, "probability": confidence}, args.output)
