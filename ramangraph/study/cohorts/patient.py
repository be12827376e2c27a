"""All that is known of one patient."""

from typing import Any

import numpy as np

from ramangraph.cypher.catalog import read_catalog
from ramangraph.cypher.cohorts import predictions_of, with_literals
from ramangraph.cypher.library import resolved
from ramangraph.gds_jobs.settings import JobSettings
from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.ml.clinical import proportion
from ramangraph.ml.folds import sample_evenly
from ramangraph.spectra.arrays import rounded
from ramangraph.spectra.axes import resample
from ramangraph.spectra.errors import RamangraphError
from ramangraph.study.cohorts.selection import Patients

_MOST_SPECTRA_DRAWN, _MOST_MAPS = 24, 6


def described(patients: Patients, patient: str, settings: JobSettings, band: float | None) -> dict[str, Any]:
    """Maps show the `band`, or else the patient's strongest."""
    database, own = patients.database, patients.select([f"patient = {patient}"]).to_dict("records")
    if not own:
        raise RamangraphError("Name a patient.")
    patient = own[0].pop("patient")
    workspace = Workspace(database, read_catalog(database, patient), settings, lambda task, done, total: None)
    spectra = _spectra(workspace)
    axis = np.array(spectra["axis"])
    band = float(axis[np.mean(spectra["cleaned"], axis=0).argmax()].round()) if band is None else band
    if not axis[0] <= band <= axis[-1]:
        raise RamangraphError(f"The spectra cover {axis[0]:.0f} to {axis[-1]:.0f} cm-1, so there is no band {band:g}.")

    query, parameters = resolved("similar_patients", {"patient": patient})
    near = {row["patient"]: row["distance"] for row in database.run(query, **parameters)}
    others = patients.select([f"patient = {other}" for other in near], patients.columns) if near else None
    return {
        "patient": patient,
        "facts": {name: value for name, value in own[0].items() if value is not None and name != "predicted"},
        "surfaces": _surfaces(workspace),
        "spectra": spectra,
        "band": band,
        "patient_maps": _maps(workspace, band),
        "all_maps": len(workspace.catalog.maps),
        "model": patients.model,
        "predictions": [row | _record(patients.model or {}, row["label"]) for row in predictions_of(database, patient)],
        "similar": []
        if others is None
        else others.assign(distance=others["patient"].map(near)).sort_values("distance").to_dict("records"),
        "cypher": with_literals(query, parameters),
    }


def _record(model: dict[str, Any], label: str | None) -> dict[str, Any]:
    """How often the model was right when it gave this answer to someone held out."""
    if label not in model.get("classes", ()):
        return {}
    number = model["classes"].index(label)
    given = np.reshape(model["confusion"], (len(model["classes"]), -1))[:, number]
    right, total = int(given[number]), int(given.sum())
    return {"right": right, "given": total, "interval": proportion(right / total, total)["interval"]} if total else {}


def _surfaces(workspace: Workspace) -> list[dict[str, Any]]:
    catalog, found = workspace.catalog, []
    columns = [name for name, level in catalog.levels.items() if level == "surface"]
    for key, rows in workspace.rows.groupby("surface", sort=False):
        found.append(
            {
                "surface": catalog.surfaces[key].get("label") or rows["file"].iat[0],
                "instrument": rows["instrument"].iat[0],
                "columns": catalog.meta.loc[rows.index[0], columns].dropna().to_dict(),
                "spectra": len(rows),
                "is_checked": "quality_stamp" in catalog.surfaces[key],
                "substrate": int((rows["reason"] == "substrate").sum()),
                "dropped": int(rows["reason"].isin(["iqr", "pagerank"]).sum()),
            }
        )
    return found


def _spectra(workspace: Workspace) -> dict[str, Any]:
    rows, axis = workspace.rows, workspace.common_axis()
    tissue = np.flatnonzero(rows["reason"] != "substrate")
    drawn = tissue[sample_evenly(rows["surface"].to_numpy()[tissue], _MOST_SPECTRA_DRAWN)][: 2 * _MOST_SPECTRA_DRAWN]
    raw = [spectra for _, spectra in workspace.raw(drawn)]
    return {
        "axis": rounded(axis, 6),
        "raw": rounded(np.vstack([resample(part.intensities, part.axis, axis) for part in raw])),
        "cleaned": rounded(workspace.prepare(raw, axis).corrected),
        "kept": rows["kept"].iloc[drawn].tolist(),
        "of": len(tissue),
    }


def _maps(workspace: Workspace, band: float) -> list[dict[str, Any]]:
    catalog, axis, found = workspace.catalog, workspace.common_axis(), []
    for positions in catalog.maps[:_MOST_MAPS]:
        pixels = catalog.meta.loc[positions, ["x", "y"]].join(catalog.rows[["reason", "kept"]])
        tissue = positions[pixels["reason"] != "substrate"]
        pixels.loc[tissue, "band"] = workspace.transformed(
            "", tissue, lambda rows: rows.corrected[:, np.abs(axis - band).argmin()], axis
        )
        found.append({"name": catalog.surfaces[catalog.rows["surface"].iat[positions[0]]]["name"], "pixels": pixels})
    return found
