"""The figures that a journal asks of a diagnostic study."""

from itertools import pairwise

from ramangraph.report.marks import (
    COLOURS,
    GREY,
    SHIFT,
    Figure,
    as_text,
    error_bars,
    figure_of,
    interval_marks,
    line_of,
    named_axis,
    rule_at,
)

SCORE = "Balanced accuracy per patient"


def calibration(curves: list[Figure]) -> Figure:
    traces = [
        line_of(
            [row["predicted"] for row in curve["groups"]], [row["value"] for row in curve["groups"]], curve["class"]
        )
        | {"mode": "lines+markers", "error_y": error_bars(curve["groups"], "value")}
        for curve in curves
    ]
    perfect = line_of([0, 1], [0, 1], "Perfect", color=GREY, dash="dash") | {"showlegend": False}
    return figure_of([*traces, perfect], "Probability given", "Share who had it", 380, showlegend=True)


def flow(steps: list[Figure]) -> Figure:
    def box(x: float, y: float, title: str, patients: int, spectra: int, colour: str) -> Figure:
        text = f"{as_text(title)}<br>{patients:,} patients, {spectra:,} spectra"
        return {
            "x": x,
            "y": y,
            "text": text,
            "showarrow": False,
            "bordercolor": colour,
            "bgcolor": "#fff",
            "borderpad": 6,
        }

    boxes = [
        box(1, -place, step["step"], step["patients"], step["spectra"], COLOURS[0]) for place, step in enumerate(steps)
    ]
    lines = []
    for place, (before, step) in enumerate(pairwise(steps)):
        lines.append(line_of([1, 1], [-place, -place - 1], color=GREY))
        if step["reason"]:
            lost = (before[name] - step[name] for name in ("patients", "spectra"))
            boxes.append(box(3, -place - 0.5, step["reason"], next(lost), next(lost), GREY))
            lines.append(line_of([1, 3], [-place - 0.5] * 2, color=GREY))
    x, y = {"visible": False, "range": [0, 4]}, {"visible": False, "range": [0.6 - len(steps), 0.4]}
    traces = [line | {"hoverinfo": "skip"} for line in lines]
    return figure_of(traces, x, y, 40 + 85 * len(steps), annotations=boxes, showlegend=False) | {"table": steps}


def learning_curve(points: list[Figure], chance: float) -> Figure:
    line = line_of([point["patients"] for point in points], [point["balanced_accuracy"] for point in points], "Score")
    line |= {"mode": "lines+markers", "error_y": error_bars(points, "balanced_accuracy")}
    return figure_of(
        [line], {"title": "Patients trained on", "rangemode": "tozero"}, SCORE, 320, shapes=[rule_at(chance, "y")]
    )


def permutation(scores: list[float], observed: float) -> Figure:
    below = [round(number / len(scores), 4) for number in range(len(scores), 0, -1)]
    line = line_of(sorted(scores), below, "Shuffled") | {"mode": "lines+markers"}
    real = line_of([observed] * 2, [0, 1], "True labels", color=COLOURS[1])
    return figure_of([line, real], SCORE, "Share of shuffles this good", 320)


def subgroups(rows: list[Figure], overall: float) -> Figure:
    rows = [row for row in rows if row["score"]]
    marks = interval_marks([row["score"] for row in rows], "balanced_accuracy", list(range(len(rows))))
    names = named_axis([f"{row['column']}: {row['value']}" for row in rows], autorange="reversed")
    return figure_of([marks], SCORE, names, 100 + 28 * len(rows), shapes=[rule_at(overall)], showlegend=False)


def loadings(axis: list[float], rows: list[list[float]], component: str) -> Figure:
    lines = (line_of(axis, row, f"{component} {number}") for number, row in enumerate(rows, 1))
    return figure_of(lines, SHIFT, "Loading", 280, showlegend=True)


def vip(axis: list[float], scores: list[float]) -> Figure:
    return figure_of([line_of(axis, scores, "VIP")], SHIFT, "VIP score", 280, shapes=[rule_at(1, "y")])
