"""Distinct hyperedges, splits that keep copies together, and negatives (Appendix K)."""

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike, NDArray

from tfhnn._runtime.jit import kernel
from tfhnn._typing import Doubles, Indices
from tfhnn.exceptions import InputError, check_integer, check_number, examples
from tfhnn.hypergraph import Hypergraph, check_hypergraph

Seed = int | Generator | None

TRIES = 200
N_FOLDS = 5


def fingerprints(hg: Hypergraph) -> NDArray[np.uint64]:
    """A 64-bit number for each hyperedge, the same for the same members."""
    totals = np.zeros(hg.n_memberships + 1, np.uint64)
    np.cumsum(np.random.PCG64(0).random_raw(hg.n_nodes)[hg.members], out=totals[1:])
    return np.diff(totals[hg.offsets])


def distinct(hg: Hypergraph) -> Hypergraph:
    """The hyperedges with weight and two or more members, once a kind. Copies add weight."""
    kept = np.flatnonzero((hg.sizes > 1) & (hg.weights > 0))
    keys = fingerprints(hg) + np.uint64(0 if hg.kind_codes is None else hg.kind_codes)
    _, first, copy_of = np.unique(keys[kept], return_index=True, return_inverse=True)
    order = np.argsort(first)
    totals = np.bincount(copy_of, hg.weights[kept], len(first))
    return hg.select(kept[first[order]]).reweighted(weights=totals[order])


def split_hyperedges(
    hg: Hypergraph, *, share: float = 0.25, times: ArrayLike | None = None, random_state: Seed = 0
) -> tuple[Hypergraph, Hypergraph]:
    """Hold out a share of the distinct hyperedges, so that no copy of one is left behind.

    Parameters
    ----------
    hg : Hypergraph
    share : float, default 0.25
    times : array-like of shape (n_hyperedges,), optional
        Hold out the hyperedges that first appear last, not random ones. Nothing from the time of
        the cut onwards stays in `seen`, not even as a weight. By default, `hg.times`.
    random_state : int, optional

    Returns
    -------
    seen, held_out : Hypergraph
        On all the nodes of `hg`, with the hyperedges of two or more members, once for each kind.
    """
    check_hypergraph(hg)
    check_number("share", share, 0, 1, "()")
    usable = (hg.sizes > 1) & (hg.weights > 0)
    keys, copy_of = np.unique(fingerprints(hg), return_inverse=True)
    if (times := hg.times if times is None else times) is None:
        when = np.random.default_rng(random_state).permutation(len(keys))[copy_of]
    else:
        when = np.asarray(times)
        if when.shape != usable.shape or when.dtype.kind not in "iufM" or (when != when).any():
            raise InputError(f"give a number or a date to each of {len(usable):,} groups, as times")
        when = np.unique(when, return_inverse=True)[1]
    debut = np.full(len(keys), len(when))
    np.minimum.at(debut, copy_of[usable], when[usable])
    debuts = np.sort(debut[debut < len(when)])
    cut = debuts[min(int(len(debuts) * (1 - share)), len(debuts) - 1)] if len(debuts) else 0
    seen, held_out = distinct(hg.select(when < cut)), distinct(hg.select(debut[copy_of] >= cut))
    if not seen.n_hyperedges:
        raise InputError(
            "the split leaves no group to learn from. It needs several distinct groups of two or "
            "more members, at different times if times are given"
        )
    return seen, held_out


