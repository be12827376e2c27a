"""Classifiers that are kept as plain arrays once they are fitted.

Arrays need no pickle, and a saved model does not depend on scikit-learn's internals.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from ramangraph.ml.folds import Labels, sample_evenly
from ramangraph.ml.trees import Grower
from ramangraph.spectra.arrays import Floats, Ints, compiled

_ROWS_PER_TREE = 1000
_ROWS_FOR_SVC = 2000  # its time grows with their square


@dataclass(frozen=True)
class Dummy:
    """Ignores the spectrum."""

    classes_: Ints

    def predict_proba(self, values: Floats) -> Floats:
        return np.full((len(values), len(self.classes_)), 1 / len(self.classes_))


@dataclass(frozen=True)
class Forest:
    """Extra Trees, with all their nodes in one table."""

    classes_: Ints
    roots: Ints
    children: Ints  # (nodes, 2); negative at a leaf
    feature: Ints
    threshold: Floats
    shares: Floats  # (nodes, classes)

    @classmethod
    def fit(cls, values: Floats, labels: Labels, seed: int, trees: int = 200) -> Forest:
        # Replicates teach one tree little, so in a large cohort each gets its own even sample of every patient.
        case = labels.cases()
        each = np.bincount(case[_sample(case, _ROWS_PER_TREE)])
        share, drawn = (each / np.bincount(case))[case], int(each.sum())
        # Leaves of one spectrum would vote by head count and ignore the weights that balance classes and patients.
        leaf = max(1, min(drawn // 150, drawn // (4 * len(np.unique(labels.y)))).bit_length())
        grower = Grower(values, labels.y, labels.weights() / share, leaf=leaf, cuts=1, seed=seed)
        grown = [grower.grow(np.flatnonzero(grower.chance.random(len(values)) < share)) for _ in range(trees)]
        *table, _ = map(np.concatenate, zip(*grown, strict=True))
        return cls(grower.classes, np.cumsum([0, *(len(tree.feature) for tree in grown[:-1])]), *table)

    def predict_proba(self, values: Floats) -> Floats:
        rows = np.ascontiguousarray(values, np.float32)
        return _votes(rows, self.roots, self.children, self.feature, self.threshold, self.shares)


@compiled
def _votes(values: Floats, roots: Ints, children: Ints, feature: Ints, threshold: Floats, shares: Floats) -> Floats:
    votes = np.zeros((len(values), shares.shape[1]))
    for root in roots:
        for row in range(len(values)):
            node = root
            while children[node, 0] >= 0:
                node = root + children[node, int(values[row, feature[node]] > threshold[node])]
            for label in range(shares.shape[1]):
                votes[row, label] += shares[node, label]
    return votes / len(roots)


@dataclass(frozen=True)
class Networks:
    """The mean of several networks, each a list of (weights, biases). With one layer, it is logistic regression."""

    classes_: Ints
    networks: list[list[tuple[Floats, Floats]]]

    @classmethod
    def logistic(cls, values: Floats, labels: Labels, strength: float | None = None) -> Networks:
        from sklearn.linear_model import LogisticRegression

        mean, spread = values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float) + 1e-6
        model = LogisticRegression(C=strength or 100 / values.shape[1], max_iter=200)
        model.fit(((values - mean) / spread).astype(np.float32), labels.y, _evidence(labels))
        weights = model.coef_.T / spread[:, None]
        return cls(model.classes_, [[(weights, model.intercept_ - mean @ weights)]])

    @classmethod
    def mlp(cls, values: Floats, labels: Labels, seed: int, count: int = 3) -> Networks:
        from sklearn.neural_network import MLPClassifier

        weights = _evidence(labels)
        models = [
            MLPClassifier((64,), alpha=0.3, solver="lbfgs", max_iter=100, random_state=seed * count + number)
            .fit(values, labels.y, weights)
            for number in range(count)
        ]  # fmt: skip
        return cls(models[0].classes_, [list(zip(m.coefs_, m.intercepts_, strict=True)) for m in models])

    def predict_proba(self, values: Floats) -> Floats:
        total = np.zeros((len(values), len(self.classes_)))
        for *hidden, (weights, biases) in self.networks:
            signal = values
            for inner_weights, inner_biases in hidden:
                signal = np.maximum(signal @ inner_weights + inner_biases, 0)
            logits = signal @ weights + biases
            # With two classes there is one output, the log odds of the second.
            total += softmax(np.pad(logits, ((0, 0), (total.shape[1] - logits.shape[1], 0))), axis=1)
        return total / len(self.networks)


@dataclass(frozen=True)
class SupportVectors:
    """An RBF support vector classifier of each class against the rest."""

    classes_: Ints
    mean: Floats
    unit: Floats
    vectors: Floats
    weights: Floats  # (vectors, classes)
    biases: Floats

    @classmethod
    def fit(cls, values: Floats, labels: Labels) -> SupportVectors:
        from sklearn.svm import SVC

        some = _sample(labels.cases(), _ROWS_FOR_SVC)
        values, labels = values[some], labels.take(some)
        mean, unit = values.mean(axis=0, dtype=float), values.std(axis=0, dtype=float) + 1e-9
        points, classes = (values - mean) / unit, np.unique(labels.y)
        weights, biases = np.zeros((len(points), len(classes))), np.zeros(len(classes))
        # With two classes, the first is the other's mirror image.
        for number in range(len(classes) == 2, len(classes)):
            machine = SVC(gamma="auto").fit(points, labels.y == classes[number], labels.weights())
            weights[machine.support_, number], biases[number] = machine.dual_coef_[0], machine.intercept_[0]
        support = weights.any(axis=1)
        return cls(classes, mean, unit, points[support], weights[support], biases)

    def predict_proba(self, values: Floats) -> Floats:
        points = (values - self.mean) / self.unit
        squared = (points**2).sum(axis=1)[:, None] - 2 * points @ self.vectors.T + (self.vectors**2).sum(axis=1)
        return np.asarray(softmax(2 * (np.exp(-squared / len(self.mean)) @ self.weights + self.biases), axis=1))


def _sample(case: Ints, most: int) -> Ints:
    """About `most` rows, but at least four of every case."""
    return sample_evenly(case, max(most, 4 * (case.max() + 1)))


def _evidence(labels: Labels) -> Floats:
    """Weights that sum to the number of patients in each class, so that replicates do not outweigh the penalty."""
    return np.asarray(labels.weights() * (labels.cases().max() + 1) / len(labels.y))
