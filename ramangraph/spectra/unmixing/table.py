"""The look-up table: the least SRI, by mixture ratio, at which a stated error holds with a stated confidence.

The fit is linear, so noise is drawn in the space of the amounts, and no spectrum is simulated.
"""

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ramangraph.spectra.arrays import Floats, map_chunks
from ramangraph.spectra.unmixing.fitting import Design
from ramangraph.spectra.unmixing.noise import Noise, with_one
from ramangraph.spectra.unmixing.references import LEAST_SRI, Unmixing

_STEPS_PER_DOUBLING = 4
_ABSENT_SHARE = 0.1
_CHECKED_ROWS = 16


def error_units(design: Design, amounts: Floats) -> Floats:
    """What each component's error is a percentage of: its amount or, if that is 0, a tenth of the largest."""
    by_signal = (amounts * design.lengths).max(axis=1, keepdims=True) / design.lengths
    return np.where(amounts > 0, amounts, _ABSENT_SHARE * np.minimum(amounts.max(axis=1, keepdims=True), by_signal))


def least_sri(design: Design, noise: Noise, ratios: Floats, error: float, confidence: float) -> Floats:
    """For each row of `ratios`, the SRI at which the share `confidence` of composite errors lies within `error`."""
    count, size = len(design.names), max(2048, round(200 / (1 - confidence)))
    strata = np.tile(ndtri(0.5 + (np.arange(size) + 0.5) / (2 * size)) ** 2, (count, 1))
    squares, rank = np.random.default_rng(0).permuted(strata, axis=1).astype(np.float32), int(confidence * size)

    def work(rows: slice) -> Floats:
        units = error_units(design, ratios[rows])
        relative = 1 / (count * units[:, :, None] * units[:, None, :])
        # At a strength s, the squared composite error has the covariance steady / s**2 + shot / s.
        steady, shot = noise.covariances[0] * relative, np.tensordot(ratios[rows], noise.covariances[1:], 1) * relative
        a, b = np.einsum("nii->n", steady), np.einsum("nii->n", shot)

        def strength_for(tail: Floats | float) -> Floats:
            return np.asarray((b + np.sqrt(b**2 + 4 * a * error**2 / tail)) / (2 * error**2 / tail))

        shares = np.linalg.eigvalsh(steady + shot * strength_for(ndtri(0.5 + confidence / 2) ** 2)[:, None, None])
        simulated = (shares / shares.sum(axis=1, keepdims=True)).astype(np.float32) @ squares
        simulated.partition(rank)
        amounts = ratios[rows] * strength_for(simulated[:, rank].astype(float))[:, None]
        signal = design.signal(amounts)
        return np.asarray(np.sqrt(signal / (signal + with_one(amounts) @ noise.residuals)))

    return np.concatenate([np.empty(0), *map_chunks(work, len(ratios), 64)])


class Table:
    """Rows are simulated as mixtures call for them: a full grid grows exponentially with the components."""

    def __init__(self, design: Design, noise: Noise, settings: Unmixing) -> None:
        self._design, self._noise, self._settings = design, noise, settings
        self._rows = pd.DataFrame(columns=[*design.names, LEAST_SRI], dtype=float)

    @property
    def rows(self) -> pd.DataFrame:
        return self._rows.sort_values(self._design.names, ascending=False, ignore_index=True)

    def adopt(self, saved: pd.DataFrame) -> bool:
        """Take on a saved table's rows, if some of them come out the same when they are simulated again."""
        if set(saved.columns) != set(self._rows.columns) or saved.empty:
            return False
        saved = saved[self._rows.columns]
        checked = saved.iloc[:: -(-len(saved) // _CHECKED_ROWS)].to_numpy()
        odds = [sri / np.sqrt(1 - sri**2 + 1e-15) for sri in (checked[:, -1], self._simulated(checked[:, :-1]))]
        if agrees := np.allclose(odds[0], odds[1], rtol=0.05):
            self._rows = saved.drop_duplicates(self._design.names)
        return agrees

    def look_up(self, amounts: Floats) -> Floats:
        """Each row needs an amount above 0. The nearest ratio serves."""
        with np.errstate(divide="ignore"):
            steps = np.rint(_STEPS_PER_DOUBLING * np.log2(amounts / amounts.max(axis=1, keepdims=True)))
        names = self._design.names
        wanted = pd.DataFrame(np.exp2(steps / _STEPS_PER_DOUBLING).astype(np.float32), columns=names)
        known = self._rows.astype(dict.fromkeys(names, np.float32))
        new = wanted.drop_duplicates().merge(known, "left", names)
        new = new[new[LEAST_SRI].isna()]
        self._rows = pd.concat([known, new.assign(**{LEAST_SRI: self._simulated(new[names].to_numpy(float))})])
        return np.asarray(wanted.merge(self._rows, "left", names)[LEAST_SRI].to_numpy(float))

    def _simulated(self, ratios: Floats) -> Floats:
        # A measured SRI flatters a spectrum whose amounts came out high, so the true ones may be lower by the error.
        error = self._settings.error / 100
        return least_sri(self._design, self._noise, ratios, error / (1 + error), self._settings.confidence / 100)
