"""Faults on the study's own server. Files are loaded a few to a transaction, so that a fault can fall between."""

import os
import signal
import socket
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import numpy as np
import psutil
import pytest

import ramangraph
from ramangraph import RamangraphError, Study
from ramangraph.cypher.database import connect
from ramangraph.cypher.projections import drop_projections, projected
from ramangraph.loaders.writing import write_spectra
from ramangraph.server import process
from ramangraph.spectra.peaks import find_peaks
from ramangraph.spectra.simulation import simulate_cohort

FILES, EACH = 12, 60
COMMAND = """
import signal, sys
from ramangraph import cli
from ramangraph.cli import progress
from ramangraph.gds_jobs import workspace
from ramangraph.study import transactions
signal.signal(signal.SIGINT, signal.default_int_handler)
transactions._SPECTRA_PER_TRANSACTION = workspace.BATCH = 60
progress._lines = lambda: lambda task, done, total: print(task, done, flush=True)
cli.main()
"""


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder, cohort = tmp_path_factory.mktemp("files"), simulate_cohort(FILES, EACH)
    for number in range(FILES):
        write_spectra(cohort[number * EACH : (number + 1) * EACH], folder / f"{number:02}.parquet")
    return folder


@pytest.fixture(scope="module")
def held(tmp_path_factory, files):
    with Study(tmp_path_factory.mktemp("faults") / "study") as study:
        study.load(files / "00.parquet")
        yield study
    assert not jvms(study.folder)


@pytest.fixture
def local(held):
    held.query("MATCH (n:!Study) DETACH DELETE n", write=True)
    return held


def jvms(folder):
    found = []
    for each in psutil.process_iter(["name"]):
        with suppress(psutil.Error):
            found += [each] if each.info["name"] == "java" and each.cwd().startswith(str(folder)) else []
    return found


def interrupted(study, arguments, task, fault):
    """Run a command, and strike when two files' worth of the task is acknowledged."""
    line = [sys.executable, "-c", COMMAND, *map(str, arguments), "--study", study.folder]
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as command:
        assert f"{task} {2 * EACH}\n" in command.stdout
        fault(command)
        errors = command.communicate(timeout=200)[1]
    assert command.returncode and "Traceback" not in errors, errors
    return errors


def whole_files(study, files, tmp_path):
    """How many files are stored. Each must be there bit for bit."""
    sizes = study.query("MATCH (o:Source) RETURN COUNT { (o)<--(:Surface)-->(:Spectrum) } AS n")
    assert {row["n"] for row in sizes} == {EACH} and study.status()["spectra"] == EACH * len(sizes)
    stored = ramangraph.read(*study.export("raw", tmp_path / "raw.parquet")).intensities
    originals = [ramangraph.read(file).intensities for file in sorted(files.iterdir())[: len(sizes)]]
    np.testing.assert_array_equal(stored, np.vstack(originals))
    return len(sizes)


def strike(victim, study):
    return {
        "command": lambda command: command.kill(),
        "ctrl-c": lambda command: command.send_signal(signal.SIGINT),
        "server": lambda command: jvms(study.folder)[0].kill(),
    }[victim]


@pytest.mark.parametrize("victim", ["command", "ctrl-c", "server"])
def test_a_kill_in_mid_load_and_in_mid_job(local, files, tmp_path, victim):
    errors = interrupted(local, ["load", files], "Storing spectra", strike(victim, local))
    assert victim != "server" or "the same command will finish the work" in errors
    assert 2 <= whole_files(local, files, tmp_path) < FILES
    local.load(files)
    assert whole_files(local, files, tmp_path) == FILES

    line = ["export", "features", "--out", tmp_path / "features.csv"]
    interrupted(local, line, "Finding peaks", strike(victim, local))
    assert "left unfinished" in (why := local.status()["jobs"]["peaks"]["stale"]) or "not run yet" in why
    assert local.run("features") == ["peaks", "features"]
    expected = find_peaks(simulate_cohort(FILES, EACH))
    assert local.status()["peaks"] == len(expected)


