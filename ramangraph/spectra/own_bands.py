"""The user's named band areas, and ratios of them."""

import re
from collections.abc import Mapping

import numpy as np

from ramangraph.spectra.arrays import Floats
from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.prepared import Prepared

Range = tuple[float, float]
Definitions = Mapping[str, Range | float | str]

REACH = 8.0  # cm-1, on each side of a band that is given as one shift
_SHIFTS = re.compile(r"(\d+(?:\.\d+)?)(?:\s*-\s*(\d+(?:\.\d+)?))?")


def ranges(bands: Definitions) -> dict[str, list[Range]]:
    """One range for an area, and two for a ratio."""

    by_name = {name.casefold(): given for name, given in bands.items()}

    def one(name: str, term: Range | float | str) -> Range:
        if isinstance(term, str):
            if shifts := _SHIFTS.fullmatch(term := term.strip()):
                return one(name, (float(shifts[1]), float(shifts[2])) if shifts[2] else float(shifts[1]))
            if isinstance(named := by_name.get(term.casefold(), ""), str) and not _SHIFTS.fullmatch(named):
                raise RamangraphError(f"The band {name!r} uses {term!r}, which is no shift, range or named area.")
            return one(name, named)
        low, high = sorted(term) if isinstance(term, tuple) else (term - REACH, term + REACH)
        if not low < high:
            raise RamangraphError(f"The band {name!r} has no width.")
        return low, high

    return {
        name: [one(name, term) for term in (given.split("/", 1) if isinstance(given, str) else [given])]
        for name, given in bands.items()
    }


def areas(rows: Prepared, bands: Definitions) -> Floats:
    """(rows, bands, 2): the area above the baseline, and its divisor, which is 1 unless the band is a ratio."""
    found, axis = np.ones((len(rows), len(bands), 2)), rows.axis
    edges = np.concatenate([axis[:1], (axis[1:] + axis[:-1]) / 2, axis[-1:]])
    for number, (name, terms) in enumerate(ranges(bands).items()):
        for side, (low, high) in enumerate(terms):
            if low < axis[0] or high > axis[-1]:
                raise RamangraphError(
                    f"In study.toml, the band {name!r} needs {low:g} to {high:g} cm-1, and the cleaned spectra cover "
                    f"{axis[0]:.0f} to {axis[-1]:.0f}."
                )
            widths = np.diff(np.clip(edges, low, high))
            inside = np.flatnonzero(widths)
            found[:, number, side] = rows.above_baseline(inside) @ widths[inside]
    return found


def values_of(found: Floats) -> Floats:
    """From `areas`, or from their means. A ratio to nothing is NaN."""
    return np.asarray(found[..., 0] / np.where(found[..., 1] > 0, found[..., 1], np.nan))
