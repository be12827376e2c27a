"""Tables and curves about a validation, as plain values. None names a patient."""

from typing import Any

import numpy as np

from ramangraph.cypher.catalog import Catalog
from ramangraph.ml.folds import Labels, assign_folds
from ramangraph.ml.pipeline import Cohort
from ramangraph.ml.scoring import mean_by
from ramangraph.ml.segmentation import DOUBTFUL_BELOW
from ramangraph.ml.validation import splits_of
from ramangraph.spectra.arrays import Floats, rounded
from ramangraph.spectra.axes import resample, span
from ramangraph.spectra.peaks import Bands
from ramangraph.study.cohorts import Sample
from ramangraph.study.molecules import Assignment, candidates
from ramangraph.study.settings import Settings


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


def roc(pooled: Floats, units: Labels, classes: list[str]) -> list[dict[str, Any]]:
    """Each class against the rest. Each patient counts the same."""
    from sklearn.metrics import auc, roc_curve

    weights = 1 / np.bincount(units.patients)[units.patients]
    curves = []
    for number in np.unique(units.y):
        false, true, _ = roc_curve(units.y == number, pooled[:, number], sample_weight=weights)
        curves.append({"class": classes[number], "auc": auc(false, true), "fpr": rounded(false), "tpr": rounded(true)})
    return curves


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
        "settings": settings.model_dump(mode="json", exclude={"id", "schedule", "columns"}),
    }
