"""Least squares of spectra on references, backgrounds and a polynomial."""

from typing import NamedTuple

import numpy as np

from ramangraph.spectra.arrays import Floats, compiled, map_chunks
from ramangraph.spectra.axes import covered, resample, span
from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.unmixing.references import References, Unmixing

_FEWEST_SPARE_POINTS = 16
# The share of a reference's length that nothing else in the fit can imitate.
_BARELY_DISTINCT, _NOT_DISTINCT = 0.15, 1e-4


class Fit(NamedTuple):
    """Per spectrum. All but `amounts` are sums of squares."""

    amounts: Floats
    fitted: Floats
    residual: Floats
    slow: Floats  # the part of the residual that is as broad as a band
    fast: Floats  # the residual as its second differences give it, which no band reaches


class Design:
    """The fit for one axis. Spectra stay on their own points, because interpolation would colour their noise."""

    def __init__(self, references: References, axis: Floats, settings: Unmixing) -> None:
        shared = axis[covered(references.axis, axis)]
        low, high = settings.crop
        self.points = span(axis, max(low, shared.min(initial=np.inf)), min(high, shared.max(initial=-np.inf)))
        self.names, self.axis, self._non_negative = references.names, axis[self.points], settings.non_negative
        terms = len(references.names) + len(references.backgrounds) + settings.polynomial + 1
        if len(self.axis) < terms + _FEWEST_SPARE_POINTS:
            raise RamangraphError(
                f"The spectra ({axis[0]:.0f} to {axis[-1]:.0f} cm-1) and the references ({references.axis[0]:.0f} to "
                f"{references.axis[-1]:.0f} cm-1) share only {len(self.axis)} points within the crop."
            )
        self.spectra = resample(references.spectra.astype(float), references.axis, self.axis)
        backgrounds = resample(references.backgrounds.astype(float), references.axis, self.axis)
        nuisance = orthonormal(np.vstack([polynomials(self.axis, settings.polynomial), backgrounds]))
        distinct = self.spectra - self.spectra @ nuisance.T @ nuisance
        self.lengths = np.linalg.norm(distinct, axis=1)
        self._check(distinct)
        directions, self._triangle = np.linalg.qr(distinct.T / self.lengths)
        self.basis = np.vstack([directions.T, nuisance])
        self._inverse = np.linalg.inv(self._triangle)
        self.readers = (
            self._inverse @ directions.T / self.lengths[:, None]
        )  # a plain amount is a row times the spectrum
        self._block = _band_width(distinct)

    def fit(self, values: Floats) -> Fit:
        """`values` lie on the whole axis that the design was made for."""

        def work(rows: slice) -> tuple[Floats, ...]:
            with np.errstate(invalid="ignore"):
                amounts, coefficients, residuals = self.solve(values[rows, self.points])
            powers = self.powers(residuals)
            amounts[~np.isfinite(powers[0])] = np.nan
            return amounts, (coefficients**2).sum(axis=1), *powers

        return Fit(*map(np.concatenate, zip(*map_chunks(work, len(values), 64), strict=True)))

    def solve(self, values: Floats) -> tuple[Floats, Floats, Floats]:
        """The amounts, the fit's coordinates in `basis`, and the residuals, for values on `axis`."""
        residuals, count = values.astype(np.float64), len(self.names)
        coefficients = residuals @ self.basis.T
        amounts = coefficients[:, :count] @ self._inverse.T
        if self._non_negative:
            _pivot_to_non_negative(amounts, self._inverse @ self._inverse.T)
            coefficients[:, :count] = amounts @ self._triangle.T
        residuals -= coefficients @ self.basis
        return amounts / self.lengths, coefficients, residuals

    def powers(self, residuals: Floats) -> Floats:
        """(3, spectra): `Fit`'s `residual`, `slow` and `fast`."""
        return _powers(residuals, self._block)

    def signal(self, amounts: Floats) -> Floats:
        """The squared length of each sum of references."""
        return np.asarray(np.maximum((amounts @ (self.spectra @ self.spectra.T) * amounts).sum(axis=1), 0))

    def _check(self, distinct: Floats) -> None:
        """Refuse references that cannot be told apart, and describe those that barely can in `warnings`."""
        self.warnings: list[str] = []
        for name, length, spectrum in zip(self.names, self.lengths, self.spectra, strict=True):
            if length <= _NOT_DISTINCT * np.linalg.norm(spectrum):
                raise RamangraphError(f"The reference {name!r} holds nothing but background and polynomial.")
        units, named = distinct / self.lengths[:, None], set[frozenset[int]]()
        for own in range(len(units)) if len(units) > 1 else ():
            others = np.delete(np.arange(len(units)), own)
            shares = np.linalg.lstsq(units[others].T, units[own])[0]
            left = np.linalg.norm(units[own] - shares @ units[others])
            family = frozenset([own, *others[np.abs(shares) >= 0.25 * np.abs(shares).max()].tolist()])
            if left < _BARELY_DISTINCT and family not in named:
                named.add(family)
                listed = " and ".join(repr(self.names[number]) for number in sorted(family))
                if left < _NOT_DISTINCT:
                    raise RamangraphError(f"The references {listed} are collinear. Leave one out.")
                self.warnings.append(
                    f"The references {listed} are nearly collinear: their errors are {1 / left:.0f} times "
                    "those of distinct ones, though their sum may still be sound."
                )


