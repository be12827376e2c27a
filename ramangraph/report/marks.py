"""The parts that figures are made of, as plain data in Plotly's schema."""

from collections.abc import Iterable, Sequence
from html import escape
from typing import Any

import numpy as np

from ramangraph.spectra.arrays import rounded

Figure = dict[str, Any]

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#999999"]
GREY, SHIFT = "#8a939c", "Raman shift (cm⁻¹)"


def as_text(label: object) -> str:
    """Plotly reads tags in its labels."""
    return escape(str(label), quote=False)


def figure_of(traces: Iterable[Figure], x: str | Figure, y: str | Figure, height: int = 340, **layout: Any) -> Figure:
    def axis(given: str | Figure) -> Figure:
        details = {"title": given} if isinstance(given, str) else given
        title = {"text": details.get("title", ""), "standoff": 8}
        return {"automargin": True, "gridcolor": "#eceff2", "zeroline": False, **details, "title": title}

    return {
        "data": list(traces),
        "layout": {
            "xaxis": axis(x),
            "yaxis": axis(y),
            "height": height,
            "margin": {"l": 50, "r": 12, "t": 12, "b": 44},
            "font": {"family": "system-ui, sans-serif", "size": 13, "color": "#1d242b"},
            "colorway": COLOURS,
            "legend": {"orientation": "h", "y": 1.02, "yanchor": "bottom", "traceorder": "normal"},
            **layout,
        },
    }


def line_of(x: Sequence[Any], y: Sequence[Any], name: object = "", **style: Any) -> Figure:
    return {"x": x, "y": y, "name": as_text(name), "mode": "lines", "line": {"width": 1.5, **style}}


def rule_at(place: float, on: str = "x") -> Figure:
    along, dashed = "y" if on == "x" else "x", {"color": GREY, "dash": "dash", "width": 1}
    return {
        "type": "line",
        f"{on}0": place,
        f"{on}1": place,
        f"{along}0": 0,
        f"{along}1": 1,
        f"{along}ref": "paper",
        "line": dashed,
    }


def named_axis(labels: Sequence[object], **details: Any) -> Figure:
    """An axis of places 0, 1, 2..., so that labels which look like numbers or dates stay labels."""
    return {"tickvals": list(range(len(labels))), "ticktext": [as_text(label) for label in labels], **details}


def error_bars(rows: Sequence[Figure], value: str) -> Figure:
    return {
        "array": [row["interval"][1] - row[value] for row in rows],
        "arrayminus": [row[value] - row["interval"][0] for row in rows],
        "symmetric": False,
        "thickness": 1.5,
        "width": 0,
    }


def interval_marks(rows: Sequence[Figure], value: str, places: Sequence[float], **style: Any) -> Figure:
    marker = {"size": 9, **style.pop("marker", {})}
    points = {"x": [row[value] for row in rows], "y": places, "mode": "markers", "marker": marker}
    return {**points, "error_x": error_bars(rows, value), "hovertemplate": "%{x:.3f}<extra></extra>", **style}


def dots(x: Sequence[Any], y: Sequence[Any], name: object = "", **style: Any) -> Figure:
    return {"x": x, "y": y, "name": as_text(name), "mode": "markers", "marker": {"size": 5, "opacity": 0.6, **style}}


def ribbon(x: Sequence[float], middle: Sequence[float], reach: Sequence[float], colour: str, name: str) -> Figure:
    """A shaded range about a line."""
    low, high = np.subtract(middle, reach), np.add(middle, reach)
    outline = line_of([*x, *x[::-1]], rounded(np.concatenate([high, low[::-1]])), name, width=0)
    return outline | {"fill": "toself", "fillcolor": colour, "opacity": 0.2, "hoverinfo": "skip", "showlegend": False}


def strips(groups: Sequence[Sequence[float]], names: Sequence[object], title: str, labels: Any = None) -> Figure:
    """A dot for each value, and a bar at each group's mean. `labels` name the dots."""
    traces = []
    for place, (values, name) in enumerate(zip(groups, names, strict=True)):
        across = place + 0.4 * (np.arange(len(values)) * 0.618 % 1 - 0.5)
        traces.append(dots(across.round(3).tolist(), values, name, size=7, color=COLOURS[place % len(COLOURS)]))
        if labels:
            traces[-1] |= {"text": [as_text(label) for label in labels[place]], "hoverinfo": "text+y"}
        if len(values):
            traces.append(
                line_of([place - 0.3, place + 0.3], [float(np.mean(values))] * 2, f"Mean, {name}", color="#000")
            )
    across_axis = named_axis(names, showgrid=False, range=[-0.6, len(names) - 0.4])
    return figure_of(traces, across_axis, as_text(title), 300, showlegend=False)
