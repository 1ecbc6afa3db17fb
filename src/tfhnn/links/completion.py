"""Finding the nodes that might join a partial group, and learning to rank them."""

from typing import Any

import numpy as np
from numpy import uint64 as unsigned
from numpy.typing import NDArray

from tfhnn import jit
from tfhnn.hypergraph import Hypergraph
from tfhnn.learners.logit import Choices
from tfhnn.links.describe import count_bits
from tfhnn.links.index import Index
from tfhnn.links.ranking import keep_best

Array = NDArray[np.float32]

SHORTLIST = 100
MOST_LESSONS = 2000  # from one fold
N_TIES = 10
BUDGET = 200_000  # memberships read for one query; past that, a hub's hyperedges are sampled


def shortlists(index: Index, partials: Hypergraph, length: int) -> tuple[NDArray[np.int32], Array]:
    """For each partial group, `length` other nodes (-1 where they run out) and figures on each.

    They are the nodes most tied to it, then its members' lookalikes, then the most popular nodes.
    """
    count, hg = partials.n_hyperedges, index.hg
    nodes = np.full((count, length), -1, np.int32)
    figures = np.zeros((count, length, N_TIES + len(index.spaces)), np.float32)
    alike = index.traits.lookalikes if index.traits else np.empty((hg.n_nodes, 0), np.int32)
    structure = hg.offsets, hg.members, index.starts, index.joined, index.weights, index.degrees

    def work(start: int, stop: int) -> None:
        groups = partials.offsets[start : stop + 1], partials.members
        out = nodes[start:stop], figures[start:stop]
        _retrieve(*groups, *structure, alike, index.popular, *out)
        for number, space in enumerate(index.spaces):
            _closeness(*groups, space, *out, N_TIES + number)

    jit.over_ranges(work, count, (count - 1) * 10_000)
    return nodes, figures


def design(figures: Array, sizes: NDArray[np.int32]) -> Array:
    """The ranker's inputs. Their weights may differ between small and large groups."""
    return np.concatenate([figures, figures / sizes[:, None, None].astype(np.float32)], 2)


def leave_one_out(groups: Hypergraph, rng: np.random.Generator) -> tuple[Hypergraph, Any]:
    """Each group less a random member, and the positions of those members."""
    gone = groups.offsets[:-1] + rng.integers(groups.sizes)
    offsets = groups.offsets - np.arange(len(groups.offsets))
    return groups.with_positions(offsets, np.delete(groups.members, gone)), groups.members[gone]


def lessons(index: Index, hidden: Hypergraph, rng: np.random.Generator) -> tuple[Array, Any]:
    """Shortlists that hold the member left out of a hidden hyperedge, and its place in each."""
    partials, answers = leave_one_out(hidden, rng)
    nodes, figures = shortlists(index, partials, SHORTLIST)
    query, place = np.nonzero(nodes == answers[:, None])
    query, place = query[:MOST_LESSONS], place[:MOST_LESSONS]
    return design(figures[query], partials.sizes[query]), place


def fit_ranker(inputs: Array, places: Any) -> Array:
    """Weights under which the right node is the likeliest of its shortlist."""
    centre = np.zeros(inputs.shape[2])
    centre[0] = 1  # with little to learn from, rank by the strength of the tie
    penalty = np.full(len(centre), 0.5 + 100 / (len(inputs) + 1))
    choices = Choices(inputs, np.empty((len(inputs), 0), np.float32), places, 0.0)
    return choices.maximise(centre, centre, penalty).astype(np.float32)


