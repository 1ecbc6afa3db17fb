"""Whether the contents of a table bear out the columns that were guessed."""

import polars as pl

from tfhnn.exceptions import AmbiguityError, examples
from tfhnn.io.checks.advice import Cures
from tfhnn.io.formats.grid import columns_of
from tfhnn.io.groups.memberships import as_ids
from tfhnn.io.guess.columns import Columns
from tfhnn.io.guess.evidence import mingles, spread, stand_together, varies, whole_groups
from tfhnn.io.guess.lists import OWN_COLUMNS, UNLIKELY, lists_in, prospect_of
from tfhnn.io.options import Options
from tfhnn.preprocessing import names


def check_columns(table: pl.DataFrame, columns: Columns, said: Options, scope: list[str]) -> None:
    """Stop where the contents contradict a part of the reading that was guessed."""
    if not (said.lists or said.list_separator):
        _check_lists(table, columns, scope)
    kind = [columns.kind] if columns.kind and columns.kind not in columns.groups else []
    key = scope + kind + columns.groups
    if columns.by_row and columns.groups and not said.group_column:
        _check_row_names(table, columns, key)
    others = [name for name in columns_of(table) if name not in key + columns.members]
    if said.kind_column == "":
        others = [name for name in others if not names.matching([name], names.KIND)]
    if columns.by_row or not (columns.groups and others):
        return
    if said.group_column and columns.group_lists:
        return
    sample, member = whole_groups(table, key), columns.members[0]
    if not said.group_column:
        _check_key(sample, columns, key, others)
    if not columns.group_lists:
        _check_rivals(sample, key, member, others, said)
        if said.weighted and said.weight_column is None:
            _check_absences(sample, key, member, others)


def _check_rivals(
    sample: pl.DataFrame, key: list[str], member: str, others: list[str], said: Options
) -> None:
    """Stop where groups share no real members, and would under a column of a less sure name."""
    firsts = as_ids(sample.group_by(key).first()[member], text=True)
    counts_lines = len(firsts) > 2 and firsts.n_unique() == 1 and firsts[0] in ("0", "1", "10")
    if member == "node" or (not counts_lines and varies(sample, [member], key[-1])):
        return
    cures: Cures = {}
    for other in others:
        word = [other.rsplit(".", 1)[-1]]
        if not said.member_column and names.matching(word, names.MEMBERS):
            option, pair = "member_column", (key[-1], other)
        elif not said.group_column and names.matching(word, names.GROUP):
            option, pair = "group_column", (other, member)
        else:
            continue
        if varies(sample, pair[:1], pair[1]) and varies(sample, pair[1:], pair[0]):
            cures[f"a group of {pair[1]!r} for each {pair[0]!r}"] = {option: other}
    if cures:
        ours = {"group_column": key[-1], "member_column": member}
        cures["just that"] = {option: n for option, n in ours.items() if not getattr(said, option)}
        found = "numbers the rows of each" if counts_lines else "is never shared by more than one"
        raise AmbiguityError(f"{member!r} {found} {key[-1]!r}", cures)


def _check_absences(sample: pl.DataFrame, key: list[str], member: str, others: list[str]) -> None:
    """Stop at a matrix in long form, where a row may say that its node is no member."""
    n_groups, n_nodes = sample.select(key).n_unique(), sample[member].n_unique()
    if min(n_groups, n_nodes) < 2 or len(sample) != n_groups * n_nodes:
        return
    for other in others:
        weighs = names.matching([other], names.WEIGHT + names.QUANTITY)
        if sample[other].dtype.is_nested() or weighs:
            continue
        values = as_ids(sample[other], text=True)
        noes = values.filter(values.str.to_lowercase().is_in(["0", "0.0", "false"]))
        if len(noes) and varies(sample, key, other) and varies(sample, [member], other):
            cures: Cures = {f"leaving out those with {noes[0]}": {"exclude": f"{other}={noes[0]}"}}
            cures["all"] = {"weighted": False}
            raise AmbiguityError(f"every {key[-1]!r} has a row for every {member!r}", cures)


def _check_row_names(table: pl.DataFrame, columns: Columns, key: list[str]) -> None:
    """Stop where a row holds a whole group, and the column guessed to name it does not."""
    name = key[-1]
    repeats = table.filter(pl.struct(key).is_duplicated()).unique([*key, *columns.members])
    if name != "group" and repeats.select(key).is_duplicated().any():
        cures = {"a group in each row": {"format": "lists"}, "one group": {"group_column": name}}
        raise AmbiguityError(f"rows that list other members have the same {name!r}", cures)


def _check_key(sample: pl.DataFrame, columns: Columns, key: list[str], others: list[str]) -> None:
    """Stop where a column of groups that was guessed may be only a part of their key."""
    scattered, member = not stand_together(sample, key), columns.members[0]
    for other in (name for name in others if scattered or names.kind_of(name) == ""):
        whole = [*key, other]
        splits = varies(sample, key, other) and varies(sample, whole, member)
        # Each shop may number its receipts from 1. A `type` may be the group's, if not the node's.
        is_kind = names.kind_of(other) == "" and varies(sample, [member], other)
        if splits and (is_kind or (scattered and stand_together(sample, whole))):
            keys = {"separate groups": [other, *columns.groups], "one group": columns.groups}
            why = f"the same {key[-1]!r} comes back with another {other!r}"
            raise AmbiguityError(why, {meaning: {"group_column": k} for meaning, k in keys.items()})


def _check_lists(table: pl.DataFrame, columns: Columns, scope: list[str]) -> None:
    """Stop where a column was not split, though a few of its cells look like lists."""
    for name in columns.groups if columns.groups[1:] else []:
        if lists_in(table[name], (), UNLIKELY):
            why = f"{name!r} holds lists, so it cannot be part of a key. Make it the only column"
            unsplit = {"lists": "members" if columns.member_lists else "none"}
            raise AmbiguityError(f"{why} of groups", {"each list as a whole": unsplit})
    sides = {"groups": columns.group_lists, "members": columns.member_lists}
    pairs = (columns.groups, columns.members), (columns.members, scope + columns.groups)
    for side, (own, other) in zip(sides, pairs, strict=True):
        if sides[side] or len(own) != 1 or own[0] in OWN_COLUMNS or not other:
            continue
        cells = as_ids(spread(table[own[0]]), text=True).drop_nulls().unique()
        listing = cells.filter(cells.str.contains(","))
        if len(listing) > 1 and mingles(cells, ",") and prospect_of(table, own[0], other):
            rest = next((name for name, lists in sides.items() if lists), None)
            split, whole = "both" if rest else side, rest or "none"
            cures = {"lists": {"lists": split}, "names": {"lists": whole}}
            why = f"cells such as {examples(listing.sort(), 1)} in {own[0]!r} could be lists"
            raise AmbiguityError(why, cures)
