"""Handing the features to a Dask cluster."""

from argparse import ArgumentParser
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from tfhnn.exceptions import InputError, require


def add_scheduler(parser: ArgumentParser) -> None:
    text = "a Dask scheduler whose workers hold the features"
    parser.add_argument("--scheduler", metavar="ADDRESS", help=text)


@contextmanager
def on_cluster(address: str | None, X: Any) -> Iterator[Any]:
    """X as it is, or as a Dask array with a client connected to `address`."""
    if address is None:
        yield X
        return
    distributed = require("distributed", "dask")
    from tfhnn.propagation.cluster import as_dask_array

    X = as_dask_array(X)
    try:
        client = distributed.Client(address, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}. Check the address") from error
    with client:
        yield X
