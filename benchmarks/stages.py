"""Every command on one simulated study, through the command line, Python and the pages.

python benchmarks/stages.py SPECTRA [--patients N] [--until analyze|run|asking]
"""

import argparse
import json
import tempfile
from multiprocessing import Process
from pathlib import Path

import httpx
import numpy as np
from timing import best_of, command, measured, write_maps

from ramangraph import Study
from ramangraph.loaders.writing import write_spectra
from ramangraph.spectra.simulation import simulate_cohort

JOBS = """MATCH (r:Run {status: 'done'}) WITH r ORDER BY r.started
RETURN r.job AS job, duration.inSeconds(r.started, r.finished).milliseconds / 1000.0 AS seconds"""
PAGES = {
    "the study": "/",
    "a filter": "/part/cohort?where=age>60&where=band 1157>1",
    "a comparison": "/part/compare?a=diagnosis=healthy&band=1003",
    "a patient": "/patient?id=SIM001",
}


def write_files(folder, spectra, patients, seed):
    """59 maps of 46 patients; or, with `patients`, a few spectra of each."""
    if not patients:
        return write_maps(folder, spectra, seed=seed)
    cohort = simulate_cohort(patients, spectra // patients, axis=np.linspace(420, 1790, 1015), seed=seed)
    cohort.meta["age"] = 40 + cohort.meta["patient"].str[3:].astype(int) * 7 % 45
    return write_spectra(cohort, folder / "00.parquet")


def timed(folder, until, times):
    at = ("--study", folder / "study")
    with measured("analyze", times):
        said = command("analyze", folder / "files", "--target", "diagnosis", *at)
    print("   ", next(line for line in said.splitlines() if "balanced accuracy" in line))
    with Study(folder / "study") as study:
        left = [name for name, job in study.status()["jobs"].items() if job["stale"] and name != "report"]
        if left and until != "analyze":
            with measured("run, all that analyze left", times):
                command("run", *left, *at)
        for row in study.query(JOBS):
            times[f"job {row['job']}"] = row["seconds"]
        print(
            "    " + ", ".join(f"{name[4:]} {seconds:.1f} s" for name, seconds in times.items() if name[:4] == "job ")
        )
        size = sum(file.stat().st_size for file in (study.folder / "neo4j/data/databases/neo4j").rglob("*"))
        counts = study.query("RETURN COUNT { () } AS nodes, COUNT { ()-->() } AS links, COUNT { (:Spectrum) } AS n")[0]
        print(f"    The store, per spectrum: {size / counts['n']:.0f} bytes; in all {counts}", flush=True)
        if until in (None, "asking"):
            asking(study, times)
        if until is None:
            keeping(study, folder, times)
    if until is None:
        with measured("forget", times):
            command("forget", "SIM002", "--yes", *at)


def asking(study, times):
    from ramangraph.web import Site

    for name, words, call in (
        ("status", [], study.status),
        ("query", ["band_by_group"], lambda: study.query("band_by_group")),
        ("cohort", ["age > 60"], lambda: study.cohort("age > 60")),
    ):
        with measured(name, times):
            command(name, *words, "--study", study.folder)
        call()
        with measured(f"Study.{name}", times):
            call()
    with Site(study, port=0) as site, httpx.Client(trust_env=False, follow_redirects=True, timeout=60) as client:
        client.get(site.link)
        for name, path in PAGES.items():
            times[f"page of {name}"] = seconds = best_of(
                5, lambda p=path: client.get(site.origin + p).raise_for_status()
            )[0]
            print(f"{'page of ' + name:<64}{seconds:9.2f} s", flush=True)


def keeping(study, folder, times):
    at, first = ("--study", study.folder), folder / "files/00.parquet"
    for name, *words in (
        ("export", "cleaned", "--out", folder / "cleaned.parquet", *at),
        ("preview", *at),
        ("figures", *at),
        ("train", "--target", "diagnosis", "--out", folder / "model", *at),
        ("predict", folder / "model", first, "--out", folder / "answers.csv"),
        ("backup", folder / "backup", *at),
        ("restore", folder / "backup", "--study", folder / "restored"),
    ):
        with measured(name, times):
            command(name, *words)


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("spectra", type=int)
    parser.add_argument("--patients", type=int)
    parser.add_argument("--until", choices=["analyze", "run", "asking"])
    parser.add_argument("--seed", type=int, default=7)
    parser.add_argument("--times", type=Path, help="Write the seconds here, as JSON.")
    given, times = parser.parse_args(), {}
    print(f"\n{given.spectra:,} simulated spectra of {given.patients or '59 maps from 46'} patients", flush=True)
    with tempfile.TemporaryDirectory() as name:
        # In a process of its own, whose memory is then not counted.
        writer = Process(target=write_files, args=(Path(name, "files"), given.spectra, given.patients, given.seed))
        writer.start()
        writer.join()
        timed(Path(name), given.until, times)
    if given.times:
        given.times.write_text(json.dumps(times))


if __name__ == "__main__":
    main()
