"""Could a score come from how the spectra were measured, rather than from the patients?"""

from typing import Any

import numpy as np

from ramangraph.ml.components import Components
from ramangraph.ml.folds import Labels, assign_folds, sample_evenly, splits_of
from ramangraph.ml.neighbours import nearest
from ramangraph.ml.pipeline import Cohort, Training
from ramangraph.ml.scoring import Scorer
from ramangraph.ml.validation import hold_out
from ramangraph.spectra.arrays import Floats, Ints

LEFT_OUT_MODEL = "mlp"
# Over chance, for the low end of the interval: it leaves out how much the score varies with the training folds.
_LEAST_EXCESS = 0.05


def batch_alone(batch: Ints, ordered: bool, labels: Labels, classes: int, seed: int) -> dict[str, Any]:
    """The score of a model that sees the batch and no spectrum: it answers with the batch's training classes.

    An `ordered` batch, such as a date, borrows from its nearest batches, so one patient a day is still caught.
    """
    probabilities = np.zeros((len(batch), classes))
    for train, test in splits_of(assign_folds(labels.y, labels.groups, 10, seed)):
        votes = np.zeros((batch.max() + 1, classes))
        np.add.at(votes, (batch[train], labels.y[train]), labels.take(train).weights())
        seen = np.flatnonzero(votes.any(axis=1))
        lookup = (
            seen[np.rint(np.interp(batch[test], seen, np.arange(len(seen)))).astype(int)] if ordered else batch[test]
        )
        probabilities[test] = (votes[lookup] + 1e-9) / (votes[lookup] + 1e-9).sum(axis=1, keepdims=True)
    return judged(probabilities, Scorer(labels, seed))


def judged(probabilities: Floats, scorer: Scorer) -> dict[str, Any]:
    score = scorer.score(probabilities)["patient"]
    return {**score, "predicts_target": score["interval"][0] > scorer.chance + _LEAST_EXCESS}


def other_patients_near(cohort: Cohort) -> tuple[Ints, Ints]:
    """Some rows, and for each its nearest rows from other patients."""
    rows = sample_evenly(cohort.labels.units, 4000)
    values = cohort.rows.corrected[rows]
    points = Components.fit(values, 32).transform(values)
    return rows, rows[nearest(points, points, 10, cohort.labels.groups[rows])[0]]


def agreement(codes: Ints, rows: Ints, near: Ints) -> dict[str, float]:
    """How often neighbours share a code; how often any two rows would; and the excess, from 0 to 1."""
    shared = float(np.mean(codes[near] == codes[rows, None]))
    expected = float(np.sum((np.bincount(codes[rows]) / len(rows)) ** 2))
    return {"shared": shared, "expected": expected, "excess": (shared - expected) / max(1 - expected, 1e-9)}


def within_batches(batch: Ints, labels: Labels, probabilities: Floats, seed: int) -> dict[int, dict[str, Any]]:
    """The held-out score inside each batch, over its classes with two patients or more, if it has two such."""
    found = {}
    for code in np.unique(batch):
        inside = (batch == code) & ~np.isnan(probabilities[:, 0])
        present = np.flatnonzero(np.bincount(np.unique([labels.y[inside], labels.patients[inside]], axis=1)[0]) > 1)
        if len(present) > 1:
            inside &= np.isin(labels.y, present)
            # Knowing the batch rules out the classes that it lacks, so the model may rule them out too.
            possible = probabilities[inside] * np.isin(np.arange(probabilities.shape[1]), present)
            scorer = Scorer(labels.take(inside), seed)
            found[int(code)] = {**scorer.score(possible)["patient"], "chance": scorer.chance}
    return found


def left_out(batch: Ints, cohort: Cohort, training: Training) -> dict[str, Any] | None:
    """The score on batches that training never saw, with at most five fits. None if nothing can be trained."""
    labels = cohort.labels
    splits = [
        (~np.isin(labels.groups, labels.groups[test]), test)
        for _, test in splits_of(assign_folds(labels.y, batch, 5, training.seed))
    ]
    if not all((train & cohort.kept).any() for train, _ in splits):
        return None
    plain = Cohort(cohort.rows, labels, cohort.kept)
    probabilities = hold_out(plain, splits, [LEFT_OUT_MODEL], training).clean[LEFT_OUT_MODEL]
    return {**Scorer(labels, training.seed).score(probabilities)["patient"], "model": LEFT_OUT_MODEL}
