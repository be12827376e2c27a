"""Validate the models on a study, and gather every number that the report shows."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd

from ramangraph.cypher.catalog import origin_of
from ramangraph.cypher.results import Results
from ramangraph.gds_jobs.runner import versions
from ramangraph.gds_jobs.scores import graph_scorer
from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.loaders.metadata import folded, spellings
from ramangraph.ml import covariates, refits
from ramangraph.ml.audit import judged
from ramangraph.ml.catalogue import ABLATION, BASELINES, MODELS, TITLES
from ramangraph.ml.explanation import windows
from ramangraph.ml.folds import Labels, assign_folds, splits_of
from ramangraph.ml.pipeline import Training
from ramangraph.ml.scoring import Scorer, pool
from ramangraph.ml.validation import HeldOut, hold_out
from ramangraph.spectra.arrays import Floats, Ints
from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.simulation import is_simulated
from ramangraph.study import diagnostics, summaries
from ramangraph.study.confounders import audit_batches
from ramangraph.study.findings import cohort_findings, confounders, described_cohort, findings, headline
from ramangraph.study.molecules import Assignment
from ramangraph.study.planning import texts
from ramangraph.study.request import Request
from ramangraph.study.samples import own_workspace, sample_of
from ramangraph.study.separate import with_test_cohort
from ramangraph.study.settings import Settings
from ramangraph.study.targets import covariates_of, target_of


class Validation:
    """Held-out predictions for one request."""

    def __init__(
        self, workspace: Workspace, settings: Settings, request: Request, *, chosen_only: bool = False
    ) -> None:
        self.settings = settings = settings.requested(request.recipe, request.model)
        self.request, self.chosen, catalog = request, settings.evaluation.model, workspace.catalog
        own = own_workspace(workspace, settings)
        self.workspace, self.catalog, self.target = own, own.catalog, target_of(own, request)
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
        meta, self.origin = self.sample.meta, origin_of(self.sample.rows).assign(surface=self.sample.meta["surface"])
        columns = covariates_of(meta, request)
        if request.test:
            cohort, theirs = with_test_cohort(own, cohort, self.target, request)
            self.origin = pd.concat([self.origin, theirs.filter(list(self.origin))], ignore_index=True)
            if unusable := [name for name in columns if not _is_alike(meta[name], theirs.get(name))]:
                if request.covariates:
                    raise RamangraphError(f"The test cohort lacks {unusable[0]}, or spells its values another way.")
                columns = []
            meta = pd.concat([meta, theirs], ignore_index=True)
            folds = np.where(np.arange(len(cohort.rows)) < len(self.sample.rows), -1, 0)
        else:
            folds = assign_folds(cohort.labels.y, cohort.labels.groups, settings.evaluation.folds, request.seed)
        self.folds, self.splits, self.cohort = folds, splits_of(folds), cohort
        self.covariates = pd.DataFrame({name: _typed(meta[name]) for name in columns}, meta.index)
        self.bands = windows(cohort.rows.axis, self.sample.cohort.rows.corrected.mean(axis=0))
        progress = partial(own.progress, "Validating on held-out patients")
        bands = None if chosen_only else self.bands
        self.held_out: HeldOut = hold_out(cohort, self.splits, names, self.training, bands, progress)
        self.scored: Ints = np.flatnonzero((folds >= 0) & (cohort.kept | settings.evaluation.score_dropped))
        self.labels: Labels = cohort.labels.take(self.scored)
        self.scorer = Scorer(self.labels, request.seed)
        self.first_rows: Ints = self.scored[np.unique(self.labels.units, return_index=True)[1]]  # of each vote
        self.probabilities = dict(self.held_out.clean)
        if columns:
            self.probabilities["covariates"] = self._from_covariates(columns)
            self.probabilities["covariates_and_spectra"] = self._from_covariates(columns, with_spectra=True)

        own.progress("Looking for confounders", 0, 1)
        audited = None if chosen_only else self.held_out.clean[self.chosen][: len(self.sample.rows)]
        self.audit = audit_batches(self.sample, own.catalog, self.target, self.training, audited)
        for row in (row for row in self.audit if row["column"] in columns):
            alone = self._from_covariates([row["column"]])
            row |= {"is_covariate": True, "alone": judged(alone[self.scored], self.scorer)}
        own.progress("Looking for confounders", 1, 1)

    @cached_property
    def rehearsals(self) -> list[Floats]:
        return refits.rehearsals(self.cohort, self.splits, self.held_out.pipelines, self.training)

    @cached_property
    def thresholds(self) -> list[float]:
        return [diagnostics.threshold_from(self, rehearsal) for rehearsal in self.rehearsals]

    def _from_covariates(self, columns: list[str], *, with_spectra: bool = False) -> Floats:
        spectral = (self.probabilities[self.chosen], self.rehearsals) if with_spectra else None
        table, labels = self.covariates[columns], self.cohort.labels
        return covariates.held_out(table, labels, self.splits, self.training.classes, spectral)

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
            name: {
                "title": TITLES[name],
                **self.scorer.score(self.votes(found)),
                "classes": diagnostics.per_class(self, found),
            }
            for name, found in self.probabilities.items()
        }
        positive, database = self.target.positive, self.workspace.database
        results: dict[str, Any] = {
            "chosen": self.chosen,
            "target": self.target.name,
            "level": self.target.level,
            "classes": self.target.classes,
            "positive": None if positive is None else self.target.classes[positive],
            "cohort": described_cohort(database, self.request),
            "prevalence": self.request.prevalence,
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
            )
            + cohort_findings(database, self.request),
            "folds": int(self.folds.max()) + 1,
            "seed": self.request.seed,
            "recipe": self.request.recipe,
            "versions": versions(),
        }
        if self.request.wanted:
            results["threshold"] = diagnostics.at_threshold(self)
        if self.request.permutations:
            results["permutation"] = diagnostics.permutation_test(self)
        if "covariates" in models:
            alone, both = (self.votes(self.probabilities[name]) for name in ("covariates", "covariates_and_spectra"))
            results["covariates"] = {
                "columns": list(self.covariates),
                "alone": judged(alone, self.scorer),
                "spectra_add": self.scorer.difference(both, alone),
                "subgroups": diagnostics.subgroups(self),
            }
        return {"headline": headline(results), **results}

    def results(self, assignments: list[Assignment]) -> dict[str, Any]:
        """The contents of results.json."""
        clean = {name: self.votes(probabilities) for name, probabilities in self.held_out.clean.items()}
        rivals = [(MODELS[name].title, self.chosen, name) for name in BASELINES[1:] if name != self.chosen]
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

        self.workspace.progress("Validating with fewer patients", 0, 1)
        learning_curve = diagnostics.learning_curve(self)
        self.workspace.progress("Validating with fewer patients", 1, 1)
        return self.verdict() | {
            "learning_curve": learning_curve,
            "flow": diagnostics.flow(self),
            "discriminants": summaries.discriminants(self.sample.cohort, self.training),
            "own_bands": summaries.own_bands(self.sample.cohort, self.settings.bands, self.target.classes),
            "lead": compared(rivals),
            "ablation": compared(ABLATION),
            "robustness": {
                kind: {name: self.scorer.score(self.votes(found))["patient"] for name, found in models.items()}
                for kind, models in self.held_out.corrupted.items()
            },
            "confusion": summaries.confusion(pooled, units),
            **diagnostics.curves(self),
            "bands": summaries.bands(self.bands, self.held_out.support, self.cohort, self.target.classes),
            "biomarkers": summaries.biomarkers(
                self.sample, self.bands, self.target.classes, assignments, self.request.seed
            ),
            "dropped": summaries.dropped(self.sample, self.target.classes),
            "maps": summaries.maps(self.catalog),
            **summaries.methods(self.cohort.rows.axis, self.catalog, self.settings),
        }

    def store(self, results: Results, found: dict[str, Any]) -> None:
        """A Model node for each model, and the chosen one's held-out predictions."""
        shared = {"target": self.target.name, "level": self.target.level, "classes": self.target.classes}
        nodes = {
            name: {"key": name, "name": name, "chosen": name == self.chosen, **shared, **score["patient"]}
            for name, score in found["models"].items()
        }
        nodes[self.chosen] |= {
            "confusion": np.ravel(found["confusion"]).tolist(),
            "headline": found["headline"],
            "doubtful": not found["beats_chance"] or bool(confounders(self.audit)),
        }
        results.create("Model", list(nodes.values()))
        if not self.request.test:
            votes = self.votes(self.probabilities[self.chosen])
            pooled, shares = (pool(each, self.labels)[0] for each in (votes, votes == votes.max(axis=1, keepdims=True)))
            calls = self.calls(called := pooled.argmax(axis=1), pooled.max(axis=1))
            for call, share in zip(calls, shares[np.arange(len(called)), called].tolist(), strict=True):
                call["agreement"] = share
            keys = self.sample.rows[self.target.level].iloc[self.first_rows].tolist()
            results.link_predictions(self.chosen, self.target.level.title(), list(zip(keys, calls, strict=True)))

    def calls(self, classes: Any, probabilities: Any) -> list[dict[str, Any]]:
        pairs = zip(classes, probabilities, strict=True)
        return [{"label": self.target.classes[int(number)], "probability": float(p)} for number, p in pairs]


def _typed(column: pd.Series) -> pd.Series:
    """Numbers, if most of its values are. The others, such as "unknown", then count as missing."""
    numbers = pd.to_numeric(texts(column), errors="coerce").astype(float)
    return (
        numbers if 2 * numbers.nunique() > column.nunique() else (words := texts(column)).map(spellings(words.dropna()))
    )


def _is_alike(own: pd.Series, theirs: pd.Series | None) -> bool:
    """Whether a model of the study's values could use a test cohort's."""
    if theirs is None:
        return False
    first, second = _typed(own).dropna(), _typed(theirs).dropna()
    return bool(len(second)) and (
        first.dtype == second.dtype == float
        or second.astype(str).map(folded).isin(first.astype(str).map(folded)).mean() > 0.5
    )
