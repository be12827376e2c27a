"""A study's labelled spectra, ready for the models."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ramangraph.gds_jobs import jobs
from ramangraph.gds_jobs.quality import assessed
from ramangraph.gds_jobs.settings import JobSettings
from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.ml.catalogue import Evaluation
from ramangraph.ml.folds import Labels, joined_groups, originals, sample_evenly
from ramangraph.ml.pipeline import Cohort
from ramangraph.spectra.arrays import Ints
from ramangraph.spectra.axes import FEWEST_POINTS, span
from ramangraph.spectra.core import Spectra
from ramangraph.spectra.corruptions import CORRUPTIONS, FINGERPRINT, corrupt
from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.prepared import Prepared
from ramangraph.study.targets import Target


@dataclass(frozen=True)
class Sample:
    """The spectra that are evaluated: all labelled ones, or an even share of a large study's."""

    cohort: Cohort
    rows: pd.DataFrame  # their rows of the catalog
    meta: pd.DataFrame
    raw: list[Spectra]  # in the same order, in runs that share an axis
    positions: Ints  # in the catalog
    originals: Ints  # the first row that each is a copy of


def own_workspace(workspace: Workspace, settings: JobSettings) -> Workspace:
    """A copy whose spectra are judged by these settings. A recipe must leave the study's stored quality alone."""
    catalog = replace(workspace.catalog, rows=workspace.rows.copy())
    own, job = Workspace(workspace.database, catalog, settings, workspace.progress), jobs.JOBS["quality"]
    assert isinstance(job, jobs.SurfaceJob)
    stale, limits = jobs.stale_surfaces(job, own), settings.quality
    if (
        stale
        and limits.iqr_share == 1
        and not limits.pagerank_cut
        and limits.segment == workspace.settings.quality.segment
    ):
        # No filter drops anything, and the stored segmentation does not depend on the cleaning.
        own.rows["kept"] = own.rows["reason"] != "substrate"
        own.rows.loc[own.rows["kept"], "reason"] = None
    else:
        list(assessed(own, own.whole_surfaces(stale)))
    return own


def sample_of(workspace: Workspace, target: Target, settings: Evaluation, seed: int, *, corrupted: bool) -> Sample:
    labelled = np.flatnonzero(target.codes >= 0)
    stratum = workspace.rows["surface" if target.level != "patient" else "patient"].iloc[labelled]
    if is_grouped := target.group is not None and workspace.catalog.independent.all():
        stratum = target.group.iloc[labelled]
    strata = pd.MultiIndex.from_arrays([stratum, target.codes.iloc[labelled]]).factorize()[0]
    positions = labelled[sample_evenly(strata, settings.most_spectra)]
    rows, cleaning = workspace.rows.iloc[positions].reset_index(drop=True), workspace.settings.cleaning
    axis = workspace.common_axis(labelled)
    raw = [spectra for _, spectra in workspace.raw(positions)]
    prepared = workspace.prepare(raw, axis)

    patients = pd.factorize(rows["patient"], sort=True)[0]
    units = patients if target.level == "patient" else pd.factorize(rows[target.level])[0]
    groups = joined_groups(patients, original := originals(prepared.corrected))
    if target.group is not None:
        named = pd.factorize(target.group.iloc[positions], sort=True)[0]
        groups = joined_groups(groups, np.unique(named, return_index=True)[1][named])
        patients = named if is_grouped else patients
    labels = Labels(target.codes.to_numpy()[positions], patients, units, groups)
    if target.values is None:
        _check_groups(labels, target)
    # Where the target varies within a surface, the outliers of a surface may be exactly the rarer class.
    kept = rows["kept"] | ~rows["kept"].groupby(units).transform("any")
    rows["kept"] = kept
    rows.loc[kept, "reason"] = None

    copies: dict[str, Prepared] = {}
    if corrupted:
        rng, clipped = np.random.default_rng(seed), span(axis, *FINGERPRINT)
        clippable = clipped.stop - clipped.start > 4 * FEWEST_POINTS
        for kind in (kind for kind in CORRUPTIONS if kind != "clipping" or clippable):
            damaged = (corrupt(part, kind, cleaning, rng) for part in _by_surface(raw, rows["surface"].to_numpy()))
            copies[kind] = workspace.prepare(damaged, axis)
    meta = workspace.catalog.meta.iloc[positions].reset_index(drop=True)
    return Sample(Cohort(prepared, labels, kept.to_numpy(), copies), rows, meta, raw, positions, original)


def _check_groups(labels: Labels, target: Target) -> None:
    groups = np.bincount(np.unique([labels.y, labels.groups], axis=1)[0])
    if (groups == 1).any():
        raise RamangraphError(
            f"The patients of the class {target.classes[int(np.argmax(groups == 1))]!r} are all linked by duplicate "
            f"spectra{' or by --group' * (target.group is not None)}, so they count as one, and one cannot be both "
            "learnt and tested. Check for copied files."
        )


def _by_surface(raw: list[Spectra], surfaces: Ints) -> list[Spectra]:
    """Each surface gets an axis error of its own, as if it were measured on another day."""
    parts, start = [], 0
    for spectra in raw:
        cuts = np.flatnonzero(np.diff(surfaces[start : start + len(spectra)])) + 1
        parts += [Spectra(values, spectra.axis) for values in np.split(spectra.intensities, cuts)]
        start += len(spectra)
    return parts
