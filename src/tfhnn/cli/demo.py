import shlex
from argparse import Namespace
from pathlib import Path

from tfhnn.cli import options
from tfhnn.cli.messages import say
from tfhnn.exceptions import InputError

DEPARTMENTS = ("bakery", "garden", "toys")


def add_command(commands: options.Commands) -> None:
    parser = options.add_parser(commands, "demo", run, "write a small example, and classify it")
    parser.add_argument("folder", metavar="FOLDER", nargs="?", default="tfhnn-demo")


def run(args: Namespace) -> None:
    """Write generated shopping baskets as ordinary files, and find each product's department."""
    from tfhnn._runtime.atomic import replacing
    from tfhnn.cli import build_parser

    folder, texts = Path(args.folder), _example()
    for name, text in texts.items():
        if (folder / name).exists() and (folder / name).read_bytes() != text.encode():
            raise InputError(f"{folder / name} is not the demo's own. Name a new folder")
    if (folder / "predictions.csv").exists() and not (folder / "baskets.csv").exists():
        raise InputError(f"{folder / 'predictions.csv'} is not the demo's own. Name a new folder")
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in texts.items():
        with replacing(folder / name) as scratch:
            scratch.write_bytes(text.encode())
    names = "baskets", "labels", "features", "predictions"
    baskets, labels, features, output = (str(folder / f"{name}.csv") for name in names)
    command = ["classify", baskets, "--labels", labels, "--features", features, "-o", output]
    say(f"Wrote a generated example to {folder}. Running:\n\n  tfhnn {shlex.join(command)}\n")
    classify = build_parser().parse_args(command)
    classify.run(classify)
    say(f"\nThe first lines of {output}:\n")
    print(*Path(output).read_text("utf-8").splitlines()[:8], sep="\n")


def _example() -> dict[str, str]:
    from tfhnn.datasets import make_communities

    data = make_communities(240, 300, n_classes=3, n_features=3, purity=0.75)
    names = [f"product-{number:03}" for number in data.hypergraph.nodes]
    groups = enumerate(data.hypergraph.hyperedges, 1)
    baskets = [f"basket-{number},{names[node]}" for number, group in groups for node in group]
    used = sorted(set(data.hypergraph.members.tolist()))
    labels = [f"{names[node]},{DEPARTMENTS[data.labels[node]]}" for node in used[::4]]
    measures = data.features * (2, 90, 6) + (9, 400, 30)
    features = ["{},{:.2f},{:.0f},{:.0f}".format(names[node], *measures[node]) for node in used]
    tables = {
        "baskets.csv": ["basket,item", *baskets],
        "labels.csv": ["item,label", *labels],
        "features.csv": ["item,price,grams,centimetres", *features],
        **_orders(),
    }
    return {name: "\n".join(lines) + "\n" for name, lines in tables.items()}


def _orders() -> dict[str, list[str]]:
    """Orders that some customers tend to send back. The last two weeks' outcomes are not in."""
    import numpy as np

    rng, first = np.random.default_rng(0), np.datetime64("2025-01-01")
    fickle, fragile = rng.normal(0, 1.2, 150), rng.normal(0, 0.8, 40)
    orders = []
    for number, day in enumerate(np.sort(rng.integers(182, size=3000))):
        customer, product, amount = rng.integers(150), rng.integers(40), rng.lognormal(3, 0.6)
        risk = fickle[customer] + fragile[product] + amount / 50 - 3
        returned = "" if 161 <= day < 175 else "yes" if rng.logistic() < risk else "no"
        cells = f"o{number},{first + day},c{customer},p{product},{amount:.2f},{returned}"
        orders.append((day, cells))
    callers = np.sort(rng.choice(150, 600, p=np.exp(fickle) / np.exp(fickle).sum()))
    calls = [f"{first + rng.integers(182)},c{who},{rng.integers(1, 20)}" for who in callers]
    header = "order_id,date,customer,product,amount,returned"
    return {
        "orders.csv": [header, *(cells for day, cells in orders if day < 175)],
        "week.csv": [header, *(cells for day, cells in orders if day >= 175)],
        "calls.csv": ["date,customer,minutes", *sorted(calls)],
    }
