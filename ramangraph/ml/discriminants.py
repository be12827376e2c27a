"""PCA-LDA and PLS-DA. The number of components is chosen inside the training rows."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ramangraph.ml.components import Components
from ramangraph.ml.folds import Labels, inner_splits
from ramangraph.ml.pls import PartialLeastSquares
from ramangraph.spectra.arrays import Floats, Ints, Mask

_MOST_COMPONENTS, _MOST_LATENTS, _LOADINGS = 30, 15, 3


@dataclass(frozen=True)
class Discriminant:
    classes_: Ints
    weights: Floats  # (points, classes)
    biases: Floats
    components: int
    loadings: Floats  # of the first few components, as rows of length 1
    vip: Floats | None = None

    @classmethod
    def pca_lda(cls, values: Floats, labels: Labels, seed: int) -> Discriminant:
        """Classes are taken as equally common, with one covariance."""
        components = Components.fit(values, _MOST_COMPONENTS)
        scores, (classes, targets) = components.transform(values).astype(float), _indicators(labels)
        counts, weights = range(1, scores.shape[1] + 1), labels.weights()

        def fitted(rows: Mask) -> list[tuple[Floats, Floats]]:
            shares = targets[rows] * weights[rows, None]
            means = shares.T @ scores[rows] / (shares.sum(axis=0)[:, None] + 1e-12)
            within = scores[rows] - targets[rows] @ means
            covariance = within.T * weights[rows] @ within / weights[rows].sum() + 1e-6 * np.eye(len(counts))
            slopes = [np.linalg.solve(covariance[:count, :count], means[:, :count].T) for count in counts]
            return [(slope, -0.5 * (means[:, : len(slope)] * slope.T).sum(axis=1)) for slope in slopes]

        def tried(train: Mask, test: Mask) -> Floats:
            return np.array([scores[test, : len(slope)] @ slope + bias for slope, bias in fitted(train)])

        count = _fewest_that_do(tried, targets, labels, seed)
        slopes, biases = fitted(np.ones(len(values), bool))[count - 1]
        linear = components.loadings[:, :count] @ slopes
        return cls(classes, linear, biases - components.mean @ linear, count, _leading(components.loadings.T[:count]))

    @classmethod
    def pls_da(cls, values: Floats, labels: Labels, seed: int) -> Discriminant:
        """The class is the one whose indicator is predicted highest."""
        (classes, targets), weights = _indicators(labels), labels.weights()

        def tried(train: Mask, test: Mask) -> Floats:
            inner = PartialLeastSquares.fit(values[train], targets[train], _MOST_LATENTS, weights[train])
            return inner.predictions(values[test], _MOST_LATENTS)

        pls = PartialLeastSquares.fit(values, targets, _fewest_that_do(tried, targets, labels, seed), weights)
        count = len(pls.weights)
        # The slope that turns indicators into the log odds of normal classes with this much left unexplained.
        sharpness = len(classes) / max(1 - pls.explained.sum() / (1 - 1 / len(classes)), 0.1)
        linear, biases = pls.linear(count)
        return cls(classes, sharpness * linear, sharpness * biases, count, _leading(pls.loadings), pls.vip(count))

    def predict_proba(self, values: Floats) -> Floats:
        return np.asarray(softmax(values @ self.weights + self.biases, axis=1))


def _indicators(labels: Labels) -> tuple[Ints, Floats]:
    classes = np.unique(labels.y)
    return classes, (labels.y[:, None] == classes).astype(float)


def _fewest_that_do(tried: Callable[[Mask, Mask], Floats], targets: Floats, labels: Labels, seed: int) -> int:
    """`tried` gives (components, rows, classes) scores. The fewest components within 0.01 of the best accuracy."""
    weights = labels.weights()
    right = [
        (tried(train, test).argmax(axis=2) == targets[test].argmax(axis=1)) @ weights[test]
        for train, test in inner_splits(labels, seed)
    ]
    accuracy = np.atleast_1d(np.sum(right, axis=0)) / weights.sum()
    return int(np.argmax(accuracy >= accuracy.max() - 0.01)) + 1


def _leading(loadings: Floats) -> Floats:
    rows = loadings[:_LOADINGS]
    return np.asarray(rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-30))