def test_two_first_loads_at_once(files, tmp_path):
    line, halves = [sys.executable, "-m", "ramangraph", "load"], sorted(files.iterdir())
    with Study(tmp_path / "study") as study, ThreadPoolExecutor() as pool:
        done = pool.map(lambda part: subprocess.run([*line, *part], cwd=tmp_path), (halves[:8], halves[4:]))
        while not study.settings.id:
            time.sleep(0.1)
        study.address()
        assert [each.returncode for each in done] == [0, 0] and whole_files(study, files, tmp_path) == FILES
    assert not jvms(tmp_path)


def test_ctrl_c_then_a_moved_folder_with_stale_locks_and_a_taken_port(files, tmp_path, monkeypatch):
    monkeypatch.setenv("LC_ALL", "C")
    study = Study(tmp_path / "étude n° 1")
    interrupted(study, ["load", files], "Storing spectra", strike("ctrl-c", study))
    assert not jvms(tmp_path)

    moved = study.folder.rename(tmp_path / "Größe & 研究")
    (moved / "neo4j/running.json").write_text(f'{{"pid": {os.getpid()}, "bolt_port": 1, "http_port": 2}}')
    for lock in ("jobs.lock", "neo4j/gate.lock", "neo4j/users/gone"):
        (moved / lock).write_text("12345")
    with socket.create_server(("127.0.0.1", 0)) as taken, Study(moved) as study:
        ports = iter([(taken.getsockname()[1], process.free_ports()[1]), process.free_ports()])
        monkeypatch.setattr(process, "free_ports", ports.__next__)
        study.load(files)
        assert whole_files(study, files, tmp_path) == FILES and next(ports, None) is None
    assert not jvms(tmp_path)


def test_too_little_heap_is_named_and_loses_nothing(files, tmp_path, monkeypatch):
    large = simulate_cohort(1, 24_000, axis=np.arange(500.0, 1800), seed=1)
    write_spectra(large, tmp_path / "large.parquet")
    monkeypatch.setenv("RAMANGRAPH_HEAP", "200m")
    with Study(tmp_path / "study") as study:
        study.load(files)
        with pytest.raises(RamangraphError, match="heap of 200m is too small"):
            study.load(tmp_path / "large.parquet")
    assert not jvms(tmp_path)
    monkeypatch.delenv("RAMANGRAPH_HEAP")
    with Study(tmp_path / "study") as study:
        assert whole_files(study, files, tmp_path) == FILES
        study.load(tmp_path / "large.parquet")
        assert study.status()["spectra"] == FILES * EACH + 24_000


@pytest.fixture
def small_disk(tmp_path):
    """A real file system of 80 MB, if this user may mount one."""
    (disk := tmp_path / "disk").mkdir()
    mounted = not subprocess.run(["sh", "-c", 'mount -t tmpfs -o size=80m tmpfs "$0"', disk]).returncode
    yield disk, mounted
    if mounted:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_full_disk(files, tmp_path, small_disk):
    disk, is_real = small_disk

    def fill(command):
        if is_real:
            with suppress(OSError):
                (disk / "ballast").write_bytes(bytes(80 * 2**20))
        else:  # the system then refuses the server's writes in the same way
            jvms(disk)[0].rlimit(psutil.RLIMIT_FSIZE, (1, 1))

    errors = interrupted(Study(disk / "study"), ["load", files], "Storing spectra", fill)
    assert ("is full" in errors or not is_real) and not jvms(disk)
    (disk / "ballast").unlink(missing_ok=True)
    with Study(disk / "study") as study:
        assert 2 <= whole_files(study, files, tmp_path) < FILES
        study.load(files)
        assert whole_files(study, files, tmp_path) == FILES


@pytest.mark.parametrize("during", ["a query", "a transaction", "a projection"])
def test_after_ctrl_c_in_mid_message_nothing_more_is_sent(server, database, monkeypatch, during):
    sent = []

    def cut_short(connection, data):
        sent.append(len(data))
        connection.send(data[: len(data) // 2])
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), connect(server) as own, ExitStack() as stack:
        own.run("RETURN 1")
        if during == "a transaction":
            stack.enter_context(own.transaction())
            own.run("CREATE (:Patient)")
        elif during == "a projection":
            stack.enter_context(projected(own, "gds.project_points", points=[[1.0]]))
        monkeypatch.setattr(socket.socket, "sendall", cut_short)
        own.run("CREATE (:Patient)")
    monkeypatch.undo()
    drop_projections(database)
    assert len(sent) == 1 and not database.run("MATCH (n) RETURN n")
