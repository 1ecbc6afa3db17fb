"""Everything but data goes to standard error."""

import logging
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

from tfhnn._runtime import progress
from tfhnn.exceptions import DataWarning, RowsLeftOutWarning, printable


def say(message: object) -> None:
    """A message that nobody can read must not stop the work."""
    try:
        if sys.stderr is not None:
            print(printable(str(message)), file=sys.stderr, flush=True)
    except OSError:
        silence(sys.stderr)


def silence(stream: TextIO) -> None:
    """Send what is left for a broken stream nowhere, or Python would fail on it again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


class _Sayer(logging.Handler):
    last = ""

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage() != self.last:  # as when a file is read again for its times
            say(record.getMessage())
        self.last = record.getMessage()


@contextmanager
def telling() -> Iterator[None]:
    """Show the library's warnings, its progress, and how it read each file."""
    logger, handler = logging.getLogger("tfhnn"), _Sayer()
    level, token = logger.level, progress.shown.set(bool(sys.stderr and sys.stderr.isatty()))
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings(action="default", category=DataWarning):
            warnings.simplefilter("ignore", RowsLeftOutWarning)  # the reading's line has them
            warnings.showwarning = lambda message, *_, **__: say(f"tfhnn: note: {message}")
            yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)
        progress.shown.reset(token)
