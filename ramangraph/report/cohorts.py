"""The figures of the clinicians' pages."""

from ramangraph.report.marks import COLOURS, GREY, SHIFT, Figure, dots, figure_of, line_of, ribbon, rule_at, strips


def means(found: Figure, band: float | None) -> Figure:
    traces = []
    for name, cohort, colour, dash in zip("AB", found["cohorts"], COLOURS, ("solid", "dot"), strict=False):
        if cohort["n"]:
            traces.append(ribbon(found["axis"], cohort["mean"], cohort["deviation"], colour, f"Spread of {name}"))
            traces.append(line_of(found["axis"], cohort["mean"], f"{name} ({cohort['n']})", color=colour, dash=dash))
    return figure_of(traces, SHIFT, "Cleaned intensity", 320, shapes=[rule_at(band)] if band else [], showlegend=True)


def difference(found: Figure) -> Figure:
    axis, mean, margin = found["axis"], found["difference"]["mean"], found["difference"]["margin"]
    at = [min(range(len(axis)), key=lambda i: abs(axis[i] - b["center"])) for b in found["bands"] if b["discovered"]]
    traces = [
        ribbon(axis, mean, margin, GREY, "95% interval"),
        line_of(axis, mean, "A minus B", color="#1d242b"),
        dots(
            [axis[i] for i in at], [mean[i] for i in at], "Differs", symbol="star", size=11, color=COLOURS[2], opacity=1
        ),
    ]
    return figure_of(traces, SHIFT, "A minus B", 260, shapes=[rule_at(0, "y")], showlegend=False)


def measure(found: Figure) -> Figure:
    return strips(found["values"], "AB", found["name"], found["patients"])


def spectra(found: Figure, stage: str) -> Figure:
    traces, named = [], set()
    for values, kept in sorted(zip(found[stage], found["kept"], strict=True), key=lambda pair: pair[1]):
        name, style = ("Kept", {"color": COLOURS[0]}) if kept else ("Dropped", {"color": COLOURS[1], "dash": "dot"})
        line = line_of(found["axis"], values, name, width=1, **style)
        traces.append(line | {"opacity": 0.6, "legendgroup": name, "showlegend": name not in named})
        named.add(name)
    return figure_of(traces, SHIFT, f"{stage.capitalize()} intensity", 280, showlegend=True)
