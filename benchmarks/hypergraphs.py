"""`HypergraphClassifier` beside a forest on simple statistics, and HGNN with pooling.

python benchmarks/hypergraphs.py accuracy [--repeats 3]     # 5-fold cross-validation
python benchmarks/hypergraphs.py speed [SET ...]
"""

import argparse

import numpy as np
from common import best_time, header, row, timed
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import RepeatedStratifiedKFold

from tfhnn import HypergraphClassifier
from tfhnn.datasets import COLLECTIONS, load_collection
from tfhnn.graphs.pooling import side_by_side


def folds(y, repeats):
    return list(RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0).split(y, y))


def statistics(hg):
    kinds = np.mean, np.std, np.min, np.median, np.max
    return [hg.n_nodes, hg.n_hyperedges, *(f(v) for v in (hg.sizes, hg.degrees) for f in kinds)]


def accuracy(args):
    header("Set", "HypergraphClassifier", "Forest on sizes and degrees")
    for name in args.sets:
        hypergraphs, y = load_collection(name)
        models = (
            (HypergraphClassifier(), np.fromiter(hypergraphs, object)),
            (RandomForestClassifier(random_state=0), np.array([*map(statistics, hypergraphs)])),
        )
        runs = [
            [
                np.mean(model.fit(X[train], y[train]).predict(X[test]) == y[test])
                for model, X in models
            ]
            for train, test in folds(y, args.repeats)
        ]
        row(name, *100 * np.mean(runs, axis=0))


def pooled_hgnn(hypergraphs, y, train, test, epochs=100, hidden=64):
    """The test accuracy of two HGNN layers on one-hot degrees, a mean, and a linear layer."""
    import torch
    from propagation import matrices
    from torch import nn

    def batch(chosen):
        union = side_by_side([hypergraphs[i] for i in chosen])
        (gather, _), own = matrices(union.incidence(np.float32).tocsr(), "factored")
        parts = map(torch.from_numpy, (gather.indptr, gather.indices, gather.data))
        B = torch.sparse_csr_tensor(*parts, gather.shape)
        owner = torch.repeat_interleave(torch.tensor([hypergraphs[i].n_nodes for i in chosen]))
        X = torch.eye(64)[union.degrees.astype(int).clip(max=63)]
        return (
            B,
            B.t().to_sparse_csr(),
            torch.from_numpy(own),
            X,
            owner,
            torch.from_numpy(y[chosen]),
        )

    def forward(B, Bt, own, X, owner, labels):
        for layer in layers[:2]:
            X = layer(X)
            X = (Bt @ (B @ X) + own * X).relu()
        pooled = torch.zeros(len(labels), hidden).index_add_(0, owner, X)
        return layers[2](pooled / owner.bincount()[:, None]), labels

    torch.manual_seed(0)
    layers = nn.ModuleList(map(nn.Linear, (64, hidden, hidden), (hidden, hidden, int(y.max()) + 1)))
    optimiser = torch.optim.Adam(layers.parameters(), 0.01)
    batches = [
        batch(part)
        for part in np.array_split(np.random.default_rng(0).permutation(train), len(train) // 128)
    ]
    for _ in range(epochs):
        for inputs in batches:
            optimiser.zero_grad()
            nn.functional.cross_entropy(*forward(*inputs)).backward()
            optimiser.step()
    logits, labels = forward(*batch(test))
    return 100 * float((logits.argmax(1) == labels).float().mean())


def speed(args):
    header("Set", "Fit, s", "HGNN, 100 epochs, s", "Its accuracy on one fold", "Ratio")
    for name in args.sets:
        hypergraphs, y = load_collection(name)
        train, test = folds(y, 1)[0]
        chosen = [hypergraphs[i] for i in train]
        _, seconds = best_time(HypergraphClassifier().fit, chosen, y[train], budget=3)
        found, plain = timed(pooled_hgnn, hypergraphs, y, train, test)
        row(name, seconds, plain, found, f"{plain / seconds:.0f}")


if __name__ == "__main__":
    choices = {"accuracy": accuracy, "speed": speed}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=choices)
    parser.add_argument("sets", nargs="*", default=COLLECTIONS)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    choices[arguments.measure](arguments)
