"""The compiled loops of the link models. Nothing here checks bounds."""

import numpy as np
from numpy import uint64 as unsigned

from tfhnn._runtime.jit import kernel
from tfhnn._typing import Dense, Doubles, Indices
from tfhnn.links.index import Adjacency

Words = tuple[Indices, Indices, Dense]  # a CSR matrix

WINDOW = 6  # each member is compared with this many after it, which is all pairs up to size 13
BUDGET = 200_000  # memberships read for one query; past that, a hub's hyperedges are sampled


@kernel
def count_bits(word: np.uint64) -> int:
    count = 0
    while word:
        word &= word - unsigned(1)
        count += 1
    return count


@kernel
def shared_hyperedges(offsets: Indices, members: Indices, graph: Adjacency, out: Doubles) -> None:
    """How each member is tied to the others by the hyperedges that they already share."""
    starts, joined, weights = graph.starts, graph.joined, graph.weights
    sizes = np.diff(graph.offsets)
    inside = np.zeros(len(sizes), np.int32)  # how many of the query each hyperedge holds
    who = np.zeros(len(sizes), np.uint64)  # and which, as bits; past 64, members share one
    for query in range(len(offsets) - 1):
        first, last = offsets[query], offsets[query + 1]
        size = last - first
        for i in range(first, last):
            bit = unsigned(1) << unsigned((i - first) & 63)
            for j in range(starts[members[i]], starts[members[i] + 1]):
                edge = unsigned(joined[unsigned(j)])
                inside[edge] += 1
                who[edge] |= bit
        for i in range(first, last):
            met, tie, clique, closest, most = unsigned(0), 0.0, 0.0, 0.0, 0
            for j in range(starts[members[i]], starts[members[i] + 1]):
                edge = unsigned(joined[unsigned(j)])
                others = inside[edge] - 1
                if others:
                    share = others / (sizes[edge] - 1)
                    met |= who[edge]
                    tie += weights[edge] * share
                    clique += weights[edge] * share * share * (others - 1)
                    closest = max(closest, others / (size + sizes[edge] - others - 2))
                    most = max(most, others)
            out[0, i], out[1, i], out[2, i] = count_bits(met), tie, clique
            out[3, i], out[4, i] = closest, most
        for i in range(first, last):
            for j in range(starts[members[i]], starts[members[i] + 1]):
                edge = unsigned(joined[unsigned(j)])
                inside[edge], who[edge] = 0, 0


@kernel
def similarities(
    offsets: Indices, members: Indices, space: Dense | None, words: Words | None, out: Dense
) -> None:
    """Each member's summed and greatest cosine with the others, in a dense or a sparse space."""
    for query in range(len(offsets) - 1):
        first, size = offsets[query], offsets[query + 1] - offsets[query]
        for gap in range(1, min(WINDOW, size // 2) + 1):
            for step in range(size if 2 * gap < size else gap):  # opposite members meet only once
                i, j = first + step, first + (step + gap) % size
                a, b, cosine = members[i], members[j], np.float32(0)
                if space is not None:
                    for k in range(space.shape[1]):
                        cosine += space[a, unsigned(k)] * space[b, unsigned(k)]
                if words is not None:
                    starts, columns, values = words
                    p, q = starts[a], starts[b]
                    while p < starts[a + 1] and q < starts[b + 1]:
                        if columns[p] == columns[q]:
                            cosine += values[p] * values[q]
                        p, q = p + (columns[p] <= columns[q]), q + (columns[q] <= columns[p])
                for member in (i, j):
                    out[0, member] += cosine
                    out[1, member] = max(out[1, member], cosine)


@kernel
def keep_best(scores: Dense, best: Indices) -> int:
    """Fill `best` with the positions of the highest scores, highest first, and count them."""
    kept, bar = 0, -np.inf
    for position in range(len(scores)):
        score = scores[position]
        if kept < len(best) or score > bar:
            kept = min(kept + 1, len(best))
            at = kept - 1
            while at and scores[best[at - 1]] < score:
                best[at] = best[at - 1]
                at -= 1
            best[at], bar = position, score if at == kept - 1 else scores[best[kept - 1]]
    return kept


@kernel
def retrieve(
    query_offsets: Indices,
    query_members: Indices,
    graph: Adjacency,
    near: Indices,
    popular: Indices,
    nodes: Indices,
    ties: Dense,
) -> None:
    """Each query's candidates, and each candidate's ties to it."""
    offsets, members, starts, joined, weights, degrees = graph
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
            reach = (starts[node + 1] - starts[node]) * size * len(members)
            step = 1 + reach // (BUDGET * len(weights))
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
        filled, n_near = 0, min(size * near.shape[1], max(length // 8, length // 2 - kept))
        for turn in range(kept + n_near + n_nodes):
            if turn < kept:
                node = met[best[turn] + 1]
            elif turn < kept + n_near:
                node = near[query_members[first + (turn - kept) % size], (turn - kept) // size]
            else:
                node = popular[turn - kept - n_near]
            slot = node_slot[node]
            if slot < 0:
                continue
            node_slot[node], nodes[query, filled] = -1, node
            if slot:
                for k in range(5):
                    ties[k, query, filled] = sums[slot, k]
                ties[5, query, filled] = count_bits(who[slot])
            filled += 1
            if filled == length:
                break
        for slot in range(1, n_met + 1):
            node_slot[met[slot]] = 0
        for i in range(first, last):
            node_slot[query_members[i]] = 0
        for i in range(filled):
            node_slot[nodes[query, i]] = 0


@kernel
def closeness(offsets: Indices, members: Indices, space: Dense, nodes: Indices, out: Dense) -> None:
    """Each candidate's summed cosine with the members of its query."""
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
            out[query, place] = cosine
