"""An instrument's noise: how it grows with the signal, and how far neighbouring points share it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.fft import dct, idct

from ramangraph.spectra.arrays import Floats
from ramangraph.spectra.core import Spectra
from ramangraph.spectra.unmixing.fitting import Design, orthonormal, polynomials

ENOUGH_SPECTRA = 256
FEWEST_BLANKS = 3
_FEWEST_FOR_COLOUR = 8
_FREQUENCIES_PER_BAND = 32
_TINY = 1e-200


@dataclass(frozen=True)
class Noise:
    """A spectrum's noise is a multiple of this. Its terms are linear in 1 and the amounts."""

    covariances: Floats  # (1 + components, components, components): of the plain amounts
    residuals: Floats  # (1 + components,): the expected sum of squared residuals
    usual_slow: float  # `Fit.slow` over `Fit.fast`, for noise alone
    most_slow: float
    is_shot: bool
    is_white: bool

    @classmethod
    def estimate(cls, design: Design, sample: Floats, blanks: Spectra | None = None) -> Noise:
        """From some spectra on the design's axis. Only what a missing component cannot imitate is used."""
        amounts, coefficients, residuals = design.solve(sample)
        fitted = coefficients @ design.basis
        dark = np.quantile(fitted, 0.001)
        gain = _shot_gain(residuals, np.maximum(fitted - dark, 0))
        variances = 1 + gain * np.maximum(fitted - dark, 0)
        power: Floats = np.ones(1)
        if blanks is not None and len(blanks) >= FEWEST_BLANKS:
            smooth, values = orthonormal(polynomials(blanks.axis, 3)), blanks.intensities[:ENOUGH_SPECTRA].astype(float)
            power = _colour(values - values @ smooth.T @ smooth, smooth)
        elif len(sample) >= _FEWEST_FOR_COLOUR:
            power = _colour(residuals / np.sqrt(variances), design.basis)
        amplitude = np.sqrt(np.interp(_middles(len(design.axis)), _middles(len(power)), power))

        def coloured(rows: Floats) -> Floats:
            return np.asarray(idct(dct(rows, norm="ortho") * amplitude, norm="ortho"))

        # A faint background is the cautious case: the noise then lies on the bands, where it does most harm.
        background = np.quantile(fitted - amounts @ design.spectra, 0.25, axis=0)
        terms = np.vstack([1 + gain * np.maximum(background - dark, 0), gain * np.maximum(design.spectra, 0)])
        readers, left = coloured(design.readers), np.maximum(1 - (coloured(design.basis) ** 2).sum(axis=0), 0.01)
        expected = with_one(amounts) @ terms @ left
        terms *= max(float(np.median((residuals**2).sum(axis=1) / expected)), _TINY)

        draws = coloured(np.random.default_rng(0).standard_normal((ENOUGH_SPECTRA, len(design.axis))))
        draws *= np.sqrt(variances[np.arange(len(draws)) % len(variances)])
        _, slow, fast = design.powers(draws - draws @ design.basis.T @ design.basis)
        logs = np.log(slow / fast)
        return cls(
            np.einsum("ip,tp,jp->tij", readers, terms, readers, optimize=True),
            terms @ left,
            float(np.exp(logs.mean())),
            float(np.exp(logs.mean() + 3 * logs.std())),
            gain > 0,
            len(power) == 1,
        )


def with_one(amounts: Floats) -> Floats:
    return np.column_stack([np.ones(len(amounts)), np.maximum(amounts, 0)])


def _middles(count: int) -> Floats:
    return (np.arange(count) + 0.5) / count


def _shot_gain(residuals: Floats, levels: Floats) -> float:
    """The g of a variance of 1 + g * level, or 0 without clear evidence. Logarithms make a spike harmless."""
    squares, levels = np.diff(residuals, 2)[:, ::3] ** 2, levels[:, 1:-1:3]
    if not (squares.any() and levels.any()):
        return 0.0
    logs = np.log(squares + 1e-6 * np.median(squares, axis=1, keepdims=True) + _TINY)
    gains = np.append(0, np.geomspace(0.03, 3000, 21) / np.quantile(levels[levels > 0], 0.95))
    spreads = np.array([(logs - np.log1p(gain * levels)).var(axis=1).mean() for gain in gains])
    return float(gains[spreads.argmin()]) if logs.size * (1 - spreads.min() / spreads[0]) > 9 else 0.0


def _colour(residuals: Floats, removed: Floats) -> Floats:
    """The noise power in equal bands of frequency, with a mean of 1; one band if it is white.

    What the spectra have in common is not noise, so their leading principal directions are taken out first.
    """
    rows = residuals / np.maximum(np.linalg.norm(np.diff(residuals, 2), axis=1, keepdims=True), _TINY)
    leading = min(5, len(rows) // 3)
    shared = orthonormal(np.linalg.eigh(rows @ rows.T)[1][:, -leading:].T @ rows)
    rows -= rows @ shared.T @ shared
    retained = np.maximum(1 - (dct(np.vstack([removed, shared]), norm="ortho") ** 2).sum(axis=0), 0.01)
    bands = max(1, rows.shape[1] // _FREQUENCIES_PER_BAND)
    starts = np.arange(bands) * rows.shape[1] // bands
    sums = np.add.reduceat(dct(rows, norm="ortho") ** 2, starts, axis=1)
    power = np.median(sums, axis=0) / np.add.reduceat(retained, starts) + _TINY
    power /= power.mean()
    scatter = 1.25 * np.sqrt(2 / _FREQUENCIES_PER_BAND / (len(rows) - leading))
    halves = np.log(power[: max(1, bands // 2)].mean())
    is_white = np.abs(np.log(power)).max() < 0.1 + 4 * scatter and abs(halves) < 0.03 + 4 * scatter / np.sqrt(bands)
    return np.ones(1) if is_white else np.asarray(power)
