"""The headline model fitted again: inside the training folds, to fewer patients, and to shuffled labels."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ramangraph.ml.catalogue import STACKED
from ramangraph.ml.folds import Labels, Split, assign_folds, inner_splits, splits_of
from ramangraph.ml.pipeline import Cohort, Pipeline, Training
from ramangraph.ml.validation import hold_out
from ramangraph.spectra.arrays import Floats, Ints

_STEPS = 4


def rehearsals(
    cohort: Cohort, splits: Sequence[Split], pipelines: Sequence[Pipeline], training: Training
) -> list[Floats]:
    """For each split, its kept training rows as predicted by models that never saw their patient. Others are NaN."""
    found = []
    for (train, _), pipeline in zip(splits, pipelines, strict=True):
        found.append(np.full((len(train), training.classes), np.nan))
        if training.settings.model == "stack":
            found[-1][train & cohort.kept] = pipeline.rehearsal
        else:
            inner = cohort.take(train & cohort.kept)
            is_lone = len(np.unique(inner.labels.groups)) < 2
            splits_inside = inner_splits(inner.labels, training.seed)
            found[-1][train & cohort.kept] = 1 / training.classes if is_lone else _again(inner, splits_inside, training)
    return found


def with_fewer_patients(
    cohort: Cohort, splits: Sequence[Split], pipelines: Sequence[Pipeline], training: Training
) -> Iterator[tuple[float, Floats]]:
    """The mean number of training patients, and the held-out probabilities, for nested parts of each training set."""
    labels, parts = cohort.labels, np.full((len(splits), len(cohort.rows)), _STEPS)
    for part, (train, _) in zip(parts, splits, strict=True):
        part[train] = assign_folds(labels.y[train], labels.groups[train], _STEPS, training.seed)
    for step in range(1, _STEPS):
        smaller = [(part < step, test) for part, (_, test) in zip(parts, splits, strict=True)]
        if any(
            set(labels.y[some]) != set(labels.y[train]) for (some, _), (train, _) in zip(smaller, splits, strict=True)
        ):
            continue
        if training.settings.model == "stack":  # with the weights of the whole fold, which saves four fits in five
            members = np.array(list(hold_out(replace(cohort, corrupted={}), smaller, STACKED, training).clean.values()))
            found = members[0].copy()
            for (_, test), pipeline in zip(splits, pipelines, strict=True):
                found[test] = np.tensordot(pipeline.stack, members[:, test], 1)
        else:
            found = _again(cohort, smaller, training)
        yield training_patients(labels, smaller), found


def training_patients(labels: Labels, splits: Sequence[Split]) -> float:
    return float(np.mean([len(np.unique(labels.patients[train])) for train, _ in splits]))


def with_shuffled_labels(
    cohort: Cohort, folds: Ints, training: Training, count: int
) -> Iterator[tuple[Labels, Floats]]:
    """The whole validation again, `count` times. A separate cohort, whose training fold is -1, stays separate."""
    rng = np.random.default_rng([training.seed, 1])
    for _ in range(count):
        y = cohort.labels.y.copy()
        for side in filter(np.any, (folds < 0, folds >= 0)):
            y[side] = shuffled(cohort.labels.take(side), rng)
        dealt = folds if folds.min() < 0 else assign_folds(y, cohort.labels.groups, folds.max() + 1, training.seed)
        labels = replace(cohort.labels, y=y)
        yield labels, _again(replace(cohort, labels=labels), splits_of(dealt), training)


def shuffled(labels: Labels, rng: np.random.Generator) -> Ints:
    """Patients with one class exchange it. A patient with several keeps their grouping, under exchanged names."""
    (patient, label), case = np.unique([labels.patients, labels.y], axis=1, return_inverse=True)
    has_one = np.bincount(patient)[patient] == 1
    label[has_one] = rng.permutation(label[has_one])
    label[~has_one] = label[~has_one][np.lexsort([rng.random((~has_one).sum()), patient[~has_one]])]
    return np.asarray(label[case])


def _again(cohort: Cohort, splits: Sequence[Split], training: Training) -> Floats:
    name = training.settings.model
    cohort = cohort if name == "augmented_trees" else replace(cohort, corrupted={})
    return hold_out(cohort, splits, [name], training).clean[name]
