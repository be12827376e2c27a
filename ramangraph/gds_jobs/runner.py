"""Run jobs so that a failure or a kill leaves the previous result readable. The caller holds the study's lock."""

import platform
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cache
from importlib.metadata import version
from typing import Any

from ramangraph.cypher import loading, runs
from ramangraph.cypher.results import Results
from ramangraph.gds_jobs import jobs
from ramangraph.gds_jobs.jobs import JOBS, Job, StudyJob, SurfaceJob
from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.spectra.errors import RamangraphError

_LIBRARIES = (
    "ramangraph",
    "numpy",
    "scipy",
    "scikit-learn",
    "numba",
    "pybaselines",
    "torch",
    "torch-geometric",
)


@cache
def versions() -> dict[str, str]:
    return {"Python": platform.python_version(), **{name: version(name) for name in _LIBRARIES}}


def bring_up_to_date(workspace: Workspace, wanted: Iterable[Job]) -> list[str]:
    """Run the stale ones among the jobs and all that they need. Returns the names of those that ran."""
    ran = []
    for job in wanted:
        ran += bring_up_to_date(workspace, [JOBS[name] for name in jobs.needs(job, workspace)])
        if jobs.why_stale(job, workspace):
            run_job(workspace, job)
            ran.append(job.name)
    return ran


def run_job(workspace: Workspace, job: Job) -> None:
    settings = jobs.settings_of(job, workspace) | (job.request if isinstance(job, StudyJob) else {})
    with recorded(workspace, job.name, settings, jobs.inputs(job, workspace)) as (run, summary):
        if isinstance(job, SurfaceJob):
            summary["surfaces"] = _run_on_surfaces(workspace, job, run)
        else:
            summary |= job.work(workspace, Results(workspace.database, run))


@contextmanager
def recorded(
    workspace: Workspace, name: str, settings: dict[str, Any], inputs: dict[str, str]
) -> Iterator[tuple[str, dict[str, Any]]]:
    """A Run's id, and the summary to fill in. The Run becomes current, or keeps the error."""
    database, summary = workspace.database, dict[str, Any]()
    run = runs.begin(database, name, inputs=inputs, settings=settings, versions=versions())
    try:
        yield run, summary
        runs.finish(database, run, summary)
    except Exception as error:
        with suppress(RamangraphError):  # the server may be what failed; the next command sweeps
            runs.fail(database, run, f"{type(error).__name__}: {error}")
            runs.sweep(database)
        raise
    runs.sweep(database)
    workspace.records = runs.latest(database)


def _run_on_surfaces(workspace: Workspace, job: SurfaceJob, run: str) -> int:
    stale = jobs.stale_surfaces(job, workspace)
    batches, task = workspace.whole_surfaces(stale), "Finding peaks" if job.name == "peaks" else "Checking quality"
    done, total = 0, sum(map(len, batches))
    workspace.progress(task, done, total)
    for positions, found in zip(batches, job.measure(workspace, batches), strict=True):
        surfaces = dict.fromkeys(workspace.keys(positions, "surface"))
        stamps = [{"key": key, f"{job.name}_stamp": stale[key], f"{job.name}_run": run} for key in surfaces]
        with workspace.database.transaction():
            job.store(workspace, positions, found, run)
            loading.merge(workspace.database, "Surface", stamps)
        for key, stamp in zip(surfaces, stamps, strict=True):
            workspace.catalog.surfaces[key].update(stamp)
        workspace.progress(task, done := done + len(positions), total)
    return len(stale)
