"""A stored summary of each patient's spectra, so that a cohort costs the same however many there are."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import maximum_filter1d

from ramangraph.cypher.database import Row
from ramangraph.cypher.results import Results
from ramangraph.gds_jobs.settings import JobSettings, digest
from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.loaders.metadata import NUMBER_COLUMNS
from ramangraph.ml.folds import sample_evenly
from ramangraph.spectra import own_bands
from ramangraph.spectra.arrays import Floats, Ints
from ramangraph.spectra.axes import spacing
from ramangraph.spectra.prepared import Prepared

MOST_PATIENTS = 20_000
MOST_SPECTRA_EACH = 400
PEAK_REACH = 6.0  # cm-1


def fingerprint(edits: int, settings: JobSettings) -> str:
    """It tells whether the profiles are stale with no look at the spectra."""
    return digest([edits, settings.cleaning.plain(), settings.quality.plain(), settings.peaks.plain(), settings.bands])


def store_profiles(workspace: Workspace, results: Results) -> dict[str, Any]:
    catalog, bands = workspace.catalog, workspace.settings.bands
    summary = {"fingerprint": fingerprint(catalog.edits, workspace.settings)}
    patient, ids = pd.factorize(workspace.rows["patient"])
    if len(ids) > MOST_PATIENTS:
        return summary
    kept, axis = workspace.kept, workspace.common_axis()
    chosen = kept[sample_evenly(patient[kept], each=MOST_SPECTRA_EACH)]
    sums, done = np.zeros((len(ids), 2 * len(axis) + 2 * len(bands))), 0
    for rows in workspace.batches("Summarising patients", chosen, axis):
        found = np.hstack([rows.corrected, _has_peak(rows), own_bands.areas(rows, bands).reshape(len(rows), -1)])
        part = pd.DataFrame(found).groupby(patient[chosen[done : done + len(rows)]]).sum()
        sums[part.index] += part.to_numpy()
        done += len(rows)
    means, peaks, areas = np.hsplit(sums / np.bincount(patient[chosen])[:, None], [len(axis), 2 * len(axis)])
    own = own_bands.values_of(areas.reshape(len(ids), -1, 2))

    tissue = np.bincount(patient, workspace.rows["reason"] != "substrate")
    spectra, passed = np.bincount(patient), np.bincount(patient[kept]) / tissue
    columns = _spectrum_columns(workspace, patient)
    shared = {"start": float(axis[0]), "step": spacing(axis)}

    def profile(number: int) -> Row:
        return shared | {
            "name": f"profile of {ids[number]}",
            "spectra": int(spectra[number]),
            "quality": round(float(passed[number]), 4),
            "intensities": means[number].tolist(),
            "peaks": peaks[number].round(4).tolist(),
            **{f"band {name}": float(v) for name, v in zip(bands, own[number], strict=True) if np.isfinite(v)},
            **{f"column {name}": values.get(number) for name, values in columns.items()},
        }

    results.link_profiles((ids[number], profile(number)) for number in range(len(ids)))
    return summary | shared | {"points": len(axis), "bands": list(bands), "columns": list(columns)}


def _has_peak(rows: Prepared) -> Floats:
    step, found = spacing(rows.axis), np.zeros(rows.corrected.shape, np.float32)
    points = np.rint((rows.peaks["position"] - rows.axis[0]) / step).astype(int)
    found[rows.peaks["row"], points.clip(0, len(rows.axis) - 1)] = 1
    return np.asarray(maximum_filter1d(found, 2 * round(PEAK_REACH / step) + 1))


def _spectrum_columns(workspace: Workspace, patient: Ints) -> dict[str, dict[int, list[Any]]]:
    """Each patient's distinct values of the columns that vary from spectrum to spectrum."""
    columns = {}
    for name, level in workspace.catalog.levels.items():
        if level == "spectrum" and name not in NUMBER_COLUMNS:
            values = workspace.catalog.meta[name].dropna().infer_objects()
            values = values if pd.api.types.is_numeric_dtype(values) else values.astype(str)  # a list has one type
            columns[name] = {key: own.unique().tolist() for key, own in values.groupby(patient[values.index])}
    return columns
