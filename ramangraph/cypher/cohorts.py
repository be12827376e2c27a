"""Conditions on patients as one Cypher query, and the cohorts that are saved in the graph."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from ramangraph.cypher.database import Database, Row, statement

# How each kind of field is read for the patient `p` with the profile `s`. A list holds several values.
_READERS = {
    "patient": "p<property>",
    "surface": "[(p)-[:HAS_SURFACE]->(f) | f<property>]",
    "instrument": "[(p)-[:HAS_SURFACE]->()-[:MEASURED_ON]->(i) | i.name]",
    "profile": "s<property>",
    "spectrum": "coalesce(s<property>, [])",
    "point": "s<property>[toInteger(round((<shift> - s.start) / s.step))]",
    "cluster": "[(p)-[:IN_CLUSTER]->(c) WHERE c.run IN current | c.number]",
    "predicted": "[(p)<path><-[r:PREDICTED]-() WHERE r.run IN current | r<property>]",
}
_PATHS = {"surface": "-[:HAS_SURFACE]->()", "spectrum": "-[:HAS_SURFACE]->()-[:HAS_SPECTRUM]->()"}
_START = """OPTIONAL MATCH (run:Run {current: true}) WITH collect(run.id) AS current
MATCH (p:Patient)
OPTIONAL MATCH (p)-[:HAS_PROFILE]->(s:Profile) WHERE s.run IN current
WITH p, s, current"""


@dataclass(frozen=True)
class Field:
    reader: Literal["patient", "surface", "instrument", "profile", "spectrum", "point", "cluster", "predicted"]
    stored_as: str = ""
    shift: float = 0
    level: str = "patient"  # of predictions

    @property
    def has_many(self) -> bool:
        return self.reader not in ("patient", "profile", "point")


class Condition(NamedTuple):
    """`=` and `!=` take a list of values, in which None stands for a missing one. The others take one value."""

    field: Field
    operator: str
    value: Any


class PatientQuery:
    """The `columns` of the patients who meet every condition."""

    def __init__(self, conditions: Sequence[Condition], columns: Mapping[str, Field]) -> None:
        self._parameters: dict[str, Any] = {}
        self._names = list(columns)
        ranges: dict[Field, list[Condition]] = {}
        for condition in conditions:
            if condition.operator not in ("=", "!="):
                ranges.setdefault(condition.field, []).append(condition)
        tests = [self._among(condition) for condition in conditions if condition.operator in ("=", "!=")]
        tests += map(self._within, ranges.values())
        returned = [
            f"{self._read(field)} AS " + (f"`{name}`" if re.fullmatch(r"[\w ./-]+", name) else f"column_{number}")
            for number, (name, field) in enumerate(columns.items(), 1)
        ]
        where = "\nWHERE " + "\n  AND ".join(tests) if tests else ""
        self._text = _START + where + "\nRETURN " + ",\n       ".join(returned)

    def rows(self, database: Database) -> list[Row]:
        found = database.run(self._text, **self._parameters)
        return [dict(zip(self._names, row.values(), strict=True)) for row in found]

    def __str__(self) -> str:
        return with_literals(self._text, self._parameters)

    def _parameter(self, value: Any) -> str:
        self._parameters[name := f"v{len(self._parameters)}"] = value
        return f"${name}"

    def _read(self, field: Field) -> str:
        def slot(found: re.Match[str]) -> str:
            if found[1] == "property":
                is_plain = re.fullmatch(r"[a-z][a-z0-9_]*", field.stored_as)
                return f".{field.stored_as}" if is_plain else f"[{self._parameter(field.stored_as)}]"
            return self._parameter(field.shift) if found[1] == "shift" else _PATHS.get(field.level, "")

        return re.sub(r"<(\w+)>", slot, _READERS[field.reader])

    def _among(self, condition: Condition) -> str:
        read, values = self._read(condition.field), [value for value in condition.value if value is not None]
        has_many, or_missing = condition.field.has_many, len(values) < len(condition.value)
        missing = f"all(v IN {read} WHERE v IS NULL)" if has_many else f"{read} IS NULL"
        listed = self._parameter(values)
        among = f"any(v IN {read} WHERE v IS NOT NULL AND v IN {listed})" if has_many else f"{read} IN {listed}"
        if condition.operator == "!=":
            return f"NOT {missing}" + f" AND NOT {among}" * bool(values)
        return among if not or_missing else f"({missing} OR {among})" if values else missing

    def _within(self, conditions: list[Condition]) -> str:
        """One value must meet them all."""
        field = conditions[0].field
        read = "v" if field.has_many else self._read(field)
        test = " AND ".join(
            f"{read if isinstance(value, str) else f'toFloatOrNull({read})'} {operator} {self._parameter(value)}"
            for _, operator, value in conditions
        )
        return f"any(v IN {self._read(field)} WHERE {test})" if field.has_many else test


def with_literals(query: str, parameters: Mapping[str, Any]) -> str:
    """A query that can be pasted into Browser as it is. The product itself runs only the form with parameters."""
    return re.sub(r"\$(\w+)", lambda found: literal(parameters[found[1]]), query)


def literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(literal, value))}]"
    if isinstance(value, str):
        escaped = value.replace("\\", "\\\\").replace("'", "\\'").replace("\n", "\\n").replace("\r", "\\r")
        return f"'{escaped}'"
    return "null" if value is None else repr(value).lower().replace("e+", "e")


def saved_cohorts(database: Database) -> dict[str, list[str]]:
    return {row["name"]: row["filters"] for row in database.run(statement("cohorts.saved"))}


def save_cohort(database: Database, key: str, name: str, filters: Sequence[str]) -> None:
    database.run(statement("cohorts.save"), key=key, name=name, filters=list(filters))


def delete_cohort(database: Database, key: str) -> bool:
    return bool(database.run(statement("cohorts.delete"), key=key))


def predictions_of(database: Database, patient: str) -> list[Row]:
    """The held-out answers for the patient, or for their surfaces or spectra, counted by label."""
    return database.run(statement("cohorts.predictions"), patient=patient)


def chosen_model(database: Database) -> Row | None:
    return next((row["model"] for row in database.run(statement("cohorts.model"))), None)
