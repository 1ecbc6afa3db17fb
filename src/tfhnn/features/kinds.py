"""Keeping kinds of hyperedges apart."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from tfhnn._typing import Doubles
from tfhnn.exceptions import DataWarning, InputError, examples
from tfhnn.hypergraph import Hypergraph
from tfhnn.persistence.state import stored

Pool = tuple[str, ...]  # kinds that are treated as one


def pools_of(hg: Hypergraph, most: int) -> list[Pool]:
    """Each kind on its own, but for the smallest, which share the last of `most` pools."""
    if hg.kind_codes is None or len(hg.kind_names) <= most:
        return [(name,) for name in hg.kind_names]
    order = np.argsort(-np.bincount(hg.kind_codes, hg.sizes), kind="stable")
    names = [hg.kind_names[i] for i in order]
    return [*((name,) for name in sorted(names[: most - 1])), tuple(sorted(names[most - 1 :]))]


def separated(hg: Hypergraph, pools: Sequence[Pool]) -> list[Hypergraph]:
    """A hypergraph for each pool, which may be empty. With under two pools, `hg` itself."""
    return [part_of(hg, pool) for pool in pools] if len(pools) > 1 else [hg]


def part_of(hg: Hypergraph, pool: Pool) -> Hypergraph:
    return hg.select(np.isin(hg.kind_names, pool)[hg.kind_codes])


def title(pool: Pool) -> str:
    return pool[0] if len(pool) == 1 else f"{len(pool):,} smaller kinds, from {pool[0]}"


@stored("kinds", "pools", "weights", "separate")
@dataclass(frozen=True)
class Kinds:
    """The weight of each pool where all are propagated together, and which also go `separate`."""

    pools: Sequence[Pool]
    weights: Doubles
    separate: Sequence[int]

    def together(self, hg: Hypergraph) -> Hypergraph:
        weight = {
            kind: w for pool, w in zip(self.pools, self.weights, strict=True) for kind in pool
        }
        if hg.kind_codes is None or hg.kind_names - weight.keys():
            unknown = examples(sorted(hg.kind_names - weight.keys()))
            found = f"some of these groups are {unknown}" if unknown else "these groups have none"
            raise InputError(
                f"the model was fitted with the kinds {examples(weight, 8)}, but {found}. "
                "Give the same kinds, in a column or as several files of those names, or fit again"
            )
        used = (pool for pool, w in zip(self.pools, self.weights, strict=True) if w)
        if lacking := [title(pool) for pool in used if {*pool}.isdisjoint(hg.kind_names)]:
            message = f"no group is of the kind {examples(lacking)}, which the model relies on"
            warnings.warn(message, DataWarning, stacklevel=2)
        factors = np.array([weight[kind] for kind in hg.kind_names])
        return hg.reweighted(weights=hg.weights * factors[hg.kind_codes])

    def apart(self, hg: Hypergraph) -> dict[str, Hypergraph]:
        return {title(self.pools[i]): part_of(hg, self.pools[i]) for i in self.separate}
