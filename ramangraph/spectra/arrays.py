"""Array type names, and small tools for arrays and for fast loops over them."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import Any, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Mask = NDArray[np.bool_]

_Function = TypeVar("_Function", bound=Callable[..., Any])
_Result = TypeVar("_Result")


def compiled(function: _Function, *, allocates: bool = True) -> _Function:
    """Compile a hot loop. It releases the GIL, so plain threads run it on every core."""
    from numba import njit

    options: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy", "_nrt": allocates}
    return cast(_Function, njit(**options)(function))


def map_chunks(work: Callable[[slice], _Result], rows: int, size: int = 128) -> list[_Result]:
    """Call `work` on runs of rows small enough to stay in the processor's cache, on every core."""
    chunks = [slice(start, start + size) for start in range(0, rows, size)]
    if len(chunks) < 2:
        return [work(chunk) for chunk in chunks]
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(work, chunks))


def numbered_by_size(labels: Ints | Floats) -> Ints:
    """The same groups, numbered from 0 by falling size."""
    _, group, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    return np.asarray(np.argsort(np.argsort(-sizes, kind="stable"))[group])


def rounded(values: Floats, digits: int = 4) -> Any:
    """Lists with `digits` digits for the largest value, which keeps a report small."""
    largest = float(np.abs(values).max(initial=0)) or 1
    return values.astype(float).round(digits - 1 - int(np.floor(np.log10(largest)))).tolist()
