"""Nothing from the test split may reach a model."""

from dataclasses import replace

import numpy as np
import pytest

torch = pytest.importorskip("torch")

from tfhnn import Hypergraph, InputError, datasets  # noqa: E402
from tfhnn.reproduce import links, nodes  # noqa: E402
from tfhnn.reproduce.fitting import Hardware, Trial  # noqa: E402
from tfhnn.reproduce.settings import default_settings  # noqa: E402

CPU = Hardware(torch.device("cpu"), torch.float32)
DATA = datasets.make_communities(160, 240, n_classes=3, purity=0.9)


@pytest.mark.parametrize("model", ["hgnn", "tfhnn", "auto"])
def test_test_labels_change_nothing_but_the_test_accuracy(model):
    settings = default_settings("nodes", model, "own") | {"hidden": 32, "max_epochs": 30}
    labels, (*_, test) = DATA.labels.copy(), datasets.split(160, 0)
    labels[test] = (labels[test] + 1) % 3
    before, after = (
        nodes.measure(Trial(model, data, 0, settings, CPU))
        for data in (DATA, replace(DATA, labels=labels))
    )
    assert all(before[key] == after[key] for key in ("validation", "best_epoch"))
    assert before["test"] > after["test"]


def test_no_copy_of_a_test_hyperedge_is_seen_and_no_test_negative_is_real():
    task = links.Task(Hypergraph(2 * DATA.hypergraph.hyperedges), seed=0)
    seen, real = set(task.seen.hyperedges), set(DATA.hypergraph.hyperedges)
    assert not seen & set(task.test.positives.hyperedges)
    assert seen == {*task.train().positives.hyperedges, *task.validation.positives.hyperedges}
    assert not real & set(task.test.negatives.hyperedges)
    assert task.test.negatives.n_hyperedges == 5 * task.test.positives.n_hyperedges


@pytest.mark.parametrize("model", ["tfhnn", "deep-hgnn"])
def test_link_models_learn_that_a_group_has_one_class(model):
    data = datasets.make_communities(160, 240, n_classes=4, purity=1.0)
    data = replace(data, features=np.eye(4, dtype=np.float32)[data.labels])
    settings = default_settings("links", model, "own")
    settings |= {"max_epochs": 60, "dropout": 0.0, "head_hidden": 32, "learning_rate": 0.003}
    assert links.measure(Trial(model, data, 0, settings, CPU))["test"] > 75


def test_too_few_groups_for_a_link_experiment():
    with pytest.raises(InputError, match="needs 12 distinct groups"):
        links.Task(Hypergraph([[0, 1]] * 20), seed=0)
