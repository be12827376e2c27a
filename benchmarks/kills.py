"""Seeded random kills of the command or the server, in mid-load and in mid-job, on simulated files.

After each, every stored file must be whole and none that was acknowledged may be missing. Each round repeats its
commands until they finish, and must then hold what an undisturbed study does.

    python benchmarks/kills.py [KILLS]
"""

import json
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil

import ramangraph
from ramangraph import Study
from ramangraph.loaders.writing import write_spectra
from ramangraph.spectra.simulation import simulate_cohort

FILES, EACH = 24, 40
# Small transactions, so that kills fall both inside and between them.
COMMAND = f"""
import signal
from ramangraph import cli
from ramangraph.cli import commands, options, progress
from ramangraph.gds_jobs import workspace
from ramangraph.study import transactions
signal.signal(signal.SIGINT, signal.default_int_handler)
transactions._SPECTRA_PER_TRANSACTION = workspace.BATCH = {EACH}
progress._lines = lambda: lambda task, done, total: print(task, done, flush=True)
options.shown_progress = lambda quiet: progress.shown_progress(False)
cli.main()
"""
RESULTS = (
    "MATCH (s:Spectrum)-[:HAS_PEAK]->(p) OPTIONAL MATCH (p)-[:IN_BAND]->(b) RETURN s.name, s.quality, p.position, "
    "b.pagerank",
    "MATCH (a)-[r:SIMILAR_TO]->(b) RETURN a.name, b.name, r.score",
)


def results(study):
    return [sorted(map(repr, study.query(query))) for query in RESULTS]


def check_files(study, cohort, acknowledged, scratch):
    sizes = [row["n"] for row in study.query("MATCH (o:Source) RETURN COUNT { (o)<--(:Surface)-->(:Spectrum) } AS n")]
    assert set(sizes) <= {EACH} and acknowledged <= sum(sizes) == study.status()["spectra"]
    if sizes:
        stored = ramangraph.read(*study.export("raw", scratch)).intensities
        assert stored.tobytes() == cohort.intensities[: sum(sizes)].tobytes()


def attempt(study, words, victim, rng):
    """Whether the command was still running when it was struck, and how many spectra it had acknowledged."""
    line = [sys.executable, "-c", COMMAND, *words, "--study", study.folder]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as command:
        working = (text for text in command.stdout if not text.startswith(("Reading", "Starting")))
        said = [next(working, "") for _ in range(rng.integers(1, 9))]
        time.sleep(rng.uniform(0, 0.1))
        if was_running := said[-1] and not said[-1].startswith("Files") and command.poll() is None:
            if victim == "server":
                psutil.Process(json.loads((study.folder / "neo4j/running.json").read_text())["pid"]).kill()
            else:
                command.send_signal(signal.SIGKILL if victim == "command" else signal.SIGINT)
        said += working
        errors = command.stderr.read()
    assert "Traceback" not in errors and (was_running or not command.returncode), errors
    stored = [int(text.split()[-1]) for text in said if text.startswith("Storing")]
    return bool(command.returncode), max(stored, default=0)


def main(wanted):
    rng, cohort, kills = np.random.default_rng(2027), simulate_cohort(FILES, EACH, seed=9), Counter()
    with tempfile.TemporaryDirectory() as name:
        files = Path(name, "files")
        for number in range(FILES):
            write_spectra(cohort[number * EACH : (number + 1) * EACH], files / f"{number:02}.parquet")
        with Study(Path(name, "study")) as study:
            study.load(files)
            study.run("features", "similarity")
            expected = results(study)
            while kills.total() < wanted:
                study.query("MATCH (n:!Study) DETACH DELETE n", write=True)
                for words in (["load", files], ["run", "features", "similarity"]):
                    while kills.total() < wanted:
                        before = study.status()["spectra"]
                        victim = str(rng.choice(["command", "ctrl-c", "server"], p=[0.55, 0.25, 0.2]))
                        was_killed, stored = attempt(study, words, victim, rng)
                        check_files(study, cohort, before + stored, Path(name, "raw.parquet"))
                        if not was_killed:
                            break
                        kills[words[0], victim] += 1
                study.load(files)
                study.run("features", "similarity")
                assert results(study) == expected
                print(f"{kills.total()} kills, and all is whole", flush=True)
        assert not [each for each in psutil.process_iter(["cmdline"]) if name in " ".join(each.info["cmdline"] or ())]
    print(", ".join(f"{count} of the {victim} in {stage}" for (stage, victim), count in sorted(kills.items())))


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 100)
