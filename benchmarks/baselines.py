"""The stated baseline: TF-HNN written straight from the paper in PyTorch, with its settings."""

import time
from itertools import pairwise

import numpy as np
import scipy.sparse as sp
import torch
from propagation import with_torch
from torch import nn


def plain_recipe(data, parts, seed, settings):
    """Test accuracy at the best validation epoch, and the seconds of the whole run.

    It forms the clique expansion, and every epoch runs the MLP over all nodes twice: once to
    train and once to evaluate.
    """
    train, validation, test = parts
    torch.manual_seed(seed)
    H = data.hypergraph.incidence(np.float32).tocsr()
    start = time.perf_counter()
    X = data.features.toarray() if sp.issparse(data.features) else data.features
    Z = torch.from_numpy(with_torch("clique", H, X, settings["n_hops"], settings["alpha"]))
    y = torch.from_numpy(data.labels)
    widths = [Z.shape[1]] + [settings["hidden"]] * (settings["n_layers"] - 1)
    model = nn.Sequential()
    for before, after in pairwise(widths):
        model.extend([nn.Linear(before, after), nn.ReLU(), nn.LayerNorm(after)])
        model.append(nn.Dropout(settings["dropout"]))
    model.append(nn.Linear(widths[-1], int(y.max()) + 1))
    optimiser = torch.optim.Adam(model.parameters(), settings["learning_rate"])
    history = []
    for _ in range(settings["max_epochs"]):
        optimiser.zero_grad()
        nn.functional.cross_entropy(model.train()(Z)[train], y[train]).backward()
        optimiser.step()
        with torch.no_grad():
            correct = (model.eval()(Z).argmax(1) == y).numpy()
        history.append((correct[validation].mean(), correct[test].mean()))
    return 100 * max(history, key=lambda scores: scores[0])[1], time.perf_counter() - start
