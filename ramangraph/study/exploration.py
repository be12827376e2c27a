"""The study-wide results as the report draws them: latents, the similarity graph and clusters."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from ramangraph.gds_jobs import jobs
from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.ml.components import Components
from ramangraph.ml.scoring import mean_by
from ramangraph.spectra.arrays import rounded
from ramangraph.study.planning import texts, varies

_MOST_DRAWN = 3000


def exploration(workspace: Workspace, target: str, shown: Iterable[str]) -> dict[str, Any]:
    """Only results that are up to date, so that no figure contradicts the scores beside it."""
    fresh = [name for name in shown if not jobs.why_stale(jobs.JOBS[name], workspace)]
    found: dict[str, Any] = {name: dict(workspace.records[name].summary) for name in fresh}
    meta, positions = workspace.catalog.meta, workspace.sample(_MOST_DRAWN)
    if "latents" in found:
        stored = workspace.results("latents").embeddings("Spectrum")
        latents = np.array([stored[key]["vector"] for key in workspace.keys(positions)])
        plane = np.pad(Components.fit(latents, 2).transform(latents), ((0, 0), (0, 1)))[:, :2]
        found["latents"] |= {
            "plane": rounded(plane.T),
            "labels": texts(meta[target]).fillna("not given")[positions].tolist(),
        }
    for of, level in (("spectra", "spectrum"), ("patients", "patient")):
        if of in found.get("clusters", {}):
            members = workspace.results("clusters").members(level.title(), "Cluster")
            cluster = workspace.rows[level].map(members).where(workspace.rows["kept"])
            # One spectrum of every cluster, however small, beside the even sample.
            drawn = np.union1d(positions, cluster.dropna().drop_duplicates().index)
            rows = workspace.prepared(drawn, workspace.common_axis())
            counted = cluster.notna() & ~workspace.rows[level].where(cluster.notna()).duplicated()
            columns = {target: meta[target], "instrument": meta["instrument"], "axis": _axis_names(workspace)}
            found["clusters"][of] = found["clusters"][of] | {
                "axis": rounded(rows.axis, 6),
                "means": rounded(mean_by(rows.corrected, cluster[drawn].to_numpy(int))),
                "agreement": [
                    _agreement(name, cluster[counted].astype(int), texts(column)[counted].fillna("not given"))
                    for name, column in columns.items()
                    if 1 < column.nunique() <= 30 and not varies(column, workspace.rows[level]).any()
                ],
            }
    return found


def _axis_names(workspace: Workspace) -> pd.Series:
    return pd.Series(pd.factorize(workspace.rows["axis"])[0] + 1).map("axis {}".format)


def _agreement(name: str, cluster: pd.Series, values: pd.Series) -> dict[str, Any]:
    from sklearn.metrics import adjusted_rand_score

    table = pd.crosstab(cluster, values)
    return {
        "column": name,
        "adjusted_rand": float(adjusted_rand_score(pd.factorize(values)[0], cluster)),
        "values": table.columns.tolist(),
        "counts": table.to_numpy().tolist(),
    }
