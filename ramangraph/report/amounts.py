"""The figures of unmixing and of calibration. Where an axis is bent, a trace's `meta` holds its true values."""

from typing import Any

import numpy as np

from ramangraph.report.marks import COLOURS, GREY, SHIFT, Figure, as_text, dots, figure_of, line_of, rule_at

_SRI_TICKS = np.array([0.1, 0.3, 0.5, 0.7, 0.9, 0.97, 0.99, 0.997, 0.999, 0.9999, 0.99999])


def references(summary: Figure) -> Figure:
    pairs = zip(summary["names"], summary["references"], strict=True)
    return figure_of(
        (line_of(summary["axis"], values, name) for name, values in pairs), SHIFT, "Intensity", 280, showlegend=True
    )


def fit(axis: list[float], example: Figure) -> Figure:
    styles: dict[str, Figure] = {
        "measured": {"color": GREY, "width": 1},
        "fit": {"color": COLOURS[0]},
        "residual": {"color": COLOURS[1], "width": 1},
    }
    lines = (line_of(axis, example[name], name.capitalize(), **style) for name, style in styles.items())
    return figure_of(lines, SHIFT, "Intensity", 280)


def error_against_sri(summary: Figure) -> Figure:
    """The SRI is drawn as signal over residual, which spreads out the values near 1."""

    def odds(sri: Any) -> list[float]:
        sri = np.clip(sri, 1e-3, 1 - 1e-9)
        return list((sri / np.sqrt(1 - sri**2)).round(4).tolist())

    points, traces = {name: np.array(values) for name, values in summary["points"].items()}, []
    for passed, name, style in (
        (True, "Reliable", {"color": COLOURS[0]}),
        (False, "Not reliable", {"color": COLOURS[1], "symbol": "x"}),
    ):
        chosen = points["reliable"] == passed
        sri = points["sri"][chosen].tolist()
        traces.append(dots(odds(sri), points["error"][chosen].tolist(), name, **style) | {"meta": {"x": sri}})
    for number, (name, curve) in enumerate(summary["curves"].items()):
        traces.append(
            line_of(odds(curve["sri"]), curve["error"], name, color=COLOURS[2 + number]) | {"meta": {"x": curve["sri"]}}
        )
    across = {
        "title": "Spectral reliability index",
        "type": "log",
        "tickvals": odds(_SRI_TICKS),
        "ticktext": list(map(str, _SRI_TICKS)),
    }
    shapes = [rule_at(summary["settings"]["error"], "y")]
    return figure_of(traces, across, {"title": "Composite error (%)", "type": "log", "dtick": 1}, 420, shapes=shapes)


def level_means(curves: Figure) -> Figure:
    lines = (line_of(curves["axis"], mean, name) for name, mean in zip(curves["levels"], curves["means"], strict=True))
    return figure_of(lines, SHIFT, "Cleaned intensity", 320)


def _amount_axis(curves: Figure, title: str) -> tuple[Any, Figure]:
    """How to place amounts, and their axis. A dilution series is drawn on a logarithmic one that holds 0."""
    if not (knee := curves["log"]):
        return list, {"title": as_text(title)}

    def placed(amounts: Any) -> list[float]:
        return list(np.log1p(np.maximum(amounts, 0) / knee).round(4).tolist())

    ticks = [0, *10.0 ** np.arange(np.ceil(np.log10(knee)), np.log10(max(curves["true"])) + 0.5)]
    return placed, {"title": as_text(title), "tickvals": placed(ticks), "ticktext": [f"{tick:g}" for tick in ticks]}


def predicted_against_true(curves: Figure, target: str) -> Figure:
    placed, axis = _amount_axis(curves, target)
    ends = [min(curves["true"]), max(curves["true"])]
    traces = [
        dots(placed(curves["true"]), placed(curves["predicted"]), "Spectra")
        | {"meta": {"x": curves["true"], "y": curves["predicted"]}},
        line_of(placed(ends), placed(ends), "Perfect", color=GREY, dash="dash") | {"meta": {"x": ends, "y": ends}},
    ]
    return figure_of(traces, axis, axis | {"title": "Predicted"}, 360, showlegend=False)


def calibration_curve(curves: Figure, target: str, model: Figure) -> Figure:
    placed, axis = _amount_axis(curves, target)
    traces = [
        dots(placed(curves["true"]), curves["signal"], "Spectra") | {"meta": {"x": curves["true"]}},
        line_of(placed(curves["curve"][0]), curves["curve"][1], "Fit") | {"meta": {"x": curves["curve"][0]}},
    ]
    shapes = [rule_at(placed([model[limit]])[0]) for limit in ("lod", "loq") if model[limit] is not None]
    return figure_of(
        traces, axis, f"Intensity at {model['fit']['center']:.0f} cm⁻¹", 360, shapes=shapes, showlegend=False
    )


def coefficients(curves: Figure) -> Figure:
    return figure_of([line_of(curves["axis"], curves["coefficients"], "Coefficient")], SHIFT, "PLS coefficient", 280)
