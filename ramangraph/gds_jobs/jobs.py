"""Each job's inputs and settings. A result is stale when they differ from those that its Run recorded."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from ramangraph.cypher.results import Results
from ramangraph.cypher.runs import Record
from ramangraph.gds_jobs.clusters import store_clusters
from ramangraph.gds_jobs.heterogeneity import store_heterogeneity
from ramangraph.gds_jobs.latents import store_latents
from ramangraph.gds_jobs.peaks import found_peaks, store_features, store_peaks
from ramangraph.gds_jobs.profiles import fingerprint, store_profiles
from ramangraph.gds_jobs.quality import assessed, store_quality
from ramangraph.gds_jobs.settings import digest
from ramangraph.gds_jobs.similarity import store_similarity, uses_latents
from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.spectra.arrays import Ints

_RESULTS_OF = "the results of"


@dataclass(frozen=True)
class SurfaceJob:
    """Redone only for the surfaces that changed.

    `measure` turns batches of whole surfaces into results, and `store` writes one batch's.
    """

    name: str
    sections: tuple[str, ...]
    measure: Callable[[Workspace, list[Ints]], Iterator[Any]]
    store: Callable[[Workspace, Ints, Any, str], None]
    needs: tuple[str, ...] = ()


@dataclass(frozen=True)
class StudyJob:
    """Redone whole under a new Run, which becomes current only when it is complete. `work` returns a summary."""

    name: str
    sections: tuple[str, ...]
    work: Callable[[Workspace, Results], dict[str, Any]]
    needs: tuple[str, ...] = ()
    request: dict[str, Any] = field(default_factory=dict)  # arguments, kept so that the job can be repeated
    other_inputs: Callable[[Workspace], dict[str, str]] = lambda workspace: {}


Job = SurfaceJob | StudyJob

JOBS: dict[str, Job] = {
    job.name: job
    for job in (
        SurfaceJob("quality", ("cleaning", "quality"), assessed, store_quality),
        SurfaceJob("peaks", ("cleaning", "peaks"), found_peaks, store_peaks),
        StudyJob("features", ("graph",), store_features, ("quality", "peaks")),
        StudyJob("latents", ("latents",), store_latents, ("quality",)),
        StudyJob("similarity", ("similarity", "graph"), store_similarity, ("quality",)),
        StudyJob("clusters", ("clusters",), store_clusters, ("similarity",)),
        StudyJob("heterogeneity", ("heterogeneity",), store_heterogeneity, ("quality",)),
        StudyJob(
            "profiles",
            ("peaks",),
            store_profiles,
            ("quality",),
            other_inputs=lambda own: {"what they summarise": fingerprint(own.catalog.edits, own.settings)},
        ),
    )
}


def needs(job: Job, workspace: Workspace) -> tuple[str, ...]:
    return (*job.needs, "latents") if job.name == "similarity" and uses_latents(workspace) else job.needs


def settings_of(job: Job, workspace: Workspace) -> dict[str, Any]:
    settings = {name: getattr(workspace.settings, name).plain() for name in job.sections}
    if "cleaning" in settings:  # EMSC is applied inside each training fold, and no stored result sees it
        settings["cleaning"] = {k: v for k, v in settings["cleaning"].items() if not k.startswith("emsc")}
    return settings


def inputs(job: Job, workspace: Workspace) -> dict[str, str]:
    """A digest of everything that the job's result depends on, directly or through other jobs, by readable name."""
    found = {f"the {name} settings": digest(values) for name, values in settings_of(job, workspace).items()}
    if isinstance(job, SurfaceJob):
        corrections = workspace.corrections()
        applied = corrections[corrections != 0]
        return found | {
            "the spectra": str(workspace.catalog.revision),
            "the calibration": digest(applied),
            "the maps": digest(list(map(len, workspace.catalog.maps))),
        }
    for name in needs(job, workspace):
        found |= inputs(JOBS[name], workspace)
        found[f"{_RESULTS_OF} {name}"] = str(workspace.records.get(name, Record()).id)
    return found | job.other_inputs(workspace)


def stale_surfaces(job: SurfaceJob, workspace: Workspace) -> dict[int, str]:
    """The stamp that each out-of-date surface should have."""
    rows, settings = workspace.rows, digest(settings_of(job, workspace))
    contents = rows["spectrum"].to_numpy().astype(np.uint64) ^ workspace.corrections()
    for positions in workspace.catalog.maps:  # a sheet can bring the coordinates that make a surface a map
        contents[positions] = ~contents[positions]
    sums = pd.Series(pd.util.hash_array(contents) >> np.uint64(24)).groupby(rows["surface"], sort=False).sum()
    wanted = {key: f"{settings}-{content:x}" for key, content in sums.items()}
    stored = workspace.catalog.surfaces
    return {key: stamp for key, stamp in wanted.items() if stored[key].get(f"{job.name}_stamp") != stamp}


def why_stale(job: Job, workspace: Workspace) -> str | None:
    """None if the job is up to date."""
    record = workspace.records.get(job.name, Record())
    reason = _changes(record.inputs, inputs(job, workspace)) if record.id else "it has not run yet"
    if isinstance(job, StudyJob):
        return reason
    surfaces = len(stale_surfaces(job, workspace))
    count = f"{surfaces} of {len(workspace.catalog.surfaces)} surfaces"
    return f"{reason or 'it was left unfinished'} ({count})" if surfaces else None


def _changes(before: Mapping[str, str], now: Mapping[str, str]) -> str | None:
    changed = [name for name in {**now, **before} if before.get(name) != now.get(name)]
    causes = [name for name in changed if not name.startswith(_RESULTS_OF)] or changed
    return f"{' and '.join(causes)} changed" if changed else None
