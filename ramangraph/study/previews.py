"""A few spectra before and after cleaning, to try settings before a long run."""

from dataclasses import replace
from itertools import count
from typing import Any

import numpy as np

from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.loaders.intake import gather
from ramangraph.loaders.layout import Layout, Paths, listed
from ramangraph.spectra.arrays import Ints, rounded
from ramangraph.spectra.cleaning import Cleaning, clean, cropped, is_used, smooth, stages
from ramangraph.spectra.core import Spectra
from ramangraph.spectra.errors import RamangraphError

SHOWN = 6
_MOST_FILES = 3 * SHOWN  # some may turn out not to be spectra


def from_files(paths: Paths, layout: Layout) -> list[tuple[str, Spectra]]:
    """Only the first files are read."""
    seen, layout = count(), replace(layout, independent=True, metadata=None, patient=None)
    intake = gather(listed(paths), layout, only=lambda path: next(seen) < _MOST_FILES)
    if not intake.sources:
        raise RamangraphError(str(intake.failures[0]) if intake.failures else "The first files hold no spectra.")
    rows = [(source, row) for source in intake.sources for row in range(len(source.spectra))]
    return [(f"{source.name} #{row + 1}", source.spectra[row]) for source, row in (rows[n] for n in _spread(len(rows)))]


def from_study(workspace: Workspace) -> list[tuple[str, Spectra]]:
    positions = workspace.kept[_spread(len(workspace.kept))]
    names = (f"{file} #{row + 1}" for file, row in workspace.rows.loc[positions, ["file", "row"]].to_numpy())
    return [(next(names), raw[row]) for _, raw in workspace.raw(positions) for row in range(len(raw))]


def cleaned_stages(name: str, raw: Spectra, settings: Cleaning) -> dict[str, Any]:
    """`removed` is the blank and the baseline together."""
    raw = cropped(raw, settings)
    unblanked = stages(raw.intensities, raw.axis, settings.changed(blank=None, baseline="none")).despiked
    corrected = stages(raw.intensities, raw.axis, settings.changed(non_negative=False)).corrected
    used, cleaned = is_used(raw.axis, settings), clean(raw, settings, emsc=False)
    return {
        "name": name,
        "axis": rounded(cleaned.axis, 6),
        "raw": rounded(raw.intensities[0, used], 5),
        "removed": rounded((smooth(unblanked, raw.axis, settings) - corrected)[0, used], 5),
        "cleaned": rounded(cleaned.intensities[0]),
    }


def _spread(size: int) -> Ints:
    return np.unique(np.linspace(0, size - 1, SHOWN).astype(int))
