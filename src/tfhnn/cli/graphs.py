from argparse import ArgumentParser, Namespace

import tfhnn
from tfhnn.cli import files, options
from tfhnn.cli.messages import say
from tfhnn.exceptions import InputError, examples


def add_command(commands: options.Commands) -> None:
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
    text = "for whole hypergraphs: the column that names them (default: hypergraph or graph)"
    parser.add_argument("--hypergraph-column", metavar="NAME", help=text)


def run(args: Namespace) -> None:
    """Learn from the labelled hypergraphs, and write hypergraph,label,probability for all."""
    from tfhnn.preprocessing.tables import as_nodes

    hypergraphs = _read(args)
    names = tfhnn.Hypergraph([], nodes=hypergraphs)  # labels join to names as they do to nodes
    keys = "unknown_label", "merge_labels", "exact_labels", "label_column", "id_column", "encoding"
    shared = {key: vars(args)[key] for key in keys}
    with files.curable_by(shared, "Save it as CSV with the header hypergraph,label"):
        read = tfhnn.read_labels(args.labels, hg=names, **shared)
    labels = dict(zip(as_nodes(names, list(read)), read.values(), strict=True))
    if unknown := [name for name in labels if name not in hypergraphs]:
        raise InputError(f"{args.groups} has no hypergraph {examples(unknown)}. Check the labels")
    model = tfhnn.HypergraphClassifier(random_state=args.seed)
    known = [hypergraphs[name] for name in labels]
    model.fit(known, list(labels.values()), exact_labels=args.exact_labels)
    say(model.summary_)
    if args.save:
        model.save(args.save)
    _write(model, hypergraphs, labels, args)


def predict(model: "tfhnn.HypergraphClassifier", args: Namespace) -> None:
    if args.groups is None or args.features or args.coverage or args.scheduler:
        raise InputError(
            "this model labels whole hypergraphs. Give it a table of them, "
            "with no --features, --coverage or --scheduler"
        )
    _write(model, _read(args), {}, args)


def _read(args: Namespace) -> dict:
    layout = files.groups_options(args) | {"hypergraph_column": args.hypergraph_column}
    return tfhnn.io.read_hypergraphs(args.groups, **layout)


def _write(model: "tfhnn.HypergraphClassifier", graphs: dict, known: dict, args: Namespace) -> None:
    proba, names = model.predict_proba(list(graphs.values())), list(graphs)
    guesses = zip(names, model.classes_[proba.argmax(1)].tolist(), strict=True)
    labels = [known.get(name, guess) for name, guess in guesses]
    confidence = proba.max(1).astype(float).round(4)
    confidence[[name in known for name in names]] = 1
    columns = {"hypergraph": names, "label": labels, "probability": confidence}
    tfhnn.io.write_table(columns, args.output)
