"""The one definition of a cohort: filters such as `age > 60`, or the name under which some were saved."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from json import loads
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ramangraph.cypher import runs
from ramangraph.cypher.catalog import property_name
from ramangraph.cypher.cohorts import Condition, Field, PatientQuery, chosen_model, saved_cohorts
from ramangraph.cypher.database import Database, statement
from ramangraph.loaders.contents import listing
from ramangraph.loaders.dates import iso_dates
from ramangraph.loaders.metadata import GROUPED_OR_DECIMAL, folded, measure, natural, written
from ramangraph.spectra.arrays import Floats
from ramangraph.spectra.errors import RamangraphError

MOST_FILTERS = 500
_OPERATOR = re.compile(r">=|<=|!=|==|[=<>]")
_POINT = re.compile(r"(band|peak) ?(\d+(?:\.\d+)?)")


class Filter(NamedTuple):
    field: str
    operator: str
    value: str

    def __str__(self) -> str:
        return " ".join(self).strip()


class Patients:
    """The study's patients, as they are when this is made. It reads no spectrum."""

    def __init__(self, database: Database) -> None:
        self.database, self.saved = database, saved_cohorts(database)
        self.study, self.model = database.run(statement("schema.study"))[0], chosen_model(database)
        records = runs.latest(database)
        self.profiles = records.get("profiles", runs.Record()).summary
        self.fields = {"patient": Field("patient", "id"), "instrument": Field("instrument")}
        for name, level in loads(self.study["levels"]).items():
            if level != "spectrum":
                self.fields[name] = Field(level, property_name(name))
        self.fields |= {name: Field("spectrum", f"column {name}") for name in self.profiles.get("columns", ())}
        self.columns = list(self.fields)

        derived = {name: Field("profile", name) for name in ("spectra", "quality") if "points" in self.profiles}
        if "patients" in records.get("clusters", runs.Record()).summary:
            derived["cluster"] = Field("cluster")
        if self.model and "level" in self.model:
            answer = "value" if "rmse" in self.model else "label"
            derived["predicted"] = Field("predicted", answer, level=self.model["level"])
        derived |= {name: Field("profile", f"band {name}") for name in self.profiles.get("bands", ())}
        for name, field in derived.items():
            self.fields[f"computed {name}" if folded(name) in self.columns else name] = field

    @property
    def axis(self) -> Floats:
        if "points" not in self.profiles:
            raise RamangraphError(
                "This study has too many patients for summaries of their spectra."
                if self.profiles
                else "The patients' spectra are not summarised yet. `ramangraph run profiles` does it."
            )
        return np.asarray(self.profiles["start"] + self.profiles["step"] * np.arange(self.profiles["points"]))

    @property
    def shown(self) -> list[str]:
        """The fields that can be read without visiting every spectrum."""
        return [name for name, field in self.fields.items() if field.level != "spectrum"]

    def field(self, name: str) -> Field:
        if name in self.fields:
            return self.fields[name]
        point, axis = _POINT.fullmatch(name), self.axis
        if not point or not axis[0] - 1e-6 <= float(point[2]) <= axis[-1] + 1e-6:
            raise RamangraphError(f"The spectra cover {axis[0]:.0f} to {axis[-1]:.0f} cm-1, so there is no {name}.")
        return Field("point", "intensities" if point[1] == "band" else "peaks", float(point[2]))

    def filters(self, cohort: Sequence[str]) -> list[Filter]:
        if len(cohort) > MOST_FILTERS:
            raise RamangraphError(
                f"A cohort may have {MOST_FILTERS} filters. For a long list, add a column to the sheet."
            )
        saved = {folded(name): texts for name, texts in self.saved.items()}
        return [self._parsed(text) for text in (saved.get(folded(cohort[0]), cohort) if len(cohort) == 1 else cohort)]

    def is_filter(self, text: str) -> bool:
        with suppress(RamangraphError):
            return bool(self._parsed(text))
        return False

    def select(self, cohort: Sequence[str], fields: Iterable[str] | None = None, **more: Field) -> pd.DataFrame:
        """A row per patient. `attrs` holds the `filters`, the `cypher`, and `notes` on how they were read."""
        filters, notes = self.filters(cohort), list[str]()
        names = dict.fromkeys(["patient", *([*self.shown, *(f.field for f in filters)] if fields is None else fields)])
        columns = {name: self.field(name) for name in names} | more
        query = PatientQuery(self._conditions(filters, notes), columns)
        rows = sorted(query.rows(self.database), key=lambda row: natural(row["patient"]))
        table = pd.DataFrame(rows, columns=list(columns), dtype=object)
        for name, field in columns.items():
            table[name] = (table[name].map(_one_cell) if field.has_many else table[name]).astype(object)
        table.attrs = {"filters": list(map(str, filters)), "cypher": str(query), "notes": notes}
        return table

    def values(self, names: Iterable[str]) -> dict[str, list[Any]]:
        """The distinct values of some fields, in order."""
        columns = {name: self.field(name) for name in names}
        rows = PatientQuery([], columns).rows(self.database) if columns else []
        return {
            name: _distinct(value for row in rows for value in (row[name] if field.has_many else [row[name]]))
            for name, field in columns.items()
        }

    def _parsed(self, text: str) -> Filter:
        """A column's name may hold an operator too, so each is tried in turn."""
        known = {folded(name): name for name in self.fields}
        for operator in _OPERATOR.finditer(text):
            name = folded(text[: operator.start()])
            if name in known or _POINT.fullmatch(name):
                return Filter(known.get(name, name), operator[0].replace("==", "="), text[operator.end() :].strip())
        choices = f"{listing(self.fields, 40)}, `band SHIFT` or `peak SHIFT`"
        if operator_found := _OPERATOR.search(text):
            raise RamangraphError(f"There is no field {text[: operator_found.start()].strip()!r}. Choose {choices}.")
        saved = f"Saved cohorts are {listing(self.saved, 20)}, and stand alone" if self.saved else "No cohort is saved"
        raise RamangraphError(f"{text!r} is neither a saved cohort nor a filter such as 'age > 60'. {saved}.")

    def _conditions(self, filters: list[Filter], notes: list[str]) -> list[Condition]:
        """Several `=` on one field mean any of them."""
        fields = {each.field: self.field(each.field) for each in filters}
        stored = self.values(name for name, field in fields.items() if field.reader not in ("profile", "point"))
        conditions, lists = [], dict[tuple[str, str], list[Any]]()
        for each in filters:
            values = stored.get(each.field, [])
            if fields[each.field].stored_as in ("quality", "peaks") and each.field not in self.columns:
                _check_share(each)
            if each.operator in ("=", "!="):
                lists.setdefault((each.field, each.operator), []).extend(
                    _equal(each, values, any(str(each) in texts for texts in self.saved.values()))
                )
            else:
                conditions.append(Condition(fields[each.field], each.operator, _bound(each, values, notes)))
        for name, field in fields.items():
            if field.reader in ("surface", "spectrum"):
                notes.append(
                    f"{name} belongs to the {field.reader}. A patient counts if any of theirs fits (for !=, if none is "
                    "equal), and then all their spectra do."
                )
        return [*(Condition(fields[name], operator, values) for (name, operator), values in lists.items()), *conditions]


