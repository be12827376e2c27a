"""Segmentation, and the IQR and PageRank filters. Each spectrum is judged against its own surface alone."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from ramangraph.cypher import gds, loading
from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.ml.graphs import Edges, joined, neighbour_graph
from ramangraph.ml.neighbours import nearest
from ramangraph.ml.segmentation import segment
from ramangraph.spectra.arrays import Floats, Ints
from ramangraph.spectra.axes import common_axis, resample
from ramangraph.spectra.cleaning import Cleaning, clean
from ramangraph.spectra.core import Spectra, plain_records
from ramangraph.spectra.scaling import scale
from ramangraph.spectra.workers import spread

_FEWEST_FOR_QUARTILES = 8
_MOST_FOR_COMPLETE_GRAPH = 100
_NEIGHBOURS = 15
_POINTS_FOR_NEIGHBOURS = 256


def beyond_iqr(values: Floats) -> Floats:
    """The share of each spectrum's points that lie over 1.5 interquartile ranges outside its surface's."""
    if len(values) < _FEWEST_FOR_QUARTILES:
        return np.zeros(len(values))
    low, high = np.quantile(values[:: len(values) // 1000 + 1], [0.25, 0.75], axis=0)
    reach = 1.5 * (high - low)
    return np.asarray((((values < low - reach) | (values > high + reach)) & (reach > 0)).mean(axis=1))


def likeness_graph(values: Floats) -> Edges:
    """Gaussian weights between one surface's spectra, with the median distance as sigma."""
    n = len(values)
    if n > _MOST_FOR_COMPLETE_GRAPH:
        starts = np.arange(0, values.shape[1], -(-values.shape[1] // _POINTS_FOR_NEIGHBOURS))
        values = np.add.reduceat(values, starts, axis=1)
    near, distances = nearest(values, values, n - 1 if n <= _MOST_FOR_COMPLETE_GRAPH else _NEIGHBOURS, np.arange(n))
    apart = distances[distances > 1e-3 * np.sqrt(values.shape[1])]  # copies say nothing about the spread
    sigma = np.median(apart) if len(apart) else np.inf
    return neighbour_graph(near, np.exp(-0.5 * (distances / sigma) ** 2))


class _Batch(NamedTuple):
    """Whole surfaces. Spectra are named by their position in the catalog."""

    raw: list[tuple[Ints, Spectra]]
    surface: pd.Series
    maps: list[Ints]


def assessed(workspace: Workspace, batches: list[Ints]) -> Iterator[pd.DataFrame]:
    """Set `quality`, `kept`, `reason` and `silhouette` in the rows of each batch, and yield them."""
    catalog, limits = workspace.catalog, workspace.settings.quality
    maps = [pixels for pixels in (catalog.maps if limits.segment else ()) if not catalog.independent[pixels[0]]]

    def read(positions: Ints) -> _Batch:
        surface = workspace.rows["surface"][positions]
        return _Batch(list(workspace.raw(positions)), surface, [each for each in maps if each[0] in surface.index])

    for found, tissue, edges in spread(partial(_measured, workspace.settings.cleaning), map(read, batches)):
        ranks = pd.Series(1.0, tissue)
        if len(edges.source):
            with gds.project(workspace.database, edges) as graph:
                ranks[:] = graph.centrality("pageRank")
        by_surface = ranks.groupby(workspace.rows["surface"][tissue])
        quality = (ranks / by_surface.transform("mean")).reindex(found.index)
        is_best = (ranks == by_surface.transform("max")).reindex(found.index, fill_value=False)  # none is emptied
        failures = [quality.isna(), is_best, found.pop("outside") > limits.iqr_share, quality < limits.pagerank_cut]
        reason = np.array(["substrate", None, "iqr", "pagerank", None])[np.select(failures, range(4), 4)]
        found = found.assign(
            quality=quality.round(6), kept=pd.isna(reason), reason=pd.Series(reason, found.index, object)
        )
        for name in found.columns:
            workspace.rows.loc[found.index, name] = found[name]
        yield found


def _measured(cleaning: Cleaning, batch: _Batch) -> tuple[pd.DataFrame, Ints, Edges]:
    """Each spectrum's `silhouette` and share `outside`; and the tissue's positions, with the graph between them."""
    found = pd.DataFrame(np.nan, batch.surface.index, ["silhouette", "outside"])
    is_tissue = pd.Series(True, found.index)
    for pixels in batch.maps:
        parts = [
            (raw.intensities[rows], raw.axis) for places, raw in batch.raw if (rows := np.isin(places, pixels)).any()
        ]
        axis = parts[0][1]
        values = np.concatenate([part if own is axis else resample(part, own, axis) for part, own in parts])
        with threadpool_limits(1, "blas"):  # its matrices are small, and Neo4j is at work beside it
            is_tissue[pixels], found.loc[pixels, "silhouette"] = segment(Spectra(values, axis))
    surfaces = _cleaned_surfaces(batch, is_tissue, cleaning)
    tissue = np.concatenate([places for places, _ in surfaces])
    found.loc[tissue, "outside"] = np.concatenate([beyond_iqr(values) for _, values in surfaces])
    return found, tissue, joined([likeness_graph(values) for _, values in surfaces])


def _cleaned_surfaces(batch: _Batch, is_tissue: pd.Series, cleaning: Cleaning) -> list[tuple[Ints, Floats]]:
    pieces: dict[int, list[tuple[Ints, Floats, Floats]]] = {}
    for places, raw in batch.raw:
        wanted = is_tissue[places].to_numpy()
        places, cleaned = places[wanted], clean(raw[wanted], cleaning, emsc=False, scale="snv", standard=None)
        for surface, rows in pd.Series(places).groupby(batch.surface[places].to_numpy()).indices.items():
            pieces.setdefault(surface, []).append((places[rows], cleaned.axis, cleaned.intensities[rows]))
    surfaces = []
    for parts in pieces.values():
        values = [part[2] for part in parts]
        if any(not np.array_equal(part[1], parts[0][1]) for part in parts):
            axis = common_axis([("a spectrum", part[1]) for part in parts])
            values = [scale(resample(part[2], part[1], axis)) for part in parts]
        surfaces.append((np.concatenate([part[0] for part in parts]), np.concatenate(values)))
    return surfaces


def store_quality(workspace: Workspace, positions: Ints, found: pd.DataFrame, run: str) -> None:
    spectra = found.drop(columns="silhouette").assign(key=workspace.keys(positions))
    surfaces = (
        found["silhouette"].groupby(workspace.keys(positions, "surface")).first().rename_axis("key").reset_index()
    )
    loading.merge(workspace.database, "Spectrum", plain_records(spectra))
    loading.merge(workspace.database, "Surface", plain_records(surfaces))
