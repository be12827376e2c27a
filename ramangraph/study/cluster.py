"""Spread a command's work over the workers of a Dask scheduler."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from typing import Any

from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.workers import cluster, in_order

_PATIENCE_S = 30


@contextmanager
def on_cluster(scheduler: str | None) -> Iterator[None]:
    if not scheduler or cluster.get():
        yield
        return
    try:
        import dask.config
        from distributed import Client
    except ImportError:
        raise RamangraphError("--scheduler needs Dask. Install ramangraph with its `dask` extra.") from None
    try:
        client = Client(scheduler, timeout=_PATIENCE_S, set_as_default=False)
    except (OSError, ValueError) as error:
        raise RamangraphError(f"There is no Dask scheduler at {scheduler}: {error}") from error
    # Spectra travel inside their task. Unlike scattered data, that outlives the worker that it was sent to.
    with client, dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
        _check_workers(client)
        token = cluster.set(partial(_mapped, client))
        try:
            yield
        finally:
            cluster.reset(token)


def _check_workers(client: Any) -> None:
    try:
        client.wait_for_workers(1, _PATIENCE_S)
    except TimeoutError:
        raise RamangraphError("The Dask scheduler has no workers.") from None
    own = version("ramangraph")
    for worker, theirs in client.run(version, "ramangraph", on_error="return").items():
        if theirs != own:
            raise RamangraphError(f"The Dask worker {worker} needs ramangraph {own}, and has: {theirs}.")


def _mapped(client: Any, work: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    from distributed import KilledWorker

    most = 2 * max(1, sum(client.nthreads().values()))
    try:
        yield from in_order(lambda item: client.submit(partial(work, item), pure=False), items, most)
    except KilledWorker as error:
        raise RamangraphError("One task killed several Dask workers. Give them more memory.") from error
