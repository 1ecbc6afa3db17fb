"""Finding the intersections of id columns that say more about the labels than their parts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np
import polars as pl

from tfhnn import thresholds
from tfhnn._runtime.threads import threaded_map, threads_for
from tfhnn._typing import Dense, Indices
from tfhnn.propagation.timeline import Groups, Timeline
from tfhnn.tables.keys import Kind, memberships
from tfhnn.tables.rows import Rows
from tfhnn.tables.source import NO_DECAY, arrived

CELLS = 100_000  # rows x outputs on which an intersection is judged
STEP = 0.3  # the share of what a chosen one explains that the others cannot claim


class Evidence(NamedTuple):
    """For each row that is judged, the labels that it hears from its group."""

    sums: Dense
    counts: Dense
    n_groups: int

    def against(self, expected: Dense, smoothing: float = 2) -> Dense:
        return (self.sums - self.counts * expected) / (self.counts + np.float32(smoothing))


@dataclass(frozen=True)
class Trial:
    """The last `rows` are judged, and each hears as many rows as its entry of `visible`."""

    rows: Rows
    visible: Indices

    def __call__(self, kind: Kind) -> Evidence:
        history, first = (self.rows.times, self.rows.values), len(self.rows) - len(self.visible)
        members = memberships(self.rows.keys, kind)
        groups, judged = Groups.of(members), members.rows >= first
        places = members.rows[judged] - first
        spans = groups.spans(groups.find(members.keys[judged]), self.visible[places])
        sums = np.zeros((len(self.visible), self.rows.values.shape[1] + 1), np.float32)
        sums[places] = Timeline.of(groups, NO_DECAY, *history).sums(*spans, *history)[:, 0]
        return Evidence(sums[:, :-1], sums[:, -1:], len(groups.keys))


def useful_intersections(rows: Rows, kinds: Sequence[Kind], delay: float) -> list[Kind]:
    """Of two or three columns, the best first. The values of `rows` are their labels.

    Each is judged as it would be used: by the labels that had arrived before a row.
    """
    names = [kind[0] for kind in kinds if len(kind) == 1 and rows.keys[kind[0]].dtype != pl.List]
    if len(names) < 2 or len(rows) < thresholds.INTERSECTION_LABELS:
        return []
    judged = rows[-max(CELLS // (rows.values.shape[1] + 1), 2000) :]
    trial, Y = Trial(rows, arrived(rows.times, judged.times, delay)), judged.values.toarray()
    with threaded_map(threads_for(1000 * len(rows))) as spread:
        singles: list[Kind] = [(name,) for name in names]
        tried = dict(zip(singles, spread(trial, singles), strict=True))
        expected = _explained(Y, list(tried.values()))

        def add(candidates: list[Kind]) -> dict[Kind, Dense]:
            """Those that split the groups of each of their parts."""
            tried.update(zip(candidates, spread(trial, candidates), strict=True))
            parts = {kind: {*combinations(kind, len(kind) - 1)} & {*tried} for kind in candidates}
            finest = {kind: max(tried[p].n_groups for p in parts[kind]) for kind in candidates}
            finer = (kind for kind in candidates if tried[kind].n_groups > 1.02 * finest[kind])
            return {kind: tried[kind].against(expected) for kind in finer}

        # Where ids hardly repeat, their intersections repeat even less.
        names.sort(key=lambda name: 2 * tried[name,].n_groups > len(rows))
        names = names[: thresholds.SEARCH_KINDS]
        found = add(list(combinations(names, 2)))
        good = {*_forward_selection(found, Y - expected)}
        triples = {three: {*combinations(three, 2)} for three in combinations(names, 3)}
        # Where one column of three decides another, they are only a pair again.
        found |= add([t for t, two in triples.items() if two <= {*found} and len(two & good) > 1])
    named = set(map(frozenset, kinds))
    return [kind for kind in _forward_selection(found, Y - expected) if {*kind} not in named]


def _explained(Y: Dense, singles: Sequence[Evidence]) -> Dense:
    """By least squares on the single columns' means, with the same weights for every output."""
    prior = Y.mean(0)
    means = (single.against(prior, smoothing) for single in singles for smoothing in (2, 50))
    X = np.stack([mean.ravel() for mean in means], 1, dtype=float)
    weights = np.linalg.lstsq(X.T @ X, X.T @ (Y - prior).ravel(), 1e-6)[0]
    return prior + (X @ weights).reshape(Y.shape).astype(np.float32)


def _forward_selection(candidates: dict[Kind, Dense], residuals: Dense) -> list[Kind]:
    """Each is taken for the residuals that it explains, so near copies of it fall behind."""
    if not candidates:
        return []
    kinds, X = list(candidates), np.stack([values.ravel() for values in candidates.values()])
    residuals = (residuals - residuals.mean(0)).ravel()
    errors = np.sqrt(np.square(X) @ np.square(residuals)) + 1e-9
    left = X @ residuals / errors > thresholds.INTERSECTION_MARGIN
    chosen: list[Kind] = []
    while left.any() and len(chosen) < thresholds.INTERSECTIONS:
        best = np.where(left, (products := X @ residuals) / errors, -np.inf).argmax()
        residuals = residuals - STEP * products[best] / (X[best] @ X[best]) * X[best]
        chosen.append(kinds[best])
        left[best] = False
    return chosen
