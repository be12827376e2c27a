"""A separate cohort, read from files and joined after the study's own spectra."""

import numpy as np
import pandas as pd

from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.loaders.contents import listing
from ramangraph.loaders.intake import gather
from ramangraph.loaders.layout import Layout
from ramangraph.loaders.metadata import bare_id, folded
from ramangraph.ml.folds import Labels, originals
from ramangraph.ml.pipeline import Cohort
from ramangraph.spectra.axes import covered
from ramangraph.spectra.core import Spectra
from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.prepared import Prepared
from ramangraph.study.arrivals import key_of
from ramangraph.study.outsiders import LEAST_COVERAGE, calibrated, in_tissue
from ramangraph.study.planning import constant_level, texts
from ramangraph.study.request import Request
from ramangraph.study.targets import Target, compared


def with_test_cohort(
    workspace: Workspace, own: Cohort, target: Target, request: Request
) -> tuple[Cohort, pd.DataFrame]:
    """The study's rows, then those of the files; and the files' metadata. They may share no patient or spectrum."""
    intake = gather(request.test, Layout(**request.layout or {}))
    if intake.failures:
        raise RamangraphError(str(intake.failures[0]))
    parts = list(calibrated(intake.sources, workspace.catalog.calibrations))
    parts = [part[in_tissue(part)] for part in parts] if workspace.settings.quality.segment else parts
    for part in parts:
        if (part.kind == "infrared") != (workspace.catalog.kind == "infrared"):
            raise RamangraphError(f"{part.meta['file'][0]} and the study are not both Raman or both infrared.")
        if covered(part.axis, own.rows.axis).mean() < LEAST_COVERAGE:
            raise RamangraphError(
                f"{part.meta['file'][0]} covers too little of the study's range, {own.rows.axis[0]:.0f} to "
                f"{own.rows.axis[-1]:.0f} cm-1. Narrow `crop` in study.toml to a range that both cohorts have."
            )
    parts = [part for part in (_scored(part, target, request) for part in parts) if len(part)]
    if not parts:
        raise RamangraphError(f"The test cohort has none of the classes {listing(target.classes, 20)}.")
    meta = pd.concat([part.meta for part in parts], ignore_index=True)
    if not any("patient" in source.spectra.meta for source in intake.sources):
        meta["patient"] = "separate cohort " + meta.index.astype(str)
    known = set(map(bare_id, workspace.rows["patient"].unique()))
    if shared := [patient for patient in meta["patient"].unique() if bare_id(patient) in known]:
        raise RamangraphError(
            f"The test cohort shares patients with the study: {listing(shared)}. It must be separate."
        )

    rows = Prepared.joined([own.rows, workspace.prepare(parts, own.rows.axis)])
    copied = originals(rows.corrected)[len(own.rows) :] < len(own.rows)
    copied |= np.isin([key_of(row) for part in parts for row in part.intensities], workspace.rows["digest"])
    if copied.any():
        raise RamangraphError(
            f"The test cohort shares spectra with the study, for {listing(meta['patient'][copied].unique())}. "
            "It must be separate."
        )

    theirs = _labels(meta, target)
    after = len(own.rows)  # above every code of the study's own
    labels = Labels(
        np.append(own.labels.y, theirs.y),
        *(np.append(getattr(own.labels, n), getattr(theirs, n) + after) for n in ("patients", "units", "groups")),
    )
    return Cohort(rows, labels, np.append(own.kept, np.ones(len(meta), bool))), meta


def _scored(spectra: Spectra, target: Target, request: Request) -> Spectra:
    """The spectra of the compared classes. Only pixels may lack a class."""
    labels = texts(spectra.meta.get(target.name, pd.Series(None, spectra.meta.index)))
    if labels.isna().all() or (labels.isna().any() and target.level != "spectrum"):
        unlabelled = spectra.meta["patient"][labels.isna()].unique()
        raise RamangraphError(f"The test cohort has no {target.name} for {listing(unlabelled)}.")
    spectra.meta[target.name] = labels = compared(labels, request, target.classes)
    return spectra[labels.notna().to_numpy()]


def _labels(meta: pd.DataFrame, target: Target) -> Labels:
    labels = texts(meta[target.name])
    y = pd.Index([folded(name) for name in target.classes]).get_indexer(labels.map(folded))
    if (y < 0).any() or len(set(y)) < 2:
        raise RamangraphError(
            f"The test cohort has the classes {listing(labels.unique())}. It needs two or more, "
            f"all from {listing(target.classes, 20)}."
        )
    patients = pd.factorize(meta["patient"])[0]
    surfaces = pd.MultiIndex.from_arrays(
        [patients, meta.get("surface", meta["file"]).fillna(meta["file"])]
    ).factorize()[0]
    nodes = pd.DataFrame({"patient": patients, "surface": surfaces, "spectrum": meta.index})
    level = "spectrum" if target.level == "spectrum" else constant_level(labels, nodes, target.level)
    return Labels(y, patients, nodes[level].to_numpy(), patients)
