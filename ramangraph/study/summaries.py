"""Tables and curves about a validation, as plain values. None names a patient."""

from dataclasses import replace
from typing import Any

import numpy as np

from ramangraph.cypher.catalog import Catalog
from ramangraph.ml.discriminants import Discriminant
from ramangraph.ml.folds import Labels, assign_folds, splits_of
from ramangraph.ml.pipeline import Cohort, Pipeline, Training
from ramangraph.ml.scoring import mean_by
from ramangraph.ml.segmentation import DOUBTFUL_BELOW
from ramangraph.ml.threads import one_core
from ramangraph.spectra.arrays import Floats, rounded
from ramangraph.spectra.axes import resample, span
from ramangraph.spectra.own_bands import Definitions, areas, values_of
from ramangraph.spectra.peaks import Bands
from ramangraph.study.molecules import Assignment, candidates
from ramangraph.study.samples import Sample
from ramangraph.study.settings import Settings

_NOT_METHODS = ("id", "format", "schedule", "columns")


def class_means(values: Floats, labels: Labels) -> Floats:
    """A row per class, in which every patient counts the same."""
    weights = labels.weights()
    return np.asarray(mean_by(values * weights[:, None], labels.y) / mean_by(weights, labels.y)[:, None])


def mean_spectra(sample: Sample) -> dict[str, Any]:
    rows, labels = sample.cohort.rows, sample.cohort.labels
    raw = np.concatenate([resample(part.intensities, part.axis, rows.axis) for part in sample.raw])
    return {
        "axis": rounded(rows.axis, 6),
        "raw": rounded(class_means(raw, labels)),
        "cleaned": rounded(class_means(rows.corrected, labels)),
    }


def dropped(sample: Sample, classes: list[str]) -> list[dict[str, Any]]:
    return [
        {
            "class": classes[number],
            "patients": rows["patient"].nunique(),
            "spectra": len(rows),
            **{reason: int((rows["reason"] == reason).sum()) for reason in ("iqr", "pagerank")},
        }
        for number, rows in sample.rows.groupby(sample.cohort.labels.y)
    ]


def confusion(pooled: Floats, units: Labels) -> list[list[int]]:
    """Rows are true classes, and columns predicted ones."""
    counts = np.zeros((pooled.shape[1],) * 2, int)
    np.add.at(counts, (units.y, pooled.argmax(axis=1)), 1)
    return list(counts.tolist())


def discriminants(cohort: Cohort, training: Training) -> dict[str, Any]:
    """PCA-LDA and PLS-DA fitted to all the training spectra, to show what they use."""
    with one_core():
        fitted = Pipeline(["pca_lda", "pls_da"], replace(cohort, corrupted={}), training).learners
    return {
        name: {"components": model.components, "loadings": rounded(model.loadings)}
        | ({} if model.vip is None else {"vip": rounded(model.vip)})
        for name, model in fitted.items()
        if isinstance(model, Discriminant)
    }


def own_bands(cohort: Cohort, defined: Definitions, classes: list[str]) -> list[dict[str, Any]]:
    """Each band's value per patient and class, and Welch's or the paired test of each class against the rest."""
    from ramangraph.ml.biomarkers import contrast

    if not defined:
        return []
    labels = cohort.labels.take(cohort.kept)
    _, first, case = np.unique([labels.y, labels.patients], axis=1, return_index=True, return_inverse=True)
    found = mean_by(areas(cohort.rows, defined)[cohort.kept].reshape(len(case), -1), case)
    table = []
    for name, column in zip(defined, values_of(found.reshape(len(first), -1, 2)).T, strict=True):
        values, cases, groups = column[np.isfinite(column)], labels.take(first[np.isfinite(column)]), []
        for number, label in enumerate(classes):
            inside = cases.y == number
            groups.append({"class": label, "patients": values[inside].tolist()})
            if min(len(set(cases.groups[side])) for side in (inside, ~inside)) > 1:
                effect, margin, p = (float(part[0]) for part in contrast(values[:, None], inside, cases.groups)[:3])
                groups[-1] |= {"mean": float(values[inside].mean()), "deviation": float(values[inside].std(ddof=1))}
                groups[-1] |= {"effect": effect, "interval": [effect - margin, effect + margin], "p": p}
        table.append({"name": name, "classes": groups})
    return table


def bands(windows: Bands, support: Floats, cohort: Cohort, classes: list[str]) -> list[dict[str, Any]]:
    """The bands, most important first: how much each adds to the true class's probability in held-out patients."""
    explained = ~np.isnan(support[:, 0])
    importance = np.average(support[explained], axis=0, weights=cohort.labels.take(explained).weights())
    means = class_means(cohort.rows.corrected, cohort.labels)
    found = []
    for number in np.argsort(-importance):
        low, high = float(windows.low[number]), float(windows.high[number])
        level = means[:, span(cohort.rows.axis, low, high)].mean(axis=1)
        found.append(
            {
                "center": float(windows.center[number]),
                "low": low,
                "high": high,
                "importance": float(importance[number]),
                "highest_in": classes[level.argmax()],
                "lowest_in": classes[level.argmin()],
            }
        )
    return found


def biomarkers(
    sample: Sample, windows: Bands, classes: list[str], assignments: list[Assignment], seed: int
) -> list[dict[str, Any]]:
    from ramangraph.ml.biomarkers import FALSE_DISCOVERY_RATE, biomarkers

    cohort = sample.cohort.take(sample.cohort.kept)
    folds = assign_folds(cohort.labels.y, cohort.labels.groups, 5, seed)
    training = [train for train, _ in splits_of(folds)]
    return [
        band
        | {
            "class": classes[band["class"]],
            "discovered": band["q"] <= FALSE_DISCOVERY_RATE,
            "candidates": [row._asdict() for row in candidates(assignments, band["center"])],
        }
        for band in biomarkers(cohort.rows.corrected, cohort.rows.axis, windows, cohort.labels, training, seed)
    ]


def maps(catalog: Catalog) -> list[dict[str, Any]]:
    silhouettes = (float(catalog.rows["silhouette"].iat[pixels[0]]) for pixels in catalog.maps)
    return [
        {
            "pixels": len(pixels),
            "tissue": int((catalog.rows["reason"].iloc[pixels] != "substrate").sum()),
            "silhouette": None if np.isnan(silhouette) else silhouette,
            "doubtful": silhouette < DOUBTFUL_BELOW,
        }
        for pixels, silhouette in zip(catalog.maps, silhouettes, strict=True)
    ]


def methods(axis: Floats, catalog: Catalog, settings: Settings) -> dict[str, Any]:
    return {
        "axis": {"low": float(axis[0]), "high": float(axis[-1]), "points": len(axis)},
        "calibrated_instruments": sorted({calibration.instrument for calibration in catalog.calibrations}),
        "settings": {name: part for name, part in settings.plain().items() if name not in _NOT_METHODS}
        | {"cleaning": settings.cleaning.described()},
    }
