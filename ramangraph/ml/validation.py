"""Predictions for patients whom the models have never seen."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from ramangraph.ml.catalogue import GRAPH_INPUTS, MODELS, STRESSED
from ramangraph.ml.explanation import Explainer
from ramangraph.ml.folds import Split, sample_evenly
from ramangraph.ml.graphs import Edges, NodeScores
from ramangraph.ml.pipeline import Cohort, Pipeline, Training, graphs_of, import_libraries
from ramangraph.ml.threads import side_by_side
from ramangraph.spectra.arrays import Floats, Ints
from ramangraph.spectra.peaks import Bands
from ramangraph.spectra.prepared import Prepared
from ramangraph.spectra.workers import cluster

_EXPLAINED_PER_FOLD = 150


@dataclass(frozen=True)
class HeldOut:
    """Probabilities per spectrum of the cohort. Rows that no split tested hold NaN."""

    clean: dict[str, Floats]
    corrupted: dict[str, dict[str, Floats]]  # by corruption, then by model
    support: Floats  # (spectra, bands): what each band gave the chosen model's probability of the true class
    pipelines: list[Pipeline]  # of each split


def hold_out(
    cohort: Cohort,
    splits: Sequence[Split],
    names: Sequence[str],
    training: Training,
    bands: Bands | None = None,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> HeldOut:
    """Fit the models to each split's training rows alone, and predict its test rows."""
    n, chosen, labels = len(cohort.rows), training.settings.model, cohort.labels
    stressed = [name for name in names if name in (*STRESSED, chosen)]

    def blank(models: Sequence[str]) -> dict[str, Floats]:
        return {name: np.full((n, training.classes), np.nan) for name in models}

    found = HeldOut(
        blank(names),
        {kind: blank(stressed) for kind in cohort.corrupted},
        np.full((n, len(bands or ())), np.nan),
        [],
    )

    if any(np.isin(labels.groups[test], labels.groups[train]).any() for train, test in splits):
        raise AssertionError("A split has a patient on both sides.")
    progress(0, len(splits))
    import_libraries(names)
    tasks = list(zip(splits, _trainings(cohort, splits, names, training), strict=True))
    with closing(side_by_side(partial(_fold, cohort, names, stressed, bands), tasks)) as finished:
        for (_, test), fold in zip(splits, finished, strict=True):
            for tables, predicted in zip([found.clean, *found.corrupted.values()], fold.predicted, strict=True):
                for name, probabilities in predicted.items():
                    tables[name][test] = probabilities
            found.support[fold.explained] = fold.support
            found.pipelines.append(fold.pipeline)
            progress(len(found.pipelines), len(splits))
    return found


class _Fold(NamedTuple):
    pipeline: Pipeline
    predicted: list[dict[str, Floats]]  # for the clean test rows, and for each corruption of them
    explained: Ints
    support: Floats


def _fold(
    cohort: Cohort, names: Sequence[str], stressed: list[str], bands: Bands | None, task: tuple[Split, Training]
) -> _Fold:
    (train, test), training = task
    import_libraries(names)
    pipeline = Pipeline(names, cohort.take(train), training)
    predicted = [pipeline.predict_proba(cohort.rows.take(test), names)]
    predicted += [pipeline.predict_proba(rows.take(test), stressed) for rows in cohort.corrupted.values()]
    if bands is None:
        return _Fold(pipeline, predicted, np.empty(0, int), np.empty((0, 0)))
    some = np.flatnonzero(test)[sample_evenly(cohort.labels.units[test], _EXPLAINED_PER_FOLD)]
    some = some[:: -(-len(some) // (2 * _EXPLAINED_PER_FOLD))]
    support = explain(pipeline, training.settings.model, bands, cohort.rows.take(some))
    return _Fold(pipeline, predicted, some, support[np.arange(len(some)), :, cohort.labels.y[some]])


def _trainings(cohort: Cohort, splits: Sequence[Split], names: Sequence[str], training: Training) -> list[Training]:
    """Workers have no database. They draw each fold's graphs, which are scored here, and then get the scores."""
    if not cluster.get():
        return [training] * len(splits)
    asked: Iterable[list[tuple[Edges, int]]] = [[]] * len(splits)
    if any(block in GRAPH_INPUTS for name in names for block in MODELS[name].inputs):
        draw = partial(graphs_of, names, training=replace(training, score_graph=partial(_answer, {})))
        plain = replace(cohort, corrupted={})
        asked = side_by_side(draw, [plain.take(train) for train, _ in splits])
    answers = [{(edges.nodes, first): training.score_graph(edges, first) for edges, first in each} for each in asked]
    return [replace(training, score_graph=partial(_answer, scores)) for scores in answers]


def _answer(scores: dict[tuple[int, int], NodeScores], edges: Edges, first: int) -> NodeScores:
    """A fold's graphs differ in size."""
    return scores[edges.nodes, first]


def explain(pipeline: Pipeline, name: str, bands: Bands, rows: Prepared) -> Floats:
    """(rows, bands, classes): how much probability each band adds to each class under one model."""
    explainer = Explainer(bands, pipeline.features.means)
    return explainer.support(lambda changed: pipeline.predict_proba(changed, [name])[name], rows)
