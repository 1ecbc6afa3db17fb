"""What both link models share: scoring, completing and proposing hyperedges."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.random import Generator
from scipy.special import expit, softmax

from tfhnn import thresholds
from tfhnn._runtime.memory import row_blocks
from tfhnn._runtime.progress import track
from tfhnn._typing import Dense, Doubles, Indices, Matrix, PerNode
from tfhnn.estimator import Estimator
from tfhnn.exceptions import InputError, check_integer
from tfhnn.features.kinds import Pool, pools_of
from tfhnn.hypergraph import Hypergraph, check_hypergraph
from tfhnn.links.candidates import N_CANDIDATES, find_candidates
from tfhnn.links.index import Index, index_kinds
from tfhnn.links.sampling import distinct, fingerprints
from tfhnn.persistence.state import State
from tfhnn.preprocessing.encoder import FeatureEncoder, encode_features

Groups = Iterable[Iterable[Hashable]] | Hypergraph

BLOCK_MEMBERS = 2**20  # candidates are scored this many members at a time
MOST_PROPOSED = 8  # members; a larger group is all but impossible to guess exactly


class LinkEstimator(Estimator):
    """A model of which hyperedges exist. Subclasses supply `_fit`, `_log_odds` and `_rank`."""

    _state: ClassVar[tuple[str, ...]] = ("hypergraph", "pools", "seed")

    hypergraph_: Hypergraph
    pools_: Sequence[Pool]  # the kinds that have features of their own
    seed_: int

    def fit(self, hg: Hypergraph, X: PerNode | None = None) -> Self:
        """Learn from the hyperedges of `hg`, and from features if there are any.

        Parameters
        ----------
        hg : Hypergraph
            Every node that may be asked about must be in `hg.nodes`, if only as an isolated node.
            Hyperedges of every kind are learnt from, and each kind gives its own evidence.
        X : table, mapping, array or sparse matrix of shape (n_nodes, n_features), optional
        """
        check_hypergraph(hg)
        rng, positives = self._rng(), distinct(hg)
        if not positives.n_hyperedges:
            raise InputError("there is no group of two or more members to learn from. Add some")
        unit = np.median(positives.weights)
        positives = positives.reweighted(weights=positives.weights / unit)
        encoder, X = encode_features(hg, X)
        pools = pools_of(positives, thresholds.LINK_KINDS)
        state = self._fit(positives, pools, X, encoder, rng)
        self.__dict__.pop("_indexes", None)
        return self._set_state(hypergraph=positives, pools=pools, **state)

    def _fit(
        self, hg: Hypergraph, pools: list[Pool], X: Matrix, encoder: FeatureEncoder, rng: Generator
    ) -> State:
        """The rest of the fitted state. `hg` has distinct hyperedges."""
        raise NotImplementedError

    def _log_odds(self, hyperedges: Hypergraph) -> Dense:
        """For hyperedges of two or more members."""
        raise NotImplementedError

    def _rank(self, partials: Hypergraph, nodes: Indices, features: Dense) -> Dense:
        """A logit for each candidate in `nodes`."""
        raise NotImplementedError

    @cached_property
    def _indexes(self) -> list[Index]:
        # Rebuilt after loading, which is quick, and keeps the file small.
        embeddings = getattr(self, "embeddings_", None)
        return index_kinds(self.hypergraph_, self.pools_, embeddings, self.seed_)

    def _groups(self, groups: Groups) -> Hypergraph:
        self._check_fitted()
        known = self.hypergraph_
        if not isinstance(groups, Hypergraph):
            groups = known.with_hyperedges(groups)
        elif groups.nodes is not known.nodes:
            used, members = np.unique(groups.members, return_inverse=True)
            found = known.positions([groups.nodes[i] for i in used.tolist()])
            groups = known.with_positions(groups.offsets, found[members])
        if not groups.sizes.all():
            raise InputError(f"group number {groups.sizes.argmin() + 1} is empty. Give it members")
        return groups

    def score_hyperedges(self, candidates: Groups) -> Doubles:
        """A score between 0 and 1 for each candidate group, in the order given.

        It is the probability that the group is a positive, if it were equally likely to be that or
        a half-random negative. A group of one member scores 0.
        """
        candidates = self._groups(candidates)
        scores, plural = np.zeros(candidates.n_hyperedges), np.flatnonzero(candidates.sizes > 1)
        n_blocks = -(-candidates.n_memberships // BLOCK_MEMBERS)
        for block in track(np.array_split(plural, max(n_blocks, 1)), "Scoring"):
            if len(block):
                scores[block] = expit(self._log_odds(candidates.select(block)).astype(float))
        return scores

    def complete(self, members: Iterable[Hashable], k: int = 10) -> list[tuple[Any, float]]:
        """The `k` nodes most likely to join `members`, best first, as ``(node, score)``.

        The scores share out 1 among 100 candidates, or `k` if that is more.
        """
        return self.complete_many([members], k)[0]

    def complete_many(self, partials: Groups, k: int = 10) -> list[list[tuple[Any, float]]]:
        """`complete` for each of several partial groups."""
        check_integer("k", k, 1)
        partials, results = self._groups(partials), []
        for nodes, proba in self._completions(partials, max(k, N_CANDIDATES)):
            for row, values in zip(nodes[:, :k].tolist(), proba[:, :k].tolist(), strict=True):
                pairs = zip(row, values, strict=True)
                results.append([(partials.nodes[i], value) for i, value in pairs if i >= 0])
        return results

    def _completions(self, partials: Hypergraph, length: int) -> Iterator[tuple[Indices, Doubles]]:
        """Candidates and their probabilities, best first, for a block of groups at a time."""
        count, length = partials.n_hyperedges, min(length, partials.n_nodes)
        for rows in row_blocks(count, length, 2**17):
            block = partials if rows == slice(0, count) else partials.select(np.arange(count)[rows])
            nodes, features = find_candidates(self._indexes, block, length)
            logits = np.where(nodes < 0, -1e30, self._rank(block, nodes, features).astype(float))
            order = np.argsort(-logits, axis=1, kind="stable")
            nodes, logits = (np.take_along_axis(part, order, 1) for part in (nodes, logits))
            yield nodes, softmax(logits, 1)

    def propose(self, k: int = 100) -> list[tuple[tuple[Any, ...], float]]:
        """Up to `k` likely groups that were not seen, best first, as ``(members, score)``.

        Parts of known groups are grown back to their size, a likely member at a time. Of the new
        groups, those that come up most often are ranked by `score_hyperedges`.
        """
        self._check_fitted()
        check_integer("k", k, 1)
        hg, rng = self.hypergraph_, np.random.default_rng(self.seed_)
        odds = hg.weights / hg.sizes.astype(float) ** 2  # small groups are the ones that recur
        models = hg.select(rng.choice(hg.n_hyperedges, 20 * k + 3000, p=odds / odds.sum()))
        grown = self._regrow(models, rng)
        fresh = ~np.isin(fingerprints(grown), fingerprints(hg))
        pool = distinct(grown.select(fresh))
        scores = self.score_hyperedges(pool)
        common = np.lexsort((-scores, -pool.weights))[: 2 * k]
        best = common[np.argsort(-scores[common], kind="stable")[:k]]
        return list(zip(pool.select(best).hyperedges, scores[best].tolist(), strict=True))

    def _regrow(self, models: Hypergraph, rng: Generator) -> Hypergraph:
        """Keep a random half of each group, and draw the rest from its completions."""
        goal, table = np.minimum(models.sizes, MOST_PROPOSED), np.arange(MOST_PROPOSED)
        owner = np.repeat(np.arange(len(goal)), models.sizes)
        shuffled = models.members[np.lexsort((rng.random(len(owner)), owner))]
        rows = shuffled[np.minimum(models.offsets[:-1, None] + table, len(owner) - 1)]
        size = (goal + 1) // 2

        def groups(chosen: Indices | slice) -> Hypergraph:
            offsets = np.concatenate([[0], np.cumsum(size[chosen])])
            return models.with_positions(offsets, rows[chosen][table < size[chosen, None]])

        while len(short := np.flatnonzero(size < goal)):
            drawn = []
            for nodes, proba in self._completions(groups(short), N_CANDIDATES):
                luck = rng.exponential(size=proba.shape)
                drawn.append(nodes[np.arange(len(nodes)), (proba**2 / luck).argmax(1)])
            rows[short, size[short]] = np.concatenate(drawn)
            size[short] += 1
        return groups(slice(None))
