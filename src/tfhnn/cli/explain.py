from argparse import Namespace

import tfhnn
from tfhnn.cli import models, options
from tfhnn.cli.messages import say


def add_command(commands: options.Commands) -> None:
    parser = options.add_parser(commands, "explain", run, "show what speaks for a node's label")
    parser.add_argument("saved", metavar="MODEL", help="a file written by `classify --save`")
    parser.add_argument("node", metavar="NODE")
    parser.add_argument("-k", type=int, default=10, help="how many of each to list (default: 10)")
    options.add_output(parser)


def run(args: Namespace) -> None:
    """List the groups and the neighbours that speak most for a node's predicted label."""
    from tfhnn.preprocessing.tables import as_nodes

    model = models.load_model(args.saved, tfhnn.NodeClassifier, "`tfhnn classify --model auto`")
    why = model.explain(as_nodes(model.hypergraph_, [args.node])[0], args.k)
    say(
        f"{why.node}: {why.label} with probability {why.probability:.2f}. "
        f"The evidence is {why.evidence:.3g}, of which {why.own:.3g} is its own."
    )
    ranked = why.hyperedges + why.neighbours
    kinds = ["group"] * len(why.hyperedges) + ["neighbour"] * len(why.neighbours)
    ids, amounts = [str(name) for name, _ in ranked], [round(value, 6) for _, value in ranked]
    tfhnn.io.write_table({"kind": kinds, "id": ids, "contribution": amounts}, args.output)
