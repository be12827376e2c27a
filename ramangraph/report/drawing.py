"""The report's own figures as SVG, PDF and PNG files with their numbers, drawn by Matplotlib with no browser."""

import base64
import io
import json
import warnings
from collections.abc import Callable, Sequence
from html import unescape
from itertools import cycle
from pathlib import Path
from textwrap import fill
from typing import Any

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure as Canvas
from matplotlib.ticker import LogLocator
from PIL import Image

from ramangraph.loaders.writing import replacing, write_table
from ramangraph.report.marks import COLOURS, Figure
from ramangraph.report.page import CAPTIONS, FIGURES, FORMATS, TABLES
from ramangraph.spectra.errors import RamangraphError

_DPI, _MM_PER_INCH = 600, 25.4
_STYLE: dict[Any, Any] = {
    "font.size": 7,
    "svg.fonttype": "none",  # text stays editable
    "pdf.fonttype": 42,
    "text.parse_math": False,  # a label may hold dollar signs
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.linewidth": 0.6,
}
_DASHES, _MARKERS = {"dash": "--", "dot": ":"}, {"star": "*", "x": "x"}


def export_figures(
    report: Path, out: Path, formats: Sequence[str], width: float, progress: Callable[[int, int], None]
) -> list[Path]:
    """`width` is in millimetres. Returns the files."""
    if unknown := set(formats) - set(FORMATS):
        raise RamangraphError(f"There is no format {min(unknown)!r}. Choose {', '.join(FORMATS)}.")
    if not 50 <= width <= 400:
        raise RamangraphError("--width is in millimetres, from 50 to 400. One column is about 85, and two are 175.")
    if not (report / FIGURES).exists():
        raise RamangraphError("There are no figures yet. `ramangraph evaluate` makes them.")
    drawn, files = json.loads((report / FIGURES).read_text(encoding="utf-8")), []
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|constrained_layout not applied")
        for done, (name, figure) in enumerate(drawn.items(), 1):
            canvas = (_map if "layers" in figure else _plot)(figure, width / _MM_PER_INCH)
            canvas.draw_without_rendering()
            canvas.set_layout_engine("none")
            for suffix in formats:
                files.append(out / f"{name}.{suffix}")
                with replacing(files[-1]) as draft:
                    canvas.savefig(draft, format=suffix, dpi=_DPI)
            files.append(out / f"{name}.csv")
            write_table(numbers_of(figure), files[-1])
            progress(done, len(drawn))
    files.append(out / CAPTIONS)
    write_table(
        pd.DataFrame({"figure": list(drawn), "caption": [each["caption"] for each in drawn.values()]}), files[-1]
    )
    for table in filter(Path.exists, (report / name for name in TABLES)):
        files.append(out / table.name)
        with replacing(files[-1]) as draft:
            draft.write_bytes(table.read_bytes())
    return files


def numbers_of(figure: Figure) -> pd.DataFrame:
    """A row for each point, under the axes' titles."""
    if "table" in figure:
        return pd.DataFrame(figure["table"])
    parts, axes = [], {side: figure["layout"][f"{side}axis"] for side in "xy"}
    titles = {side: _text(axis["title"]["text"]) or side for side, axis in axes.items()}
    for trace in figure["data"]:
        columns = {"series": _text(trace.get("name", ""))}
        for side, axis in axes.items():
            values: Any = np.array(trace.get("meta", {}).get(side, trace.get(side, range(len(trace["y"])))), float)
            if bars := trace.get(f"error_{side}"):
                columns |= {"low": values - bars["arrayminus"], "high": values + bars["array"]}
            if "ticktext" in axis and "meta" not in trace and side in trace:
                values = [_text(axis["ticktext"][np.abs(v - np.array(axis["tickvals"])).argmin()]) for v in values]
            columns[titles[side]] = values
        parts.append(pd.DataFrame(columns))
    table = pd.concat(parts) if parts else pd.DataFrame(columns=["series", *titles.values()])
    return table[sorted(table, key=lambda name: name in ("low", "high"))]


def _text(label: str) -> str:
    return unescape(label.replace("<br>", "\n"))


def _map(figure: Figure, inches: float) -> Canvas:
    layers = figure["layers"]
    canvas = Canvas((inches, min(inches / len(layers) / figure["aspect"], 1.5 * inches) + 0.25), layout="constrained")
    for axes, (name, address) in zip(canvas.subplots(1, len(layers), squeeze=False)[0], layers.items(), strict=True):
        image = Image.open(io.BytesIO(base64.b64decode(address.split(",")[1])))
        axes.imshow(np.array(image), extent=(0, figure["aspect"], 1, 0), interpolation="none")
        axes.set_title(name, fontsize=7)
        axes.set_axis_off()
    return canvas


