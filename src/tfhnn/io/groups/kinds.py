"""Kinds of groups, from a column of a table or from a source for each."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import chain, permutations
from pathlib import Path

import numpy as np
import polars as pl
import scipy.sparse as sp

from tfhnn._typing import Source
from tfhnn.exceptions import AmbiguityError, InputError, examples
from tfhnn.hypergraph import Hypergraph
from tfhnn.io.formats.files import is_path
from tfhnn.io.formats.values import fault
from tfhnn.io.groups.memberships import as_ids, factorise
from tfhnn.preprocessing.names import flag


def with_kinds(rows: pl.DataFrame, table: pl.DataFrame, name: str) -> pl.DataFrame:
    """`rows` with the table's column `name` as `kind`. Ids may start again for each kind."""
    if table[name].dtype.is_nested():
        raise InputError(f"column {name!r} holds lists, and a group has one kind. Name another")
    kinds, grouped = as_ids(table[name], text=True).replace("", None), rows["group"].is_not_null()
    if why := fault(table, name, kinds.is_null() & grouped, "gives no kind. Fill it in"):
        raise AmbiguityError(why, {"no kinds": {"kind_column": ""}})
    rows = rows.with_columns(kind=kinds)
    pairs = rows.select("group", "kind").filter(grouped).unique()
    if not pairs["group"].is_duplicated().any():
        return rows
    key = pl.col("group").struct.unnest() if rows["group"].dtype == pl.Struct else pl.col("group")
    return rows.with_columns(group=pl.when(grouped).then(pl.struct(pl.col("kind").alias(""), key)))


def by_kind(sources: Sequence[Source] | Mapping[str, Source]) -> Mapping[str, Source]:
    """Files go by their names, or by their whole paths where those are the same."""
    if not sources:
        raise InputError("there is no source of groups. Give one or more")
    if isinstance(sources, Mapping):
        return {str(kind): source for kind, source in sources.items()}
    if not all(map(is_path, sources)):
        raise InputError("name the kind of each table, as in {'cast': table, 'crew': other}")
    if len(paths := [*map(str, sources)]) > len({*paths}):
        raise InputError(f"a file is named twice among {examples(paths, 6)}. Name each once")
    stems = [Path(path.removesuffix(".gz")).stem for path in paths]
    count = Counter(stems)
    named = zip(stems, paths, sources, strict=True)
    return {stem if count[stem] == 1 else path: source for stem, path, source in named}


def combined(parts: Mapping[str, Hypergraph]) -> Hypergraph:
    """All groups on all nodes. A part's name starts its ids, and is its kind unless it has some."""
    listed = list(chain.from_iterable(hg.nodes for hg in parts.values()))
    if len({*map(type, listed)}) > 1:
        firsts = examples(hg.nodes[0] for hg in parts.values() if hg.n_nodes)
        raise InputError(f"the sources' nodes differ in type: {firsts}. Make them all text")
    _check_directions(parts)
    nodes, places = factorise(pl.Series(listed), ascending=True)
    blocks, ids = [], []
    kinds: list[str] = []
    for name, hg in parts.items():
        H, (own, places) = hg.incidence(), np.split(places, [hg.n_nodes])
        blocks.append(sp.csc_array((H.data, own[H.indices], H.indptr), (len(nodes), H.shape[1])))
        ids += [(name, edge) for edge in hg.hyperedge_ids]
        kinds += hg.kinds or [name] * hg.n_hyperedges
    H, weights = sp.hstack(blocks), np.concatenate([hg.weights for hg in parts.values()])
    times = [hg.times for hg in parts.values() if hg.times is not None]
    return Hypergraph.from_incidence(
        H,
        nodes=nodes,
        weights=weights,
        hyperedge_ids=ids,
        weighted_members=True,
        kinds=kinds,
        times=np.concatenate(times) if times else None,
    )


def _check_directions(parts: Mapping[str, Hypergraph]) -> None:
    """Stop where one source's members are another's groups, and hardly any of its members."""
    for (name, hg), (other, theirs) in permutations(parts.items(), 2):
        shared = (hg.find(theirs.nodes[:1000]) >= 0).sum() / max(min(theirs.n_nodes, 1000), 1)
        groups = theirs.hyperedge_ids[:1000]
        if shared < 0.1 and 2 * (hg.find(groups) >= 0).sum() > len(groups) > 2:
            raise InputError(
                f"the members of {name!r} are the groups of {other!r}, such as {examples(groups)}. "
                f"Name the members' column with {flag('member_column')}"
            )
