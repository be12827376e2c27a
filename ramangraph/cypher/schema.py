"""Constraints, the schema version, and whether a database can hold this study."""

import re

from ramangraph.cypher.database import KEYS, Database, statement
from ramangraph.spectra.errors import RamangraphError

VERSION = 2
LEAST_NEO4J, LEAST_GDS = (5, 26), (2, 13)
_NEEDED = (
    *("gds.version", "gds.graph.project", "gds.graph.list", "gds.graph.drop"),
    *(f"gds.{name}.stream" for name in ("pageRank", "articleRank", "degree", "eigenvector", "fastRP", "knn", "leiden")),
)


def check_server(database: Database) -> None:
    """Say everything that a server of the user's lacks."""
    version = database.run(statement("schema.neo4j_version"))[0]["version"]
    lacks = [_too_old("Neo4j", version, LEAST_NEO4J)]
    known = {row["name"] for kind in ("FUNCTIONS", "PROCEDURES") for row in database.run(statement("schema.gds", kind))}
    if not known:
        lacks.append("the Graph Data Science plugin, {}.{} or later".format(*LEAST_GDS))
    elif missing := [name for name in _NEEDED if name not in known]:
        lacks.append(f"{', '.join(missing)} (see dbms.security.procedures.allowlist)")
    else:
        lacks.append(_too_old("GDS", database.run(statement("schema.gds_version"))[0]["version"], LEAST_GDS))
    if any(lacks):
        raise RamangraphError(f"This server lacks {'; and '.join(filter(None, lacks))}.")


def _too_old(name: str, version: str, least: tuple[int, int]) -> str:
    is_old = tuple(map(int, re.findall(r"\d+", version)[:2])) < least
    return f"{name} {least[0]}.{least[1]} or later (it has {version})" if is_old else ""


def open_study(database: Database, study_id: str) -> None:
    """Set up an empty database, or check that it holds this study and bring it to this release's schema."""
    found = database.run(statement("schema.study"))
    if database.run(statement("copying.is_restoring")):
        raise RamangraphError("A restore into this database was cut short. Run `ramangraph restore` again.")
    if not found or found[0]["schema"] is None:
        check_empty(database)
        constrain(database)
        database.run(statement("schema.create_study"), id=study_id, schema=VERSION)
        return
    check_version(found[0]["schema"])
    if found[0]["id"] != study_id:
        raise RamangraphError(
            f'This database holds another study, whose study.toml has id = "{found[0]["id"]}". '
            "Name that study's folder with --study, or use an empty database."
        )
    for version in range(found[0]["schema"] + 1, VERSION + 1):
        constrain(database)
        database.run(statement(f"schema.migrate_to_{version}"))


def check_version(version: int) -> None:
    if version > VERSION:
        raise RamangraphError(
            f"This study has schema version {version}, and this release knows up to {VERSION}. Upgrade ramangraph."
        )


def check_empty(database: Database) -> None:
    if foreign := database.run(statement("schema.any_node")):
        raise RamangraphError(
            f"This database already holds {' '.join(foreign[0]['labels'][:1]) or 'some'} nodes that ramangraph did not "
            "write. Use an empty database."
        )


def constrain(database: Database) -> None:
    with database.transaction():
        for label in KEYS:
            database.run(statement("schema.unique", label))
