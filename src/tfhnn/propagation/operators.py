"""The operators W of the paper, each as diagonal scalings around the incidence matrix."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import scipy.sparse as sp
from numpy.typing import DTypeLike, NDArray

from tfhnn._typing import Doubles, Mask
from tfhnn.exceptions import InputError, check_choice
from tfhnn.hypergraph import Hypergraph

Scalings = tuple[Doubles, Doubles, Doubles, Doubles]

MAX_DEGREE = 1e30  # past this, the scalings leave the range of float32


@dataclass(frozen=True, eq=False)
class Operator:
    """``W = diag(left) H diag(edge) H^T diag(right) + diag(own)``, never formed.

    `left` and `right` are positive. Where `bounded`, the eigenvalues of ``W`` lie in [0, 1].
    """

    offsets: NDArray[np.int32]
    members: NDArray[np.int32]
    member_weights: Doubles | None
    left: Doubles
    edge: Doubles
    right: Doubles
    own: Doubles
    bounded: bool = True

    def factors(self, dtype: DTypeLike) -> tuple[sp.csc_array, sp.csr_array]:
        """Two sparse matrices whose product is ``W - diag(own)``."""
        entries = 1.0 if self.member_weights is None else self.member_weights
        edge = np.repeat(self.edge, np.diff(self.offsets))
        spread = (entries * self.left[self.members]).astype(dtype)
        gather = (entries * edge * self.right[self.members]).astype(dtype)
        shape = len(self.own), len(self.edge)
        by_node = sp.csc_array((spread, self.members, self.offsets), shape)
        return by_node, sp.csr_array((gather, self.members, self.offsets), shape[::-1])

    @cached_property
    def alone(self) -> Mask:
        """The nodes that no hyperedge with weight joins to another."""
        sizes = np.diff(self.offsets)
        alone = np.ones(len(self.own), bool)
        alone[self.members[np.repeat((self.edge > 0) & (sizes > 1), sizes)]] = False
        return alone

    @cached_property
    def layout(self) -> Any:
        """The structure as the kernel reads it."""
        from tfhnn.propagation.layout import arrange

        return arrange(self)


_made: WeakKeyDictionary[Hypergraph, dict[str, Operator]] = WeakKeyDictionary()


def make_operator(hg: Hypergraph, name: str = "tfhnn") -> Operator:
    """The named operator. It is kept for as long as the hypergraph, which cannot change."""
    check_choice("operator", name, OPERATORS)
    made = _made.setdefault(hg, {})
    if name not in made:
        H = hg.incidence()
        degrees = H @ hg.weights
        if degrees.max(initial=0) > MAX_DEGREE:
            raise InputError(f"a node's weights add up to over {MAX_DEGREE:g}. Scale them down")
        sizes = hg.sizes if hg.member_weights is None else H.T @ np.ones(hg.n_nodes)
        scalings = OPERATORS[name](hg, degrees, inverse(sizes))
        structure = hg.offsets, hg.members, hg.member_weights
        made[name] = Operator(*structure, *scalings, bounded=name != "unigcnii")
    return made[name]


def comember_operator(hg: Hypergraph) -> Operator:
    """The mean over a node's co-members, in which each hyperedge counts by its weight."""
    H = hg.incidence()
    edge = hg.weights * inverse(H.sum(axis=0)) * (hg.sizes > 1)
    echo = H.power(2) @ edge
    left = inverse(H @ (edge * H.sum(axis=0)) - echo)
    scalings = np.where(left > 0, left, 1), edge, np.ones(hg.n_nodes), -left * echo
    return Operator(hg.offsets, hg.members, hg.member_weights, *scalings, bounded=False)


def regularised_operator(hg: Hypergraph, tau: float = 0.5) -> Operator:
    """With `tau` times the mean added to degrees and sizes, so small components lead no more."""
    H, weights = hg.incidence(), hg.weights * (hg.sizes > 1) * hg.sizes**0.4  # large ones say more
    degrees, sizes = H @ weights, H.sum(axis=0)
    root = 1 / np.sqrt(degrees + tau * degrees.mean() + 1e-12)
    edge = weights * inverse(sizes + tau * (sizes @ weights) / max(weights.sum(), 1e-12))
    return Operator(hg.offsets, hg.members, hg.member_weights, root, edge, root, 0 * root)


def inverse(values: np.ndarray) -> Doubles:
    """``1 / values``, with 0 for 0."""
    return np.divide(1.0, values, out=np.zeros(values.shape), where=values > 0)


def _tfhnn(hg: Hypergraph, degrees: Doubles, per_member: Doubles) -> Scalings:
    own = 1 / (degrees + 1)
    root = np.sqrt(own)
    return root, hg.weights * per_member, root, own


def _without_loops(degrees: Doubles) -> tuple[Doubles, Doubles]:
    """Inverse degrees and `own` for operators with no self-loops: isolated nodes stay as is."""
    isolated = (degrees == 0).astype(np.float64)
    return 1 / (degrees + isolated), isolated


def _symmetric(hg: Hypergraph, degrees: Doubles, per_member: Doubles) -> Scalings:
    per_edge, own = _without_loops(degrees)
    root = np.sqrt(per_edge)
    return root, hg.weights * per_member, root, own


def _mean(hg: Hypergraph, degrees: Doubles, per_member: Doubles) -> Scalings:
    per_edge, own = _without_loops(degrees)
    return per_edge, hg.weights * per_member, np.ones(hg.n_nodes), own


def _unigcnii(hg: Hypergraph, degrees: Doubles, per_member: Doubles) -> Scalings:
    per_edge, own = _without_loops(degrees)
    mean_degree = (hg.incidence().T @ degrees) * per_member
    edge = hg.weights * per_member * np.sqrt(inverse(mean_degree))
    return np.sqrt(per_edge), edge, np.ones(hg.n_nodes), own


OPERATORS: dict[str, Callable[[Hypergraph, Doubles, Doubles], Scalings]] = {
    "tfhnn": _tfhnn,
    "unigcnii": _unigcnii,
    "deep-hgnn": _symmetric,
    "alldeepsets": _mean,
    "ed-hnn": _mean,
}
