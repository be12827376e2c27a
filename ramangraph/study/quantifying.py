"""Validate calibrations of a numeric target, and gather every number that its report shows."""

from collections.abc import Iterator
from dataclasses import asdict
from typing import Any

import numpy as np
import pandas as pd

from ramangraph.cypher.catalog import origin_of
from ramangraph.cypher.results import Results
from ramangraph.gds_jobs.runner import versions
from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.loaders.metadata import column_name
from ramangraph.ml import merit
from ramangraph.ml.catalogue import REGRESSIONS
from ramangraph.ml.folds import assign_folds
from ramangraph.ml.regression import band_signal, natural_curve
from ramangraph.ml.scoring import mean_by
from ramangraph.spectra.arrays import rounded
from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.simulation import is_simulated
from ramangraph.study.confounders import batches_alone, is_batch
from ramangraph.study.findings import cohort_findings, confounders, described_cohort, findings
from ramangraph.study.planning import texts
from ramangraph.study.request import Request
from ramangraph.study.samples import own_workspace, sample_of
from ramangraph.study.settings import Settings
from ramangraph.study.summaries import methods
from ramangraph.study.targets import target_of

_MOST_DRAWN = 3000
_ABOUT_CLASSES = ("confounding", "association", "mixed_target", "small_cohort")


