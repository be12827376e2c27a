"""A study's jobs, its own among them: which there are, their state, and running them."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ramangraph.cypher.catalog import counts, read_catalog
from ramangraph.cypher.database import Database
from ramangraph.cypher.runs import Record
from ramangraph.gds_jobs.jobs import JOBS, Job, why_stale
from ramangraph.gds_jobs.runner import bring_up_to_date, run_job
from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.spectra.errors import RamangraphError
from ramangraph.study.amounts import amounts_job
from ramangraph.study.inbox import load_inbox
from ramangraph.study.molecules import molecules_job
from ramangraph.study.reporting import report_job
from ramangraph.study.request import Request
from ramangraph.study.session import Session
from ramangraph.study.settings import Settings, create_settings, read_settings
from ramangraph.study.targets import check_request, is_numeric

SMALL_STUDY = 20_000  # spectra; up to here, `analyze` runs every job


@contextmanager
def workspace_of(session: Session, settings: Settings, *, may_be_empty: bool = False) -> Iterator[Workspace]:
    """It holds the study's turn to write."""
    with session.writing() as database:
        catalog = read_catalog(database)
        if not (len(catalog) or may_be_empty):
            raise RamangraphError(f"The study in {session.folder} has no spectra yet. Add some with `ramangraph load`.")
        yield Workspace(database, catalog, settings, session.progress)


def run(session: Session, names: Sequence[str]) -> list[str]:
    schedule = read_settings(session.folder).schedule
    if schedule.inbox:
        create_settings(session.folder)
    with session.held():
        problem = load_inbox(session, schedule) if schedule.inbox else ""
        with workspace_of(session, read_settings(session.folder), may_be_empty=True) as workspace:
            known = _jobs(session, workspace)
            if unknown := [name for name in names if name not in (*known, "all")]:
                raise RamangraphError(f"There is no job {unknown[0]!r}. Choose {', '.join(known)}.")
            wanted = [job for name, job in known.items() if not names or name in names or "all" in names]
            ran = bring_up_to_date(workspace, wanted) if len(workspace.catalog) else []
    if problem:
        raise RamangraphError(problem)
    return ran


def evaluate(session: Session, request: Request, *, every_job: bool) -> dict[str, Any]:
    settings = read_settings(session.folder)
    with workspace_of(session, settings) as workspace:
        check_request(workspace.catalog.meta, request)
        known = _jobs(session, workspace)
        wanted = ["quality", *known.keys() & {"amounts"}, *["profiles"] * bool(request.cohort)]
        every_job = every_job and not is_numeric(workspace.catalog.meta, request)  # its report shows no other
        wanted += ["heterogeneity", "profiles"] * every_job
        if every_job and len(workspace.catalog) <= SMALL_STUDY:
            wanted = [name for name in known if name != "report"]
        bring_up_to_date(workspace, [known[name] for name in wanted])
        run_job(workspace, report_job(session.folder, settings, request))
        return dict(json.loads((session.folder / "report" / "results.json").read_text(encoding="utf-8")))


def status(session: Session, database: Database) -> dict[str, Any]:
    workspace = Workspace(database, read_catalog(database), read_settings(session.folder), session.progress)
    jobs = {
        name: {"stale": why_stale(job, workspace), "last": workspace.records.get(name, Record()).last}
        for name, job in (_jobs(session, workspace) if len(workspace.catalog) else {}).items()
    }
    if "similarity" in workspace.records and "similarity" in jobs:
        jobs["similarity"]["summary"] = workspace.records["similarity"].summary
    if "inbox" in workspace.records:
        jobs["inbox"] = {"stale": None, "last": workspace.records["inbox"].last}
    return {**counts(database), "columns": workspace.catalog.levels, "jobs": jobs}


def _jobs(session: Session, workspace: Workspace) -> dict[str, Job]:
    """The report is a job from the first evaluation on, and repeats the last request."""
    folder, record = session.folder, workspace.records.get("report")
    jobs = JOBS | {"molecules": molecules_job(folder)}
    if workspace.catalog.references:
        jobs["amounts"] = amounts_job(folder)
    if record is None or record.id is None:
        return jobs
    return jobs | {"report": report_job(folder, read_settings(folder), Request(**record.settings["request"]))}
