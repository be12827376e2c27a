"""Figures of merit of a calibration, all from held-out spectra."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ramangraph.ml.folds import Labels
from ramangraph.ml.regression import Regression, balanced, fit_regression, natural_curve
from ramangraph.ml.scoring import mean_by
from ramangraph.ml.threads import side_by_side
from ramangraph.spectra.arrays import Floats, Ints, Mask
from ramangraph.spectra.prepared import Prepared

LIMITS = {"lod": 3.3, "loq": 10.0}  # standard deviations of a blank, as in ICH Q2
_FEWEST_BLANKS = 3


@dataclass(frozen=True)
class Calibrated:
    """One model: per spectrum, what folds that never saw it gave; and its fit to all the spectra."""

    predicted: Floats
    response: Floats
    expected: Floats  # the response that the fold's curve expects
    final: Regression


def calibrated(
    name: str, rows: Prepared, amounts: Floats, labels: Labels, kept: Mask, folds: Ints, seed: int
) -> Calibrated:
    def fitted(fold: int) -> Regression:
        train = kept & (folds != fold)
        return fit_regression(name, rows.take(train), amounts[train], labels.take(train), seed)

    *models, final = side_by_side(fitted, range(folds.max() + 2))
    found = np.empty((3, len(amounts)))
    for fold, model in enumerate(models):
        test = rows.take(folds == fold)
        found[:, folds == fold] = model.predict(test), model.response(test), model.curve(amounts[folds == fold])
    return Calibrated(found[0], found[1], found[2], final)


def errors(predicted: Floats, amounts: Floats, labels: Labels) -> dict[str, Any]:
    """The RMSE of single spectra, and of the mean of each patient's spectra at one level."""
    unit = pd.MultiIndex.from_arrays([labels.patients, amounts]).factorize()[0]
    first = np.unique(unit, return_index=True)[1]
    units = labels.take(first)
    pooled = _rmse(mean_by(predicted, unit), amounts[first], balanced(units), units.groups)
    return {
        "patient": pooled | {"n": len(np.unique(labels.patients))},
        "spectrum": _rmse(predicted, amounts, np.ones(len(amounts)), labels.groups) | {"n": len(amounts)},
    }


def _rmse(predicted: Floats, amounts: Floats, weights: Floats, groups: Ints) -> dict[str, Any]:
    """The interval treats the mean square as chi-squared, with degrees of freedom from how much groups differ."""
    squares, curve = (predicted - amounts) ** 2, natural_curve(amounts)
    mean, group = float(np.average(squares, weights=weights)), np.unique(groups, return_inverse=True)[1]
    variance = (np.bincount(group, weights * (squares - mean)) ** 2).sum() / weights.sum() ** 2
    count = group.max() + 1
    freedom = np.clip(2 * mean**2 * (count - 1) / count / (variance + 1e-300), 1, len(amounts) if count > 9 else count)
    found = {
        "rmse": mean**0.5,
        "interval": np.sqrt(mean * freedom / stats.chi2.ppf([0.975, 0.025], freedom)).tolist(),
        "r2": 1 - mean / float(np.cov(amounts, aweights=weights, bias=True)),
    }
    if curve.shape == "log":
        decades = (curve(predicted) - curve(amounts)) / curve.knee / np.log(10)
        found["rmse_log10"] = float(np.average(decades**2, weights=weights) ** 0.5)
    return found


def beats(first: Floats, second: Floats, amounts: Floats, groups: Ints) -> bool:
    """Whether the first predictions err less than the second, by a t test over groups."""
    curve = natural_curve(amounts)
    gains = mean_by((curve(second) - curve(amounts)) ** 2 - (curve(first) - curve(amounts)) ** 2, groups)
    return bool(gains.mean() > stats.t.ppf(0.975, len(gains) - 1) * stats.sem(gains))


def limits(model: Calibrated, amounts: Floats) -> dict[str, float | None]:
    """The amounts at which the response stands 3.3 and 10 blank deviations high. None past the highest level.

    With too few blanks, the lowest levels stand in. A held-out slope under 1 raises the limits.
    """
    lowest = amounts <= np.sort(amounts)[min(_FEWEST_BLANKS, len(amounts)) - 1]
    slope = np.cov(model.response, model.expected)[0, 1] / max(float(np.var(model.expected, ddof=1)), 1e-300)
    if amounts.min() < 0 or slope <= 0 or not model.final.coefficients.any():
        return dict.fromkeys(LIMITS)
    deviation = np.std((model.response / slope - model.expected)[lowest], ddof=1)
    found = {name: float(model.final.curve.inverse(np.array(times * deviation))) for name, times in LIMITS.items()}
    return {name: limit if limit <= amounts.max() else None for name, limit in found.items()}


def replicate_spread(signal: Floats, predicted: Floats, amounts: Floats, batch: pd.Series) -> dict[str, Any]:
    """How much spectra of one level differ `within` each value of a batch, and how much its means differ `between`."""
    table = pd.DataFrame({"signal": signal, "predicted": predicted, "level": amounts, "batch": batch}).dropna()
    means = table.groupby(["batch", "level"], as_index=False).mean()
    within = [{"value": value, **spread} for value, rows in table.groupby("batch") if (spread := _spread(rows))]
    return {"within": within, "between": _spread(means)}


def _spread(rows: pd.DataFrame) -> dict[str, Any] | None:
    """Deviations pooled over levels. The signal's is a share of its root mean square, so a blank cannot inflate it."""
    rows = rows[rows.duplicated("level", keep=False)]
    if rows.empty:
        return None
    means = rows.groupby("level")[["signal", "predicted"]].transform("mean")
    deviation = np.sqrt(((rows[means.columns] - means) ** 2).sum() / (len(rows) - rows["level"].nunique()))
    size = np.sqrt((means["signal"] ** 2).mean()) + 1e-300
    return {
        "n": len(rows),
        "signal_rsd": float(deviation["signal"] / size),
        "predicted_sd": float(deviation["predicted"]),
    }
