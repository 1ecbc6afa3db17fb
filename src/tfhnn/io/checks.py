"""Stopping at a reading that cannot be meant."""

from collections import Counter

import polars as pl

from tfhnn.errors import AmbiguityError, InputError, examples
from tfhnn.hypergraph import Hypergraph
from tfhnn.inputs import names
from tfhnn.io.advice import BY_HAND, Cures, proposals
from tfhnn.io.evidence import FEW, mingles, stand_together, varies
from tfhnn.io.grid import columns_of
from tfhnn.io.guess.columns import Columns
from tfhnn.io.guess.lists import OWN_COLUMNS, prospect_of
from tfhnn.io.memberships import as_ids
from tfhnn.io.options import Options
from tfhnn.io.samples import spread, whole_groups
from tfhnn.io.values import GAPS


def check_groups(hg: Hypergraph) -> None:
    """Stop where there is nothing to learn from."""
    if not hg.n_memberships:
        found = "no member in any group" if hg.n_nodes or hg.n_hyperedges else "no rows of data"
        raise InputError(f"it has {found}. Check that it is the right file")
    if hg.n_hyperedges > 1 and hg.sizes.max() == 1:
        raise InputError("every group has one member. Check that it is the right file")


def check_key(table: pl.DataFrame, columns: Columns, scope: list[str]) -> None:
    """Stop where a column of groups that was guessed may be only a part of their key."""
    key, name = [*scope, *columns.groups], columns.groups[-1]
    if columns.by_row:
        repeats = table.filter(pl.struct(key).is_duplicated()).unique([*key, *columns.members])
        if name != "group" and repeats.select(key).is_duplicated().any():
            cures = {
                "a group in each row": {"format": "lists"},
                "one group": {"group_column": name},
            }
            raise AmbiguityError(f"rows that list other members have the same {name!r}", cures)
        return
    others = [other for other in columns_of(table) if other not in key + columns.members]
    sample = whole_groups(table, key) if others else table.clear()
    scattered, member = not stand_together(sample, key), columns.members[0]
    for other in (name for name in others if scattered or names.kind_of(name) == ""):
        whole = [*key, other]
        splits = varies(sample, key, other) and varies(sample, whole, member)
        # Each shop may number its receipts from 1. A `type` may be the group's, if not the node's.
        is_kind = names.kind_of(other) == "" and varies(sample, [member], other)
        if splits and (is_kind or (scattered and stand_together(sample, whole))):
            keys = {"separate groups": [other, *columns.groups], "one group": columns.groups}
            why = f"the same {name!r} comes back with another {other!r}"
            raise AmbiguityError(why, {meaning: {"group_column": k} for meaning, k in keys.items()})


def check_lists(table: pl.DataFrame, columns: Columns, scope: list[str]) -> None:
    """Stop where a column was not split, though a few of its cells look like lists."""
    sides = {"groups": columns.group_lists, "members": columns.member_lists}
    pairs = (columns.groups, columns.members), (columns.members, scope + columns.groups)
    for side, (own, other) in zip(sides, pairs, strict=True):
        if sides[side] or len(own) != 1 or own[0] in OWN_COLUMNS or not other:
            continue
        cells = as_ids(spread(table[own[0]]), text=True).drop_nulls().unique()
        listing = cells.filter(cells.str.contains(","))
        if len(listing) > 1 and mingles(cells, ",") and prospect_of(table, own[0], other):
            rest = next((name for name, lists in sides.items() if lists), None)
            cures = {
                "lists": {"lists": "both" if rest else side},
                "names": {"lists": rest or "none"},
            }
            why = f"cells such as {examples(listing.sort(), 1)} in {own[0]!r} could be lists"
            raise AmbiguityError(why, cures)


def check_rows(
    rows: pl.DataFrame, said: Options, table: pl.DataFrame | None = None, headed: bool = True
) -> None:
    """Stop at memberships that cannot be meant. They came from `table`, or else from lines."""
    rows = rows.select("group", "node").drop_nulls()
    nodes = as_ids(spread(rows["node"]), text=True).unique(maintain_order=True)
    cures: Cures = {}
    marks = _likely_marks(nodes)
    odd = 0.01 if marks and not (said.format or said.member_column) else 0  # a few prove nothing
    if nodes.is_empty():
        why = "read so, it has no groups with members"
    elif {"true", "false"} & {*nodes.head(3).str.to_lowercase()} and len(nodes) < 3:
        why, cures = "read so, True would be a member", {"a matrix": {"format": "matrix"}}
    elif _alone(rows.head(1000), odd=0.1) and _alone(rows, odd):
        why = f"read so, the groups have one member each ({examples(nodes)})"
        option = "separator" if table is None else "list_separator"
        marks = marks if 2 * rows["group"].n_unique() > len(rows) else []
        cures = {f"members split at {mark!r}": {option: mark} for mark in marks}
        if table is None and said.separator in marks:  # whole lines are in quotation marks
            cures = {
                "a list in each line": {"format": "lists", "member_column": 1, "header": False}
            }
        if not _alone(rows, odd=0):
            cures["just that"] = {"format": "lines" if table is None else "memberships"}
    else:
        return None if said.missing else _check_gaps(rows)
    if table is None:
        raise AmbiguityError(f"{why}. Check that no column is missing", cures)
    if cures and table.width < 4:
        raise AmbiguityError(why, cures)
    instead = ", in place of those that you named" * bool(said.named)
    raise AmbiguityError(f"{why}. {BY_HAND}{instead}", cures | proposals(table, headed))


def _likely_marks(nodes: pl.Series) -> list[str]:
    """Signs that many of these hold, and so might separate lists."""
    sample = nodes.head(1000)
    counts = Counter(mark for node in sample for mark in {*node} if not mark.isalnum())
    marks = [mark for mark, count in counts.items() if 3 * count > len(sample)]
    marks.sort(key=lambda mark: (mark in " -_.", -counts[mark], mark))
    return [mark.replace("\t", "tab").replace("\n", r"\n") for mark in marks[:2]]


def _alone(rows: pl.DataFrame, odd: float) -> bool:
    """Whether several groups have one member each, but for a share that is `odd`."""
    n_groups = rows["group"].n_unique()
    return n_groups > 1 and rows.n_unique() <= (1 + odd) * n_groups


def _check_gaps(rows: pl.DataFrame) -> None:
    """Stop where a word for an empty cell is the commonest id, as when R pads rows with NA."""
    for name, noun in (("node", "member"), ("group", "group")):
        if rows[name].dtype == pl.String:
            top = spread(rows[name]).drop_nulls().value_counts(sort=True).head(2).rows()
            if len(top) == 2 and top[0][0] in GAPS and top[0][1] > max(FEW, 1.5 * top[1][1]):
                cures = {"an empty cell": {"missing": top[0][0]}, "a name": {"missing": ""}}
                raise AmbiguityError(f"{top[0][0]!r} is the commonest {noun}", cures)
