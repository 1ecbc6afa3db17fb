"""Whether the groups that were read can be meant."""

from collections import Counter

import polars as pl

from tfhnn.exceptions import AmbiguityError, InputError, examples
from tfhnn.hypergraph import Hypergraph
from tfhnn.io.checks.advice import BY_HAND, Cures, proposals
from tfhnn.io.formats.values import GAPS
from tfhnn.io.groups.memberships import as_ids
from tfhnn.io.guess.evidence import FEW, spread
from tfhnn.io.options import Options


def check_groups(hg: Hypergraph) -> None:
    """Stop where there is nothing to learn from."""
    if not hg.n_memberships:
        found = "no member in any group" if hg.n_nodes or hg.n_hyperedges else "no rows of data"
        raise InputError(f"it has {found}. Check that it is the right file")
    if hg.n_hyperedges > 1 and hg.sizes.max() == 1:
        raise InputError("every group has one member. Check that it is the right file")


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
        if table is not None and marks and nodes.str.contains(r", \w\., ").any():
            cures = {"lists such as 'Li, J., & Ng, A.'": {"list_separator": ["., ", "&"]}}
        if table is None and said.separator in marks:  # whole lines are in quotation marks
            as_lists = {"format": "lists", "member_column": 1, "header": False}
            cures = {"a list in each line": as_lists}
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
