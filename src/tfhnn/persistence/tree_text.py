"""Trees that LightGBM did not grow, written in its text format so that it can follow them."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from tfhnn._typing import Doubles, Indices


class Tree(NamedTuple):
    """A row for each node, the root first. A leaf has no `left` child, which is marked by -1."""

    feature: Indices
    threshold: Doubles
    left: Indices
    right: Indices
    value: Doubles  # a column for each output


def lightgbm_text(trees: Sequence[Tree]) -> str:
    """A model whose raw scores are the sums of the leaves that a row reaches."""
    n_outputs, last = trees[0].value.shape[1], max(0, *(tree.feature.max() for tree in trees))
    header = (
        f"tree\nnum_class={n_outputs}\nnum_tree_per_iteration={n_outputs}\nlabel_index=0\n"
        f"max_feature_idx={last}\nfeature_names={'x ' * last}x\nfeature_infos={'x ' * last}x\n"
    )
    return "\n".join([header, *(text for tree in trees for text in _texts(tree)), "end of trees\n"])


def _texts(tree: Tree) -> Iterator[str]:
    """LightGBM has a tree for each output. It numbers splits from 0 up, and leaves from -1 down."""
    split = tree.left >= 0
    number = np.where(split, np.cumsum(split) - 1, np.cumsum(split) - np.arange(len(split)) - 1)
    columns: dict = {"split_feature": tree.feature, "threshold": tree.threshold}
    columns |= {"left_child": number[tree.left], "right_child": number[tree.right]}
    splits = "".join(_line(name, values[split]) for name, values in columns.items())
    for leaves in tree.value[~split].T:
        yield f"Tree=\nnum_leaves={len(leaves)}\nnum_cat=0\n{splits}{_line('leaf_value', leaves)}"


def _line(name: str, values: np.ndarray) -> str:
    return f"{name}={' '.join(map(str, values.tolist()))}\n"
