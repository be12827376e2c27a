"""The pages with ten times the spectra per patient, and twenty readers during a running job. The data is simulated.

python benchmarks/pages.py
"""

import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path

import httpx
import numpy as np
from stages import PAGES, write_files
from timing import best_of

from ramangraph import Study
from ramangraph.web import Site


def readers(study, site, client):
    with subprocess.Popen([sys.executable, "-m", "ramangraph", "run", "features", "--study", study.folder]) as job:

        def read(number):
            paths = cycle(np.roll(list(PAGES.values()), number))
            return [client.get(site.origin + next(paths)) for _ in iter(lambda: job.poll() is None, False)]

        answers = [answer for found in ThreadPoolExecutor(20).map(read, range(20)) for answer in found]
    seconds = np.quantile([answer.elapsed.total_seconds() for answer in answers], [0.5, 1])
    errors = sum(answer.status_code != 200 for answer in answers)
    print(
        f"20 readers during a job: {len(answers)} answers, {errors} errors; median {seconds[0]:.1f} s, at most "
        f"{seconds[1]:.1f} s"
    )
    assert not errors and not job.returncode


def main():
    times = {}
    for each in (10, 100):
        with tempfile.TemporaryDirectory() as name, Study(Path(name, "study")) as study:
            write_files(Path(name, "files"), 150 * each, 150, seed=each)
            study.load(Path(name, "files"))
            study.summarise()
            with (
                Site(study, port=0) as site,
                httpx.Client(trust_env=False, follow_redirects=True, timeout=120) as client,
            ):
                client.get(site.link)
                for page, path in PAGES.items():
                    times[page, each] = best_of(15, lambda p=path: client.get(site.origin + p).raise_for_status())[0]
                if each == 10:
                    readers(study, site, client)
    for page in PAGES:
        few, many = times[page, 10], times[page, 100]
        print(
            f"The page of {page}, 150 patients: {few:.3f} s with 10 spectra each, {many:.3f} s with 100; "
            f"{many / few:.1f}x"
        )


if __name__ == "__main__":
    main()
