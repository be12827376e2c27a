"""Spectra that are not stored in the study: a separate test cohort, or new patients for a saved model."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from ramangraph.loaders.intake import Source
from ramangraph.ml.segmentation import segment
from ramangraph.spectra.arrays import Mask
from ramangraph.spectra.calibration import Calibration, calibration_for
from ramangraph.spectra.core import Spectra, maps_in

LEAST_COVERAGE = 0.9


def calibrated(sources: Iterable[Source], calibrations: Sequence[Calibration]) -> Iterator[Spectra]:
    """Each file's spectra on the axis that the study would use for them, with `patient` and `file` in `meta`.

    A file that names no patient is one patient.
    """
    for source in sources:
        spectra = source.spectra
        meta = spectra.meta.assign(file=source.name, patient=spectra.meta.get("patient", source.name))
        if not calibrations or "instrument" not in meta:
            yield Spectra(spectra.intensities, spectra.axis, meta, kind=spectra.kind)
            continue
        dates = meta.get("date", [None] * len(meta))
        chosen = [calibration_for(calibrations, *setup) for setup in zip(meta["instrument"], dates, strict=True)]
        for rows in pd.Series(np.arange(len(meta))).groupby([id(c) for c in chosen], sort=False).indices.values():
            calibration = chosen[rows[0]]
            axis = calibration.correct(spectra.axis) if calibration else spectra.axis
            yield Spectra(spectra.intensities[rows], axis, meta.iloc[rows], kind=spectra.kind)


def in_tissue(spectra: Spectra) -> Mask:
    """False for the substrate of each map among one file's calibrated spectra."""
    tissue = np.ones(len(spectra), bool)
    for pixels in maps_in(spectra.meta, spectra.meta.filter(["patient", "surface"])):
        tissue[pixels] = segment(spectra[pixels]).tissue
    return tissue
