"""The report as a job, so that `status` and `run` keep it up to date like any other result."""

from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from ramangraph.cypher.results import Results
from ramangraph.cypher.runs import Record
from ramangraph.gds_jobs.jobs import JOBS, StudyJob, inputs
from ramangraph.gds_jobs.settings import digest
from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.spectra.errors import RamangraphError
from ramangraph.study.amounts import drawn_amounts, reference_inputs
from ramangraph.study.molecules import assignment_inputs, assignments
from ramangraph.study.planning import texts
from ramangraph.study.request import Request
from ramangraph.study.settings import Settings
from ramangraph.study.targets import is_numeric, members

SHOWN = ("latents", "similarity", "clusters", "heterogeneity")
Evaluated = tuple[dict[str, Any], dict[str, Any]]  # results.json, and what is only drawn


def report_job(folder: Path, settings: Settings, request: Request) -> StudyJob:
    def work(workspace: Workspace, results: Results) -> dict[str, Any]:
        from ramangraph.report.page import write_report
        from ramangraph.study import tissue

        if gone := [path for path in request.test if not Path(path).exists()]:
            raise RamangraphError(
                f"The report's test cohort {gone[0]} is not there. `evaluate` replaces it, with or without --test."
            )
        evaluated = _amounts if is_numeric(workspace.catalog.meta, request) else _classes
        found, curves = evaluated(folder, workspace, settings, request, results)
        tissue.write_keys(folder / "report", curves)
        write_report(folder / "report", found, curves | drawn_amounts(workspace, folder))
        return {"headline": found["headline"]}

    def other_inputs(workspace: Workspace) -> dict[str, str]:
        meta = workspace.catalog.meta
        return {
            "the metadata": digest({name: texts(meta[name]).tolist() for name in meta.columns}),
            **assignment_inputs(folder, workspace),
            **(
                reference_inputs(workspace)
                | {"the results of amounts": str(workspace.records.get("amounts", Record()).id)}
                if workspace.catalog.references
                else {}
            ),
            **({"the cohort": digest(_members(workspace, request))} if request.cohort else {}),
            **({"the bands": digest(settings.bands)} if settings.bands else {}),
            "the cleaning settings": digest(settings.cleaning.plain()),
            **{
                f"the results of {name}": digest(
                    [workspace.records.get(name, Record()).id, inputs(JOBS[name], workspace)]
                )
                for name in SHOWN
            },
        }

    sections = ("peaks", "graph", "evaluation", "unmixing")
    needs = ("quality", "profiles") if request.cohort else ("quality",)
    return StudyJob("report", sections, work, needs, {"request": asdict(request)}, other_inputs)


def _members(workspace: Workspace, request: Request) -> list[str] | None:
    with suppress(RamangraphError):  # a cohort that is gone makes the report stale, and `run` then says why
        return members(workspace.database, request)
    return None


def _amounts(folder: Path, workspace: Workspace, settings: Settings, request: Request, results: Results) -> Evaluated:
    from ramangraph.study.quantifying import Quantification

    quantification = Quantification(workspace, settings, request)
    found = quantification.results()
    quantification.store(results, found["models"])
    return found, quantification.curves() | {"predictions": quantification.held_out_table()}


def _classes(folder: Path, workspace: Workspace, settings: Settings, request: Request, results: Results) -> Evaluated:
    from ramangraph.study import diagnostics, tissue
    from ramangraph.study.evaluation import Validation
    from ramangraph.study.exploration import exploration
    from ramangraph.study.summaries import mean_spectra

    validation = Validation(workspace, settings, request)
    found = validation.results(assignments(folder, workspace.catalog.kind))
    validation.store(results, found)
    curves = {
        **diagnostics.tables(validation),
        "means": mean_spectra(validation.sample),
        **exploration(workspace, found["target"], SHOWN),
    }
    if workspace.catalog.maps and not request.test:
        cluster = tissue.clusters(workspace)
        curves["pixels"] = tissue.pixels_of(validation, cluster, found["biomarkers"][0]["center"])
        if validation.target.level == "spectrum":
            tissue.store_unannotated(validation, curves["pixels"], results)
        if "heterogeneity" in curves:
            curves["heterogeneity"] = tissue.heterogeneity(validation, cluster, curves["heterogeneity"])
    return found, curves
