import networkx as nx
import numpy as np
import pytest
from sklearn.metrics import adjusted_rand_score
from sklearn.neighbors import NearestNeighbors

from ramangraph.cypher import gds
from ramangraph.gds_jobs import similarity
from ramangraph.gds_jobs.quality import beyond_iqr
from ramangraph.ml.graphs import Edges


def edges_of(graph):
    source, target = np.array(graph.edges).T
    weight = np.random.default_rng(0).uniform(0.5, 2, len(source))
    nx.set_edge_attributes(graph, dict(zip(graph.edges, weight, strict=True)), "weight")
    return Edges(len(graph), source, target, weight)


def test_centralities_equal_networkx(database):
    graph = nx.gnp_random_graph(60, 0.15, seed=0)
    with gds.project(database, edges_of(graph)) as projection:
        pagerank, degree = projection.centrality("pageRank"), projection.centrality("degree")
    expected = nx.pagerank(graph, tol=1e-12, max_iter=1000)
    np.testing.assert_allclose(pagerank / 60, [expected[node] for node in range(60)], rtol=1e-5)
    np.testing.assert_allclose(degree, [graph.degree(node, "weight") for node in range(60)])
    assert not database.run("CALL gds.graph.list()")


def test_eigenvector_centrality_equals_networkx(database):
    graph = nx.barabasi_albert_graph(60, 2, seed=0)
    with gds.project(database, edges_of(graph)) as projection:
        found = projection.centrality("eigenvector")
    expected = nx.eigenvector_centrality(graph, 1000, 1e-10)
    np.testing.assert_allclose(found, [expected[node] for node in range(60)], atol=1e-4)


def test_leiden_finds_planted_communities_and_fastrp_repeats(database):
    edges, runs = edges_of(nx.planted_partition_graph(4, 20, 0.7, 0.01, seed=0)), []
    for _ in range(2):
        with gds.project(database, edges) as projection:
            runs.append(projection.fastrp(16, seed=1))
            assert adjusted_rand_score(np.arange(80) // 20, projection.leiden(seed=1)) == 1
    np.testing.assert_array_equal(*runs)


def test_knn_reports_its_true_recall_on_a_large_graph(database, monkeypatch):
    monkeypatch.setattr(similarity, "CHECKED_ROWS", 300)
    points = np.random.default_rng(0).normal(size=(3000, 24))
    near, _, reported = similarity.checked_knn(database, points, 15, seed=0)
    exact = NearestNeighbors(n_neighbors=15).fit(points).kneighbors()[1]
    recall = np.mean([np.isin(found, true) for found, true in zip(near, exact, strict=True)])
    assert recall >= 0.95 and reported["recall"] == pytest.approx(recall, abs=0.015)
    np.testing.assert_array_equal(near, similarity.checked_knn(database, points, 15, seed=0)[0])


def test_the_iqr_share_counts_points_past_tukeys_fences():
    values = np.tile(np.linspace(-1, 1, 21)[:, None], 10)
    values[10, :3] = 2.5
    assert beyond_iqr(values).tolist() == [0] * 10 + [0.3] + [0] * 10


def test_the_drivers_log_never_prints_stored_values(study, cohort, save, caplog):
    with caplog.at_level("DEBUG", "neo4j"):
        study.load(save(cohort))
    sent = [line for line in caplog.messages if "C: RUN" in line and "UNWIND $blocks" in line]
    assert sent and max(map(len, sent)) < 1000