class Quantification:
    """Held-out amounts for one request."""

    def __init__(self, workspace: Workspace, settings: Settings, request: Request) -> None:
        self.request, self.chosen = request, (request.regression or "pls")
        if request.test or (request.model and not request.regression):
            refused = "--test" if request.test else f"The model {request.model!r}"
            instead = "Train a model, and use predict." if request.test else f"Choose {', '.join(REGRESSIONS)}."
            raise RamangraphError(f"{refused} is for classes, and {request.target!r} holds numbers. {instead}")
        settings = settings.requested(request.recipe, None)
        own = own_workspace(workspace, settings)
        # Brightness may be the signal. PLS tries scaled spectra too, inside each training fold.
        if settings.cleaning.scale in ("snv", "max", "vector"):
            settings = settings.changed(cleaning={"scale": "none"})
        self.settings = own.settings = settings
        self.workspace, self.catalog = own, own.catalog
        self.target = target_of(own, request)
        self.level = "spectrum" if own.catalog.independent.all() else self.target.level
        assert self.target.values is not None
        names = [name for name in REGRESSIONS if name != "unmixing" or own.catalog.references]
        if self.chosen not in names:
            raise RamangraphError("The model 'unmixing' needs references. Store them with `ramangraph unmix`.")

        self.sample = sample = sample_of(own, self.target, settings.evaluation, request.seed, corrupted=False)
        self.amounts, cohort = self.target.values.to_numpy()[sample.positions], sample.cohort
        if len(np.unique(cohort.labels.groups)) < 2:
            raise RamangraphError(
                f"All spectra are from one of the {self.target.cases}, so none can be held out. Name another --group."
            )
        self.folds = assign_folds(cohort.labels.y, cohort.labels.groups, settings.evaluation.folds, request.seed)
        self.models: dict[str, merit.Calibrated] = {}
        for done, name in enumerate(names):
            own.progress("Validating calibrations", done, len(names))
            self.models[name] = merit.calibrated(
                name, cohort.rows, self.amounts, cohort.labels, cohort.kept, self.folds, request.seed
            )
        own.progress("Validating calibrations", len(names), len(names))
        curve = natural_curve(self.amounts)
        self.band = min(
            (name for name in names if name.startswith("band_")),
            key=lambda name: float(np.mean((curve(self.models[name].predicted) - curve(self.amounts)) ** 2)),
        )
        self.signal = band_signal(cohort.rows, self.models[self.band].final.details["center"])

    def verdict(self) -> dict[str, Any]:
        labels, audit = (
            self.sample.cohort.labels,
            batches_alone(self.sample, self.catalog, self.target, self.settings.evaluation, self.request.seed),
        )
        predicted = {name: model.predicted for name, model in self.models.items()}
        results: dict[str, Any] = {
            "chosen": self.chosen,
            "target": self.target.name,
            "numeric": True,
            "level": self.level,
            "cases": self.target.cases,
            "cohort": described_cohort(self.workspace.database, self.request),
            "range": [float(self.amounts.min()), float(self.amounts.max())],
            "blanks": int((self.amounts == 0).sum()),
            "beats_chance": merit.beats(predicted[self.chosen], predicted["mean"], self.amounts, labels.groups),
            "simulated": is_simulated(self.sample.meta),
            "models": {
                name: {
                    "title": REGRESSIONS[name],
                    **merit.errors(model.predicted, self.amounts, labels),
                    **merit.limits(model, self.amounts),
                    "fit": {"view": model.final.view, **asdict(model.final.curve), **model.final.details},
                }
                for name, model in self.models.items()
            },
            "audit": audit,
            "findings": [*cohort_findings(self.workspace.database, self.request), *self._findings(audit)],
            "folds": int(self.folds.max()) + 1,
            "seed": self.request.seed,
            "versions": versions(),
        }
        return {"headline": _headline(results), **results}

    def results(self) -> dict[str, Any]:
        """The contents of results.json."""
        meta, predicted = self.sample.meta, self.models[self.chosen].predicted
        columns = [
            name
            for name in meta
            if name != self.target.name
            and (name == column_name(self.request.group or "") or is_batch(name, self.settings.evaluation))
        ]
        spreads = {
            name: merit.replicate_spread(self.signal, predicted, self.amounts, texts(meta[name])) for name in columns
        }
        return self.verdict() | {
            "band": self.band,
            "replicates": {name: spread for name, spread in spreads.items() if any(spread.values())},
            "recipe": self.request.recipe,
            **methods(self.sample.cohort.rows.axis, self.catalog, self.settings),
        }

    def curves(self) -> dict[str, Any]:
        rows, band = self.sample.cohort.rows, self.models[self.band].final
        drawn, curve = slice(None, None, -(-len(rows) // _MOST_DRAWN)), natural_curve(self.amounts)
        along = curve.inverse(np.interp(np.linspace(0, 1, 80), [0, 1], curve(np.array(band.span))))
        levels, level = np.unique(self.amounts, return_inverse=True)
        shown = level * min(len(levels), 6) // len(levels)
        ends = pd.Series(self.amounts).groupby(shown).agg(["min", "max"]).to_numpy()
        return {
            "log": curve.knee if curve.shape == "log" else None,
            "axis": rounded(rows.axis, 6),
            "levels": [f"{low:g}" if low == high else f"{low:g} to {high:g}" for low, high in ends],
            "means": rounded(mean_by(rows.corrected, shown)),
            "true": self.amounts[drawn].tolist(),
            "predicted": rounded(self.models[self.chosen].predicted[drawn], 6),
            "signal": rounded(self.signal[drawn]),
            "curve": [along.tolist(), rounded(band.details["blank"] + band.details["slope"] * band.curve(along))],
            "coefficients": rounded(self.models["pls"].final.coefficients),
        }

    def held_out_table(self) -> pd.DataFrame:
        table = origin_of(self.sample.rows).assign(fold=self.folds + 1, true=self.amounts)
        return table.assign(**{name: model.predicted for name, model in self.models.items()})

    def store(self, results: Results, scores: dict[str, Any]) -> None:
        """A Model node for each model, and the chosen one's held-out amounts."""
        level = self.level
        own = {"target": self.target.name, "level": level}
        nodes = [
            {"key": name, "name": name, "chosen": name == self.chosen, "lod": score["lod"], "loq": score["loq"]}
            | own
            | score["spectrum" if level == "spectrum" else "patient"]
            for name, score in scores.items()
        ]
        results.create("Model", nodes)
        pooled = pd.Series(self.models[self.chosen].predicted).groupby(self.sample.rows[level]).mean()
        results.link_predictions(self.chosen, level.title(), [(key, {"value": value}) for key, value in pooled.items()])

    def _findings(self, audit: list[dict[str, Any]]) -> Iterator[dict[str, str]]:
        for row in confounders(audit):
            yield {
                "kind": "confounding",
                "message": f"The {row['column']} alone, with no spectrum, tells low {self.target.name} from high. The "
                "model may have learnt the batch. Measure every level in every batch.",
            }
        general = findings(self.sample, self.catalog, self.target, [], self.settings.cleaning.crop, self.request)
        yield from (finding for finding in general if finding["kind"] not in _ABOUT_CLASSES)
        if (groups := len(np.unique(self.sample.cohort.labels.groups))) < 10:
            yield {
                "kind": "small_cohort",
                "message": f"There are only {groups} {self.target.cases} to hold out, so every figure here is rough.",
            }


def _headline(results: dict[str, Any]) -> str:
    per = "spectrum" if results["level"] == "spectrum" else "patient"
    score, plain = (results["models"][name][per] for name in (results["chosen"], "mean"))
    count = results["models"]["mean"]["patient"]["n"]
    sentence = (
        f"{'In this simulated study, on' if results['simulated'] else 'On'} {count} {results['cases']} held out from "
        f"training, the model gives {results['target']} with an RMSE of {score['rmse']:.3g} per {per} "
        f"(95% interval {score['interval'][0]:.3g} to {score['interval'][1]:.3g}), which "
        f"{'beats' if results['beats_chance'] else 'does not clearly beat'} answering with the mean "
        f"({plain['rmse']:.3g})"
    )
    for row in confounders(results["audit"])[:1]:
        sentence += f", but this may be an artefact of the {row['column']}"
    return sentence + "."