def polynomials(axis: Floats, order: int) -> Floats:
    scaled = 2 * (axis - axis[0]) / (axis[-1] - axis[0]) - 1
    return np.asarray(np.polynomial.legendre.legvander(scaled, max(order, 0)).T[: order + 1])


def orthonormal(rows: Floats) -> Floats:
    """Rows that span the same space. A row that adds nothing is dropped."""
    units = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-300)
    _, sizes, directions = np.linalg.svd(units, full_matrices=False)
    return np.asarray(directions[sizes > 1e-6])


def _band_width(references: Floats) -> int:
    """In points: the shift at which the references lose half their likeness to themselves."""
    points = references.shape[1]
    units = references / np.linalg.norm(references, axis=1, keepdims=True)
    likeness = np.fft.irfft(np.abs(np.fft.rfft(units, 2 * points)) ** 2).mean(axis=0)
    return int(np.clip(np.argmax(likeness < 0.5), 4, max(4, points // 16)))


@compiled
def _pivot_to_non_negative(amounts: Floats, covariance: Floats) -> None:
    """From plain to non-negative least squares, in place, by Murty's principal pivoting.

    Each row of the tableau is an amount, or the force that holds one at zero. None may be negative.
    """
    count = amounts.shape[1]
    tableau, held = np.empty((count, count + 1)), np.empty(count, np.bool_)
    for row in amounts:
        tolerance = 1e-13 * np.abs(row).max()
        tableau[:, :count], tableau[:, count], held[:] = covariance, row, False
        for _ in range(1000 * count):  # the bound is only for rounding; exact pivots cannot cycle
            pivot = 0
            while pivot < count and not tableau[pivot, count] < -tolerance:
                pivot += 1
            if pivot == count:
                break
            size = tableau[pivot, pivot]
            tableau[pivot, pivot] = -1.0
            for column in range(count + 1):
                tableau[pivot, column] /= -size
            for other in range(count):
                if other != pivot:
                    factor, tableau[other, pivot] = tableau[other, pivot], 0.0
                    for column in range(count + 1):
                        tableau[other, column] += factor * tableau[pivot, column]
            held[pivot] = not held[pivot]
        for number in range(count):
            row[number] = 0.0 if held[number] or tableau[number, count] < 0 else tableau[number, count]


@compiled
def _powers(residuals: Floats, block: int) -> Floats:
    points = residuals.shape[1]
    powers = np.empty((3, len(residuals)))
    for row in range(len(residuals)):
        values, whole, slow, fast = residuals[row], 0.0, 0.0, 0.0
        for start in range(0, points, block):
            total = 0.0
            for point in range(start, min(start + block, points)):
                total += values[point]
                whole += values[point] ** 2
                if point > 1:
                    fast += (values[point - 2] - 2 * values[point - 1] + values[point]) ** 2
            slow += total**2 / block
        powers[0, row], powers[1, row], powers[2, row] = whole, slow, fast / 6
    return powers
