"""When a saved model should abstain, and how sure it may sound when it does not."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import log_softmax, softmax

from ramangraph.ml.components import Components
from ramangraph.ml.folds import Labels, assign_folds, splits_of
from ramangraph.ml.scoring import pool
from ramangraph.spectra.arrays import Floats, Mask
from ramangraph.spectra.prepared import Prepared
from ramangraph.spectra.scaling import scale


@dataclass(frozen=True)
class Familiarity:
    """A spectrum is familiar when it resembles the training mean, and the training components can rebuild it."""

    basis: Floats  # the mean, then principal directions, as rows
    least_correlation: float
    most_residual: float

    @classmethod
    def fit(cls, rows: Prepared, labels: Labels) -> Familiarity:
        """The limits come from held-out patients, who always fit worse than training rows do."""
        values, everywhere = scale(rows.corrected), np.ones(len(rows.axis), bool)
        splits = splits_of(assign_folds(labels.y, labels.groups, 4, 0))
        measures = [_measures(_basis(values[train]), values[test], everywhere) for train, test in splits]
        correlation, residual = np.hstack(measures)
        low, high = float(np.quantile(correlation, 0.01)), float(np.quantile(residual, 0.99))
        return cls(_basis(values), low - 0.2, min(max(2 * high, high + 0.15), (1 + high) / 2))

    def of(self, rows: Prepared) -> Mask:
        familiar = np.zeros(len(rows), bool)
        _, first, coverage = np.unique(
            np.packbits(rows.measured, axis=1), axis=0, return_index=True, return_inverse=True
        )
        for number, measured in enumerate(rows.measured[first]):
            correlation, residual = _measures(self.basis, rows.corrected[coverage == number], measured)
            familiar[coverage == number] = (correlation >= self.least_correlation) & (residual <= self.most_residual)
        return familiar


def _basis(values: Floats) -> Floats:
    components = Components.fit(values, min(16, max(1, len(values) // 4)))
    return np.vstack([components.mean, components.loadings.T])


def _measures(basis: Floats, values: Floats, measured: Mask) -> Floats:
    """Each row's correlation with the mean, and the share of its length that the basis leaves unexplained."""
    values, basis = scale(values[:, measured].astype(float)), scale(basis[:, measured].astype(float))
    unexplained = np.mean((values - values @ np.linalg.pinv(basis) @ basis) ** 2, axis=1)
    return np.array([values @ basis[0] / measured.sum(), np.sqrt(np.where(values.any(axis=1), unexplained, 1))])


def sharpened(probabilities: Floats, sharpness: float) -> Floats:
    """Temperature scaling. It never changes which class wins."""
    return np.asarray(softmax(sharpness * np.log(probabilities + 1e-3), axis=1))


def fit_sharpness(held_out: Floats, labels: Labels) -> float:
    """The sharpness under which pooled held-out probabilities are most honest, with classes equally likely."""
    from scipy.optimize import minimize_scalar

    pooled, units = pool(held_out, labels)
    classes, patients = pooled.shape[1], len(np.unique(labels.patients))
    # As Platt does, allow for one error not yet seen, or a perfect cohort would call for infinite confidence.
    truth = (np.eye(classes)[units.y] * patients + 2 / classes) / (patients + 2)
    logs, weights = np.log(pooled + 1e-3), units.weights()

    def loss(sharpness: float) -> float:
        return float(-weights @ (truth * log_softmax(sharpness * logs, axis=1)).sum(axis=1))

    return float(minimize_scalar(loss, bounds=(0.01, 20), method="bounded").x)
