"""Fit any set of the catalogue's models to training rows, and predict new rows with no server."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from importlib import import_module
from typing import Protocol

import numpy as np
from scipy.special import softmax

from ramangraph.ml.catalogue import GRAPH_INPUTS, MODELS, STACKED, Evaluation
from ramangraph.ml.classifiers import Dummy, Forest, Networks, SupportVectors
from ramangraph.ml.discriminants import Discriminant
from ramangraph.ml.features import Features
from ramangraph.ml.folds import Labels, assign_folds, splits_of
from ramangraph.ml.graphs import Edges, GraphScorer, NodeScores
from ramangraph.ml.scoring import pool
from ramangraph.ml.threads import stop_if_cancelled
from ramangraph.spectra.arrays import Floats, Ints, Mask
from ramangraph.spectra.prepared import Prepared

_INNER_FOLDS = 4


class Classifier(Protocol):
    @property
    def classes_(self) -> Ints: ...

    def predict_proba(self, values: Floats, /) -> Floats: ...


@dataclass(frozen=True)
class Cohort:
    """Labelled spectra. `corrupted` holds the same rows again, damaged before cleaning in each named way."""

    rows: Prepared
    labels: Labels
    kept: Mask  # passed the quality filters; only these are trained on
    corrupted: dict[str, Prepared] = field(default_factory=dict)

    def take(self, rows: Ints | Mask) -> Cohort:
        corrupted = {kind: copy.take(rows) for kind, copy in self.corrupted.items()}
        return Cohort(self.rows.take(rows), self.labels.take(rows), self.kept[rows], corrupted)


@dataclass(frozen=True)
class Training:
    """All that fitting needs beside the spectra."""

    settings: Evaluation
    classes: int
    score_graph: GraphScorer
    seed: int = 0
    emsc_order: int | None = None


class Pipeline:
    """Models that were fitted to the same rows, and the features that they share."""

    def __init__(self, names: Sequence[str], cohort: Cohort, training: Training) -> None:
        cohort = cohort.take(cohort.kept)
        self.classes = training.classes
        self.features = Features(training.emsc_order)
        self.learners: dict[str, Classifier] = {}
        names = _with_members(names)
        wanted = _inputs(names) | ({"latents"} if "vae" in names else set())
        blocks = self.features.fit_transform(
            cohort.rows, cohort.labels, wanted, training.score_graph, training.settings, training.seed
        )
        for name in names:
            if MODELS[name].inputs:
                self.learners[name] = self._learn(MODELS[name].learner, _columns(name, blocks), cohort, training.seed)
        if "stack" in names:
            self.stack, self.rehearsal = _stack_weights(cohort, training)

    def predict_proba(self, rows: Prepared, names: Sequence[str]) -> dict[str, Floats]:
        """Probabilities per spectrum over all classes. One that the training rows lacked gets 0."""
        needed = _with_members(names)
        blocks = self.features.transform(rows, _inputs(needed))
        found = {name: np.zeros((len(rows), self.classes)) for name in needed}
        for name, probabilities in found.items():
            if name == "vae":
                probabilities[:, self.features.vae.classes_] = self.features.vae.predict_proba(rows)
            elif name == "stack":
                probabilities += np.tensordot(self.stack, [found[member] for member in STACKED], 1)
            else:
                learner = self.learners[name]
                probabilities[:, learner.classes_] = learner.predict_proba(_columns(name, blocks))
        return {name: found[name] for name in names}

    def _learn(self, learner: str, values: Floats, cohort: Cohort, seed: int) -> Classifier:
        stop_if_cancelled()
        labels = cohort.labels
        if learner == "dummy" or len(np.unique(labels.y)) < 2:
            return Dummy(np.unique(labels.y))
        if learner == "logistic":
            return Networks.logistic(values, labels)
        if learner in ("pca lda", "pls da"):
            return (Discriminant.pca_lda if learner == "pca lda" else Discriminant.pls_da)(values, labels, seed)
        if learner == "mlp":
            return Networks.mlp(values, labels, seed)
        if learner == "svc":
            return SupportVectors.fit(values, labels)
        if learner == "trees":
            return Forest.fit(values, labels, seed)
        if learner == "augmented trees":
            copies = np.array([self.features.transform(rows, ())["spectrum"] for rows in cohort.corrupted.values()])
            each = np.arange(len(values))
            one_of_each = copies[np.random.default_rng(seed).integers(len(copies), size=len(each)), each]
            return Forest.fit(np.vstack([values, one_of_each]), labels.take(np.tile(each, 2)), seed)
        from ramangraph.ml.gnn import GNN

        network = GNN(use_edges=learner == "gnn", random_state=seed)
        return network.fit(values, labels.y, groups=labels.groups, sample_weight=labels.weights())


def graphs_of(names: Sequence[str], cohort: Cohort, training: Training) -> list[tuple[Edges, int]]:
    """What a `Pipeline` of these rows will ask `score_graph` for, in order."""
    asked = []

    def note(edges: Edges, first: int) -> NodeScores:
        asked.append((edges, first))
        return NodeScores(np.zeros((first, 1)), np.zeros((first, 1)))

    cohort, wanted = cohort.take(cohort.kept), _inputs(names) & set(GRAPH_INPUTS)
    Features(training.emsc_order).fit_transform(cohort.rows, cohort.labels, wanted, note, training.settings, 0)
    return asked


def import_libraries(names: Sequence[str]) -> None:
    """Ahead of the threads, which can neither import side by side nor limit a library that loads later."""
    modules = [
        "sklearn.linear_model",
        "sklearn.neural_network",
        "sklearn.svm",
        "ramangraph.ml.selection",
    ]
    modules += ["ramangraph.ml.vae"] * ("vae" in names or "latents" in _inputs(names))
    modules += ["ramangraph.ml.gnn"] * any(MODELS[name].learner.startswith("gnn") for name in names)
    for module in modules:
        import_module(module)


def _with_members(names: Sequence[str]) -> list[str]:
    return list(dict.fromkeys([*(STACKED if "stack" in names else ()), *names]))


def _inputs(names: Iterable[str]) -> set[str]:
    return {block for name in names for block in MODELS[name].inputs}


def _columns(name: str, blocks: dict[str, Floats]) -> Floats:
    return np.hstack([blocks[block] for block in MODELS[name].inputs])


def _stack_weights(cohort: Cohort, training: Training) -> tuple[Floats, Floats]:
    """Each member's share of the vote, from how well it predicts patients held out inside the training fold.

    Also gives the stack's probabilities for those patients' spectra.
    """
    labels = cohort.labels
    folds = assign_folds(labels.y, labels.groups, _INNER_FOLDS, training.seed)
    if folds.max() == 0:
        return np.full(len(STACKED), 1 / len(STACKED)), np.full((len(folds), training.classes), 1 / training.classes)
    held_out = np.zeros((len(STACKED), len(folds), training.classes))
    for train, test in splits_of(folds):
        inner = Pipeline(STACKED, Cohort(cohort.rows, labels, train), training)
        held_out[:, test] = list(inner.predict_proba(cohort.rows.take(test), STACKED).values())
    scores = []
    for probabilities in held_out:
        pooled, units = pool(probabilities, labels)
        scores.append(np.average(pooled.argmax(axis=1) == units.y, weights=units.weights()))
    # A member one standard error behind gets 1/e of the best one's share: a small cohort cannot pick a winner.
    error = 0.4 / np.sqrt(len(np.unique(labels.groups)))
    shares = softmax(np.array(scores) / error)
    return shares, np.tensordot(shares, held_out, 1)
