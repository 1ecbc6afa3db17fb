from argparse import Namespace
from collections import Counter

import tfhnn
from tfhnn.cli import files, options
from tfhnn.exceptions import examples, printable


def add_command(commands: options.Commands) -> None:
    parser = options.add_parser(commands, "info", run, "describe a file of groups or a saved model")
    options.add_groups(parser, ", or a saved model")
    files.add_labels_options(parser)


def run(args: Namespace) -> None:
    """Show how the inputs were read, before any fit. For a saved model, show what it holds."""
    from tfhnn.persistence.archive import is_model

    if saved := is_model(args.groups):
        files.refuse_reading_options(args, "a saved model")
    for name, value in (_model_facts(args.groups) if saved else _data_facts(args)).items():
        text = f"{value:,}" if isinstance(value, int) else value
        print(printable(f"{name + ':':17}{text}"))


def _data_facts(args: Namespace) -> dict[str, object]:
    import numpy as np

    from tfhnn.preprocessing.encoder import FeatureEncoder

    def spread(values: np.ndarray) -> str:
        low, middle, high = np.percentile(values, [0, 50, 100]) if len(values) else (0, 0, 0)
        return f"{low:,.8g} to {high:,.8g}, median {middle:,.8g}"

    (hg, X, labels), data = files.load(args)
    counts = np.bincount(hg.members, minlength=hg.n_nodes)
    facts = {
        "nodes": hg.n_nodes,
        "hyperedges": hg.n_hyperedges,
        "memberships": hg.n_memberships,
        "isolated nodes": int((counts == 0).sum()),
        "hyperedge sizes": spread(hg.sizes),
        "node degrees": spread(counts),
        "first nodes": examples(hg.nodes, 5),
    }
    first = hg.select(range(min(3, hg.n_hyperedges)))
    shown = zip(hg.hyperedge_ids, first.hyperedges, strict=False)
    groups = [f"{examples([name])}: {examples(members, 6)}" for name, members in shown]
    facts["first groups"] = f"\n{'':17}".join(groups)
    if hg.kinds:
        counted = [f"{kind} ({count:,})" for kind, count in Counter(hg.kinds).most_common()]
        facts["kinds"] = ", ".join(counted[:12] + ["..."] * (len(counted) > 12))
    if (hg.weights != 1).any():
        facts["weights"] = spread(hg.weights)
    if hg.member_weights is not None:
        facts["member weights"] = spread(hg.member_weights)
    if X is not None:
        encoder = FeatureEncoder.fit(hg, X)
        named = f" ({examples(encoder.names, 5)})" if encoder.names else ""
        facts["features"] = f"{encoder.width:,}{named}"
    if labels or data:
        given = labels.values() if labels else data.labels.tolist()  # type: ignore[union-attr]
        classes = Counter(c for one in given for c in (one if isinstance(one, list) else [one]))
        facts["labels"] = len(given)
        facts["classes"] = f"{len(classes):,} ({examples(c for c, _ in classes.most_common())})"
    return facts


def _model_facts(path: str) -> dict[str, str]:
    model = tfhnn.load(path)
    facts = {"model": repr(model)}
    if hasattr(model, "classes_"):
        facts["classes"] = f"{len(model.classes_):,} ({examples(model.classes_.tolist(), 5)})"
    if hasattr(model, "hypergraph_"):
        facts["fitted on"] = repr(model.hypergraph_)
    if getattr(model, "summary_", None):
        facts["expect"] = str(model.summary_).replace("\n", f"\n{'':17}")
    return facts
