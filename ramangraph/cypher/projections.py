"""Graphs in GDS's memory, named so that those of a killed job can be found and dropped."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from ramangraph.cypher.database import Database, statement
from ramangraph.spectra.errors import RamangraphError

_PREFIX = "ramangraph-"


@contextmanager
def projected(database: Database, query: str, **parameters: Any) -> Iterator[str]:
    name = _PREFIX + uuid.uuid4().hex
    try:
        database.run(statement(query), graph=name, **parameters)
        yield name
    except Exception:  # not Ctrl-C, which leaves the connection unfit for use
        with suppress(RamangraphError):  # it must not hide the first error, and the next command drops what is left
            database.run(statement("gds.drop"), graph=name)
        raise
    database.run(statement("gds.drop"), graph=name)


def drop_projections(database: Database) -> None:
    """No job may be running."""
    for row in database.run(statement("gds.projections"), prefix=_PREFIX):
        database.run(statement("gds.drop"), graph=row["graphName"])
