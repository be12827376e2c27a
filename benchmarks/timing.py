"""What the benchmarks share."""

import time


def best_of(repeats, function, *arguments, **keywords):
    """The shortest time, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments, **keywords)
        times.append(time.perf_counter() - start)
    return min(times), result
