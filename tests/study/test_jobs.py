import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from sklearn.neighbors import NearestNeighbors

from ramangraph import RamangraphError, Spectra, Study
from ramangraph.cypher.results import Results
from ramangraph.spectra.simulation import simulate_cohort

ALL = ["quality", "peaks", "features", "latents", "similarity", "clusters", "heterogeneity", "profiles", "molecules"]
STORED = (
    "MATCH (s:Spectrum) RETURN s.name, s.quality, s.kept, s.reason",
    "MATCH (s:Spectrum)-[:HAS_PEAK]->(p) OPTIONAL MATCH (p)-[:IN_BAND]->(b) RETURN s.name, p.position, b.center",
    "MATCH (b:Band) RETURN b.center, b.pagerank, b.degree, b.eigenvector, b.articlerank, b.fastrp",
    "MATCH (n)-[:EMBEDDED_AS]->(e) RETURN n.name, e.name, e.vector",
    "MATCH (a)-[r:SIMILAR_TO]->(b) RETURN a.name, b.name, r.score",
    "MATCH (n)-[:IN_CLUSTER|IN_COMMUNITY|PART_OF]->(c) RETURN n.name, c.name, c.size",
)


def stored(study):
    return [sorted(map(repr, study.query(query))) for query in STORED]


def stale(study):
    return {name: job["stale"] for name, job in study.status()["jobs"].items() if job["stale"]}


def quality(study):
    return study.query("MATCH (s:Spectrum) RETURN s.kept AS kept, s.quality AS score, s.reason AS why ORDER BY s.row")


def test_only_what_is_stale_is_run(study, cohort, save, configure, last_write):
    study.load(save(cohort))
    assert list(stale(study)) == ALL
    assert study.run() == ALL
    assert all(stored(study)) and not stale(study)
    before = last_write()
    assert study.run() == []
    assert last_write() == before

    configure(clusters={"states": 12})
    assert stale(study) == {"clusters": "the clusters settings changed"}
    assert study.run() == ["clusters"]
    configure(peaks={"noise_multiple": 9})
    assert study.run("quality", "similarity") == []
    assert study.run() == ["peaks", "features", "profiles", "molecules"]
    assert study.query("MATCH (n:Band|Cluster) RETURN count(DISTINCT n.run) AS runs") == [{"runs": 2}]


def test_a_new_patient_gives_the_result_of_a_run_from_scratch(study, database, cohort, save):
    files = save(cohort[4:], "others.csv"), save(cohort[:4], "new.csv")
    study.load(files[0])
    study.run()
    study.load(files[1])
    assert stale(study)["quality"] == "the spectra changed (1 of 18 surfaces)"
    assert study.run() == ALL
    summaries = study.query("MATCH (r:Run {current: true}) WHERE r.job IN ['quality', 'peaks'] RETURN r.summary AS s")
    assert summaries == [{"s": '{"surfaces": 1}'}] * 2
    stepwise = stored(study)

    database.run("MATCH (n) DETACH DELETE n")
    study.load(files)
    study.run()
    assert stored(study) == stepwise


