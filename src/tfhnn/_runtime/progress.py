"""Progress bars, which stay off unless the command line turns them on."""

from collections.abc import Iterable
from contextvars import ContextVar
from typing import TypeVar

T = TypeVar("T")

shown: ContextVar[bool] = ContextVar("shown", default=False)


def track(items: Iterable[T], label: str, total: int | None = None) -> Iterable[T]:
    """`items`, with a bar on standard error once the loop has run for half a second."""
    if not shown.get():
        return items
    from tqdm import tqdm

    return tqdm(items, label, total, leave=False, delay=0.5)
