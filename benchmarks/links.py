"""The link models beside simple rules and a plain deep set.

python benchmarks/links.py auc [SET ...] [--seeds 5] [--head]
python benchmarks/links.py speed [SET ...]
python benchmarks/links.py complete      # tags-math-sx is read from TFHNN_DATA/temporal
python benchmarks/links.py million
"""

import argparse
import os
import time
from pathlib import Path

import numpy as np
import scipy.sparse as sp
from common import PAPER_SETS, apart, best_time, header, load, row, timed
from sklearn.metrics import roc_auc_score

import tfhnn
from tfhnn import LinkPredictor, TFHNNLinkPredictor, sample_negatives, split_hyperedges
from tfhnn.io import read_times
from tfhnn.links.candidates import leave_one_out


def task(data, seed):
    """Three quarters of the distinct hyperedges, then the rest, and five negatives for each."""
    seen, positives = split_hyperedges(data.hypergraph, random_state=seed)
    negatives = sample_negatives(positives, known=data.hypergraph, random_state=seed)
    return seen.with_positions(seen.offsets, seen.members), positives, negatives


def auc(score, positives, negatives):
    scores = np.concatenate([score(positives), score(negatives)])
    return 100 * roc_auc_score(np.arange(len(scores)) < positives.n_hyperedges, scores)


def neighbour_rules(seen):
    """Common neighbours and Adamic-Adar, averaged over a candidate's pairs."""
    A = ((seen.incidence() @ seen.incidence().T) > 0).astype(np.float32)
    A.setdiag(0)
    for weights in (np.ones(A.shape[0]), 1 / np.log(np.maximum(A.sum(axis=1), 2))):
        pairs = (A @ sp.diags_array(weights) @ A).tocsr()
        pairs.setdiag(0)

        def score(groups, pairs=pairs):
            C = groups.incidence().T
            blocks = (C[start : start + 5000] for start in range(0, C.shape[0], 5000))
            totals = np.concatenate([((block @ pairs) * block).sum(axis=1) for block in blocks])
            return totals / (groups.sizes * (groups.sizes - 1.0))

        yield score


def aucs(args):
    models = {"LinkPredictor": LinkPredictor()}
    if args.head:
        models = {
            f"masked={masked}, similarities={alike}": TFHNNLinkPredictor(
                masked=masked, similarities=alike
            )
            for masked, alike in [(True, True), (False, True), (True, False), (False, False)][
                : args.head
            ]
        }
    header("Set", *models, *([] if args.head else ["Common neighbours", "Adamic-Adar"]))
    for name in args.sets or PAPER_SETS:
        runs = []
        for seed in range(args.seeds):
            seen, *candidates = task(data := load(name, seed), seed)
            fitted = (
                m.set_params(random_state=seed).fit(seen, data.features) for m in models.values()
            )
            scores = [model.score_hyperedges for model in fitted]
            scores += [] if args.head else neighbour_rules(seen)
            runs.append([auc(score, *candidates) for score in scores])
        row(name, *np.mean(runs, axis=0))


def plain_deep_set(data, seed, max_epochs=300, patience=30):
    """The test AUC and the seconds at the best validation epoch, with Table 14's settings."""
    import torch
    from propagation import with_torch
    from torch import nn

    seen, *test = task(data, seed)
    parts = split_hyperedges(seen, share=1 / 3, random_state=seed)
    train, validation = ((part, sample_negatives(part, known=seen)) for part in parts)
    torch.manual_seed(seed)
    start, X = time.perf_counter(), data.features.toarray()
    Z = torch.from_numpy(with_torch("clique", seen.incidence(np.float32).tocsr(), X, 2, 0.5))

    def mlp(n_inputs, n_outputs):
        first = nn.Linear(n_inputs, 256), nn.ReLU(), nn.LayerNorm(256)
        second = nn.Linear(256, 256), nn.ReLU(), nn.LayerNorm(256)
        return nn.Sequential(*first, *second, nn.Linear(256, n_outputs))

    def logits(states, groups):
        members, offsets = torch.tensor(groups.members), torch.tensor(groups.offsets[:-1])
        return rho(nn.functional.embedding_bag(members, states, offsets, mode="sum"))[:, 0]

    phi, rho = mlp(Z.shape[1], 256), mlp(256, 1)
    optimiser = torch.optim.Adam([*phi.parameters(), *rho.parameters()], 5e-4)
    best = (0,) * 4
    for epoch in range(1, max_epochs + 1):
        optimiser.zero_grad()
        states = phi(Z).relu()
        signed = torch.cat([-logits(states, train[0]), logits(states, train[1])])
        nn.functional.softplus(signed).mean().backward()
        optimiser.step()
        with torch.no_grad():
            states = phi(Z).relu()
            if (found := auc(lambda g, s=states: logits(s, g), *validation)) > best[0]:
                paused = time.perf_counter()
                best = found, epoch, auc(lambda g, s=states: logits(s, g), *test), paused - start
                start += time.perf_counter() - paused
        if epoch - best[1] >= patience:
            break
    return best[1:]


