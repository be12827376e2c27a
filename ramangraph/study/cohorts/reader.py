"""What the pages, the command line and `Study` ask about patients. Beside a running job, answers stay consistent."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import pandas as pd

from ramangraph.cypher import runs
from ramangraph.cypher.catalog import counts
from ramangraph.cypher.cohorts import delete_cohort, save_cohort
from ramangraph.gds_jobs.profiles import fingerprint
from ramangraph.loaders.metadata import folded, plain, written
from ramangraph.spectra.errors import RamangraphError
from ramangraph.study.cohorts.selection import Filter, Patients, are_numbers, number_in
from ramangraph.study.molecules import assignments
from ramangraph.study.session import Session
from ramangraph.study.settings import read_settings

_Result = TypeVar("_Result")
_MOST_CHOICES, _LONGEST_NAME = 200, 100


class Reader:
    """It can save and delete cohorts. For all else the server refuses writes, and ends queries after `seconds`."""

    def __init__(self, session: Session, seconds: float | None = None) -> None:
        self._session, self._seconds = session, seconds

    def select(self, cohort: Sequence[str]) -> pd.DataFrame:
        def read(patients: Patients) -> pd.DataFrame:
            table = patients.select(cohort)
            table.attrs["of"] = counts(patients.database)["patients"]
            return table

        return self._read(read)

    def compare(self, first: Sequence[str], second: Sequence[str], band: float | None) -> dict[str, Any]:
        from ramangraph.study.cohorts.comparison import compare

        folder = self._session.folder
        return self._read(lambda own: compare(own, first, second, band, assignments(folder, own.study["kind"])))

    def patient(self, patient: str, band: float | None) -> dict[str, Any]:
        from ramangraph.study.cohorts.patient import described

        return self._read(lambda own: described(own, patient, read_settings(self._session.folder), band))

    def overview(self) -> dict[str, Any]:
        """The counts, the saved cohorts, the latest runs, and a `state` that changes when the study does."""
        return self._read(
            lambda own: {
                **counts(own.database),
                "saved": own.saved,
                "history": runs.history(own.database),
                "state": runs.state(own.database),
            }
        )

    def choices(self, *cohorts: Sequence[str]) -> tuple[dict[str, Any], list[list[Filter]]]:
        """What can be filtered on, with the values to choose from; and the filters of some cohorts."""

        def read(patients: Patients) -> tuple[dict[str, Any], list[list[Filter]]]:
            values, classes = patients.values(patients.shown), (patients.model or {}).get("classes", [])
            fields = {
                name: _choice(name, values.get(name, list(classes)), name in patients.columns)
                for name in patients.fields
            }
            span = patients.axis[[0, -1]].tolist() if "points" in patients.profiles else None
            return {"fields": fields, "span": span, "saved": patients.saved}, list(map(patients.filters, cohorts))

        return self._read(read)

    def saved(self) -> dict[str, list[str]]:
        return self._read(lambda patients: patients.saved)

    def is_stale(self) -> bool:
        settings = read_settings(self._session.folder)
        return self._read(lambda own: own.profiles.get("fingerprint") != fingerprint(own.study["edits"], settings))

    def save(self, name: str, cohort: Sequence[str], *, replace: bool = False) -> str:
        """What is saved is the filters, so the cohort grows with the study. Returns the name."""
        if not 0 < len(name := plain(name)) <= _LONGEST_NAME:
            raise RamangraphError(f"A cohort needs a name of up to {_LONGEST_NAME} characters.")
        if self._read(lambda patients: patients.is_filter(name)):
            raise RamangraphError(f"The name {name!r} reads as a filter. Choose another.")
        filters = self.select(cohort).attrs["filters"]
        if not replace and any(folded(own) == folded(name) and old != filters for own, old in self.saved().items()):
            raise RamangraphError(
                f"Another cohort is saved as {name!r}. Choose another name, or delete that one first."
            )
        with self._session.reading(seconds=self._seconds) as database:
            save_cohort(database, folded(name), name, filters)
        return name

    def delete(self, name: str) -> None:
        with self._session.reading(seconds=self._seconds) as database:
            if not delete_cohort(database, folded(name)):
                raise RamangraphError(f"There is no saved cohort {name!r}.")

    def _read(self, read: Callable[[Patients], _Result]) -> _Result:
        with self._session.reading(read_only=True, seconds=self._seconds) as database:
            return runs.consistently(database, lambda: read(Patients(database)))


def _choice(name: str, values: list[Any], is_column: bool) -> dict[str, Any]:
    is_number = name != "patient" and are_numbers(values) and (len(values) != 2 or not is_column) and name != "cluster"
    if is_number or name == "date":
        ends = values if name == "date" else sorted(n for n in map(number_in, values) if n is not None)
        hint = " to ".join(f"{end:.4g}" if is_number else str(end) for end in (ends[0], ends[-1])) if ends else ""
        return {"is_column": is_column, "ordered": True, "hint": hint}
    return {"is_column": is_column, "values": list(map(written, values)) if len(values) <= _MOST_CHOICES else None}
