"""Where independent pieces of work run: in this process, or on the workers of a cluster."""

from collections.abc import Callable, Iterable, Iterator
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
    return (cluster.get() or map)(work, items)
