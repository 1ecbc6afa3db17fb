"""The migration from format 1, which saved classes and fields by name. Nothing is refitted."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tfhnn._typing import Dense
from tfhnn.persistence.state import State
from tfhnn.persistence.tree_text import Tree, lightgbm_text

_TAGS = {
    "FeatureEncoder": "feature_encoder",
    "NumberColumn": "number_column",
    "CategoryColumn": "category_column",
    "TextColumn": "text_column",
    "Numbers": "scaler",
    "Topics": "lsa",
    "Passing": "propagation",
    "DegreeGate": "degree_gate",
    "KernelRidge": "kernel_ridge",
    "Blend": "meta_learner",
    "Summary": "class_summary",
    "Traits": "node_embeddings",
    "Judge": "hyperedge_scorer",
}  # the others are only in lower case now
_KEYS = {"numbers": "scaler", "topics": "lsa", "lookalikes": "neighbours", "angular": "cosine"}
_KEYS |= {"majority_accuracy": "baseline", "features_only_accuracy": "features_only"}
_KEYS |= {"proba": "predictions", "beliefs": "soft_labels", "stack": "pipeline", "judge": "scorer"}
_KEYS |= {"traits": "embeddings", "blend": "meta_learner", "shares": "prior"}
_NAMES = {
    "own centroids": "own_centroids",
    "own kernel": "own_kernel_ridge",
    "own trees": "numeric_boosting",
    "raw words": "words_presence_centroids",
    "propagated centroids": "propagated_centroids",
    "propagated kernel": "propagated_kernel_ridge",
    "fellows' labels": "comember_labels",
    "groups' labels": "hyperedge_labels",
    "partner classes": "class_compatibility",
    "labels nearby": "labels_2_hops",
    "labels far": "labels_16_hops",
    "fellows' beliefs": "comember_soft_labels",
    "fellows against all": "comembers_against_prior",
    "fellows against surroundings": "comembers_against_2_hops",
    "beliefs nearby": "soft_labels_4_hops",
    "kernel": "kernel_ridge",
    "forest": "random_forest",
}
# The files record no shapes, so axes that count the same things are compared. A letter stands for
# each axis of a field. Capitals, for nodes, classes and folds, hold across the model.
_AXES = {
    "model": "nodes:N classes:C proba:NC uninformed:N beliefs:NC rows:N shares:C labelled:l "
    "known:l",
    "hypergraph": "nodes:N",
    "Summary": "rows:h truth:h proba:hC",
    "Numbers": "columns:w centre:w scale:w mean:w factor:w basis:w",
    "Standardiser": "columns:w mean:w spread:w",
    "Topics": "idf:w basis:wt mean:t",
    "Centroids": "weights:wSC bias:SC",
    "KernelRidge": "landmarks:l weights:lSC",
    "Boosting": "serving:S shares:C",
    "Forest": "base:C roots:t depths:t outputs:t feature:n threshold:n children:n value:n",
    "Blend": "names:o weights:og bias:gC shares:C",
    "Traits": "vectors:N",
}


class Migration:
    """Converts one file's parts as they are read, the innermost first."""

    def __init__(self, restore: Callable[[str, State], Any]) -> None:
        self._restore = restore
        self._lengths: dict[str, int] = {}
        self._prior: Dense | None = None

    def part(self, tag: str, old: Any) -> object:
        if tag == "hypergraph":
            keys = "nodes", "hyperedge_ids", "weights", "member_weights", "members", "offsets"
            old = dict(zip(keys, old, strict=True), kind_names=(), kind_codes=None, times=None)
        state = self._checked(tag, old)
        match tag:
            case "FeatureEncoder":
                state |= {"kept": None, "left_out": {}}
            case "Centroids":
                tag = "presence_centroids" if old["presence"] else tag
                state = {"weights": old["weights"][:, 0], "bias": old["bias"][0]}
            case "KernelRidge":
                state["weights"] = old["weights"][:, 0]
            case "Boosting":
                trees = self._trees(old["forests"][0], -np.log(old["shares"]))
                state = {"trees": (trees,), "width": len(old["shares"])}
            case "Judge":
                state["trees"] = self._trees(old["forest"], outputs=slice(1, 2))
            case "Blend":
                state["names"] = tuple(_NAMES[name] for name in old["names"])
                state["offset"], self._prior = np.log(old["shares"]), old["shares"]
            case "Summary":
                state |= {"score": float(np.mean(old["proba"].argmax(1) == old["truth"]))}
                state |= {"skipped": {}, "kinds": {}, "classes": None, "positive": None}
                state |= {"features_only_auc": None, "scope": None, "partial": None, "lone": ()}
            case "Stack":
                tag, state = "pipeline", self._pipeline(old, old["features"] or {})
            case "Forest" | "FeatureModel":  # what they become depends on what holds them
                return old
        return self._restore(_TAGS.get(tag, tag.lower()), state)

    def model(self, model: Any, fitted: State) -> object:
        state = self._checked("model", {name[:-1]: value for name, value in fitted.items()})
        state = {"prior": self._prior, "pools": [], "lone": (), "calibration": None} | state
        if "classes" in state:
            state["target"] = self._restore("classes", state)
        if "uninformed" in state:
            state |= {"unrepresented": np.zeros_like(state["uninformed"]), "held_out": None}
            if summary := state["summary"]:
                state["held_out"] = self._restore("held_out", {**vars(summary)})
        if "forest" in state:
            state["trees"] = self._trees(state["forest"])
            state["forest"] = self._restore("random_forest", state)
        weights = state.get("weights", {})
        for name in weights.keys() & {name.replace("weight", "bias") for name in weights}:
            if len(weights[name]) != len(weights[name.replace("bias", "weight")]):
                raise ValueError(f"{name} does not fit its layer")
        model._set_state(**state)
        if "ranker" in state:  # only a query tells how many weights it needs
            hyperedges = model.hypergraph_.select([0]).hyperedges
            model.score_hyperedges(hyperedges)
            model.complete(hyperedges[0][:1])
        return model

    def _pipeline(self, old: State, features: State) -> State:
        embedding, alone = features.get("embedding"), features.get("alone")
        own: State = {"models": [], "meta_learner": alone}
        graph: State = {"models": [], "meta_learner": old["blend"]}
        for title, learner in features.get("learners", {}).items():
            if title.endswith("centroids") and len(learner.weights) != features["embedding"].width:
                raise ValueError(f"the {title} do not fit the features")
            feature = _NAMES[title].split("_")[0]
            model = {"name": _NAMES[title], "feature": feature, "learners": [learner]}
            stack = graph if feature == "propagated" else own
            stack["models"].append(self._restore("base_model", model))
        chosen = {"embedding": embedding, "propagation": features.get("passing")}
        chosen |= {"kinds": None, "followed": None, "half_life": None}
        return old | {
            "featuriser": self._restore("featuriser", old | chosen),
            "own": alone and self._restore("stack", own),
            "graph": self._restore("stack", graph),
            "scarce": False,
            "context": None,
        }

    def _trees(self, forest: State, shift: ArrayLike = 0.0, outputs: slice = slice(None)) -> object:
        """A leaf was its own child, and added its value to some columns of `base`."""
        trees: list[Tree] = []
        bounds = pairwise([*forest["roots"], len(forest["value"])])
        for (root, end), first in zip(bounds, forest["outputs"], strict=True):
            children = forest["children"][root:end] - root
            children[children[:, 0] == np.arange(end - root)] = -1
            value = np.tile((forest["base"] + shift) * (not trees), (end - root, 1))
            value[:, first : first + forest["value"].shape[1]] += forest["value"][root:end]
            splits = forest["feature"][root:end], forest["threshold"][root:end]
            trees.append(Tree(*splits, children[:, 0], children[:, 1], value[:, outputs]))
        return self._restore("trees", {"text": lightgbm_text(trees)})

    def _checked(self, tag: str, old: State) -> State:
        """The same under today's keys, once its axes are known to fit."""
        own: dict[str, int] = {}
        for name, letters in (entry.split(":") for entry in _AXES.get(tag, "").split()):
            if (value := old.get(name)) is not None:
                shape = value.shape if isinstance(value, np.ndarray) else (len(value),)
                for letter, length in zip(letters, shape[: len(letters)], strict=True):
                    lengths = self._lengths if letter.isupper() else own
                    if lengths.setdefault(letter, length) != length:
                        raise ValueError(f"{name} does not fit the other arrays")
        return {_KEYS.get(key, key): value for key, value in old.items()}
