"""Write pages that hold all that they need, and beside the report its numbers."""

import json
import re
import secrets
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from plotly.offline import get_plotlyjs

from ramangraph.loaders.writing import replacing
from ramangraph.report import amounts, clinical, figures, maps, marks

FIGURES, RESULTS, REPORT = "figures.json", "results.json", "report.html"
CAPTIONS, FORMATS = "captions.csv", ("svg", "pdf", "png")  # of exported figures
TABLES = ("predictions.csv", "folds.csv", "maps.csv", "shares.csv")  # these name patients


def write_report(folder: Path, results: dict[str, Any], curves: dict[str, Any]) -> None:
    """`curves` holds what is drawn but is too bulky for results.json."""
    page, drawn = _rendered("numeric.html" if results.get("numeric") else "report.html", results, curves)
    _write(folder, {RESULTS: json.dumps(results, indent=1, allow_nan=False), FIGURES: json.dumps(drawn), REPORT: page})


def write_amounts(file: Path, summary: dict[str, Any], pixels: list[Any]) -> None:
    curves = {"amounts": summary, "amount_pixels": pixels}
    _write(file.parent, {file.name: _rendered("unmixing.html", {"simulated": summary["simulated"]}, curves)[0]})


def write_preview(file: Path, spectra: list[dict[str, Any]], cleaning: dict[str, Any]) -> None:
    _write(file.parent, {file.name: _rendered("preview.html", {"cleaning": cleaning}, {"spectra": spectra})[0]})


def withdraw_report(folder: Path, finding: dict[str, str]) -> bool:
    """Keep the scores under a notice, and delete all that shows single patients. False if there is no report."""
    for name in (FIGURES, *TABLES, "amounts.html"):
        (folder / name).unlink(missing_ok=True)
    if not (folder / RESULTS).exists():
        (folder / REPORT).unlink(missing_ok=True)
        return False
    results = json.loads((folder / RESULTS).read_text(encoding="utf-8"))
    results = {name: part for name, part in results.items() if name not in ("own_bands", "maps")}
    results["findings"] = [finding, *(other for other in results["findings"] if other != finding)]
    _write(folder, {RESULTS: json.dumps(results, indent=1), REPORT: _rendered("withdrawn.html", results, {})[0]})
    return True


def delete_exports(folder: Path) -> None:
    """The previews and exported figures anywhere under a folder."""
    for page in list(folder.rglob("*.html")):
        if b"<title>Preview of the cleaning</title>" in page.read_bytes()[:1000]:
            page.unlink()
    for captions in list(folder.rglob(CAPTIONS)):
        names = {line.split(",")[0].strip('"') for line in captions.read_text(encoding="utf-8").splitlines()[1:]}
        for file in list(captions.parent.iterdir()):
            if file.name in (*TABLES, CAPTIONS) or (file.stem in names and file.suffix[1:] in (*FORMATS, "csv")):
                file.unlink()


def environment(*packages: str) -> Environment:
    """The report's templates, behind those of other packages."""
    loader = ChoiceLoader([PackageLoader(package) for package in (*packages, "ramangraph.report")])
    templates = Environment(
        loader=loader, autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals |= {"figures": figures, "amounts": amounts, "clinical": clinical, "maps": maps, "marks": marks}
    templates.globals["drawn"] = None
    templates.filters |= {"sections": _sections, "percent": "{:.0%}".format, "p_value": _p_value}
    return templates


def _write(folder: Path, texts: dict[str, str]) -> None:
    with ExitStack() as drafts:
        for name, text in texts.items():
            drafts.enter_context(replacing(folder / name)).write_text(text, encoding="utf-8")


def _rendered(template: str, results: dict[str, Any], curves: dict[str, Any]) -> tuple[str, dict[str, Any]]:
    """The page, and by name each figure on it with its caption."""
    templates, drawn = environment(), dict[str, Any]()
    templates.globals |= {"results": results, "curves": curves, "drawn": drawn}
    return templates.get_template(template).render(plotly=get_plotlyjs(), nonce=secrets.token_hex(16)), drawn


def _sections(html: str) -> list[tuple[str, Markup]]:
    """The id and the heading, which is escaped already, of each section."""
    return [(name, Markup(title)) for name, title in re.findall(r'<section id="([\w-]+)">\s*<h2>(.*?)</h2>', html)]


def _p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.2g}"
