"""Learning to rank the nodes that might join a partial group."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfhnn.hypergraph import Hypergraph
from tfhnn.learners.logit import Choices
from tfhnn.links.index import Index
from tfhnn.links.shortlists import SHORTLIST, shortlists

Array = NDArray[np.float32]


def design(figures: Array, sizes: NDArray[np.int32]) -> Array:
    """The ranker's inputs. Their weights may differ between small and large groups."""
    return np.concatenate([figures, figures / sizes[:, None, None].astype(np.float32)], 2)


def leave_one_out(groups: Hypergraph, rng: np.random.Generator) -> tuple[Hypergraph, Any]:
    """Each group less a random member, and the positions of those members."""
    gone = groups.offsets[:-1] + rng.integers(groups.sizes)
    offsets = groups.offsets - np.arange(len(groups.offsets))
    return groups.with_positions(offsets, np.delete(groups.members, gone)), groups.members[gone]


def lessons(
    index: Index, hidden: Hypergraph, most: int, rng: np.random.Generator
) -> tuple[Array, Any, Any]:
    """Shortlists that hold a member left out of `hidden`, their filled places, and its place."""
    partials, answers = leave_one_out(hidden, rng)
    nodes, figures = shortlists(index, partials, SHORTLIST)
    query, place = np.nonzero(nodes == answers[:, None])
    query, place = query[:most], place[:most]
    return design(figures[query], partials.sizes[query]), nodes[query] >= 0, place


def fit_ranker(inputs: Array, filled: Any, places: Any, n_hyperedges: int) -> Array:
    """Weights under which the right node is the likeliest of its shortlist."""
    centre = np.zeros(inputs.shape[2])
    centre[0] = 1  # with little to learn from, rank by the strength of the tie
    penalty = np.full(len(centre), 0.5 + 300 / min(len(inputs) + 1, n_hyperedges))
    offset = np.where(filled, 0, -1e4).astype(np.float32)  # an empty place is no rival
    choices = Choices(inputs, np.empty((len(inputs), 0), np.float32), places, offset)
    return choices.maximise(centre, centre, penalty).astype(np.float32)
