"""Fits side by side, each on one core.

The matrices here are small. Spread over cores, NumPy's and SciPy's thread pools fight each other and a fit takes
ten times as long. One core also sums in one order, so a result does not depend on the number of cores.
"""

import os
import sys
import threading
import warnings
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import TypeVar

from ramangraph.spectra.workers import cluster, spread

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")
_worker = threading.local()


@contextmanager
def one_core() -> Iterator[None]:
    """Its settings are those of the process, so enter it before threads start, and after importing torch."""
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    with ExitStack() as undo, threadpool_limits(1, "blas"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the iteration limits are part of the recipe
        if torch := sys.modules.get("torch"):
            undo.callback(torch.set_num_threads, torch.get_num_threads())
            torch.set_num_threads(1)
            undo.enter_context(torch.backends.cudnn.flags(enabled=True, deterministic=True))
            if torch.cuda.is_available():  # CUDA's linear algebra loads on first use, and fails if threads race to it
                torch.eye(1, device="cuda").inverse()
        yield


def side_by_side(work: Callable[[_Item], _Result], items: Sequence[_Item]) -> Generator[_Result, None, None]:
    """The results in order. On an error or Ctrl-C, the other threads end at their next `stop_if_cancelled`."""
    if cluster.get():
        yield from spread(partial(_on_one_core, work), items)
        return
    cancelled = threading.Event()
    # One thread more than there are cores, so that no core idles while a fit waits for GDS.
    pool = ThreadPoolExecutor((os.cpu_count() or 1) + 1, initializer=setattr, initargs=(_worker, "stop", cancelled))
    with one_core(), pool:
        try:
            yield from pool.map(work, items)
        finally:
            cancelled.set()


def _on_one_core(work: Callable[[_Item], _Result], item: _Item) -> _Result:
    with one_core():
        return work(item)


def stop_if_cancelled() -> None:
    if hasattr(_worker, "stop") and _worker.stop.is_set():
        raise CancelledError
