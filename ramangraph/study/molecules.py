"""Molecules that may lie behind a band: the papers' assignments, and the user's own. They are only candidates."""

import csv
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from ramangraph.cypher.results import Results
from ramangraph.gds_jobs.jobs import StudyJob
from ramangraph.gds_jobs.settings import digest
from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.loaders.files import File, blaming
from ramangraph.loaders.metadata import measure
from ramangraph.loaders.sheets import read_sheet
from ramangraph.spectra.errors import RamangraphError

TOLERANCE = 6.0  # cm-1
_PAPERS = {
    "apollo": "Raman-based machine-learning platform reveals unique metabolic differences "
    "between IDHmut and IDHwt glioma",
    "potts": "Superparamagnetic Clustering of Diabetes Patients Raman Spectra",
    "vesicle": "Identification of extracellular vesicles from their Raman spectra via self-supervised learning",
}


class Assignment(NamedTuple):
    low: float
    high: float
    molecule: str
    source: str


def assignments(folder: Path, kind: str) -> list[Assignment]:
    """The papers', which are for Raman alone, then those in the study's folder."""
    rows = csv.DictReader(Path(__file__).with_name("assignments.csv").read_text(encoding="utf-8").splitlines())
    found = [Assignment(float(row["low"]), float(row["high"]), row["molecule"], _PAPERS[row["paper"]]) for row in rows]
    if kind == "infrared":
        found.clear()
    for file in filter(Path.exists, (folder / "assignments.csv", folder / "assignments.xlsx")):
        with blaming(file):
            found += [_own(row, number, file.name) for number, row in read_sheet(File.at(file)).rows.items()]
    return found


def _own(row: dict[str, str | None], number: int, file: str) -> Assignment:
    cells = [row.get(name) or row.get("shift") or "" for name in ("low", "high")]
    ends = sorted(end for end in map(measure, cells) if end is not None)
    if not (molecule := row.get("molecule")) or len(ends) < 2:
        raise RamangraphError(f"Row {number} needs a `molecule`, and a `shift` or a `low` and a `high`.")
    if ends[0] < 10:
        raise RamangraphError(f"Row {number} reads as {ends[0]:g} cm-1. Write shifts with no thousands separator.")
    return Assignment(ends[0], ends[1], molecule, row.get("source") or file)


def candidates(known: list[Assignment], shift: float) -> list[Assignment]:
    return [row for row in known if row.low - TOLERANCE <= shift <= row.high + TOLERANCE]


def molecules_job(folder: Path) -> StudyJob:
    def work(workspace: Workspace, results: Results) -> dict[str, Any]:
        known = assignments(folder, workspace.catalog.kind)
        results.create("Molecule", [{"key": name, "name": name} for name in dict.fromkeys(a.molecule for a in known)])
        bands = workspace.results("features").nodes("Band")
        links = [{"band": band["key"], **a._asdict()} for band in bands for a in candidates(known, band["center"])]
        results.link_molecules(links)
        return {"assignments": len(links)}

    return StudyJob("molecules", (), work, ("features",), other_inputs=partial(assignment_inputs, folder))


def assignment_inputs(folder: Path, workspace: Workspace) -> dict[str, str]:
    return {"the band assignments": digest(assignments(folder, workspace.catalog.kind))}