def _plot(figure: Figure, inches: float) -> Canvas:
    layout, colours, legend = figure["layout"], cycle(COLOURS), []
    canvas = Canvas((inches, layout["height"] / 135), layout="constrained")
    axes, stacked = canvas.subplots(), np.zeros(1)
    for trace in figure["data"]:
        own = axes.twinx() if "yaxis" in trace else axes
        colour = trace.get("line", {}).get("color") or trace.get("marker", {}).get("color") or next(colours)
        if trace.get("type") == "heatmap":
            handle = _cells(axes, trace)
        elif trace.get("type") == "bar":
            x = trace.get("x", range(len(trace["y"])))
            handle = axes.bar(x, trace["y"], trace.get("width", 0.8), stacked, color=colour)
            stacked = stacked + np.multiply(trace["y"], layout.get("barmode") == "stack")
        else:
            handle = _points(own, trace, colour)
        if own is not axes:
            own.set_axis_off()
        if trace.get("name") and trace.get("showlegend", True):
            legend.append((handle, _text(trace["name"])))
    for rule in layout.get("shapes", ()):
        draw, place = (axes.axvline, rule["x0"]) if "yref" in rule else (axes.axhline, rule["y0"])
        draw(place, color=rule["line"]["color"], linestyle="--", linewidth=0.6)
    for box in layout.get("annotations", ()):
        frame = {"facecolor": "white", "edgecolor": box["bordercolor"], "linewidth": 0.6}
        axes.text(box["x"], box["y"], _text(box["text"]), ha="center", va="center", bbox=frame, fontsize=6)
    for side in "xy":
        _set_axis(axes, side, layout[f"{side}axis"])
    if legend and layout.get("showlegend", len(legend) > 1):
        handles, names = zip(*legend, strict=True)
        columns = max(1, int(inches * 19 / (max(map(len, names)) + 5)))
        canvas.legend(
            handles, names, loc="outside upper center", ncols=columns, frameon=False, columnspacing=1, handlelength=1.2
        )
    return canvas


def _points(axes: Any, trace: Figure, colour: str) -> Any:
    line, marker = trace.get("line", {}), trace.get("marker", {})
    bars = {f"{s}err": [e["arrayminus"], e["array"]] for s in "xy" if (e := trace.get(f"error_{s}"))}
    return axes.errorbar(
        trace["x"],
        trace["y"],
        color=colour,
        linestyle=_DASHES.get(line.get("dash"), "-") if "lines" in trace["mode"] else "none",
        linewidth=0.5 * line.get("width", 1.5),
        marker=_MARKERS.get(marker.get("symbol"), "o") if "markers" in trace["mode"] else None,
        markersize=0.45 * marker.get("size", 6),
        markeredgewidth=0.5 * ("symbol" in marker),
        alpha=marker.get("opacity"),
        **bars,
    )


def _cells(axes: Any, trace: Figure) -> Any:
    shades = LinearSegmentedColormap.from_list("", [colour for _, colour in trace["colorscale"]])
    for (row, column), share in np.ndenumerate(trace["z"]):
        axes.text(column, row, trace["text"][row][column], ha="center", va="center", color="w" if share > 0.6 else "k")
    places = np.arange(len(trace["z"]))
    return axes.pcolormesh(places, places, trace["z"], cmap=shades, vmin=trace["zmin"], vmax=trace["zmax"])


def _set_axis(axes: Any, side: str, given: Figure) -> None:
    axis = getattr(axes, f"{side}axis")
    axes.set(**{f"{side}label": _text(given["title"]["text"]), f"{side}scale": given.get("type", "linear")})
    if given.get("type") == "log":
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter("")
        axis.set_major_locator(LogLocator(subs=(1, 2, 5) if given.get("dtick") == "D2" else (1,)))
    axis.label.set_wrap(side == "x")
    limits = given.get("range") or getattr(axes, f"get_{side}lim")()
    if "tickvals" in given:
        is_crowded = side == "x" and sum(map(len, given["ticktext"])) > 40
        slant = {"rotation": 40, "ha": "right"} if is_crowded else {}
        axis.set_ticks(given["tickvals"], [fill(_text(label), 28) for label in given["ticktext"]], **slant)
    axes.set(**{f"{side}lim": limits[::-1] if given.get("autorange") == "reversed" else limits})
    if given.get("showticklabels") is False:
        axis.set_ticks([])
    if given.get("visible") is False:
        axis.set_visible(False)
        axes.spines["bottom" if side == "x" else "left"].set_visible(False)
