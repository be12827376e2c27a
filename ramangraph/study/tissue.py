"""Every pixel of every map: its held-out prediction, a band's intensity, and its tissue cluster."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ramangraph.cypher.results import Results
from ramangraph.gds_jobs import jobs
from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.loaders.writing import write_table
from ramangraph.spectra.arrays import Floats, Ints
from ramangraph.spectra.prepared import Prepared
from ramangraph.study.evaluation import Validation
from ramangraph.study.planning import texts


def pixels_of(validation: Validation, cluster: pd.Series, band: float) -> pd.DataFrame:
    """A row for each pixel, indexed by position. Substrate has no `predicted`, `probability` or `band`."""
    catalog, maps = validation.catalog, validation.catalog.maps
    positions = np.concatenate(maps)
    pixels = catalog.meta.loc[positions, ["patient", "x", "y"]].assign(
        map=np.repeat(np.arange(len(maps)) + 1, list(map(len, maps))),
        file=catalog.rows["file"],
        label=validation.target.codes,
        cluster=cluster,
    )
    tissue = np.sort(positions[catalog.rows["reason"].to_numpy()[positions] != "substrate"])
    fold = validation.held_out_fold(tissue)
    parts = [_predicted(validation, tissue[fold == number], number, band) for number in np.unique(fold)]
    return pixels.join(pd.concat(parts))


def _predicted(validation: Validation, positions: Ints, fold: int, band: float) -> pd.DataFrame:
    name, axis = validation.chosen, validation.cohort.rows.axis

    def work(rows: Prepared) -> Floats:
        found = validation.held_out.pipelines[fold].predict_proba(rows, [name])[name]
        height = rows.corrected[:, np.abs(axis - band) <= 8].mean(axis=1)
        return np.column_stack([found.argmax(axis=1), found.max(axis=1), height])

    found = validation.workspace.transformed("Predicting every pixel", positions, work, axis)
    return pd.DataFrame(found, positions, ["predicted", "probability", "band"])


def clusters(workspace: Workspace) -> pd.Series:
    """Each spectrum's tissue cluster, if those are up to date."""
    stale = jobs.why_stale(jobs.JOBS["heterogeneity"], workspace)
    members = {} if stale else workspace.results("heterogeneity").members("Spectrum", "TissueCluster")
    return workspace.rows["spectrum"].map(members).astype(float)


def store_unannotated(validation: Validation, pixels: pd.DataFrame, results: Results) -> None:
    """Where the target belongs to the pixel, the pixels that lack one get a prediction too."""
    rest = pixels[(pixels["label"] < 0) & pixels["predicted"].notna()]
    keys, calls = (
        validation.catalog.rows["spectrum"][rest.index].tolist(),
        validation.calls(rest["predicted"], rest["probability"]),
    )
    results.link_predictions(validation.chosen, "Spectrum", list(zip(keys, calls, strict=True)))


def heterogeneity(validation: Validation, cluster: pd.Series, summary: dict[str, Any]) -> dict[str, Any]:
    """The job's summary, with each cluster's share of each patient and class, and the colours of its views."""
    target = validation.target
    label = texts(target.codes.map(dict(enumerate(target.classes)))).fillna("not given")
    patient = validation.catalog.rows["file" if validation.independent else "patient"]
    shares = pd.crosstab([label, patient], cluster, normalize="index")
    return summary | {
        "view_clusters": cluster[summary["drawn"]].astype(int).tolist(),
        "view_labels": label[summary["drawn"]].tolist(),
        "patient_shares": shares,
        "class_shares": shares.groupby(level=0).mean(),
    }


def write_keys(folder: Path, curves: dict[str, Any]) -> None:
    """The tables that name patients stand beside the report, so that the report itself can be shared."""
    for name in ("maps", "shares", "predictions", "folds"):
        (folder / f"{name}.csv").unlink(missing_ok=True)
        if name in curves:
            write_table(curves[name], folder / f"{name}.csv")
    if "pixels" in curves:
        write_table(curves["pixels"].drop_duplicates("map")[["map", "patient", "file"]], folder / "maps.csv")
        if "heterogeneity" in curves:
            shares = curves["heterogeneity"]["patient_shares"].rename(columns="cluster {:.0f}".format)
            write_table(shares.rename_axis(["class", "patient"]).reset_index(), folder / "shares.csv")