def number_in(value: Any) -> float | None:
    """As Cypher's toFloatOrNull reads it."""
    with suppress(TypeError, ValueError):
        return float(value) if np.isfinite(float(value)) else None
    return None


def are_numbers(values: Sequence[Any]) -> bool:
    return 2 * sum(number_in(value) is not None for value in values) >= len(values)


def _equal(given: Filter, values: list[Any], is_saved: bool) -> list[Any]:
    """The stored spellings of a value. A misspelt word would silently choose nobody, or everybody.

    One that was saved was right once, and its patients may since have gone.
    """
    if not given.value:
        return [None]
    texts = {folded(given.value), *([iso_dates([given.value], None)[given.value]] * (given.field == "date"))}
    if found := [value for value in values if folded(str(value)) in texts]:
        return found
    if (number := measure(given.value)) is not None and given.field != "patient" and are_numbers(values):
        return [number, *(value for value in values if number_in(value) == number)]
    if is_saved:
        return [given.value]
    raise RamangraphError(f"No patient has the {given.field} {given.value!r}. There are {listing(values, 12)}.")


def _check_share(given: Filter) -> None:
    if (measure(given.value) or 0) > 1:
        raise RamangraphError(f"{given.field} is a share from 0 to 1. For 90%, give 0.9.")


def _bound(given: Filter, values: list[Any], notes: list[str]) -> float | str:
    if given.field == "date":
        if day := iso_dates([given.value], None)[given.value]:
            return day
        raise RamangraphError(f"The date {given.value!r} is unclear. Write it as YYYY-MM-DD.")
    if values and all(re.fullmatch(r"\d{4}-\d\d-\d\d", str(value)) for value in (*values, given.value)):
        return given.value
    if not are_numbers(values):
        raise RamangraphError(
            f"{given.field} holds words, so it takes = or !=, and not {given.operator}. Dates have an order if the "
            "sheet writes them as YYYY-MM-DD."
        )
    if (number := measure(given.value)) is None or GROUPED_OR_DECIMAL.fullmatch(given.value):
        raise RamangraphError(f"{given.field} {given.operator} needs a plain number, such as 1.5, not {given.value!r}.")
    if words := [value for value in values if number_in(value) is None]:
        notes.append(f"Patients whose {given.field} is {listing(map(repr, words))} are left out: that is no number.")
    return number


def _distinct(values: Iterable[Any]) -> list[Any]:
    return sorted(set(values) - {None}, key=lambda v: (0, [v]) if not isinstance(v, str) else (1, natural(v)))


def _one_cell(values: list[Any]) -> Any:
    distinct = _distinct(values)
    return "; ".join(str(written(value)) for value in distinct) if len(distinct) > 1 else next(iter(distinct), None)
