"""Fit the chosen model to every patient, and pack it with what validation found."""

from pathlib import Path
from typing import Any

from ramangraph.cypher.catalog import files_read
from ramangraph.gds_jobs.jobs import JOBS
from ramangraph.gds_jobs.runner import bring_up_to_date
from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.loaders.writing import check_not_an_input
from ramangraph.ml.explanation import windows
from ramangraph.ml.pipeline import Pipeline
from ramangraph.ml.regression import Regression
from ramangraph.ml.threads import one_core
from ramangraph.ml.trust import Familiarity, fit_sharpness
from ramangraph.study.consent import record_model
from ramangraph.study.diagnostics import threshold_from
from ramangraph.study.evaluation import Validation
from ramangraph.study.model_file import SavedModel, save_model
from ramangraph.study.quantifying import Quantification
from ramangraph.study.request import Request
from ramangraph.study.settings import Settings
from ramangraph.study.targets import check_request, is_numeric


def train(folder: Path, workspace: Workspace, settings: Settings, request: Request, out: Path) -> dict[str, Any]:
    check_not_an_input(out, files_read(workspace.database))
    check_request(workspace.catalog.meta, request)
    bring_up_to_date(workspace, [JOBS["profiles" if request.cohort else "quality"]])
    saved, patients = _trained(workspace, settings, request)
    save_model(saved, out)
    record_model(workspace.database, folder, out, saved.card["target"], patients)
    return saved.card


def _trained(workspace: Workspace, settings: Settings, request: Request) -> tuple[SavedModel, list[str]]:
    """Also gives the patients that it learnt from."""
    threshold = None
    done: Validation | Quantification
    model: Pipeline | Regression
    if is_numeric(workspace.catalog.meta, request):
        done = Quantification(workspace, settings, request)
        cohort, model, sharpness = done.sample.cohort, done.models[done.chosen].final, 1.0
    else:
        done = Validation(workspace, settings, request, chosen_only=True)
        cohort, sharpness = done.cohort, fit_sharpness(done.held_out.clean[done.chosen], done.cohort.labels)
        with one_core():
            model = Pipeline([done.chosen], cohort, done.training)
        vars(model).pop("rehearsal", None)  # it says something of each training patient
        threshold = threshold_from(done, done.probabilities[done.chosen]) if request.wanted else None
    kept, card = cohort.take(cohort.kept), done.verdict()
    del card["audit"]
    with one_core():
        familiarity = Familiarity.fit(kept.rows, kept.labels)
    saved = SavedModel(
        card,
        done.catalog.kind,
        cohort.rows.axis,
        done.settings.cleaning.plain(),
        done.settings.peaks.plain(),
        done.settings.quality.segment,
        done.catalog.calibrations,
        model,
        familiarity,
        sharpness,
        windows(cohort.rows.axis, cohort.rows.corrected.mean(axis=0)),
        workspace.references if done.chosen in ("amounts", "unmixing") else None,
        done.settings.unmixing.plain(),
        threshold,
    )
    return saved, done.sample.rows["patient"].unique().tolist()
