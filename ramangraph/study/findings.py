"""What a reader must know before trusting a score. No finding names a patient or a file."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from ramangraph.cypher.catalog import Catalog
from ramangraph.cypher.database import Database
from ramangraph.ml.folds import joined_groups
from ramangraph.ml.segmentation import DOUBTFUL_BELOW
from ramangraph.study.request import Request
from ramangraph.study.samples import Sample
from ramangraph.study.targets import Target

_FEW_PATIENTS = 10
_AXIS = " (the wavenumber scale saved with each spectrum, which changes with the instrument and its calibration)"


def findings(
    sample: Sample,
    catalog: Catalog,
    target: Target,
    audit: list[dict[str, Any]],
    crop: tuple[float, float],
    request: Request,
) -> list[dict[str, str]]:
    found = [*_from_audit(audit, target), *_from_cohort(sample, catalog, target, crop)]
    if target.cases.startswith("groups") and target.values is None:
        found.append(("grouped", f"There are no patients. Wherever this report counts them, it counts {target.cases}."))
    if request.unread_files:
        found.append(
            ("unread_files", f"{request.unread_files} files could not be loaded, and are missing from this report.")
        )
    return [{"kind": kind, "message": message} for kind, message in found]


def described_cohort(database: Database, request: Request) -> list[str]:
    """Its filters, with no patient's id."""
    from ramangraph.study.cohorts.selection import Patients

    filters = Patients(database).filters(request.cohort) if request.cohort else []
    return list(dict.fromkeys("a list of patients" if each.field == "patient" else str(each) for each in filters))


def cohort_findings(database: Database, request: Request) -> list[dict[str, str]]:
    from ramangraph.study.cohorts.selection import Patients

    if not request.cohort:
        return []
    patients = Patients(database)
    message = f"Only patients with {', '.join(described_cohort(database, request))} were used."
    if any(each.field not in patients.columns for each in patients.filters(request.cohort)):
        message += " They were chosen by their spectra, which can flatter the score."
    return [{"kind": "cohort", "message": message}]


def confounders(audit: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """The batches that predict the target by themselves, the strongest first."""
    guilty = [row for row in audit if row["is_batch"] and row["alone"]["predicts_target"]]
    return sorted(guilty, key=lambda row: -row["alone"]["balanced_accuracy"])


def _from_audit(audit: list[dict[str, Any]], target: Target) -> Iterator[tuple[str, str]]:
    for row in confounders(audit):
        yield "confounding", (
            f"The {row['column']}{_AXIS * (row['column'] == 'axis')} predicts {target.name} by itself, with no "
            f"spectrum, at a balanced accuracy of {row['alone']['balanced_accuracy']:.2f}. So the groups were "
            "measured differently, and a model may have learnt that difference and not the patients' condition. "
            "These data cannot tell the two apart. Measure every group in every batch."
        )  # fmt: skip
    for row in audit:
        near = row.get("neighbours")
        if not row["is_batch"] and row["alone"]["predicts_target"]:
            advice = (
                "Spectra can reflect it, so see what they add under “Covariates”."
                if row.get("is_covariate")
                else "If it describes the patient, add it to --covariates. If it describes the measurement, list it "
                "under `batches` in study.toml."
            )
            yield "association", (
                f"The groups differ in {row['column']}, which alone predicts {target.name} at a balanced accuracy of "
                f"{row['alone']['balanced_accuracy']:.2f}. {advice}"
            )  # fmt: skip
        elif near and near["batch"]["excess"] > max(near["target"]["excess"], 0.2):
            yield "batch_effect", (
                f"Spectra resemble those of the same {row['column']} more than those of the same {target.name}. "
                f"The score may not hold for a new {row['column']}."
            )  # fmt: skip


def _from_cohort(
    sample: Sample, catalog: Catalog, target: Target, crop: tuple[float, float]
) -> Iterator[tuple[str, str]]:
    labels, patients = sample.cohort.labels, catalog.rows["patient"]
    group_of = np.unique([labels.patients, joined_groups(labels.patients, sample.originals)], axis=1)[1]
    if linked := int((np.bincount(group_of)[group_of] > 1).sum()):
        yield (
            "duplicates",
            f"{linked} {target.cases} share identical spectra with another. Each such set was kept in one fold.",
        )
    substrate = catalog.rows["reason"] == "substrate"
    if substrate.any():
        yield (
            "substrate",
            f"{substrate.sum()} of {len(catalog)} spectra lie outside the tissue of their map, and were not used.",
        )
    if doubtful := catalog.rows["surface"][catalog.rows["silhouette"] < DOUBTFUL_BELOW].nunique():
        yield "doubtful_maps", f"In {doubtful} maps, tissue and substrate are hard to tell apart. Look at them below."
    if missing := int(((target.codes < 0) & ~substrate & target.within).sum()):
        unscored = patients[target.within].nunique() - patients[target.codes >= 0].nunique()
        yield (
            "unlabelled",
            f"{missing} spectra have no {target.name} among those compared. Patients left unscored: {unscored}.",
        )
    if len(sample.rows) < (labelled := int((target.codes >= 0).sum())):
        yield "sampled", (
            f"{len(sample.rows)} of {labelled} spectra were used, drawn evenly from every patient. "
            "`most_spectra` in study.toml sets the limit."
        )  # fmt: skip
    patient_of, class_of = np.unique([labels.patients, labels.y], axis=1)
    if 0 < (mixed := int((np.bincount(patient_of) > 1).sum())) <= len(group_of) / 10:
        yield "mixed_target", (
            f"Only {mixed} of {len(group_of)} patients have more than one {target.name}, so votes were pooled per "
            f"{target.level} and not per patient. Check the sheet for a slip."
        )  # fmt: skip
    if (fewest := int(np.bincount(class_of).min())) < _FEW_PATIENTS:
        yield "small_cohort", f"The smallest class has {fewest} patients. Trust the interval, not the score."
    axis, keys = sample.cohort.rows.axis, sample.rows["axis"].value_counts()
    usual = np.ptp(np.clip(catalog.axes[keys.index[0]][[0, -1]], *crop))
    if np.ptp(axis) < 0.7 * usual:
        yield "narrow_range", (
            f"All files share only {axis[0]:.0f} to {axis[-1]:.0f} cm-1, so the rest of most spectra went unused."
        )  # fmt: skip


def headline(results: dict[str, Any]) -> str:
    """One sentence: the score, its interval, the number of patients, and whether it can be believed."""
    score = results["models"][results["chosen"]]["patient"]
    low, high = score["interval"]
    sentence = (
        f"{'In this simulated study, on' if results['simulated'] else 'On'} {score['n']} {results['cases']} "
        f"{'of a separate cohort' if results['separate_cohort'] else 'held out from training'}, the model tells "
        f"{results['target']} from the spectra with a balanced accuracy of {score['balanced_accuracy']:.2f} "
        f"(95% interval {low:.2f} to {high:.2f}), which {'beats' if results['beats_chance'] else 'does not beat'} "
        f"chance ({results['chance']:.2f})"
    )
    for row in confounders(results["audit"])[:1]:
        sentence += (
            f", but this score may be an artefact: the {row['column']} alone"
            f"{' (a trace of the instrument and its calibration)' * (row['column'] == 'axis')}, with no spectrum, "
            f"scores {row['alone']['balanced_accuracy']:.2f}"
        )
    adds = results.get("covariates", {}).get("spectra_add")
    if adds and results["covariates"]["alone"]["predicts_target"] and adds["interval"][0] <= 0:
        sentence += f", and the spectra add nothing clear to {' and '.join(results['covariates']['columns'])}"
    return sentence + "."
