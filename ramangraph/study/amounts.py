"""Unmixing as a job: every stored spectrum's amounts of the study's references."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ramangraph.cypher.catalog import files_read
from ramangraph.cypher.references import reference_nodes, references_of, replace_references
from ramangraph.cypher.results import Results
from ramangraph.gds_jobs.jobs import StudyJob, why_stale
from ramangraph.gds_jobs.runner import bring_up_to_date
from ramangraph.gds_jobs.settings import digest
from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.loaders.references import Files, read_references
from ramangraph.loaders.writing import check_not_an_input, check_table_name, write_table
from ramangraph.spectra.arrays import Ints
from ramangraph.spectra.core import Spectra
from ramangraph.spectra.simulation import is_simulated
from ramangraph.spectra.unmixing.batch import unmix_all
from ramangraph.spectra.unmixing.fitting import Design
from ramangraph.spectra.unmixing.unmixer import control_of
from ramangraph.study.settings import read_settings, update_settings
from ramangraph.study.unmixing import map_pixels, saved_table, split_options, with_labels

TABLE, PAGE = "reliability.csv", "report/amounts.html"


def unmix_study(
    folder: Path, workspace: Workspace, files: tuple[Files, Files, Files], options: dict[str, Any], out: Path | None
) -> pd.DataFrame:
    """`files` are those of the references, the background and the blanks. The same ones again change nothing."""
    (changes, layout), catalog = split_options(options), workspace.catalog
    settings, nodes = workspace.settings.unmixing.changed(**changes), catalog.references
    if any(files) or not nodes:
        nodes = reference_nodes(*read_references(*files, layout))
    # All that can be refused is refused while the study's own references and settings still stand.
    references = references_of(nodes)[0]
    control_of(references.names, settings)
    for axis in catalog.axes.values():
        Design(references, axis, settings)
    if out:
        check_table_name(out)
        check_not_an_input(out, [*files[0], *files[1], *files[2], *files_read(workspace.database)])

    if nodes != catalog.references:
        replace_references(workspace.database, nodes)
    if settings != workspace.settings.unmixing:
        update_settings(folder, unmixing=settings.plain())
    workspace = Workspace(
        workspace.database, replace(catalog, references=nodes), read_settings(folder), workspace.progress
    )
    bring_up_to_date(workspace, [amounts_job(folder)])
    table = amounts_table(workspace)
    if out:
        write_table(table, out)
    table.attrs = {"summary": workspace.records["amounts"].summary, "failures": [], "notes": []}
    return table


def amounts_job(folder: Path) -> StudyJob:
    def work(workspace: Workspace, results: Results) -> dict[str, Any]:
        from ramangraph.report.page import write_amounts

        def read(positions: Ints) -> Iterator[Spectra]:
            for places, spectra in workspace.raw(positions):
                workspace.progress("Unmixing", int(places[0]), len(catalog))
                yield spectra

        catalog = workspace.catalog
        references, blanks = references_of(catalog.references)
        found = unmix_all(
            references, workspace.settings.unmixing, blanks, workspace.setups, read, saved_table(folder / TABLE)
        )
        results.link_amounts(catalog.rows["spectrum"].tolist(), references.names, found.amounts)
        workspace.progress("Unmixing", len(catalog), len(catalog))
        summary = found.summary | {"simulated": is_simulated(catalog.meta), "columns": list(found.amounts)}
        write_table(found.table, folder / TABLE)
        write_amounts(folder / PAGE, summary, map_pixels(found.amounts, catalog.meta, catalog.maps))
        return summary

    return StudyJob("amounts", ("unmixing",), work, other_inputs=reference_inputs)


def reference_inputs(workspace: Workspace) -> dict[str, str]:
    nodes = workspace.catalog.references
    values = np.frombuffer(b"".join(node["axis"] + node["values"] for node in nodes), np.uint8)
    return {
        "the references": digest([digest(values), [node["name"] for node in nodes]]),
        "the spectra": str(workspace.catalog.revision),
        "the calibration": digest(workspace.corrections()[workspace.corrections() != 0]),
    }


def stored_amounts(workspace: Workspace) -> pd.DataFrame:
    """A row for each spectrum of the catalog, with the job's columns."""
    found = (
        workspace.results("amounts")
        .amounts()
        .reindex(workspace.rows["spectrum"], columns=workspace.records["amounts"].summary["columns"])
    )
    return found.reset_index(drop=True).infer_objects()


def amounts_table(workspace: Workspace) -> pd.DataFrame:
    """In the order of the files and their rows."""
    rows, meta = workspace.rows, workspace.catalog.meta
    origin = rows[["file"]].assign(row=rows["row"] + 1)
    table = with_labels(
        origin, stored_amounts(workspace), meta.assign(patient=meta["patient"].mask(workspace.catalog.independent))
    )
    return table.iloc[np.lexsort([rows["row"], pd.factorize(rows["source"])[0]])].reset_index(drop=True)


def drawn_amounts(workspace: Workspace, folder: Path) -> dict[str, Any]:
    """What the report shows of the amounts, if there are any and they are up to date."""
    if not workspace.catalog.references or why_stale(amounts_job(folder), workspace):
        return {}
    maps = workspace.catalog.maps
    pixels = map_pixels(stored_amounts(workspace), workspace.catalog.meta, maps) if maps else []
    return {"amounts": workspace.records["amounts"].summary, "amount_pixels": pixels}
