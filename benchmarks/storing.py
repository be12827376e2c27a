"""What the graph's design gains: blocks beside float lists, bands beside cliques, and redoing one map beside all.

python benchmarks/storing.py [SPECTRA]
"""

import sys
import tempfile
from itertools import combinations
from pathlib import Path

import neo4j
import numpy as np
from timing import beside, best_of, write_maps

from ramangraph import Study
from ramangraph.cypher.database import connect
from ramangraph.cypher.results import read_peaks
from ramangraph.loaders.intake import gather
from ramangraph.loaders.layout import Layout
from ramangraph.loaders.writing import write_spectra
from ramangraph.spectra.simulation import simulate_cohort
from ramangraph.study.loading import store_files

LISTS = """MERGE (p:PeerPatient {id: $patient}) CREATE (p)-[:HAS]->(f:PeerSurface) WITH f
UNWIND $rows AS row CREATE (f)-[:HAS]->(s:PeerSpectrum) SET s = row"""
EDGES = """UNWIND $edges AS edge MATCH (a:PeerPeak {id: edge[0]}), (b:PeerPeak {id: edge[1]})
CREATE (a)-[:NEAR {weight: edge[2]}]->(b)"""


def float_lists(run, sources):
    for source in sources:
        spectra = source.spectra
        for start in range(0, len(spectra), 250):
            part = spectra[start : start + 250]
            rows = [
                {"x": x, "y": y, "values": values}
                for (x, y), values in zip(
                    part.meta[["x", "y"]].to_numpy().tolist(), part.intensities.tolist(), strict=True
                )
            ]
            run(LISTS, patient=spectra.meta["patient"][0], rows=rows)


def cliques(database, peaks):
    """The exosome paper's graph: peaks are linked if they share a spectrum, or a cell of 50 cm-1 by an intensity step.

    The step gives about the paper's 150 edges for each peak.
    """
    places = np.column_stack([peaks["position"], peaks["height"]]).astype(float)
    column = places[:, 0] // 50
    levels = np.argsort(np.lexsort([places[:, 1], column])) // 290
    pairs = set()
    for key in (peaks["row"], column * len(peaks) + levels):
        order = np.argsort(key, kind="stable")
        for members in np.split(order, np.flatnonzero(np.diff(key[order])) + 1):
            pairs.update(combinations(members.tolist(), 2))
    ends = np.array(sorted(pairs))
    distances = np.linalg.norm(np.diff((places / np.ptp(places, axis=0))[ends], axis=1)[:, 0], axis=1)
    weights = 1 - (distances - distances.min()) / np.ptp(distances)
    database.run("CREATE CONSTRAINT FOR (p:PeerPeak) REQUIRE p.id IS UNIQUE")
    database.run("UNWIND range(0, $n - 1) AS id CREATE (:PeerPeak {id: id})", n=len(peaks))
    for start in range(0, len(ends), 50_000):
        part = slice(start, start + 50_000)
        database.run(EDGES, edges=list(zip(*ends[part].T.tolist(), weights[part].tolist(), strict=True)))
    database.run(
        "CALL gds.graph.project('peer', 'PeerPeak', {NEAR: {orientation: 'UNDIRECTED', properties: 'weight'}})"
    )
    for name in ("pageRank", "degree", "eigenvector", "articleRank", "fastRP"):
        config = {"writeProperty": name, "relationshipWeightProperty": "weight"}
        database.run(
            f"CALL gds.{name}.write('peer', $config)",
            config=config | ({"embeddingDimension": 32} if name == "fastRP" else {}),
        )
    return len(ends)


def maps(folder, spectra):
    write_maps(folder / "files", spectra, maps=61, seed=3)
    first, *files, last = sorted((folder / "files").iterdir())
    with Study(folder / "maps") as study:
        study.load(first)
        study.run("quality", "peaks")  # warms up both Python and Java
        intake, own = gather(files, Layout()), []
        for _ in range(3):
            study.query("MATCH (n:!Study) DETACH DELETE n", write=True)
            own.append(best_of(1, store_files, study._session, intake, Layout(), {})[0])
        whole = best_of(1, study.run, "quality", "peaks")[0]
        study.load(last)
        one = best_of(1, study.run, "quality", "peaks")[0]
        beside("Quality and peaks after one more map", "all 60 from scratch", one, whole * 60 / 59, 20)
        work, server = f"Storing {sum(len(each.spectra) for each in intake.sources):,} spectra", study.address()
        with neo4j.GraphDatabase.driver(server.uri, auth=(server.user, server.password)) as driver:
            float_lists(driver.execute_query, intake.sources[:10])  # so that Java is warm for this too
            theirs = best_of(1, float_lists, driver.execute_query, intake.sources)[0]
        beside(f"{work}, on a new server", "float lists", own[0], theirs, 10)
        beside(f"{work}, on a warm one", "float lists", min(own), theirs, 10)
        with connect(server) as database:
            theirs = best_of(1, float_lists, database.run, intake.sources)[0]
        beside(f"{work}, on a warm one", "float lists, sent through our own connection", min(own), theirs, 10)


def peak_graph(folder):
    write_spectra(simulate_cohort(100, 20, seed=11), folder / "cohort.parquet")
    with Study(folder / "cohort") as study:
        study.load(folder / "cohort.parquet")
        study.run("quality")
        own = best_of(1, study.run, "features")[0]
        with connect(study.address()) as database:
            peaks = read_peaks(database, [row["key"] for row in study.query("MATCH (s:Spectrum) RETURN s.key AS key")])
            theirs, edges = best_of(1, cliques, database, peaks)
        beside(f"Finding, storing and scoring {len(peaks):,} peaks", f"cliques of {edges:,} edges", own, theirs, 20)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        peak_graph(Path(name))
        maps(Path(name), int(sys.argv[1]) if sys.argv[1:] else 30_000)
