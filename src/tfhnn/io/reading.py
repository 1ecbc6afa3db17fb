"""The account of how one file was read, and its name in front of whatever goes wrong."""

import gzip
import logging
import warnings
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from tfhnn._runtime.forks import check_polars
from tfhnn._typing import Source
from tfhnn.exceptions import InputError, RowsLeftOutWarning, examples
from tfhnn.io.formats.files import is_path

logger = logging.getLogger("tfhnn.io")


class Reading:
    """Collects what a reader decided, to be told in one line."""

    def __init__(self, source: Source) -> None:
        check_polars()
        self.name = str(source) if is_path(source) else "the table"
        self.from_file = is_path(source)  # ids from a file are text
        self.has_attributes = False  # whether a file of groups can describe its nodes too
        self.layout: list[str] = []
        self.details: list[str] = []
        self.omissions: list[str] = []

    def left_out(self, rows: Iterable[int], why: str, *, warn: bool = True) -> None:
        """Record rows, by number, that are not in the result. `why` reads "as a title"."""
        if numbers := list(rows):
            count = f"{len(numbers):,} row{'s' * (len(numbers) > 1)}"
            self.omissions.append(f"{count} left out {why}: row {examples(numbers)}")
            if warn:
                message = f"{self.name}: {self.omissions[-1]}"
                warnings.warn(message, RowsLeftOutWarning, stacklevel=2)

    def tell(self) -> None:
        parts = [*self.layout, *self.details, *(self.omissions or ["no rows left out"])]
        logger.info("Read %s as %s.", self.name, "; ".join(parts))

    @contextmanager
    def naming_errors(self) -> Iterator[None]:
        name = self.name
        try:
            yield
        except InputError as error:
            error.args = (f"{name}: {error.args[0]}", *error.args[1:])
            raise
        except (EOFError, zlib.error, gzip.BadGzipFile, zipfile.BadZipFile) as error:
            raise InputError(f"{name}: the file is damaged ({error}). Export it again") from error
        except OSError as error:
            name, cause = error.filename or name, error.strerror or error
            raise InputError(f"cannot read {name}: {cause}. Check the path") from None


@contextmanager
def reading(source: Source) -> Iterator[Reading]:
    """The account of reading `source`, which is told if the block succeeds."""
    account = Reading(source)
    with account.naming_errors():
        yield account
    account.tell()
