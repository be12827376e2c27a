"""The named queries that `ramangraph query` and the guide in Neo4j Browser share."""

import json
import re
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ramangraph.spectra.errors import RamangraphError

_ENTRY = re.compile(r"^// (\w+)\n// (.+)\n// (\{.*)\n((?:.+\n)+)", re.MULTILINE)


class Named(NamedTuple):
    question: str
    defaults: dict[str, Any]
    cypher: str


@cache
def library() -> dict[str, Named]:
    text = (Path(__file__).with_name("queries") / "library.cypher").read_text(encoding="utf-8")
    return {
        name: Named(question, json.loads(given), cypher.strip())
        for name, question, given, cypher in _ENTRY.findall(text)
    }


def resolved(query: str, parameters: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """One word is a name, and anything else is Cypher."""
    if not re.fullmatch(r"[\w-]+", query):
        return query, parameters
    if not (named := library().get(query.lower().replace("-", "_"))):
        raise RamangraphError(f"There is no query called {query!r}. Choose {', '.join(library())}; or give Cypher.")
    if unknown := parameters.keys() - named.defaults.keys():
        raise RamangraphError(f"{query} has no parameter {min(unknown)!r}. It takes {', '.join(named.defaults)}.")
    return named.cypher, named.defaults | parameters
