import json
import signal
import subprocess
import sys

import psutil
import pytest


def test_real_files_to_a_report_and_a_queryable_graph(command, shared, configure, tmp_path):
    """On the study's own local server, which must be gone after each command."""
    configure(latents={"steps": 30}, evaluation={"compare": []})
    done = command("analyze", shared / "data/covid-serum/spectra.csv", "--target", "diagnosis")
    assert done.returncode == 0 and "On 157 patients" in done.stdout and "Validating" in done.stderr
    results = json.loads((tmp_path / "study/report/results.json").read_text())
    chosen = results["models"][results["chosen"]]
    assert chosen["patient"]["balanced_accuracy"] > 0.77 and chosen["spectrum"]["n"] == 465

    line = [sys.executable, "-m", "ramangraph", "serve"]
    with subprocess.Popen(line, cwd=tmp_path, stdout=subprocess.PIPE, text=True) as serving:
        try:
            assert serving.stdout.readline().startswith("Open http://127.0.0.1:")
            jvm = psutil.Process(json.loads((tmp_path / "study/neo4j/running.json").read_text())["pid"])
            query = (
                "MATCH (p:Patient)-->(:Surface)-->(s:Spectrum)-[:HAS_PEAK]->()-[:IN_BAND]->(b) WHERE b.pagerank > 0 "
                "RETURN count(DISTINCT p) AS patients, count(DISTINCT s) AS spectra"
            )
            assert json.loads(command("query", query, "--json").stdout) == [{"patients": 157, "spectra": 465}]
            assert "stale" not in command("status").stdout
            quiet = command("run")
            assert (quiet.returncode, quiet.stdout, quiet.stderr) == (0, "", "")
            assert command("run", "nonsense").returncode == 1
        finally:
            serving.send_signal(signal.SIGTERM)
    assert serving.returncode == 0 and not jvm.is_running()


def test_a_bad_file_sets_the_exit_status(study, command, cohort, save, tmp_path):
    save(cohort, "files/good.csv")
    (tmp_path / "files/bad.txt").write_text("400 nan\n401 nan\n402 nan\n403 nan\n")
    dry = command("load", "files", "--dry-run")
    assert dry.returncode == 1 and "files/good.csv" in dry.stdout and "Nothing was stored" in dry.stdout
    done = command("load", "files")
    assert done.returncode == 1 and "1 added, 1 failed" in done.stdout and "Error: files/bad.txt" in done.stderr
    assert command("export", "--out", "raw.parquet").returncode == 0 and (tmp_path / "raw.parquet").exists()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["load", "missing.csv"], "no file or folder missing.csv"),
        (["query", "RETURN 1"], "no study in"),
        (["load", "x.csv", "--level", "tissue"], "NAME=VALUE"),
    ],
)
def test_a_mistake_gets_one_line(command, tmp_path, arguments, cause):
    done = command(*arguments)
    assert done.returncode == 1 and cause in done.stderr and len(done.stderr.splitlines()) == 1
    assert not (tmp_path / "study").exists()


def test_help_imports_nothing_heavy():
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "ramangraph", "--help"], capture_output=True, text=True
    )
    imported = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert "forget" in done.stdout and "typer" in imported and not imported & {"torch", "numba", "sklearn", "fastapi"}
