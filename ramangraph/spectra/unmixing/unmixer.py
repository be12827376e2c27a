"""Amounts, their errors, and a pass or a fail for each spectrum."""

from typing import Any

import numpy as np
import pandas as pd

from ramangraph.spectra.arrays import Floats, Ints, Mask
from ramangraph.spectra.core import Spectra
from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.unmixing.fitting import Design, Fit
from ramangraph.spectra.unmixing.noise import ENOUGH_SPECTRA, Noise, with_one
from ramangraph.spectra.unmixing.references import VERDICT, References, Unmixing
from ramangraph.spectra.unmixing.table import Table, error_units

REASONS = {
    "invalid": "missing values",
    "empty": "no component detected",
    "misfit": "residual above the noise",
    "noisy": "SRI too low",
}
_DETECTED, _SURE = 3, 5  # standard errors
_HARMLESS = 1 / 3  # of the stated error


def control_of(names: list[str], settings: Unmixing) -> int | None:
    folded = [name.casefold() for name in names]
    if settings.control and settings.control.casefold() not in folded:
        raise RamangraphError(f"The control {settings.control!r} is none of the references: {', '.join(names)}.")
    return folded.index(settings.control.casefold()) if settings.control else None


def spread_evenly(count: int, most: int = ENOUGH_SPECTRA) -> Ints:
    """The positions of a sample."""
    return np.sort(np.random.default_rng(0).permutation(count)[:most])


class Unmixer:
    """For spectra on the axis of `sample`, which shows their noise. `blanks` show its colour, if there are any."""

    def __init__(self, references: References, sample: Spectra, settings: Unmixing, blanks: Spectra | None) -> None:
        self._settings, self._control = settings, control_of(references.names, settings)
        self.design = Design(references, sample.axis, settings)
        values = sample.intensities[spread_evenly(len(sample)), self.design.points]
        values = values[np.isfinite(values).all(axis=1) & (values != values[:, :1]).any(axis=1)]
        self.noise = Noise.estimate(self.design, values if len(values) else self.design.spectra, blanks)
        self.table = Table(self.design, self.noise, settings)

    def amounts(self, values: Floats) -> pd.DataFrame:
        """A row per spectrum: each name, `<name>_se`, `<name>_ratio` if there is a control, and the `VERDICT`."""
        design, noise, names = self.design, self.noise, self.design.names
        with np.errstate(divide="ignore", invalid="ignore"):
            fit = design.fit(values)
            # Intensities hold seven digits, so no residual means less than their rounding.
            residual = np.maximum(fit.residual, 1e-14 * fit.fitted)
            terms, signal = with_one(fit.amounts), design.signal(fit.amounts)
            level = residual / (terms @ noise.residuals)
            errors = np.sqrt(terms @ np.einsum("tii->ti", noise.covariances) * level[:, None])
            # Like references may be detected together, though neither is by itself.
            total_error = np.sqrt(terms @ (noise.covariances @ design.lengths @ design.lengths) * level)
            rfe, sri = (np.sqrt(part / (part + residual + 1e-300)) for part in (fit.fitted, signal))
            detected = self.detected(fit.amounts, errors)
            found = detected.any(axis=1)
            least = np.full(len(values), np.nan)
            least[found] = self.table.look_up(detected[found])
            is_empty = ~found & ~(fit.amounts @ design.lengths > _DETECTED * total_error)
            failures = [~np.isfinite(residual), is_empty, self._misfits(fit, detected), ~(sri >= least)]

        columns: dict[str, Any] = dict(zip(names, fit.amounts.T, strict=True))
        columns |= {f"{name}_se": column for name, column in zip(names, errors.T, strict=True)}
        if self._control is not None:
            control = np.where(fit.amounts > _SURE * errors, fit.amounts, np.nan)[:, self._control]
            columns |= {f"{name}_ratio": columns[name] / control for name in names if name != names[self._control]}
        reason = np.select(failures, range(len(REASONS)), -1)
        verdict = rfe, sri, least, reason < 0, pd.Categorical.from_codes(reason, list(REASONS.values()))
        return pd.DataFrame(columns | dict(zip(VERDICT, verdict, strict=True)))

    @staticmethod
    def detected(amounts: Floats, errors: Floats) -> Floats:
        """The amounts, with 0 for those that noise could explain."""
        return np.where(amounts > _DETECTED * errors, amounts, 0)

    def _misfits(self, fit: Fit, detected: Floats) -> Mask:
        """Whether the residual holds more than noise, and enough of it to matter.

        Part of a missing component shows in the residual. As much again may have gone into the amounts.
        """
        excess = np.sqrt(np.maximum(fit.slow - self.noise.usual_slow * fit.fast, 0))
        reach = np.linalg.norm(self.design.readers, axis=1) / error_units(self.design, detected)
        harm = excess * np.sqrt(np.mean(reach**2, axis=1))
        return np.asarray(
            (fit.slow > self.noise.most_slow * fit.fast) & (harm > _HARMLESS * self._settings.error / 100)
        )
