"""Validate the models on a study, and gather every number that the report shows."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ramangraph.cypher.results import Results
from ramangraph.gds_jobs.runner import versions
from ramangraph.gds_jobs.scores import graph_scorer
from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.ml.catalogue import ABLATION, MODELS
from ramangraph.ml.explanation import windows
from ramangraph.ml.folds import Labels, assign_folds
from ramangraph.ml.pipeline import Training
from ramangraph.ml.scoring import Scorer, pool
from ramangraph.ml.validation import HeldOut, hold_out, splits_of
from ramangraph.spectra.arrays import Floats, Ints
from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.simulation import is_simulated
from ramangraph.study import summaries
from ramangraph.study.cohorts import own_workspace, sample_of
from ramangraph.study.confounders import audit_batches
from ramangraph.study.findings import findings, headline
from ramangraph.study.molecules import Assignment
from ramangraph.study.request import Request
from ramangraph.study.separate import with_test_cohort
from ramangraph.study.settings import Settings
from ramangraph.study.targets import target_of


class Validation:
    """Held-out predictions for one request."""

    def __init__(
        self, workspace: Workspace, settings: Settings, request: Request, *, chosen_only: bool = False
    ) -> None:
        self.settings = settings = settings.requested(request.recipe, request.model)
        self.request, self.chosen, catalog = request, settings.evaluation.model, workspace.catalog
        own = own_workspace(workspace, settings)
        self.workspace, self.catalog, self.target = own, own.catalog, target_of(own.catalog, request)
        self.independent = bool(catalog.independent.all())
        names = [self.chosen] if chosen_only else settings.evaluation.names
        if not catalog.references:
            if self.chosen == "amounts":
                raise RamangraphError("The model 'amounts' needs references. Store them with `ramangraph unmix`.")
            names = [name for name in names if name != "amounts"]
        if request.test:  # corrupted copies are made of the study's spectra only
            if self.chosen == "augmented_trees":
                raise RamangraphError("augmented_trees cannot be scored with --test. Train it, and use predict.")
            names = [name for name in names if name != "augmented_trees"]

        own.progress("Cleaning spectra", 0, 1)
        self.sample = sample_of(
            own, self.target, settings.evaluation, request.seed, corrupted="augmented_trees" in names
        )
        own.progress("Cleaning spectra", 1, 1)
        cohort, cleaning = self.sample.cohort, settings.cleaning
        self.training = Training(
            settings.evaluation,
            len(self.target.classes),
            graph_scorer(own.database, settings.graph),
            request.seed,
            cleaning.emsc_order if cleaning.emsc else None,
        )
        if request.test:
            cohort = with_test_cohort(own, cohort, self.target, request)
            folds = np.where(np.arange(len(cohort.rows)) < len(self.sample.rows), -1, 0)
        else:
            folds = assign_folds(cohort.labels.y, cohort.labels.groups, settings.evaluation.folds, request.seed)
        self.folds, self.cohort = folds, cohort
        self.bands = windows(cohort.rows.axis, self.sample.cohort.rows.corrected.mean(axis=0))
        progress = partial(own.progress, "Validating on held-out patients")
        bands = None if chosen_only else self.bands
        self.held_out: HeldOut = hold_out(cohort, splits_of(folds), names, self.training, bands, progress)
        self.scored: Ints = np.flatnonzero((folds >= 0) & (cohort.kept | settings.evaluation.score_dropped))
        self.labels: Labels = cohort.labels.take(self.scored)
        self.scorer = Scorer(self.labels, request.seed)

        own.progress("Looking for confounders", 0, 1)
        audited = None if chosen_only else self.held_out.clean[self.chosen][: len(self.sample.rows)]
        self.audit = audit_batches(self.sample, own.catalog, self.target, self.training, audited)
        own.progress("Looking for confounders", 1, 1)

    def held_out_fold(self, positions: Ints) -> Ints:
        """For spectra of the catalog, a fold whose models never saw their patient."""
        fold = np.zeros(len(self.catalog), int)
        for whole in (self.target.group, self.catalog.rows["patient"]):
            if whole is not None:
                fold_of = dict(zip(whole.iloc[self.sample.positions], self.folds, strict=True))
                fold = whole.map(fold_of).fillna(pd.Series(fold)).to_numpy(int)
        return fold[positions]

    def votes(self, probabilities: Floats) -> Floats:
        """The scored spectra's probabilities or, under `majority_vote`, votes whose ties they break."""
        scored = probabilities[self.scored]
        if self.settings.evaluation.majority_vote:
            return np.asarray(np.eye(scored.shape[1])[scored.argmax(axis=1)] * (1 - 1e-6) + scored * 1e-6)
        return scored

    def verdict(self) -> dict[str, Any]:
        """The scores, and all that qualifies them."""
        models = {
            name: {"title": MODELS[name].title, **self.scorer.score(self.votes(probabilities))}
            for name, probabilities in self.held_out.clean.items()
        }
        results: dict[str, Any] = {
            "chosen": self.chosen,
            "target": self.target.name,
            "level": self.target.level,
            "classes": self.target.classes,
            "chance": self.scorer.chance,
            "beats_chance": self.scorer.beats_chance(self.votes(self.held_out.clean[self.chosen])),
            "simulated": is_simulated(self.sample.meta),
            "independent": self.target.cases == "independent spectra",
            "cases": self.target.cases,
            "separate_cohort": bool(self.request.test),
            "models": models,
            "audit": self.audit,
            "findings": findings(
                self.sample, self.catalog, self.target, self.audit, self.settings.cleaning.crop, self.request
            ),
            "folds": int(self.folds.max()) + 1,
            "seed": self.request.seed,
            "recipe": self.request.recipe,
            "versions": versions(),
        }
        return {"headline": headline(results), **results}

    def results(self, assignments: list[Assignment]) -> dict[str, Any]:
        """The contents of results.json."""
        clean = {name: self.votes(probabilities) for name, probabilities in self.held_out.clean.items()}
        rivals = [(MODELS[name].title, self.chosen, name) for name in ("extra_trees", "linear") if name != self.chosen]
        pooled, units = pool(clean[self.chosen], self.labels)

        def compared(pairs: Any) -> list[dict[str, Any]]:
            return [
                {
                    "title": title,
                    "model": first,
                    "against": second,
                    **self.scorer.difference(clean[first], clean[second]),
                }
                for title, first, second in pairs
                if first in clean and second in clean
            ]

        return self.verdict() | {
            "lead": compared(rivals),
            "ablation": compared(ABLATION),
            "robustness": {
                kind: {name: self.scorer.score(self.votes(found))["patient"] for name, found in models.items()}
                for kind, models in self.held_out.corrupted.items()
            },
            "confusion": summaries.confusion(pooled, units),
            "roc": summaries.roc(pooled, units, self.target.classes),
            "bands": summaries.bands(self.bands, self.held_out.support, self.cohort, self.target.classes),
            "biomarkers": summaries.biomarkers(
                self.sample, self.bands, self.target.classes, assignments, self.request.seed
            ),
            "dropped": summaries.dropped(self.sample, self.target.classes),
            "maps": summaries.maps(self.catalog),
            **summaries.methods(self.cohort.rows.axis, self.catalog, self.settings),
        }

    def store(self, results: Results, scores: dict[str, Any]) -> None:
        """A Model node for each model, and the chosen one's held-out predictions."""
        nodes = [
            {
                "key": name,
                "name": name,
                "target": self.target.name,
                "chosen": name == self.chosen,
                **score["patient"],
            }
            for name, score in scores.items()
        ]
        results.create("Model", nodes)
        if not self.request.test:
            pooled, _ = pool(self.votes(self.held_out.clean[self.chosen]), self.labels)
            first = self.scored[np.unique(self.labels.units, return_index=True)[1]]
            keys = self.sample.rows[self.target.level].iloc[first].tolist()
            rows = list(zip(keys, self.calls(pooled.argmax(axis=1), pooled.max(axis=1)), strict=True))
            results.link_predictions(self.chosen, self.target.level.title(), rows)

    def calls(self, classes: Any, probabilities: Any) -> list[dict[str, Any]]:
        pairs = zip(classes, probabilities, strict=True)
        return [{"label": self.target.classes[int(number)], "probability": float(p)} for number, p in pairs]
