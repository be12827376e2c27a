"""A server of the user's, and a Dask cluster."""

import logging
import subprocess
import sys
import time
from contextlib import ExitStack
from threading import Thread

import pytest
import trustme
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_pem_private_key
from distributed import Client

from ramangraph import RamangraphError, Study
from ramangraph.cypher import schema
from ramangraph.cypher.database import connect
from ramangraph.server import config, jars, process
from ramangraph.spectra.simulation import simulate_maps


@pytest.fixture
def own_server(tmp_path, monkeypatch):
    """Starts and restarts a second server, which demands TLS and has one database, `raman`."""
    home, authority, ports, more = tmp_path / "theirs", trustme.CA(), process.free_ports(), []
    (home / "tls").mkdir(parents=True)
    issued = authority.issue_cert("127.0.0.1")
    issued.cert_chain_pems[0].write_to_path(home / "tls/public.crt")
    key = load_pem_private_key(issued.private_key_pem.bytes(), None)
    (home / "tls/private.key").write_bytes(key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()))
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")

    def write_config(*given):
        config.write_config(*given)
        tls = (
            "server.bolt.tls_level=REQUIRED",
            "dbms.ssl.policy.bolt.enabled=true",
            "dbms.ssl.policy.bolt.base_directory=tls",
        )
        with (home / "conf/neo4j.conf").open("a") as file:
            print(*tls, "initial.dbms.default_database=raman", *more, sep="\n", file=file)

    def start(*settings):
        more[:] = settings
        process.stop(home)
        process.start(home, jars.fetch)
        return f"bolt+s://127.0.0.1:{ports[0]}"

    monkeypatch.setattr(process, "write_config", write_config)
    monkeypatch.setattr(process, "free_ports", lambda: ports)
    monkeypatch.setenv("NEO4J_PASSWORD", config.password(home))
    start.home = home
    yield start
    process.stop(home)


def test_a_named_database_over_tls_that_goes_away_in_mid_job(own_server, cohort, save, tmp_path, monkeypatch, caplog):
    uri, file = own_server("dbms.security.procedures.allowlist=gds.graph.*,gds.version,gds.page*"), save(cohort)
    with pytest.raises(RamangraphError, match="SSL_CERT_FILE"):
        Study(tmp_path / "study", uri=uri).load(file)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    with pytest.raises(RamangraphError, match=r"lacks gds\.articleRank\.stream, .*gds\.leiden"):
        Study(tmp_path / "study", uri=uri).load(file)

    own_server()
    with pytest.raises(RamangraphError, match="no database of that name"):
        Study(tmp_path / "study", uri=uri, database="other").load(file)
    said, restart = [], Thread(target=own_server)

    def progress(task, done, total):
        said.append(task)
        if task == "Finding peaks" and not restart.ident:
            process.stop(own_server.home)
            restart.start()

    with caplog.at_level(logging.DEBUG):
        Study(tmp_path / "study", uri=uri, database="raman").load(file)
        study = Study(tmp_path / "study", progress=progress)
        assert study.run("features") == ["peaks", "features"]
    restart.join()
    assert any("Trying again" in task for task in said) and not (study.folder / "neo4j").exists()
    assert study.query("CALL db.info() YIELD name RETURN name") == [{"name": "raman"}]
    assert study.evaluate("diagnosis", model="graph_trees")["beats_chance"]
    assert "your own server" in " ".join(study.forget("SIM001").unreached) and study.status()["patients"] == 17
    kept = [path.read_text(errors="replace") for path in study.folder.rglob("*") if path.is_file()]
    assert "HELLO" in caplog.text and study.address().password not in " ".join([caplog.text, *said, *kept])


def test_a_foreign_or_old_database_is_refused(study, database, server, cohort, save, monkeypatch):
    database.run("CREATE (:Movie)")
    with pytest.raises(RamangraphError, match="holds Movie nodes"):
        study.load(save(cohort))
    with pytest.raises(RamangraphError, match="Leave the login out") as error:
        Study(study.folder, uri="bolt://neo4j:secret@127.0.0.1:1").status()
    assert "secret" not in str(error.value)
    monkeypatch.setattr(schema, "LEAST_NEO4J", (6, 0))
    monkeypatch.setattr(schema, "LEAST_GDS", (3, 0))
    with connect(server) as own, pytest.raises(RamangraphError, match=r"Neo4j 6\.0 or later \(it has 5\.26.*GDS 3\.0"):
        schema.check_server(own)


@pytest.fixture
def cluster(tmp_path):
    """A real scheduler's client, and two worker processes."""
    address, dask = f"tcp://127.0.0.1:{process.free_ports()[0]}", [sys.executable, "-m", "dask"]
    quiet = ["--host", "127.0.0.1", "--no-dashboard"]
    lines = [[*dask, "scheduler", "--port", address.rpartition(":")[2], *quiet, "--dashboard-address", "127.0.0.1:0"]]
    lines += [[*dask, "worker", address, "--nthreads", "1", "--no-nanny", "--memory-limit", "0", *quiet]] * 2
    with ExitStack() as stack:
        started = [
            stack.enter_context(subprocess.Popen(line, cwd=tmp_path, stderr=subprocess.DEVNULL)) for line in lines
        ]
        for each in started:
            stack.callback(each.kill)
        client = stack.enter_context(Client(address, timeout=120, set_as_default=False))
        client.wait_for_workers(2, 120)
        yield client, started[1:]


def test_dask_gives_the_local_results_though_a_worker_is_killed(study, database, cluster, save, monkeypatch):
    monkeypatch.setattr("ramangraph.gds_jobs.workspace.BATCH", 100)
    (client, workers), maps = cluster, simulate_maps(8, 8, classes=2)
    files = [save(maps[start : start + 64], f"{start}.parquet") for start in range(0, 512, 64)]
    peaks = (
        "MATCH (s:Spectrum)-[:HAS_PEAK]->(p) RETURN s.name, s.quality, s.reason, p.position ORDER BY s.name, p.position"
    )

    def everything(study):
        study.load(files)
        study.run("peaks")
        results = study.evaluate("diagnosis", model="spectrum_graph_trees")
        return results, study.query(peaks), study.report.with_name("predictions.csv").read_text()

    def kill_a_busy_worker():
        while not all(client.processing().values()):
            time.sleep(0.02)
        workers[0].kill()

    def progress(task, step, total):
        if task == "Validating on held-out patients" and not killer.ident:
            killer.start()

    expected, killer = everything(study), Thread(target=kill_a_busy_worker, daemon=True)
    database.run("MATCH (n) DETACH DELETE n")
    assert everything(Study(study.folder, scheduler=client.scheduler.address, progress=progress)) == expected
    done = client.run_on_scheduler(lambda dask_scheduler: set(dask_scheduler.task_prefixes))
    assert workers[0].poll() == -9 and {"parsed", "measured", "peaks_in", "prepare", "on_one_core"} <= done
