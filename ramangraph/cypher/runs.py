"""Run nodes: the history of jobs, and which result of each is current."""

import json
import uuid
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar

from ramangraph.cypher.database import Database, statement

_Result = TypeVar("_Result")
_REREADS = 4

# What each study-wide job writes under its run: relationship types, then node labels.
RESULTS = {
    "features": (("IN_BAND",), ("Embedding", "Band")),
    "latents": ((), ("Embedding",)),
    "similarity": (("SIMILAR_TO", "IN_COMMUNITY"), ("Embedding", "Community")),
    "clusters": (("IN_CLUSTER",), ("Cluster",)),
    "heterogeneity": (("IN_TISSUE_CLUSTER",), ("TissueCluster",)),
    "profiles": ((), ("Profile",)),
    "molecules": ((), ("Molecule",)),
    "amounts": (("CONTAINS",), ()),
    "report": (("PREDICTED",), ("Model",)),
}


@dataclass(frozen=True)
class Record:
    """A job's current result, if it has one, and how its last attempt ended."""

    id: str | None = None
    inputs: dict[str, str] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    summary: dict[str, Any] = field(default_factory=dict)
    last: dict[str, Any] = field(default_factory=dict)


def latest(database: Database) -> dict[str, Record]:
    records = {}
    for row in database.run(statement("runs.latest")):
        current = row["current"] or {}
        texts = {name: json.loads(text) for name, text in current.items() if name != "id"}
        records[row["job"]] = Record(current.get("id"), **texts, last=row["last"])
    return records


def begin(database: Database, job: str, **described: dict[str, Any]) -> str:
    """Record a job's `inputs`, `settings` and `versions`, and return the id that its results carry."""
    run = f"{job}-{uuid.uuid4().hex[:10]}"
    texts = {name: json.dumps(value) for name, value in described.items()}
    properties = {"id": run, "name": job, "job": job, "holds_results": job in RESULTS, **texts}
    database.run(statement("runs.begin"), run=properties)
    return run


def finish(database: Database, run: str, summary: dict[str, Any]) -> None:
    """Make the run current, in one transaction."""
    database.run(statement("runs.finish"), id=run, summary=json.dumps(summary))


def fail(database: Database, run: str, error: str, status: str = "failed") -> None:
    database.run(statement("runs.fail"), id=run, status=status, error=error)


def sweep(database: Database) -> None:
    """Delete the results of every run that is not current. No job may be running."""
    for run in database.run(statement("runs.leftovers")):
        if run["status"] == "running":
            fail(database, run["id"], "The process ended before the job did.", "killed")
        links, labels = RESULTS.get(run["job"], ((), ()))
        for link in links:
            database.run(statement("runs.delete_links", link), id=run["id"])
        for label in labels:
            database.run(statement("runs.delete_nodes", label), id=run["id"])
        database.run(statement("runs.emptied"), id=run["id"])


def history(database: Database, most: int = 30) -> list[dict[str, Any]]:
    return database.run(statement("runs.history"), most=most)


def state(database: Database) -> dict[str, Any]:
    """It changes whenever spectra, metadata or current results do."""
    return database.run(statement("runs.current"))[0]


def consistently(database: Database, read: Callable[[], _Result]) -> _Result:
    """For a reader beside a writer: read again if the study changed meanwhile, as the old results are then deleted."""
    for _ in range(_REREADS):
        before = state(database)
        try:
            found = read()
        except Exception:
            if state(database) == before:
                raise
        else:
            if state(database) == before:
                return found
    return read()
