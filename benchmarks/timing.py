"""What the benchmarks share."""

import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from threading import Event, Thread

import numpy as np
import psutil

from ramangraph.loaders.writing import write_spectra
from ramangraph.spectra.simulation import simulate_maps


def best_of(repeats, function, *arguments, **keywords):
    """The shortest time, and the result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = function(*arguments, **keywords)
        times.append(time.perf_counter() - start)
    return min(times), result


@contextmanager
def measured(work, times=None):
    """Print the time, and the peak memory of this process with all that it started, Neo4j among them."""
    done, peaks, own = Event(), [0], psutil.Process()

    def watch():
        while True:
            with suppress(psutil.Error):
                peaks.append(sum(each.memory_info().rss for each in [own, *own.children(recursive=True)]))
            if done.wait(0.5):
                return

    (watcher := Thread(target=watch)).start()
    start = time.perf_counter()
    try:
        yield
    finally:
        seconds = time.perf_counter() - start
        done.set()
        watcher.join()
    print(f"{work:<64}{seconds:9.2f} s{max(peaks) / 1e9:6.1f} GB", flush=True)
    if times is not None:
        times[work] = seconds


def beside(work, peer, own, theirs, target):
    print(f"{work}: {own:.2f} s; {peer}: {theirs:.2f} s; {theirs / own:.1f}x (target {target}x)", flush=True)


def command(*arguments):
    done = subprocess.run([sys.executable, "-m", "ramangraph", *map(str, arguments)], capture_output=True, text=True)
    assert not done.returncode, done.stderr
    return done.stdout


def write_maps(folder, spectra, maps=59, patients=46, points=1738, seed=0, suffix="parquet"):
    """Simulated tissue maps of two diagnoses, a file each."""
    axis, side = np.linspace(50, 3399, points), int((spectra / maps) ** 0.5)
    larger = round((spectra - maps * side**2) / (2 * side + 1))
    for number in range(maps):
        patient = number % patients
        own = side + (number < larger)
        pair = simulate_maps(2, own, classes=2, effect=0.2, tissue_share=0.86, axis=axis, seed=1000 * seed + number)
        one = pair[(pair.meta.index >= own**2) == patient % 2]
        one.meta["patient"], one.meta["age"] = f"SIM{patient:03}", 40 + patient * 7 % 45
        write_spectra(one, folder / f"{number:02}.{suffix}")
