"""Who each spectrum belongs to, and folds that never split a patient."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ramangraph.spectra.arrays import Floats, Ints, Mask

# Replicates differ by their noise, 1e-3 of the signal at the very least. Copies differ by rounding.
_COPY_DISTANCE = 1e-4
Split = tuple[Mask, Mask]  # training rows, and test rows


@dataclass(frozen=True)
class Labels:
    """Integer codes, one per spectrum."""

    y: Ints
    patients: Ints
    units: Ints  # where the target lives and votes are pooled: the patient, the surface or the spectrum
    groups: Ints  # what a fold keeps together: patients, joined where they share a spectrum

    def take(self, rows: Ints | Mask) -> Labels:
        return Labels(self.y[rows], self.patients[rows], self.units[rows], self.groups[rows])

    def cases(self) -> Ints:
        """A number for each pair of class and patient, in that order."""
        return np.unique(self.y * (self.patients.max(initial=0) + np.int64(1)) + self.patients, return_inverse=True)[1]

    def weights(self) -> Floats:
        """Every class counts the same, and within a class every patient. The mean is 1."""
        _, first, case, spectra = np.unique(self.cases(), return_index=True, return_inverse=True, return_counts=True)
        weights = 1 / (spectra[case] * np.bincount(self.y[first])[self.y])
        return np.asarray(weights / weights.mean())


def originals(values: Floats) -> Ints:
    """For each row, the first row that it is a copy of, allowing for rounding and scale. Mostly itself."""
    directions = np.random.default_rng(0).normal(size=(values.shape[1], 8)).astype(values.dtype)
    sketch = values @ directions / np.maximum(np.linalg.norm(values, axis=1, keepdims=True), 1e-30)
    distinct, code = np.unique(sketch, axis=0, return_inverse=True)
    pairs = KDTree(distinct).query_pairs(_COPY_DISTANCE * np.sqrt(8), output_type="ndarray")
    family = _components(pairs[:, 0], pairs[:, 1], len(distinct))[code]
    return np.asarray(np.unique(family, return_index=True)[1][family])


def joined_groups(patients: Ints, original: Ints) -> Ints:
    """Patients, with those that share a spectrum made one group."""
    return np.asarray(_components(patients, patients[original], int(patients.max()) + 1)[patients])


def _components(first: Ints, second: Ints, n: int) -> Ints:
    graph = coo_array((np.ones(len(first), bool), (first, second)), shape=(n, n))
    return np.asarray(connected_components(graph, directed=False)[1])


def assign_folds(y: Ints, groups: Ints, folds: int, seed: int) -> Ints:
    """A fold for each spectrum. Groups are shuffled, sorted by the classes they hold, and dealt in turn."""
    _, group = np.unique(groups, return_inverse=True)
    holds = np.zeros((group.max() + 1, y.max() + 1), bool)
    holds[group, y] = True
    rarest_last = holds.T[np.argsort(-holds.sum(axis=0), kind="stable")]
    order = np.lexsort([np.random.default_rng(seed).permutation(len(holds)), *rarest_last])
    return np.asarray(np.argsort(order)[group] % min(folds, len(holds)))


def splits_of(folds: Ints) -> list[Split]:
    """Training and test rows for each fold. Rows of fold -1 are only ever trained on."""
    return [(folds != fold, folds == fold) for fold in np.unique(folds[folds >= 0])]


def inner_splits(labels: Labels, seed: int, folds: int = 4) -> list[Split]:
    """Training and test rows for a choice inside a training fold. A lone group is split by spectrum."""
    groups = labels.groups if len(np.unique(labels.groups)) > 1 else np.arange(len(labels.y))
    fold = assign_folds(labels.y, groups, folds, seed)
    return splits_of(fold) if fold.max() > 0 else []


def sample_evenly(units: Ints, most: int = 0, seed: int = 0, *, each: int = 0) -> Ints:
    """About `most` rows, or `each` of a unit, ascending. Every unit keeps some, and the largest give up most."""
    order = np.lexsort([np.random.default_rng(seed).permutation(len(units)), units])
    rank = np.empty(len(units), int)
    rank[order] = np.arange(len(units)) - np.searchsorted(units[order], units[order])
    each = each or max(1, int(np.searchsorted(np.bincount(rank).cumsum(), most, side="right")))
    return np.flatnonzero(rank < each)
