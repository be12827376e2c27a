"""The bands that differ between classes, with statistics that count patients and not spectra."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy import stats
from sklearn.feature_selection import chi2, f_classif

from ramangraph.ml.folds import Labels, sample_evenly
from ramangraph.ml.importance import forest_importance
from ramangraph.ml.scoring import mean_by
from ramangraph.ml.threads import side_by_side
from ramangraph.spectra.arrays import Floats, Ints, Mask
from ramangraph.spectra.axes import span
from ramangraph.spectra.peaks import Bands

RANKINGS = ("anova", "chi_squared", "forest")
LEAST_RANKING = 0.2
FALSE_DISCOVERY_RATE = 0.05


class Contrast(NamedTuple):
    """One class against the rest, at each wavenumber."""

    effect: Floats  # Hedges' g
    margin: Floats  # half its 95% interval
    p: Floats
    salience: Floats  # high where a difference is both large and sure
    difference: Floats
    difference_margin: Floats


def rankings(values: Floats, labels: Labels, seed: int) -> Floats:
    """(3, points): each of the `RANKINGS`, scaled to a maximum of 1, on an even sample of every patient."""
    some = sample_evenly(labels.patients * (labels.y.max() + 1) + labels.y, 1500, seed)
    values, labels = values[some].astype(float), labels.take(some)
    found = np.zeros((3, values.shape[1]))
    varies = np.ptp(values, axis=0) > 0
    if 1 < len(np.unique(labels.y)) < len(values) and varies.any():
        scaled = (values[:, varies] - values[:, varies].min(axis=0)) / np.ptp(values[:, varies], axis=0)
        with np.errstate(divide="ignore"):
            tests = [np.nan_to_num(test(scaled, labels.y)[0], posinf=1e30) for test in (f_classif, chi2)]
        found[:, varies] = *tests, forest_importance(scaled, labels, seed)
    return np.asarray(found / np.maximum(found.max(axis=1, keepdims=True), 1e-30))


def contrast(values: Floats, inside: Mask, patients: Ints) -> Contrast:
    """A t test on patients' means: Welch's if each patient is on one side, and paired if each is on both."""
    _, patient = np.unique(patients, return_inverse=True)
    sides = [(np.unique(patient[rows]), mean_by(values[rows], patient[rows])) for rows in (inside, ~inside)]
    sizes = np.array([[len(who)] for who, _ in sides])
    influence, squares = np.zeros((patient.max() + 1, values.shape[1])), np.zeros((2, values.shape[1]))
    for side, (who, means) in enumerate(sides):
        centred = means - means.mean(axis=0)
        influence[who] += (-1) ** side * centred / np.sqrt(len(who) * (len(who) - 1))
        squares[side] = (centred**2).sum(axis=0) + 1e-18
    difference, error = sides[0][1].mean(axis=0) - sides[1][1].mean(axis=0), np.linalg.norm(influence, axis=0) + 1e-9
    # Satterthwaite's degrees of freedom, but no more than equal variances or the number of patients would give.
    freedoms = [
        v.sum(axis=0) ** 2 / (v**2 / (sizes - 1)).sum(axis=0) for v in (squares / sizes / (sizes - 1), 1 / sizes)
    ]
    t = stats.t(np.minimum(np.minimum(freedoms[0], freedoms[1]), patient.max()))
    unit = np.sqrt(squares.sum(axis=0) / (sizes.sum() - 2)) / (1 - 3 / (4 * sizes.sum() - 9))
    effect = difference / unit
    effect_error = np.sqrt((error / unit) ** 2 + effect**2 / (2 * (patient.max() + 1)))
    reach, p = t.ppf(0.975), 2 * t.sf(np.abs(difference) / error)
    return Contrast(effect, reach * effect_error, p, difference**2 / error, difference, reach * error)


def tested_bands(values: Floats, axis: Floats, bands: Bands, labels: Labels) -> list[dict[str, Any]]:
    """Each band's strongest difference. `bands` must have been drawn without the labels.

    Simes' rule joins a band's tests into one p-value, and Benjamini and Hochberg's corrects those.
    """
    classes = np.unique(labels.y)
    classes = classes[1:] if len(classes) == 2 else classes
    effect, margin, p, salience, *_ = np.stack(
        [contrast(values, labels.y == label, labels.groups) for label in classes], axis=1
    )
    found = []
    for low, high in zip(bands.low, bands.high, strict=True):
        points = span(axis, low, high)
        row, column = np.unravel_index(salience[:, points].argmax(), p[:, points].shape)
        best = row, points.start + column
        found.append(
            {
                "center": float(axis[best[1]]),
                "low": float(low),
                "high": float(high),
                "class": int(classes[row]),
                "direction": "higher" if effect[best] > 0 else "lower",
                "effect": float(effect[best]),
                "interval": [float(effect[best] - margin[best]), float(effect[best] + margin[best])],
                "p": float(stats.false_discovery_control(p[:, points].ravel()).min()),
            }
        )
    corrected = stats.false_discovery_control([band["p"] for band in found]).tolist()
    return [band | {"q": q} for band, q in zip(found, corrected, strict=True)]


def biomarkers(
    values: Floats, axis: Floats, bands: Bands, labels: Labels, training: Sequence[Mask], seed: int
) -> list[dict[str, Any]]:
    """The tested bands, best ranked first. `chosen` is the share of the `training` sets in which a band ranks high."""

    def ranked(rows: Mask) -> Floats:
        found = rankings(values[rows], labels.take(rows), seed)
        return np.array([found[:, span(axis, *ends)].max(axis=1) for ends in zip(bands.low, bands.high, strict=True)])

    overall, *by_fold = side_by_side(ranked, [np.ones(len(values), bool), *training])
    chosen = np.mean([found.min(axis=1) > LEAST_RANKING for found in by_fold], axis=0)
    tested = tested_bands(values, axis, bands, labels)
    return [
        tested[band] | dict(zip(RANKINGS, overall[band].tolist(), strict=True)) | {"chosen": float(chosen[band])}
        for band in np.argsort(-overall.mean(axis=1), kind="stable")
    ]