def test_a_failed_job_leaves_the_previous_result(study, cohort, save, configure, monkeypatch):
    study.load(save(cohort))
    study.run("similarity")
    before = stored(study)
    configure(similarity={"neighbours": 4})
    monkeypatch.setattr(Results, "link_members", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        study.run("similarity")
    assert stored(study) == before
    assert "ZeroDivisionError" in study.status()["jobs"]["similarity"]["last"]["error"]


KILLED_HALFWAY = """
import os, sys
from ramangraph import Study
from ramangraph.cypher.gds import Projection
leiden = Projection.leiden
Projection.leiden = lambda graph, seed: leiden(graph, seed) if graph._nodes > 18 else os._exit(9)
Study(sys.argv[1]).run("similarity")
"""


def test_a_killed_job_leaves_the_previous_result_and_no_projection(study, database, cohort, save, configure):
    study.load(save(cohort))
    study.run("similarity")
    before = stored(study)
    configure(similarity={"neighbours": 4})
    assert subprocess.run([sys.executable, "-c", KILLED_HALFWAY, study.folder]).returncode == 9
    assert database.run("CALL gds.graph.list() YIELD graphName RETURN graphName")
    assert stored(study) == before
    assert not database.run("CALL gds.graph.list() YIELD graphName RETURN graphName")
    assert study.status()["jobs"]["similarity"]["last"]["status"] == "killed"
    assert study.run("similarity") == ["similarity"]


def test_two_at_once_do_the_work_once(study, cohort, save):
    study.load(save(cohort))
    with ThreadPoolExecutor() as pool:
        ran = pool.map(lambda _: Study(study.folder).run("features"), range(2))
    assert sorted(ran) == [[], ["quality", "peaks", "features"]]


def test_quality_drops_outliers_and_empties_no_surface(study, save):
    rng, axis = np.random.default_rng(0), np.arange(500.0, 1500, 2)
    shape = np.exp(-(((axis - 1000) / 10) ** 2))
    values = shape + rng.normal(0, 0.01, (27, len(axis)))
    values[0] = np.roll(values[0], 100)
    values[24:] = values[24]
    meta = simulate_cohort(27, 1).meta[["patient"]].assign(patient=["many"] * 21 + ["one", "two", "two"] + ["same"] * 3)
    study.load(save(Spectra(values, axis, meta)))
    study.run("quality")
    found = quality(study)
    assert [row["kept"] for row in found] == [False] + [True] * 26
    assert found[0]["why"] == "pagerank" and found[0]["score"] < 0.4
    assert [row["score"] for row in found[21:]] == pytest.approx([1] * 6)


def test_the_hardest_cut_still_keeps_a_spectrum_of_each_patient(study, cohort, save, configure):
    configure(quality={"pagerank_cut": 99})
    study.load(save(cohort))
    study.run("quality")
    assert sum(row["kept"] for row in quality(study)) == 18


def test_bands_lie_where_the_simulation_put_them(study, cohort, save):
    study.load(save(cohort))
    study.run("features")
    best = study.query("MATCH (b:Band) RETURN b.center AS center ORDER BY b.pagerank DESC LIMIT 3")
    assert sorted(row["center"] for row in best) == pytest.approx([1003, 1450, 1657], abs=2)
    assert not study.query("MATCH (p:Peak)-[:IN_BAND]->(b) WHERE NOT b.low <= p.position < b.high RETURN p")


def test_similarity_is_exact_on_a_small_study_and_uses_latents_once_trained(study, cohort, save):
    study.load(save(cohort))
    study.run("similarity")
    assert study.status()["jobs"]["similarity"]["summary"]["space"] == "pca"
    study.run("latents", "clusters")
    rows = study.query(
        "MATCH (s:Spectrum)-[:EMBEDDED_AS]->(e {name: 'latent'}), (s)-[r:SIMILAR_TO]->(o) WITH * ORDER BY r.rank "
        "RETURN s.row AS row, e.vector AS latent, collect(o.row) AS near"
    )
    exact = NearestNeighbors(n_neighbors=15).fit([row["latent"] for row in rows]).kneighbors()[1]
    assert [row["near"] for row in rows] == [[rows[other]["row"] for other in near] for near in exact]
    assert study.query("MATCH (a:Patient)-[:SIMILAR_TO]->(b) WHERE a <> b RETURN count(*) AS n") == [{"n": 18 * 5}]
    rooted = "MATCH (s:Spectrum)-[:IN_CLUSTER]->()-[:PART_OF*0..]->(c) WHERE NOT (c)-[:PART_OF]->() RETURN c.size AS n"
    assert study.query(rooted) == [{"n": len(rows)}] * len(rows)


@pytest.mark.parametrize("spectra", [1, 2, 5])
def test_every_job_runs_on_a_tiny_study(study, cohort, save, spectra):
    study.load(save(cohort[:spectra]))
    assert study.run() == ALL


def test_a_calibration_moves_its_instruments_peaks(study, save):
    axis = np.arange(400.0, 1800)
    standard = Spectra(1 / (1 + ((axis - 526.7) / 3) ** 2), axis)
    cohort = simulate_cohort(6, 3, axis=axis)
    study.load(save(cohort))
    query = (
        "MATCH (i:Instrument)<--(:Surface)-->()-[:HAS_PEAK]->(p) WHERE 990 < p.position < 1010 "
        "RETURN i.name, avg(p.position) AS at ORDER BY i.name"
    )
    study.run("peaks")
    with pytest.raises(RamangraphError, match="Choose simulated"):
        study.calibrate(save(standard, "si.csv"), "silicon", instrument="typo", date="2024-03-05")
    study.calibrate(save(standard, "si.csv"), "Silicon", instrument="SIMULATED 2", date="5 March 2024")
    assert stale(study)["peaks"] == "the calibration changed (3 of 6 surfaces)"
    study.run("peaks")
    assert [row["at"] for row in study.query(query)] == pytest.approx([1003, 997], abs=0.3)
