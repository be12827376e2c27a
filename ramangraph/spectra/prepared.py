"""Spectra of any axis, cleaned and brought onto one axis for a model."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ramangraph.spectra.arrays import Floats, Ints, Mask, map_chunks
from ramangraph.spectra.axes import covered, resample
from ramangraph.spectra.cleaning import Cleaning, cropped, is_used, scaling_of, smooth, stages
from ramangraph.spectra.core import Spectra
from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.peaks import PeakFinding, Peaks, peaks_of
from ramangraph.spectra.scaling import scale
from ramangraph.spectra.unmixing.fitting import Design
from ramangraph.spectra.unmixing.references import References, Unmixing


@dataclass(frozen=True)
class Prepared:
    """Each row depends on one raw spectrum alone, so rows can be shared between folds.

    The (n, points) float32 arrays are scaled over the measured part of a row, and 0 outside it and in silent regions.
    """

    axis: Floats
    corrected: Floats  # fully cleaned
    smoothed: Floats  # the same with the baseline left in
    measured: Mask
    peaks: Peaks  # found on the native axis
    extras: dict[str, Floats] = field(default_factory=dict)  # other blocks of columns, by name

    def __len__(self) -> int:
        return len(self.corrected)

    def above_baseline(self, points: Ints) -> Floats:
        """Some points of `corrected`, with the baseline back at 0. SNV moves it, which would spoil any ratio."""
        values = self.corrected[:, points]
        return np.asarray(np.where(values == 0, 0, values - self.extras["baseline"]))

    def take(self, rows: Ints | Mask) -> Prepared:
        """Some of the rows, each at most once."""
        chosen = np.arange(len(self))[rows]
        renumbered = np.full(len(self), -1)
        renumbered[chosen] = np.arange(len(chosen))
        peaks = self.peaks[renumbered[self.peaks["row"]] >= 0]
        peaks["row"] = renumbered[peaks["row"]]
        extras = {name: block[chosen] for name, block in self.extras.items()}
        return Prepared(self.axis, self.corrected[chosen], self.smoothed[chosen], self.measured[chosen], peaks, extras)

    @staticmethod
    def joined(parts: Sequence[Prepared]) -> Prepared:
        if len(parts) == 1:
            return parts[0]
        peaks = np.concatenate([part.peaks for part in parts])
        starts = np.cumsum([0, *map(len, parts[:-1])])
        peaks["row"] += np.repeat(starts, [len(part.peaks) for part in parts])
        return Prepared(
            parts[0].axis,
            np.concatenate([part.corrected for part in parts]),
            np.concatenate([part.smoothed for part in parts]),
            np.concatenate([part.measured for part in parts]),
            peaks,
            {name: np.concatenate([part.extras[name] for part in parts]) for name in parts[0].extras},
        )


def prepare(
    raw: Iterable[Spectra],
    axis: Floats,
    cleaning: Cleaning | None = None,
    peaks: PeakFinding | None = None,
    references: References | None = None,
    unmixing: Unmixing | None = None,
) -> Prepared:
    """Clean groups of raw spectra on their native axes, and resample them onto `axis`, in the order given.

    With `references`, each raw spectrum's `amounts` are among the extras.
    """
    raw, cleaning, peaks = list(raw), cleaning or Cleaning(), peaks or PeakFinding()
    rows = Prepared.joined([part for group in raw for part in _parts(group, axis, cleaning, peaks)])
    if references:
        fits = (Design(references, group.axis, unmixing or Unmixing()).fit(group.intensities) for group in raw)
        rows.extras["amounts"] = np.concatenate([fit.amounts for fit in fits])
    return rows


def _parts(raw: Spectra, axis: Floats, cleaning: Cleaning, peaks: PeakFinding) -> list[Prepared]:
    # A baseline depends on where the spectrum ends. Ends that differ would give the instrument away.
    inside = raw.axis[covered(axis, raw.axis)]
    if len(inside) < 2:
        raise RamangraphError(f"{raw!r} lies outside the range {axis[0]:.0f} to {axis[-1]:.0f} cm-1.")
    raw = cropped(raw, cleaning.model_copy(update={"crop": (inside[0], inside[-1])}))
    measured = covered(raw.axis, axis)
    used = measured & is_used(axis, cleaning)
    place = used.cumsum() - 1

    def on_axis(values: Floats) -> Floats:
        return np.where(used, values.astype(np.float32).take(place, axis=1), 0)

    def work(rows: slice) -> Prepared:
        cleaned = stages(raw.intensities[rows], raw.axis, cleaning)
        corrected = resample(cleaned.corrected, raw.axis, axis[used])
        smoothed = resample(smooth(cleaned.despiked, raw.axis, cleaning), raw.axis, axis[used])
        center, size = scaling_of(corrected, axis[used], cleaning)
        return Prepared(
            axis,
            on_axis((corrected - center) / size),
            on_axis(smoothed / size if cleaning.scale == "standard" else scale(smoothed, cleaning.scale)),
            np.tile(measured, (len(corrected), 1)),
            peaks_of(cleaned, raw.axis, cleaning, peaks),
            {"baseline": -center / size},
        )

    return map_chunks(work, len(raw))
