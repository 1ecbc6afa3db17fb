from argparse import ArgumentParser, Namespace
from collections.abc import Callable, Hashable
from typing import Any

import tfhnn
from tfhnn.cli import files, models, options
from tfhnn.exceptions import InputError


def add_command(commands: options.Commands) -> None:
    summary = "score, complete and propose groups"
    parent = commands.add_parser("link", help=summary, description=summary.capitalize() + ".")
    actions = parent.add_subparsers(title="actions", metavar="ACTION", required=True)

    def action(name: str, run: Callable[[Namespace], None], summary: str) -> ArgumentParser:
        parser = options.add_parser(actions, name, run, summary)
        options.add_groups(parser, "" if run is evaluate else ", or a model written by --save")
        options.add_output(parser)
        options.add_fit_options(parser)
        models.add_model_choice(parser)
        return parser

    add = action("score", score, "say how likely each candidate group is").add_argument
    add("candidates", metavar="CANDIDATES", help="a file of groups")
    add = action("complete", complete, "rank the nodes that would join a group").add_argument
    add("members", metavar="MEMBER", nargs="*", help="the members of one partial group")
    add("--partials", metavar="FILE", help="a file of partial groups")
    add("-k", type=int, default=10, help="nodes for each group (default: 10)")
    add = action("propose", propose, "list likely groups that were not seen").add_argument
    add("-k", type=int, default=100, help="how many (default: 100)")
    add = action("evaluate", evaluate, "measure the model on held-out groups").add_argument
    add("--time-column", metavar="NAME", help="hold out the latest groups, not random ones")
    add("--share", type=float, default=0.25, help="the share to hold out (default: 0.25)")


def _unfitted(args: Namespace) -> Any:
    return models.make_model(args, "LinkPredictor", "TFHNNLinkPredictor")


def _open(args: Namespace) -> tuple[Any, Callable[[], Any]]:
    """The hypergraph, and a call for the fitted model: an unknown id should not wait for a fit."""
    from tfhnn.links.base import LinkEstimator
    from tfhnn.persistence.archive import is_model

    if not (is_saved := is_model(args.groups)):
        model = _unfitted(args)
        (hg, X, _), _ = files.load(args)
    elif args.features:
        raise InputError("a saved link model holds its features. Leave out --features")
    else:
        files.refuse_reading_options(args, "a saved model", but_columns=True)
        model = models.load_model(args.groups, LinkEstimator, "`tfhnn link`")
        hg = model.hypergraph_

    def fitted() -> Any:
        if not is_saved:
            model.fit(hg, X)
        if args.save:
            model.save(args.save)
        return model

    return hg, fitted


def _as_nodes(hg: "tfhnn.Hypergraph", groups: list[Any]) -> list[list[Hashable]]:
    """Groups typed or read as text, in the ids of `hg`."""
    from tfhnn.preprocessing.tables import as_nodes

    ids = list(dict.fromkeys(node for group in groups for node in group))
    node_of = dict(zip(ids, as_nodes(hg, ids), strict=True))
    hg.positions(list(node_of.values()), "Check the spelling. A further file needs --groups")
    return [[node_of[node] for node in group] for group in groups]


def score(args: Namespace) -> None:
    """Write group,members,score for each candidate, in the order given."""
    hg, fitted = _open(args)
    candidates = files.read_candidates(args, args.candidates, hg)
    members = _as_nodes(hg, candidates.hyperedges)
    scores = fitted().score_hyperedges(members)
    columns = {"group": candidates.hyperedge_ids, "members": members, "score": scores}
    tfhnn.io.write_table(columns, args.output)


def complete(args: Namespace) -> None:
    """Write node,score for the nodes most likely to join a group, best first."""
    if bool(args.members) == bool(args.partials):
        raise InputError("name the members of one group, or give --partials FILE, but not both")
    hg, fitted = _open(args)
    partials = files.read_candidates(args, args.partials, hg) if args.partials else None
    groups = _as_nodes(hg, partials.hyperedges if partials else [args.members])
    answers = fitted().complete_many(groups, args.k)
    columns = {}
    if partials:
        named = zip(partials.hyperedge_ids, answers, strict=True)
        columns["group"] = [name for name, answer in named for _ in answer]
    columns["node"] = [node for answer in answers for node, _ in answer]
    columns["score"] = [round(share, 6) for answer in answers for _, share in answer]
    tfhnn.io.write_table(columns, args.output)


def propose(args: Namespace) -> None:
    """Write members,score for likely groups that are not in the data, best first."""
    _, fitted = _open(args)
    proposals = fitted().propose(args.k)
    members = [list(group) for group, _ in proposals]
    columns = {"members": members, "score": [value for _, value in proposals]}
    tfhnn.io.write_table(columns, args.output)


def evaluate(args: Namespace) -> None:
    """Hold out distinct groups, fit on the rest, and write AUC, average precision, hits@10, MRR."""
    if args.save:
        raise InputError("evaluate fits on a part of the groups. Use --save with another action")
    model = _unfitted(args)
    (hg, X, _), _ = files.load(args)
    split = {"share": args.share, "random_state": args.seed}
    figures = vars(tfhnn.evaluate_links(model, hg, X, **split))
    tfhnn.io.write_table({name: [round(value, 4)] for name, value in figures.items()}, args.output)
