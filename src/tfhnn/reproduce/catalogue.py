"""The experiments and models by name. The command's help reads this, so it imports no library."""

from dataclasses import dataclass

DATASETS = {
    "cora-ca": "Cora-CA",
    "dblp-ca": "DBLP-CA",
    "citeseer": "Citeseer",
    "congress": "Congress",
    "house": "House",
    "senate": "Senate",
    "trivago": "Trivago",
    "walmart": "Walmart",
}
NOISY_LABELS = ("congress", "house", "senate", "trivago", "walmart")  # in place of features
OWN = "own"  # the data set that a user's files make

RIVALS = {
    "hgnn": "HGNN",
    "hcha": "HCHA",
    "hnhn": "HNHN",
    "unigcnii": "UniGCNII",
    "alldeepsets": "AllDeepSets",
    "allsettransformer": "AllSetTransformer",
    "phenomnn": "PhenomNN",
    "ed-hnn": "ED-HNN",
    "deep-hgnn": "Deep-HGNN",
    "hypergcl": "HyperGCL",
    "hds-ode": "HDS-ode",
}
ABLATIONS = {"sgc": "SGC", "sign": "SIGN", "unweighted": "Unweighted S"}
SWEEP = {
    f"hops-{n_hops}-alpha-{alpha}": {"n_hops": n_hops, "alpha": alpha}
    for alpha in (0.0, 0.3, 0.7)
    for n_hops in (1, 2, 4, 16, 64)
}
BASELINE = "tfhnn"  # relative times are multiples of this model's


@dataclass(frozen=True)
class Experiment:
    """Some models, by name and title, on one task: "nodes" or "links"."""

    title: str
    source: str
    task: str
    datasets: tuple[str, ...]
    models: dict[str, str]


_SIX = tuple(DATASETS)[:6]
_FOUR = ("cora-ca", "citeseer", "house", "senate")
EXPERIMENTS = {
    "nodes": Experiment(
        "Node classification",
        "Tables 3, 4, 11 and 12, Figure 2",
        "nodes",
        _SIX,
        {**RIVALS, "tfhnn": "TF-HNN", "features": "Features only", "auto": "NodeClassifier"},
    ),
    "links": Experiment(
        "Hyperlink prediction",
        "Tables 5, 9 and 10, Figure 3",
        "links",
        _SIX,
        {
            **{name: RIVALS[name] for name in ("allsettransformer", "phenomnn", "ed-hnn")},
            "deep-hgnn": "Deep-HGNN",
            "tfhnn": "TF-HNN",
            "masked": "TFHNNLinkPredictor",
            "auto": "LinkPredictor",
        },
    ),
    "ablations": Experiment(
        "Other training-free operators",
        "Tables 6 and 7",
        "nodes",
        _FOUR,
        {**ABLATIONS, "tfhnn": "TF-HNN"},
    ),
    "sweep": Experiment(
        "Hops and alpha",
        "Figure 4",
        "nodes",
        _FOUR,
        {name: "alpha {alpha:g}, hops {n_hops}".format(**point) for name, point in SWEEP.items()},
    ),
}

QUICK_DATASETS = ("cora-ca", "senate")
QUICK_EPOCHS = 30
