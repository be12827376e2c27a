"""Where independent pieces of work run: in this process, or on the workers of a cluster."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextvars import ContextVar
from typing import Any, TypeVar

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

# A function like `map`, while a command has a cluster.
cluster: ContextVar[Callable[[Callable[[Any], Any], Iterable[Any]], Iterator[Any]] | None] = ContextVar(
    "cluster", default=None
)


def spread(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """`map`. Neither `work` nor the items may hold a connection or an open file."""
    return (cluster.get() or ahead)(work, items)


def ahead(work: Callable[[_Item], _Result], items: Iterable[_Item]) -> Iterator[_Result]:
    """`map` on a second thread, which works while the caller reads the next item or stores the last result."""
    pool = ThreadPoolExecutor(1)
    try:
        yield from in_order(lambda item: pool.submit(work, item), items, 2)
    finally:
        pool.shutdown(cancel_futures=True)


def in_order(submit: Callable[[_Item], Any], items: Iterable[_Item], most: int) -> Iterator[Any]:
    """The results of futures. Only `most` are under way at once, so memory does not grow with the study."""
    waiting = deque[Any]()
    for item in items:
        waiting.append(submit(item))
        if len(waiting) >= most:
            yield waiting.popleft().result()
    while waiting:
        yield waiting.popleft().result()
