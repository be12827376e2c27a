import time
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import balanced_accuracy_score

from ramangraph.gds_jobs.scores import graph_scorer
from ramangraph.gds_jobs.settings import Graph
from ramangraph.ml import audit, threads
from ramangraph.ml.catalogue import MODELS, Evaluation
from ramangraph.ml.folds import Labels, assign_folds, originals, sample_evenly
from ramangraph.ml.pipeline import Cohort, Training
from ramangraph.ml.scoring import Scorer
from ramangraph.ml.trust import fit_sharpness, sharpened
from ramangraph.ml.validation import hold_out
from ramangraph.spectra.prepared import prepare
from ramangraph.spectra.simulation import simulate_cohort, simulate_references
from ramangraph.spectra.unmixing.references import References


def by_patient(y, each=1):
    patients = np.arange(len(y)).repeat(each)
    return Labels(np.asarray(y)[patients], patients, patients, patients)


@given(st.lists(st.integers(0, 3), min_size=2, max_size=40), st.integers(2, 10), st.integers(0, 99))
def test_folds_keep_patients_whole_and_share_out_each_class(y, count, seed):
    labels = by_patient(y, 3)
    folds = assign_folds(labels.y, labels.groups, count, seed).reshape(-1, 3)
    assert (folds == folds[:, :1]).all()
    for label in set(y):
        assert np.ptp(np.bincount(folds[np.equal(y, label), 0], minlength=min(count, len(y)))) <= 1


def test_a_sample_keeps_every_unit():
    units = np.repeat([0, 1, 2], [1000, 30, 2])
    assert np.bincount(units[sample_evenly(units, 100)]).tolist() == [68, 30, 2]


def test_rounded_and_rescaled_copies_are_found_and_replicates_are_not():
    values = simulate_cohort(2, 3).intensities
    assert originals(np.vstack([values, (3 * values[4]).round(1)])).tolist() == [0, 1, 2, 3, 4, 5, 4]


def test_nothing_about_held_out_patients_reaches_any_model(database):
    raw, labels = simulate_cohort(15, 3), by_patient(np.arange(15) % 3, 3)
    train, names = labels.patients < 12, [name for name in MODELS if name != "augmented_trees"]
    training = Training(Evaluation(vae_steps=10), 3, graph_scorer(database, Graph()), emsc_order=2)
    tags = simulate_references(2, raw.axis).intensities
    references = References(["a", "b"], raw.axis, tags, tags[:0])

    def first_held_out(spectra, y):
        cohort = Cohort(prepare([spectra], raw.axis, references=references), replace(labels, y=y), np.ones(45, bool))
        return [found[36] for found in hold_out(cohort, [(train, ~train)], names, training).clean.values()]

    changed = raw.intensities.copy()
    changed[37:] = changed[37:, ::-1]
    other_labels = np.where(train, labels.y, (labels.y + 1) % 3)
    np.testing.assert_array_equal(first_held_out(raw, labels.y), first_held_out(raw.with_values(changed), other_labels))


def test_scores_equal_scikit_learns():
    rng = np.random.default_rng(0)
    labels = by_patient(rng.choice(3, 50, p=[0.6, 0.3, 0.1]), 4)
    probabilities = rng.random((200, 3)) + 0.2 * np.eye(3)[labels.y]
    score, pooled = Scorer(labels).score(probabilities), probabilities.reshape(50, 4, 3).mean(axis=1)
    for level, y, found in (("patient", labels.y[::4], pooled), ("spectrum", labels.y, probabilities)):
        assert score[level]["balanced_accuracy"] == pytest.approx(balanced_accuracy_score(y, found.argmax(axis=1)))


@pytest.mark.parametrize(("patients", "truth"), [(12, 0.5), (12, 0.9), (60, 0.8)])
def test_intervals_cover_the_truth(patients, truth):
    rng, labels = np.random.default_rng(0), by_patient(np.arange(patients) % 2)
    scorer, covered = Scorer(labels), 0
    for _ in range(400):
        called = labels.y ^ (rng.random(patients) > truth)
        low, high = scorer.score(np.eye(2)[called])["patient"]["interval"]
        covered += low <= truth <= high
    assert 0.92 < covered / 400 < 0.995


@pytest.mark.parametrize(("more_errors", "is_clear"), [(1, False), (3, False), (12, True)])
def test_a_paired_difference_needs_more_than_a_few_patients(more_errors, is_clear):
    labels = by_patient(np.arange(100) % 2)
    better, worse = (np.eye(2)[labels.y ^ (np.arange(100) < errors)] for errors in (20, 20 + more_errors))
    found = Scorer(labels).difference(better, worse)
    assert found["difference"] == pytest.approx(more_errors / 100) and (found["interval"][0] > 0) == is_clear


@pytest.mark.parametrize(("classes", "each"), [(2, 2), (12, 2), (2, 20)])
def test_guessing_seldom_beats_chance(classes, each):
    rng, scorer = np.random.default_rng(0), Scorer(by_patient(np.arange(classes * each) % classes))
    assert sum(scorer.beats_chance(rng.random((classes * each, classes))) for _ in range(600)) / 600 < 0.035


def test_random_batches_are_seldom_blamed_and_confounded_ones_always():
    rng, labels = np.random.default_rng(0), by_patient(np.arange(60) % 2)
    blamed = [audit.batch_alone(rng.integers(4, size=60), False, labels, 2, 0)["predicts_target"] for _ in range(100)]
    assert sum(blamed) <= 5
    assert audit.batch_alone(labels.y * 2 + rng.integers(2, size=60), False, labels, 2, 0)["balanced_accuracy"] == 1


def test_calibration_recovers_honest_probabilities():
    rng = np.random.default_rng(0)
    honest = rng.dirichlet([2, 2], 4000)
    labels, timid = by_patient((rng.random(4000) < honest[:, 1]) * 1), sharpened(honest, 0.25)
    assert np.abs(sharpened(timid, fit_sharpness(timid, labels)) - honest).mean() < 0.02


def test_one_failed_fold_stops_the_others():
    def work(fails):
        time.sleep(0.05)
        for _ in range(0 if fails else 3000):
            threads.stop_if_cancelled()
            time.sleep(0.01)
        finished.append(1 / (not fails))

    finished = []
    with pytest.raises(ZeroDivisionError):
        list(threads.side_by_side(work, [True, False]))
    assert not finished
