"""Checking that a model's arrays fit one another, where its file records no shapes."""

from dataclasses import is_dataclass
from typing import Any

import numpy as np

# A letter for each axis of a field. Capitals, for nodes and classes, hold across the whole model.
_MODEL = (
    "nodes_:N classes_:C proba_:NC uninformed_:N beliefs_:NC rows_:N shares_:C labelled_:l known_:l"
)
_PARTS = {
    "Hypergraph": "nodes:N",
    "Summary": "rows:h truth:h proba:hC",
    "Numbers": "columns:w centre:w scale:w mean:w factor:w basis:w",
    "Standardiser": "columns:w mean:w spread:w",
    "Topics": "idf:w basis:wt mean:t",
    "Centroids": "weights:wSC bias:SC",
    "KernelRidge": "landmarks:l weights:lSC",
    "Boosting": "serving:S shares:C",
    "Blend": "names:o weights:og bias:gC shares:C",
    "Traits": "vectors:N",
}


def check_axes(model: Any) -> None:
    """Raise ValueError where two axes that count the same things differ in length."""
    _check(model, _MODEL, {})
    weights = getattr(model, "weights_", {})
    for name in weights.keys() & {name.replace("weight", "bias") for name in weights}:
        if len(weights[name]) != len(weights[name.replace("bias", "weight")]):
            raise ValueError(f"{name} does not fit its layer")
    if features := getattr(getattr(model, "stack_", None), "features", None):
        for name, learner in features.learners.items():
            if name.endswith("centroids") and len(learner.weights) != features.embedding.width:
                raise ValueError(f"the {name} do not fit the features")
    if hasattr(model, "ranker_"):  # only a query tells how many weights it needs
        group = model.hypergraph_.select([0]).hyperedges
        model.score_hyperedges(group)
        model.complete(group[0][:1])


def _check(part: Any, axes: str, shared: dict[str, int]) -> None:
    own: dict[str, int] = {}
    for name, letters in (entry.split(":") for entry in axes.split()):
        if (value := getattr(part, name, None)) is not None:
            shape = value.shape if isinstance(value, np.ndarray) else (len(value),)
            for letter, length in zip(letters, shape[: len(letters)], strict=True):
                if (shared if letter.isupper() else own).setdefault(letter, length) != length:
                    raise ValueError(f"{name} does not fit the other arrays")
    for value in vars(part).values():
        for inner in value.values() if isinstance(value, dict) else [value]:
            if is_dataclass(inner) or type(inner).__name__ in _PARTS:
                _check(inner, _PARTS.get(type(inner).__name__, ""), shared)
