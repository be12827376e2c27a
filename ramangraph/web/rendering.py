"""Templates to responses. Everything is escaped."""

from typing import Any
from urllib.parse import urlencode

from fastapi.responses import HTMLResponse

from ramangraph.cypher.cohorts import literal
from ramangraph.cypher.library import Named
from ramangraph.report import cohorts
from ramangraph.report.page import environment


def link(path: str, **query: Any) -> str:
    return f"{path}?{urlencode({name: value for name, value in query.items() if value}, doseq=True)}".rstrip("?")


def _parameters_of(query: Named) -> str:
    """As Browser takes them."""
    return ":param {" + ", ".join(f"{name}: {literal(value)}" for name, value in query.defaults.items()) + "}"


def _cell(value: Any) -> str:
    return "" if value is None else f"{value:.4g}" if isinstance(value, float) and abs(value) < 1e4 else str(value)


_TEMPLATES = environment("ramangraph.web")
_TEMPLATES.globals |= {"link": link, "cohorts": cohorts, "parameters_of": _parameters_of}
_TEMPLATES.filters["cell"] = _cell


def page(template: str, status: int = 200, /, **values: Any) -> HTMLResponse:
    return HTMLResponse(_TEMPLATES.get_template(template).render(values), status)
