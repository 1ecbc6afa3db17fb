"""Which rows the learners read, which of those judge them, and how stale a history each hears."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from tfhnn._typing import Doubles, Indices
from tfhnn.model_selection.folds import Splitter
from tfhnn.model_selection.splitters import ForwardSplitter, StratifiedSplitter
from tfhnn.tables.history import History
from tfhnn.tables.times import TimeColumn

HELD = 0.2  # the share that is held out
ENOUGH = 2500  # held-out labels. For fewer, the share grows
FRESH = 0.3  # the share of the other rows that hear all that came before them

TOO_SHORT = (
    "the labels span too short a time to be judged on later rows, so this estimate does not hold "
    "for the future. For one that does, give labels of times that are further apart than the delay"
)
TOO_EARLY = (
    "the label delay is so large a part of the labels' span that the learners had to see labels "
    "before they were due, so this estimate may be too high. Give a longer span"
)


class Plan(NamedTuple):
    """`caveat` says why the estimate does not hold for the future, though a time was named."""

    splitter: Splitter
    as_of: Doubles
    caveat: str | None = None


def rows_to_learn(history: History, times: Doubles, most: int, rng: Generator) -> Indices:
    """The latest, which have the fullest history. Dated ones spread out, to span some time."""
    dated = history.schema.time is not None
    latest = np.argsort(times, kind="stable")[-max(most, dated * len(times) // 2) :]
    return np.sort(rng.permutation(latest)[:most])


def plan_for(history: History, times: Doubles, rng: Generator) -> Plan:
    """For labelled rows at `times`."""
    share = max(ENOUGH / len(times), HELD)
    if history.schema.time:
        return _dated(history.schema.time, history.delay, times, min(share, 0.3), rng)
    if not history.own.kinds or len(times) < 30:
        return Plan(StratifiedSplitter(), times)
    cuts = np.linspace(1 - min(share, 0.5), 1, 2 if share < 0.3 else 4)[:-1] * len(times)
    starts = np.sort(times)[cuts.astype(int)]
    return Plan(ForwardSplitter(times, starts, 0, "held out at random"), times)


def _dated(time: TimeColumn, delay: float, times: Doubles, share: float, rng: Generator) -> Plan:
    ordered = np.sort(times)
    for start in ordered[(np.linspace(1 - share, 0.97, 6) * len(times)).astype(int)]:
        if np.count_nonzero((times < start) & (times + delay <= start)) >= max(0.1 * len(times), 5):
            break
    else:
        return Plan(StratifiedSplitter(), times, TOO_SHORT)
    # Rows to predict hear a history that has stopped. The held-out ones wait as long as if it had
    # stopped before them, but in a random order, or the learners would take a long wait for a date.
    # The others train the learners for any wait, from none to the longest.
    held, reach = times >= start, ordered[-1] - start + delay
    waits = rng.uniform(0, reach, len(times)) * (rng.random(len(times)) > FRESH)
    waits[held] = rng.permutation(times[held]) - start + delay
    as_of = np.minimum(np.nextafter(times - waits, np.inf), times) if delay else times - waits
    # Learners that met no row with labels to hear could say nothing of those that have some.
    hearing = times[(times >= ordered[0] + delay) & (times < start)]
    spaced = bool(np.count_nonzero(hearing + delay <= start) >= 0.4 * len(hearing))
    method = f"the latest, from {time.spell_time(start)} on"
    splitter = ForwardSplitter(times, np.array([start]), delay * spaced, method)
    return Plan(splitter, as_of, None if spaced else TOO_EARLY)
