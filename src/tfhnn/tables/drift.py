"""Noticing new rows that the history can say far less about than it did at the fit."""

import warnings

import numpy as np

from tfhnn._typing import Doubles
from tfhnn.exceptions import DataWarning
from tfhnn.tables.history import History
from tfhnn.tables.rows import Rows
from tfhnn.tables.source import Source

FEWEST, MOST = 20, 2000  # rows that are looked at


def usual_familiarity(history: History, rows: Rows) -> dict[str, float]:
    """For each column of ids, the share of the latest rows that the earlier ones knew."""
    times = history.own.rows.times
    latest = np.flatnonzero(rows.times >= times[len(times) * 9 // 10])[:MOST]
    return _familiarity(history, rows[latest], np.full(len(latest), times[len(times) * 8 // 10]))


def warn_of_strangers(history: History, rows: Rows, usual: dict[str, float]) -> None:
    if len(rows) < FEWEST:
        return
    rows, notes = rows[:: len(rows) // MOST + 1], []
    now = float(np.median(rows.times))
    for name, share in _familiarity(history, rows, rows.times).items():
        if usual[name] > 0.5 and share < 0.05 and now > history.own.rows.times[-1]:
            notes.append(
                f"the history knows the id in column {name!r} for {share:.0%} of these rows, and "
                f"did for {usual[name]:.0%} at the fit. Check that they are spelled as then"
            )
    for name, source in history.related.sources.items():
        if source.time and source.kinds and _is_stale(source, now):
            end = source.time.spell_time(source.rows.times[-1])
            notes.append(f"the related table {name!r} ends at {end}. Give its later rows too")
    for note in notes:
        warnings.warn(note, DataWarning, stacklevel=5)


def _familiarity(history: History, rows: Rows, as_of: Doubles) -> dict[str, float]:
    shares = {}
    for name in history.schema.key_names:
        known = np.zeros(len(rows), bool)
        for source in (history.own, *history.related.sources.values()):
            if (name,) in source.kinds:
                visible = source.before(as_of) if source is history.own else source.visible(rows)
                known[source.asked((name,), rows).latest(visible, 1)[0]] = True
        shares[name] = float(known.mean())
    return shares


def _is_stale(source: Source, now: float) -> bool:
    recent = source.rows.times[-MOST:]
    return now - recent[-1] > max(source.span / 20, 3 * np.diff(recent).max(initial=0)) > 0