def speed(args):
    header("Set", "Fit, s", "Deep set: best epoch", "Its AUC", "Its seconds", "Ratio")
    for name in args.sets or ["cora-ca", "citeseer", "dblp-ca"]:
        seen, _, _ = task(data := load(name), 0)
        LinkPredictor().fit(load("cora-ca").hypergraph, load("cora-ca").features)
        _, seconds = best_time(LinkPredictor().fit, seen, data.features)
        epoch, found, plain = plain_deep_set(data, 0)
        row(name, seconds, epoch, found, plain, f"{plain / seconds:.1f}")


def hits(scores, members, answer):
    """The chance that `answer` is in the top ten, with ties broken at random."""
    scores = np.array(scores, float)
    scores[members] = -np.inf
    better, tied = np.sum(scores > scores[answer]), np.sum(scores == scores[answer])
    return np.clip((10 - better) / tied, 0, 1)


def complete(args):
    tags = Path(os.environ["TFHNN_DATA"], "temporal", "tags-math-sx")
    sets = {
        "walmart": (load("walmart").hypergraph, None),
        "tags-math-sx, by time": (tfhnn.read_hypergraph(tags), read_times(tags)),
    }
    columns = "Query, ms", "In products with H", "Proposals that came true, of 100"
    header("Set", "hits@10", "Popularity", "Co-occurrence", *columns)
    for name, (hg, times) in sets.items():
        rng, (seen, held_out) = np.random.default_rng(0), split_hyperedges(hg, times=times)
        model, H = LinkPredictor().fit(seen), seen.incidence(np.float32).tocsr()
        chosen = held_out.select(rng.permutation(held_out.n_hyperedges)[:3000])
        partials, answers = leave_one_out(chosen, rng)
        model.complete(partials.hyperedges[0])
        runs, degrees, vector = [], seen.degrees, np.ones(H.shape[1], np.float32)
        for group, answer in zip(partials.hyperedges, answers, strict=True):
            best, seconds = timed(model.complete, group)
            members = hg.positions(group)
            together = H @ (H[members].sum(axis=0) * seen.weights)
            rules = (hits(scores, members, answer) for scores in (degrees, together))
            runs.append([hg.nodes[answer] in dict(best), *rules, seconds])
        *shares, seconds = np.mean(runs, axis=0)
        product = best_time(H.dot, vector)[1]
        true = len({group for group, _ in model.propose(100)} & set(held_out.hyperedges))
        row(name, *(100 * s for s in shares), 1000 * seconds, f"{seconds / product:.1f}", true)


def fit_and_score():
    data = load("trivago-sized")
    model, fitting = timed(LinkPredictor().fit, data.hypergraph, data.features)
    candidates = sample_negatives(data.hypergraph).select(np.arange(10**6)).hyperedges
    return fitting, timed(model.score_hyperedges, candidates)[1]


def million(args):
    header("Set", "Fit, s", "A million candidates, s", "Peak GB")
    seconds, peak = apart(fit_and_score)
    row("trivago-sized", *seconds, peak)


if __name__ == "__main__":
    choices = {"auc": aucs, "speed": speed, "complete": complete, "million": million}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=choices)
    parser.add_argument("sets", nargs="*")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--head", type=int, nargs="?", const=4, help="this many deep-set variants")
    arguments = parser.parse_args()
    choices[arguments.measure](arguments)
