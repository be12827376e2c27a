"""The figures of a report on classes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ramangraph.report.clinical import SCORE
from ramangraph.report.marks import (
    COLOURS,
    GREY,
    SHIFT,
    Figure,
    as_text,
    figure_of,
    interval_marks,
    line_of,
    named_axis,
    rule_at,
)

_TEMPERATURE = {"title": "Temperature T", "type": "log", "dtick": "D2", "minorloglabels": "complete"}
_MOST_CLUSTERS_DRAWN = 8


def class_means(means: Figure, stage: str, classes: list[str]) -> Figure:
    lines = (line_of(means["axis"], mean, name) for name, mean in zip(classes, means[stage], strict=True))
    return figure_of(lines, SHIFT, f"{stage.capitalize()} intensity", 300)


def class_differences(means: Figure, classes: list[str]) -> Figure:
    overall = np.mean(means["cleaned"], axis=0)
    return class_means({**means, "residual": (means["cleaned"] - overall).round(5).tolist()}, "residual", classes)


def confusion(counts: list[list[int]], classes: list[str]) -> Figure:
    cells = {
        "type": "heatmap",
        "z": [[count / max(sum(row), 1) for count in row] for row in counts],
        "text": counts,
        "texttemplate": "%{text}",
        "hovertemplate": "%{z:.0%} of the true class<extra></extra>",
        "colorscale": [[0, "#f4f8fb"], [1, COLOURS[0]]],
        **{"zmin": 0, "zmax": 1, "showscale": False, "xgap": 2, "ygap": 2},
    }
    table = [
        {"true": true, "predicted": called, "count": count}
        for true, row in zip(classes, counts, strict=True)
        for called, count in zip(classes, row, strict=True)
    ]
    predicted = named_axis(classes, title="Predicted", showgrid=False)
    return figure_of([cells], predicted, {**predicted, "title": "True", "autorange": "reversed"}, 380) | {
        "table": table
    }


def roc(curves: list[Figure]) -> Figure:
    lines = [line_of(curve["fpr"], curve["tpr"], f"{curve['class']}: AUC {curve['auc']:.2f}") for curve in curves]
    chance = {**line_of([0, 1], [0, 1], color=GREY, dash="dash"), "showlegend": False}
    return figure_of([*lines, chance], "1 - specificity", "Sensitivity", 380, showlegend=True)


def comparison(results: Figure) -> Figure:
    models = results["models"]
    traces = [
        interval_marks(
            [model["patient"]],
            "balanced_accuracy",
            [place],
            marker={"color": COLOURS[0] if name == results["chosen"] else GREY},
        )
        for place, (name, model) in enumerate(models.items())
    ]
    names = named_axis([model["title"] for model in models.values()], autorange="reversed")
    shapes = [rule_at(results["chance"])]
    return figure_of(traces, SCORE, names, 90 + 26 * len(models), shapes=shapes, showlegend=False)


def bands(found: list[Figure], means: Figure) -> Figure:
    bars = {
        "type": "bar",
        "x": [(band["low"] + band["high"]) / 2 for band in found],
        "y": [band["importance"] for band in found],
        "width": [band["high"] - band["low"] for band in found],
        "name": "Importance",
    }
    return _over_mean([bars], means, "Probability added")


def _over_mean(traces: list[Figure], means: Figure, y: str) -> Figure:
    mean = np.mean(means["cleaned"], axis=0).round(5).tolist()
    spectrum = {
        **line_of(means["axis"], mean, "Mean spectrum", color=GREY, width=1),
        "yaxis": "y2",
        "hoverinfo": "skip",
    }
    return figure_of([*traces, spectrum], SHIFT, y, yaxis2={"overlaying": "y", "visible": False})


def biomarkers(found: list[Figure], means: Figure) -> Figure:
    found = sorted(found, key=lambda band: band["low"])
    ends = [band[end] for band in found for end in ("low", "high")]
    methods = {"anova": "ANOVA", "chi_squared": "Chi-squared", "forest": "Random forest"}
    lines = [
        line_of(ends, np.repeat([band[key] for band in found], 2).round(3).tolist(), name)
        for key, name in methods.items()
    ]
    centers = [band["center"] for band in found if band["discovered"]]
    stars = {"x": centers, "y": [1.08] * len(centers), "mode": "markers", "showlegend": False, "hoverinfo": "x"}
    return _over_mean([*lines, stars | {"marker": {"symbol": "star", "color": "#000"}}], means, "Rank")


def plane(points: list[list[float]], labels: Sequence[Any], name: str) -> Figure:
    traces = []
    for label in sorted(set(labels)):
        x, y = np.array(points)[:, [own == label for own in labels]].tolist()
        traces.append(
            {"x": x, "y": y, "name": as_text(label), "mode": "markers", "marker": {"size": 4, "opacity": 0.7}}
        )
    x_axis, y_axis = ({"title": f"{name} {number}", "showticklabels": False} for number in (1, 2))
    return figure_of(traces, x_axis, y_axis, 360)


def tissue_means(found: Figure) -> Figure:
    lines = (
        line_of(found["axis"], mean, number, color=COLOURS[int(number) % len(COLOURS)])
        for number, mean in found["means"].items()
    )
    return figure_of(lines, SHIFT, "Cleaned intensity", 300)


def shares(table: Any, labels: Sequence[str]) -> Figure:
    """Stacked bars from a DataFrame with a column for each cluster. Neighbours with one label are labelled once."""
    bars = ({"type": "bar", "y": table[cluster].round(3).tolist(), "name": f"{cluster:.0f}"} for cluster in table)
    middles = {label: float(np.flatnonzero(np.array(labels) == label).mean()) for label in labels}
    axis = named_axis(list(middles), tickvals=list(middles.values()))
    return figure_of(bars, axis, {"title": "Share", "tickformat": ".0%"}, 240, barmode="stack")


def reconstructions(latents: Figure) -> Figure:
    traces = []
    gap = 0.8 * max(max(row) - min(row) for row in latents["cleaned"])
    for name, colour in (("cleaned", GREY), ("reconstructed", COLOURS[1])):
        for number, row in enumerate(latents[name]):
            line = line_of(latents["axis"], [round(v + number * gap, 3) for v in row], name.capitalize(), color=colour)
            traces.append({**line, "showlegend": not number, "legendgroup": name})
    return figure_of(traces, SHIFT, {"title": "Intensity, offset", "showticklabels": False}, 380)


def susceptibility(clusters: Figure) -> Figure:
    """Times T / N, because the plain susceptibility of the coldest steps would dwarf every later peak."""
    temperatures = clusters["temperatures"]
    scaled = [value * t / clusters["n"] for value, t in zip(clusters["susceptibility"], temperatures, strict=True)]
    line = {**line_of(temperatures, scaled), "mode": "lines+markers"}
    return figure_of([line], _TEMPERATURE, "Susceptibility, times T / N", 300)


def cluster_tree(clusters: Figure) -> Figure:
    """Each cluster is a line over the temperatures at which it lives."""
    tree, coldest = clusters["tree"], clusters["temperatures"][0]
    children = [[child for child, node in enumerate(tree) if node["parent"] == parent] for parent in range(len(tree))]
    places: dict[int, float] = {}

    def place(number: int, leaves_before: int) -> int:
        leaves = 0
        for child in children[number]:
            leaves += place(child, leaves_before + leaves)
        places[number] = leaves_before + (max(leaves, 1) - 1) / 2
        return max(leaves, 1)

    place(0, 0)
    traces = []
    for number, node in enumerate(tree):
        born, dies = max(node["born"], coldest), max(node["dies"], coldest)
        natural = node["number"] is not None
        name = f"Cluster {node['number']}: {node['size']}" if natural else str(node["size"])
        colour = COLOURS[node["number"] % len(COLOURS)] if natural else GREY
        heights = [places[node["parent"] if number else 0], places[number], places[number]]
        line = line_of([born, born, dies], heights, name, color=colour, width=4 if natural else 1.5)
        traces.append({**line, "hoverinfo": "name", "showlegend": natural and node["number"] < _MOST_CLUSTERS_DRAWN})
    return figure_of(traces, _TEMPERATURE, {"visible": False}, 300, showlegend=True)


def cluster_means(clusters: Figure) -> Figure:
    drawn = enumerate(clusters["means"][:_MOST_CLUSTERS_DRAWN])
    lines = (line_of(clusters["axis"], mean, f"Cluster {number}") for number, mean in drawn)
    return figure_of(lines, SHIFT, "Cleaned intensity", 300, showlegend=True)


def wavenumber_clusters(clusters: Figure) -> Figure:
    traces = []
    for number in range(min(len(clusters["sizes"]), _MOST_CLUSTERS_DRAWN)):
        x, y = np.array([clusters["axis"], clusters["mean"]])[:, np.equal(clusters["labels"], number)].tolist()
        traces.append({"x": x, "y": y, "name": f"Cluster {number}", "mode": "markers", "marker": {"size": 4}})
    return figure_of(traces, SHIFT, "Cleaned intensity", 300, showlegend=True)


def before_cleaning(found: Figure) -> Figure:
    lines = [line_of(found["axis"], found["raw"], "Raw", width=1), line_of(found["axis"], found["removed"], "Removed")]
    return figure_of(lines, SHIFT, "Intensity", 260)


def after_cleaning(found: Figure) -> Figure:
    return figure_of([line_of(found["axis"], found["cleaned"], "Cleaned")], SHIFT, "Intensity", 260, showlegend=True)
