"""Unmix spectra on any number of axes, a block at a time, and describe the result for a report."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ramangraph.spectra.arrays import Floats, Ints, rounded
from ramangraph.spectra.core import Spectra
from ramangraph.spectra.unmixing.references import References, Unmixing
from ramangraph.spectra.unmixing.table import error_units, least_sri
from ramangraph.spectra.unmixing.unmixer import REASONS, Unmixer, spread_evenly

Reader = Callable[[Ints], Iterable[Spectra]]
_MOST_DRAWN = 1500


@dataclass(frozen=True)
class Unmixed:
    amounts: pd.DataFrame
    table: pd.DataFrame  # for the commonest axis, as is all of `summary` but its counts
    summary: dict[str, Any]


def unmix_all(
    references: References,
    settings: Unmixing,
    blanks: Spectra | None,
    axes: Ints,
    read: Reader,
    saved: pd.DataFrame | None = None,
) -> Unmixed:
    """`axes` numbers each spectrum's axis. `read` gives the spectra at ascending positions that share one."""
    parts, by_size = [], sorted(pd.Series(axes).groupby(axes).indices.values(), key=len)
    for positions in by_size:
        drawn = spread_evenly(len(positions))
        pieces = list(read(positions[drawn]))
        sample = Spectra(np.concatenate([piece.intensities for piece in pieces]), pieces[0].axis)
        unmixer = Unmixer(references, sample, settings, blanks)
        reused = saved is not None and unmixer.table.adopt(saved)
        parts.append(pd.concat([unmixer.amounts(block.intensities) for block in read(positions)]).set_axis(positions))
    amounts, design = pd.concat(parts).sort_index(), unmixer.design
    reasons = {reason: int(count) for reason, count in amounts["reason"].value_counts().items() if count}
    failed = ", ".join(f"{count} ({reason})" for reason, count in reasons.items())
    summary = {
        "headline": f"{amounts['reliable'].sum()} of {len(amounts)} spectra are reliable: within {settings.error:g}% "
        f"with {settings.confidence:g}% confidence." + f" Not reliable: {failed}." * bool(failed),
        "names": references.names,
        "settings": settings.plain(),
        "spectra": len(amounts),
        "reliable": int(amounts["reliable"].sum()),
        "reasons": reasons,
        "noise": {"shot": bool(unmixer.noise.is_shot), "white": unmixer.noise.is_white, "blanks": len(blanks or ())},
        "reused_table": reused,
        "warnings": design.warnings,
        "axis": rounded(design.axis, 6),
        "references": [rounded(spectrum) for spectrum in design.spectra],
        "examples": _examples(unmixer, sample, parts[-1].iloc[drawn].reset_index(drop=True)),
        **_errors(unmixer, settings, parts[-1].iloc[spread_evenly(len(parts[-1]), _MOST_DRAWN)]),
    }
    return Unmixed(amounts, unmixer.table.rows, summary)


def _examples(unmixer: Unmixer, sample: Spectra, amounts: pd.DataFrame) -> list[dict[str, Any]]:
    """For each verdict, the spectrum of median SRI."""
    verdicts, found = amounts["reason"].astype(object).fillna("reliable"), []
    for verdict in ("reliable", REASONS["misfit"], REASONS["noisy"], REASONS["empty"]):
        if len(sri := amounts["sri"][verdicts == verdict].sort_values()):
            measured = sample.intensities[[sri.index[len(sri) // 2]], unmixer.design.points]
            residual = unmixer.design.solve(measured)[2]
            curves = {"measured": measured, "fit": measured - residual, "residual": residual}
            found.append(
                {"verdict": verdict, "sri": sri.iloc[len(sri) // 2]} | {n: rounded(c[0]) for n, c in curves.items()}
            )
    return found


def _errors(unmixer: Unmixer, settings: Unmixing, amounts: pd.DataFrame) -> dict[str, Any]:
    """Composite errors against SRI: simulated for some mixtures, and as each spectrum's standard errors give it."""
    design, names, percents = unmixer.design, unmixer.design.names, np.geomspace(0.5, 100, 24)
    mixtures: dict[str, Floats] = {"equal amounts" if len(names) > 1 else names[0]: np.ones(len(names))}
    if len(names) > 1:
        mixtures |= {
            f"five times as much {name}": 1 + 4 * row for name, row in zip(names[:5], np.eye(len(names)), strict=False)
        }
    ratios, confidence = np.array(list(mixtures.values())), settings.confidence / 100
    sri = np.array([least_sri(design, unmixer.noise, ratios, percent / 100, confidence) for percent in percents])
    amounts = amounts[amounts["least_sri"].notna()]
    errors = amounts[[f"{name}_se" for name in names]].to_numpy()
    units = error_units(design, unmixer.detected(amounts[names].to_numpy(), errors))
    return {
        "curves": {
            name: {"sri": column.tolist(), "error": rounded(percents)}
            for name, column in zip(mixtures, sri.T, strict=True)
        },
        "points": {
            "sri": amounts["sri"].round(6).tolist(),
            "error": (100 * np.sqrt(np.mean((errors / units) ** 2, axis=1))).round(4).tolist(),
            "reliable": amounts["reliable"].tolist(),
        },
    }
