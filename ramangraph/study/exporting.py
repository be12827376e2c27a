"""Write a study's spectra, peaks and features as tables."""

from pathlib import Path

import numpy as np
import pandas as pd

from ramangraph.cypher.catalog import files_read, origin_of, read_intensities
from ramangraph.cypher.results import read_peaks
from ramangraph.gds_jobs.jobs import JOBS, why_stale
from ramangraph.gds_jobs.runner import bring_up_to_date
from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.loaders.writing import check_not_an_input, write_spectra, write_table
from ramangraph.ml.graphs import CENTRALITIES
from ramangraph.spectra.core import Spectra
from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.own_bands import areas, values_of
from ramangraph.spectra.scaling import emsc
from ramangraph.study.unmixing import with_labels

# What can be exported, and the jobs that must be up to date for it.
EXPORTS = {"raw": (), "cleaned": (), "peaks": ("peaks",), "features": ("features",), "bands": ("quality",)}


def export(workspace: Workspace, what: str, out: Path) -> list[Path]:
    check_not_an_input(out, files_read(workspace.database))
    bring_up_to_date(workspace, [JOBS[name] for name in EXPORTS[what]])
    if what == "raw":
        return _raw(workspace, out)
    if what == "cleaned":
        everything, cleaning = np.arange(len(workspace.rows)), workspace.settings.cleaning
        values = workspace.transformed("Cleaning spectra", everything, lambda rows: rows.corrected)
        values = emsc(values, values.mean(axis=0), cleaning.emsc_order) if cleaning.emsc else values
        write_spectra(Spectra(values, workspace.common_axis(), _meta(workspace), kind=workspace.catalog.kind), out)
    else:
        write_table({"peaks": _peaks, "features": _features, "bands": _bands}[what](workspace), out)
    return [out]


def _meta(workspace: Workspace) -> pd.DataFrame:
    """The metadata. Where a patient's files are its surfaces, they are named, or they would merge on loading."""
    rows, meta = workspace.rows, workspace.catalog.meta
    several = rows.groupby("patient")["surface"].transform("nunique") > 1
    number = rows.groupby(["patient", "file"])["surface"].rank("dense").astype(int)
    names = rows["file"].where(number == 1, rows["file"] + " " + number.astype(str))
    meta = meta.assign(surface=meta["surface"].combine_first(names.where(several).astype(object)))
    return meta.loc[:, meta.notna().any()]


def _raw(workspace: Workspace, out: Path) -> list[Path]:
    """A table holds one axis, so each native axis gets a file: `raw-1.csv`, `raw-2.csv` and so on."""
    catalog, meta, written = workspace.catalog, _meta(workspace), []
    by_axis = workspace.rows.groupby("axis", sort=False).indices
    suffix = ".csv.gz" if out.name.lower().endswith(".csv.gz") else out.suffix
    for number, (key, positions) in enumerate(by_axis.items(), 1):
        values = np.concatenate([part for _, part in read_intensities(workspace.database, catalog, positions)])
        rows = workspace.rows.iloc[positions]
        as_loaded = np.lexsort([rows["row"], pd.factorize(rows["source"])[0]])
        written.append(out if len(by_axis) == 1 else out.with_name(f"{out.name.removesuffix(suffix)}-{number}{suffix}"))
        write_spectra(
            Spectra(values, catalog.axes[key], meta.iloc[positions], kind=catalog.kind)[as_loaded],
            written[-1],
        )
    return written


def _peaks(workspace: Workspace) -> pd.DataFrame:
    peaks = read_peaks(workspace.database, workspace.rows["spectrum"].tolist())
    return (
        origin_of(workspace.rows)
        .iloc[peaks["row"]]
        .assign(**{name: peaks[name] for name in ("position", "height", "width")})
    )


def _bands(workspace: Workspace) -> pd.DataFrame:
    if not (bands := workspace.settings.bands):
        raise RamangraphError('study.toml has no [bands]. Add some, as in "1003/1445" = "1003 / 1445".')
    everything = np.arange(len(workspace.rows))
    values = workspace.transformed("Measuring bands", everything, lambda rows: values_of(areas(rows, bands)))
    origin = origin_of(workspace.rows).assign(kept=workspace.rows["kept"])
    return with_labels(
        origin, pd.DataFrame(values, columns=list(bands)), workspace.catalog.meta.drop(columns="patient")
    )


def _features(workspace: Workspace) -> pd.DataFrame:
    keys, tables = (
        workspace.rows["spectrum"],
        [origin_of(workspace.rows), workspace.rows[["quality", "kept", "reason"]]],
    )
    for job, prefix in (("features", "fastrp"), ("latents", "latent"), ("similarity", "knn_fastrp")):
        stored = {} if why_stale(JOBS[job], workspace) else workspace.results(job).embeddings("Spectrum")
        if stored:
            nodes = pd.DataFrame(stored.values(), pd.Index(keys).get_indexer(list(stored)))
            vectors = pd.DataFrame(nodes["vector"].tolist(), nodes.index).add_prefix(f"{prefix}_")
            tables += [nodes.filter(CENTRALITIES), vectors]
    return pd.concat(tables, axis=1).sort_index()
