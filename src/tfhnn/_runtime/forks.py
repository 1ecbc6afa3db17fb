"""Failing at once where Polars would wait for ever: its threads do not survive a fork."""

import os
import time
from functools import cache
from threading import Thread

import polars as pl

from tfhnn.exceptions import TFHNNError

PATIENCE = 1.5  # idle seconds, for a job that takes milliseconds


def check_polars() -> None:
    """Call this before any work with tables."""
    if _probe(os.getpid()).is_alive():
        raise TFHNNError(
            "tables cannot be used in a process that was forked after its parent used Polars. "
            "Start workers with multiprocessing.get_context('spawn'), or read the tables before "
            "forking and pass arrays"
        )


@cache
def _probe(process: int) -> Thread:
    """Nothing says whether a parent had started Polars' threads, so a small job tries them."""
    probe = Thread(target=lambda: pl.read_csv(b"a\n1\n").group_by("a").len(), daemon=True)
    probe.start()
    while probe.is_alive():
        before = time.process_time()
        probe.join(PATIENCE)
        if time.process_time() - before < PATIENCE / 10:  # otherwise they may just be busy
            break
    return probe