def sample_negatives(
    positives: Hypergraph,
    per_positive: int = 5,
    *,
    known: Hypergraph | None = None,
    keep: float = 0.5,
    skip_impossible: bool = False,
    random_state: Seed = 0,
) -> Hypergraph:
    """Draw groups that look like hyperedges but are none, as in Appendix K of the paper.

    A negative has the size of its positive, keeps a share `keep` of its members (rounded down, or
    more if too few nodes are left outside), and draws the rest evenly from the other nodes.

    Parameters
    ----------
    positives : Hypergraph
    per_positive : int, default 5
    known : Hypergraph on the same nodes, optional
        Further known hyperedges, which are never returned either.
    keep : float, default 0.5
    skip_impossible : bool, default False
        Pass over a positive near which 200 tries find only known hyperedges. By default that is
        an error, as it always is when nothing at all is found.
    random_state : int, optional

    Returns
    -------
    Hypergraph
        On the same nodes. The negative with id ``i`` comes from positive ``i // per_positive``.
    """
    check_hypergraph(positives)
    check_integer("per_positive", per_positive, 1)
    check_number("keep", keep, 0, 1)
    if known is not None and not (
        known.nodes is positives.nodes or [*known.nodes] == [*positives.nodes]
    ):
        raise InputError("`known` must have the same nodes, in the same order, as `positives`")
    rng = np.random.default_rng(random_state)
    taken = np.concatenate([fingerprints(hg) for hg in (positives, known) if hg is not None])
    taken.sort()
    origin = np.repeat(np.arange(positives.n_hyperedges), per_positive)
    offsets = np.concatenate([[0], np.cumsum(positives.sizes[origin])])
    members, missing = np.empty(offsets[-1], np.int32), np.arange(len(origin))
    codes = np.random.PCG64(0).random_raw(positives.n_nodes)
    for _ in range(TRIES):
        chance = rng.random(int(positives.sizes[origin[missing]].sum()))
        source = positives.offsets, positives.members, origin[missing]
        keys = _draw(*source, keep, chance, codes, offsets[missing], members)
        missing = missing[taken[np.searchsorted(taken, keys).clip(max=len(taken) - 1)] == keys]
        if not len(missing):
            return positives.with_positions(offsets, members)
    if not skip_impossible or len(missing) == len(origin):
        group = positives.select(origin[missing[:1]]).hyperedges[0]
        raise InputError(
            f"no negative was found near the group ({examples(group)}): every group like it is "
            "real. Add the nodes that could have been members"
        )
    found = np.delete(np.arange(len(origin)), missing)
    return positives.with_positions(offsets, members).select(found)


def hidden_folds(
    hg: Hypergraph, enough: int, per_positive: int, rng: Generator
) -> list[tuple[Hypergraph, Hypergraph, Hypergraph]]:
    """What stays, what is hidden, and its negatives, until all or `enough` have been hidden."""
    count = hg.n_hyperedges
    n_folds = min(max(N_FOLDS, count // enough), count)
    # The same members in another kind would give a hidden hyperedge away.
    _, first, copy_of = np.unique(fingerprints(hg), return_index=True, return_inverse=True)
    fold = (rng.permutation(len(first)) % n_folds)[first.argsort().argsort()[copy_of]]
    used = np.flatnonzero(fold < -(-enough * n_folds // count))
    negatives = sample_negatives(
        hg.select(used), per_positive, known=hg, skip_impossible=True, random_state=rng
    )
    origin = fold[used][np.array(negatives.hyperedge_ids) // per_positive]
    return [
        (hg.select(fold != number), hg.select(fold == number), negatives.select(origin == number))
        for number in np.unique(fold[used])
    ]


@kernel
def _draw(
    offsets: Indices,
    members: Indices,
    origin: Indices,
    keep: float,
    chance: Doubles,
    codes: NDArray[np.uint64],
    starts: Indices,
    out: Indices,
) -> NDArray[np.uint64]:
    """One negative for each of `origin`, and its fingerprint. No draw is ever rejected."""
    n_nodes, used = len(codes), 0
    deck, place = np.empty(n_nodes, np.int32), np.empty(n_nodes, np.int32)
    for node in range(n_nodes):
        deck[node] = place[node] = node
    keys = np.empty(len(origin), np.uint64)
    for i in range(len(origin)):
        first = offsets[origin[i]]
        size = offsets[origin[i] + 1] - first
        n_kept = max(int(size * keep), 2 * size - n_nodes)
        keys[i] = 0
        # Move the members to the front of the deck, then shuffle a few from each side of the cut.
        for step in range(2 * size):
            if step < size:
                at, other = step, place[members[first + step]]
            else:
                j = step - size
                at, stop = (j, size) if j < n_kept else (size + j - n_kept, n_nodes)
                other = at + int(chance[used] * (stop - at))
                used += 1
                out[starts[i] + j] = deck[other]
                keys[i] += codes[deck[other]]
            deck[at], deck[other] = deck[other], deck[at]
            place[deck[at]], place[deck[other]] = at, other
    return keys
