"""Peaks per surface, and the study's bands with their GDS scores."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ramangraph.cypher.results import Results, read_peaks, replace_peaks
from ramangraph.gds_jobs.scores import graph_scorer
from ramangraph.gds_jobs.settings import JobSettings
from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.ml.graph_features import common_bands, pooled_over_bands
from ramangraph.ml.graphs import CENTRALITIES, band_heights, peak_graph
from ramangraph.spectra.arrays import Ints
from ramangraph.spectra.core import Spectra
from ramangraph.spectra.peaks import Peaks, find_peaks
from ramangraph.spectra.workers import spread


def found_peaks(workspace: Workspace, batches: list[Ints]) -> Iterator[Peaks]:
    raw = ([spectra for _, spectra in workspace.raw(positions)] for positions in batches)
    return spread(partial(_peaks_in, workspace.settings), raw)


def _peaks_in(settings: JobSettings, raw: list[Spectra]) -> Peaks:
    parts, done = [], 0
    for spectra in raw:
        parts.append(find_peaks(spectra, settings.cleaning, settings.peaks))
        parts[-1]["row"] += done
        done += len(spectra)
    return np.concatenate(parts)


def store_peaks(workspace: Workspace, positions: Ints, peaks: Peaks, run: str) -> None:
    replace_peaks(workspace.database, run, workspace.keys(positions), peaks)


def store_features(workspace: Workspace, results: Results) -> dict[str, Any]:
    workspace.progress("Scoring the peak graph", 0, 1)
    keys = workspace.keys(workspace.kept)
    peaks = read_peaks(workspace.database, keys)
    bands = common_bands(peaks["position"].astype(float), len(keys))
    if len(bands):
        heights = band_heights(peaks, bands, len(keys))
        scores = graph_scorer(workspace.database, workspace.settings.graph)(peak_graph(heights), len(bands))
        nodes = [
            {
                "key": str(number),
                "number": number,
                "name": f"{bands.center[number]:.0f} cm-1",
                **{name: float(getattr(bands, name)[number]) for name in ("center", "low", "high")},
                "spectra": int(np.count_nonzero(heights[:, number])),
                **dict(zip(CENTRALITIES, scores.centralities[number].tolist(), strict=True)),
                "fastrp": scores.fastrp[number].tolist(),
            }
            for number in range(len(bands))
        ]
        results.create("Band", nodes)
        results.link_peaks(keys, bands)
        pooled = pooled_over_bands(heights, scores)
        centralities = dict(zip(CENTRALITIES, pooled.centralities.T, strict=True))
        results.embed("Spectrum", "peak graph", keys, pooled.fastrp, **centralities)
    workspace.progress("Scoring the peak graph", 1, 1)
    return {"bands": len(bands), "peaks": len(peaks)}
