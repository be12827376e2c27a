"""Write report.html, which holds all that it needs, and results.json."""

import json
import secrets
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from plotly.offline import get_plotlyjs

from ramangraph.loaders.writing import replacing
from ramangraph.report import amounts, figures, maps

FIGURES = "figures.json"


def write_report(folder: Path, results: dict[str, Any], curves: dict[str, Any]) -> None:
    """`curves` holds what is drawn but is too bulky for results.json."""
    page, drawn = _rendered("numeric.html" if results.get("numeric") else "report.html", results, curves)
    texts = {
        "results.json": json.dumps(results, indent=1, allow_nan=False),
        FIGURES: json.dumps(drawn),
        "report.html": page,
    }
    with ExitStack() as drafts:
        for name, text in texts.items():
            drafts.enter_context(replacing(folder / name)).write_text(text, encoding="utf-8")


def write_amounts(file: Path, summary: dict[str, Any], pixels: list[Any]) -> None:
    with replacing(file) as draft:
        page, _ = _rendered(
            "unmixing.html", {"simulated": summary["simulated"]}, {"amounts": summary, "amount_pixels": pixels}
        )
        draft.write_text(page, encoding="utf-8")


def _rendered(template: str, results: dict[str, Any], curves: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The page, and by name each figure on it with its caption."""
    templates = Environment(
        loader=PackageLoader("ramangraph.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    drawn: dict[str, Any] = {}
    templates.globals |= {
        "figures": figures,
        "amounts": amounts,
        "maps": maps,
        "results": results,
        "curves": curves,
        "drawn": drawn,
    }
    return templates.get_template(template).render(plotly=get_plotlyjs(), nonce=secrets.token_hex(16)), drawn