@jit.kernel
def _retrieve(
    query_offsets: Any,
    query_members: Any,
    offsets: Any,
    members: Any,
    starts: Any,
    joined: Any,
    weights: Any,
    degrees: Any,
    alike: Any,
    popular: Any,
    nodes: Any,
    figures: Any,
) -> None:
    n_nodes, length = len(degrees), nodes.shape[1]
    # Hyperedges and nodes are numbered as a query meets them, so that their sums stay compact.
    edge_slot, node_slot = np.zeros(len(weights), np.int32), np.zeros(n_nodes, np.int32)
    edges, met = np.empty(len(weights) + 1, np.int32), np.empty(n_nodes + 1, np.int32)
    edge_who, who = np.empty(len(edges), np.uint64), np.empty(len(met), np.uint64)
    edge_sums, sums = np.empty((len(edges), 2), np.float32), np.empty((len(met), 5), np.float32)
    promise, best = np.empty(n_nodes, np.float32), np.empty(length - length // 4, np.int32)
    for query in range(len(nodes)):
        first, last = query_offsets[query], query_offsets[query + 1]
        size, n_edges, n_met = last - first, 0, 0
        for i in range(first, last):
            node = query_members[i]
            node_slot[node] = -1
            step = 1 + (starts[node + 1] - starts[node]) * size * len(members) // (
                BUDGET * len(weights)
            )
            for j in range(starts[node], starts[node + 1], step):
                edge = joined[j]
                if not edge_slot[edge]:
                    n_edges += 1
                    edge_slot[edge], edges[n_edges], edge_who[n_edges] = n_edges, edge, 0
                    edge_sums[n_edges, 0] = edge_sums[n_edges, 1] = 0
                slot = edge_slot[edge]
                edge_who[slot] |= unsigned(1) << unsigned((i - first) & 63)
                edge_sums[slot, 0] += 1
                edge_sums[slot, 1] += step / degrees[node]
        for slot in range(1, n_edges + 1):
            edge = edges[slot]
            edge_slot[edge] = 0
            inside, others = edge_sums[slot, 0], offsets[edge + 1] - offsets[edge] - 1
            chance = np.float32(weights[edge] * edge_sums[slot, 1])
            tie = np.float32(chance * inside / others)
            joint = np.float32(weights[edge] * (inside - 1) ** 2 / others)
            count = np.float32(weights[edge] * inside)
            whole = np.float32(weights[edge] * (inside == size))
            for j in range(offsets[edge], offsets[edge + 1]):
                other = unsigned(members[unsigned(j)])
                if not node_slot[other]:
                    n_met += 1
                    node_slot[other], met[n_met], who[n_met] = n_met, other, 0
                    for k in range(5):
                        sums[n_met, k] = 0
                row = unsigned(max(node_slot[other], 0))  # the query's members go to a spare row
                who[row] |= edge_who[slot]
                sums[row, 0] += tie
                sums[row, 1] += chance
                sums[row, 2] += joint
                sums[row, 3] += whole
                sums[row, 4] += count
        for slot in range(1, n_met + 1):
            promise[slot - 1] = sums[slot, 0] * np.sqrt(degrees[met[slot]])
        kept = keep_best(promise[:n_met], best)
        filled, n_alike = 0, min(size * alike.shape[1], max(length // 8, length // 2 - kept))
        for turn in range(kept + n_alike + n_nodes):
            if turn < kept:
                node = met[best[turn] + 1]
            elif turn < kept + n_alike:
                node = alike[query_members[first + (turn - kept) % size], (turn - kept) // size]
            else:
                node = popular[turn - kept - n_alike]
            slot = node_slot[node]
            if slot < 0:
                continue
            node_slot[node], nodes[query, filled] = -1, node
            figures[query, filled, 4] = np.log1p(degrees[node])
            figures[query, filled, 5] = degrees[node] == 0
            figures[query, filled, 7] = np.log1p(degrees[node]) ** 2 / 10
            if slot:
                figures[query, filled, 0] = np.log1p(1000 * sums[slot, 0] / size)
                figures[query, filled, 1] = np.log1p(100 * sums[slot, 1] / size)
                figures[query, filled, 2] = np.log1p(10 * sums[slot, 2])
                figures[query, filled, 3] = np.log1p(sums[slot, 3])
                figures[query, filled, 8] = np.log1p(sums[slot, 4])
                figures[query, filled, 9] = np.log1p(sums[slot, 4]) * np.log1p(degrees[node]) / 5
                figures[query, filled, 6] = count_bits(who[slot]) / min(size, 64)
            filled += 1
            if filled == length:
                break
        for slot in range(1, n_met + 1):
            node_slot[met[slot]] = 0
        for i in range(first, last):
            node_slot[query_members[i]] = 0
        for i in range(filled):
            node_slot[nodes[query, i]] = 0


@jit.kernel
def _closeness(
    offsets: Any, members: Any, space: Any, nodes: Any, figures: Any, column: int
) -> None:
    """Each listed node's mean cosine with the members of its query."""
    total = np.empty(space.shape[1], np.float32)
    for query in range(len(nodes)):
        for k in range(len(total)):
            total[k] = 0
        for i in range(offsets[query], offsets[query + 1]):
            for k in range(len(total)):
                total[k] += space[members[i], k]
        for place in range(nodes.shape[1]):
            node, cosine = max(nodes[query, place], 0), np.float32(0)
            for k in range(len(total)):
                cosine += space[node, k] * total[k]
            figures[query, place, column] = 3 * cosine / (offsets[query + 1] - offsets[query])
