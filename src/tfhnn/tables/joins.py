"""Finding what joins related tables to the main one and to each other, and checking it."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import permutations

import numpy as np
import polars as pl

from tfhnn.exceptions import InputError, examples
from tfhnn.preprocessing import names
from tfhnn.tables.guessing import seconds_in
from tfhnn.tables.keys import is_id, memberships
from tfhnn.tables.rows import Rows
from tfhnn.tables.times import TimeColumn

Frames = Mapping[str, pl.DataFrame]
Given = tuple[pl.DataFrame, Rows]  # a table's cells, and the same as rows


@contextmanager
def naming(table: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        error.args = (f"the related table {table!r}: {error.args[0]}", *error.args[1:])
        raise


def spelled_alike(main: pl.DataFrame, related: Frames) -> Frames:
    known = [name for table in (main, *related.values()) for name in table.columns]
    return {table: respelled(table, frame, known) for table, frame in related.items()}


def respelled(table: str, frame: pl.DataFrame, known: Sequence[str]) -> pl.DataFrame:
    """With the `known` names of columns. The `id` of a table `shops` is the others' `shop_id`."""
    known_as, word = {names.spelling(name): name for name in reversed(known)}, names.spelling(table)
    stems = word, word.removesuffix("s"), word.removesuffix("es"), word.removesuffix("ies") + "y"
    known_as["id"] = next((known_as[f"{s}id"] for s in stems if f"{s}id" in known_as), "id")
    for old in frame.columns:
        new = known_as.get(names.spelling(old), old)
        frame = frame if new in frame else frame.rename({old: new})
    return frame


def shared_ids(main: pl.DataFrame, related: Frames) -> list[str]:
    """The columns that are in several tables and are named like ids, or are text that is unique."""
    found = []
    for ours, theirs in permutations([main, *related.values()], 2):
        for name in (name for name in ours.columns if name in theirs and name.lower() != "id"):
            if is_id(name) or (theirs is not main and _lists_all_of(theirs[name], ours[name])):
                found.append(name)
    return sorted({*found})


def _lists_all_of(parent: pl.Series, child: pl.Series) -> bool:
    if not parent.dtype == child.dtype == pl.String or TimeColumn.holds_dates(parent):
        return False
    return not parent.is_duplicated().any() and 2 * child.is_in(parent.implode()).sum() > len(child)


def check_overlap(table: Given, others: Sequence[Given]) -> None:
    """Each column of ids that other tables have too must share an id with one of them."""

    def ids(given: Given, key: str) -> pl.Series:
        return pl.Series(memberships(given[1].keys, (key,)).keys)

    for key in table[1].keys.columns:
        ours, sharing = ids(table, key).implode(), [one for one in others if key in one[1].keys]
        if sharing and not any(ids(other, key).is_in(ours).any() for other in sharing):
            here, there = (examples(f[key].drop_nulls().head(4)) for f, _ in (table, sharing[0]))
            raise InputError(
                f"none of the ids in column {key!r}, such as {here}, is in another table, where "
                f"they look like {there}. Spell them alike"
            )


def check_undated(frame: pl.DataFrame, rows: Rows, main: Rows, time: TimeColumn) -> None:
    """A table with no time counts as always known, which a table of events is not."""
    for column in frame.drop(rows.keys.columns):
        if (seconds := seconds_in(column, time)) is None:
            continue
        dates = rows.keys.with_columns(pl.Series("\0", seconds))
        keys = [key for key in rows.keys.columns if key in main.keys]
        events = not any(map(rows.is_unique, rows.keys.columns))
        for key in filter(rows.is_unique, keys):
            places, ids = memberships(main.keys, (key,))
            ours = pl.DataFrame({key: ids, "\0ours": main.times[places]})
            later, now = ours.join(dates, on=key).select("\0", "\0ours").drop_nans().to_numpy().T
            events |= bool(np.count_nonzero(later > now) > 0.2 * len(now))
        if events:
            raise InputError(
                f"it has dates in {column.name!r}, but no column {time.name!r}, so its rows would "
                f"be heard before they happened. If that is when a row became known, add it to "
                f"the times, as in time={[time.name, column.name]} or with a second --time-column. "
                f"If all rows were known from the start, leave that column out"
            )
