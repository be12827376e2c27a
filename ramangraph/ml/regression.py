"""Calibrations of a numeric target. Each is a linear reading of a spectrum, and a curve from the target to that."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Literal, cast

import numpy as np

from ramangraph.ml.explanation import windows
from ramangraph.ml.folds import Labels, inner_splits
from ramangraph.ml.pls import PartialLeastSquares
from ramangraph.spectra.arrays import Floats
from ramangraph.spectra.axes import span
from ramangraph.spectra.prepared import Prepared
from ramangraph.spectra.scaling import scale

Shape = Literal["linear", "log", "saturating"]
_MOST_COMPONENTS = 20
_BAND_REACH = 8.0  # cm-1


@dataclass(frozen=True)
class Curve:
    """It passes through 0 with a slope of 1, and bends at about `knee`."""

    shape: Shape = "linear"
    knee: float = 1.0

    def __call__(self, amounts: Floats) -> Floats:
        if self.shape == "linear":
            return amounts
        bent = np.maximum(amounts, 0) / self.knee
        return np.asarray(self.knee * (np.log1p(bent) if self.shape == "log" else bent / (1 + bent)))

    def inverse(self, responses: Floats) -> Floats:
        """Huge where the curve never gets that high."""
        if self.shape == "linear":
            return responses
        bent = responses / self.knee
        return np.asarray(
            self.knee * (np.expm1(np.minimum(bent, 100)) if self.shape == "log" else bent / np.maximum(1 - bent, 1e-40))
        )


@dataclass(frozen=True)
class Regression:
    view: Literal["as measured", "scaled", "amounts"]
    coefficients: Floats
    intercept: float
    curve: Curve
    span: tuple[float, float]  # of the training targets
    details: dict[str, float]

    def response(self, rows: Prepared) -> Floats:
        """It should equal the curve at the true amount."""
        return np.asarray(_view(rows, self.view) @ self.coefficients + self.intercept)

    def predict(self, rows: Prepared) -> Floats:
        """A bent curve says nothing outside its calibrated range, so its answers stop there."""
        found = self.curve.inverse(self.response(rows))
        return found if self.curve.shape == "linear" else np.asarray(np.clip(found, *self.span))


def spans_decades(amounts: Floats) -> bool:
    """A dilution series, in which errors in the target's own units would count only the highest level."""
    return bool(
        amounts.min() >= 0
        and amounts.any()
        and amounts.max() >= 100 * np.quantile(np.unique(amounts[amounts > 0]), 0.1, method="lower")
    )


def natural_curve(amounts: Floats) -> Curve:
    return Curve("log", float(amounts[amounts > 0].min())) if spans_decades(amounts) else Curve()


def fit_regression(name: str, rows: Prepared, amounts: Floats, labels: Labels, seed: int) -> Regression:
    """`name` is one of the catalogue's `REGRESSIONS`."""
    weights, ends = balanced(labels), (float(amounts.min()), float(amounts.max()))
    curve = natural_curve(amounts)
    if name == "mean" or ends[0] == ends[1]:
        mean = float(np.average(curve(amounts), weights=weights))
        return Regression("as measured", np.zeros(len(rows.axis)), mean, curve, ends, {})
    if name.startswith("band_"):
        return _band(cast(Shape, name.removeprefix("band_")), rows, amounts, weights)
    targets = curve(amounts)[:, None]
    if name == "unmixing":
        count = rows.extras["amounts"].shape[1]
        coefficients, intercept = PartialLeastSquares.fit(rows.extras["amounts"], targets, count, weights).linear(count)
        return Regression("amounts", coefficients[:, 0], float(intercept[0]), curve, ends, {})

    views: tuple[Literal["as measured", "scaled"], ...] = ("as measured", "scaled")
    errors, tables = np.zeros((len(views), _MOST_COMPONENTS)), [_view(rows, view) for view in views]
    for train, test in inner_splits(labels, seed):
        for error, values in zip(errors, tables, strict=True):
            inner = PartialLeastSquares.fit(values[train], targets[train], _MOST_COMPONENTS, weights[train])
            error += (inner.predictions(values[test], _MOST_COMPONENTS) - targets[test])[..., 0] ** 2 @ weights[test]
    # The fewest components that come within 2% of the best.
    count, best = np.argwhere(1.02 * errors.min() >= errors.T)[0]
    coefficients, intercept = PartialLeastSquares.fit(tables[best], targets, count + 1, weights).linear(count + 1)
    return Regression(views[best], coefficients[:, 0], float(intercept[0]), curve, ends, {"components": int(count) + 1})


def balanced(labels: Labels) -> Floats:
    """Every patient counts the same."""
    return np.asarray(1 / np.bincount(labels.patients)[labels.patients])


def band_signal(rows: Prepared, center: float) -> Floats:
    return np.asarray(rows.corrected @ _band_reader(rows.axis, center))


def _band_reader(axis: Floats, center: float) -> Floats:
    reader = np.zeros(len(axis))
    reader[span(axis, center - _BAND_REACH, center + _BAND_REACH)] = 1
    return np.asarray(reader / reader.sum())


def _band(shape: Shape, rows: Prepared, amounts: Floats, weights: Floats) -> Regression:
    """The band and the knee whose curve leaves least of the band's variance unexplained."""
    centers = windows(rows.axis, rows.corrected.mean(axis=0)).center
    readers = np.array([_band_reader(rows.axis, center) for center in centers])
    signals, weights = rows.corrected @ readers.T, weights / weights.sum()
    positive = amounts[amounts > 0]
    bends = shape != "linear" and amounts.min() >= 0
    curves = (
        [Curve(shape, k) for k in np.geomspace(positive.min() / 3, positive.max() * 10, 40).tolist()]
        if bends
        else [Curve()]
    )
    expected = np.array([curve(amounts) for curve in curves])
    x, y = expected - (expected @ weights)[:, None], signals - weights @ signals
    slopes = (x * weights) @ y / (x**2 @ weights)[:, None]
    fits = slopes**2 * (x**2 @ weights)[:, None] / (weights @ y**2 + 1e-300)
    knee, band = np.unravel_index(fits.argmax(), fits.shape)
    slope = float(slopes[knee, band]) or 1.0
    blank = float(weights @ (signals[:, band] - slope * expected[knee]))
    details = {"center": float(centers[band]), "slope": slope, "blank": blank, "r2": float(fits[knee, band])}
    ends = float(amounts.min()), float(amounts.max())
    return Regression("as measured", readers[band] / slope, -blank / slope, curves[knee], ends, details)


def _view(rows: Prepared, view: str) -> Floats:
    if view == "amounts":
        return rows.extras["amounts"]
    values = rows.corrected.astype(float)
    return scale(values) if view == "scaled" else values
