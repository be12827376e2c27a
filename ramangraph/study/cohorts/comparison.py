"""Two cohorts side by side. Every statistic counts patients."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ramangraph.cypher.cohorts import Field
from ramangraph.ml.biomarkers import FALSE_DISCOVERY_RATE, contrast, tested_bands
from ramangraph.ml.explanation import windows
from ramangraph.ml.folds import Labels
from ramangraph.spectra.arrays import Floats, rounded
from ramangraph.study.cohorts.selection import Patients, are_numbers, number_in
from ramangraph.study.confounders import BATCH_WORD
from ramangraph.study.molecules import Assignment, candidates
from ramangraph.study.planning import texts

FEWEST_TO_TEST, FEW = 3, 10
_MOST_LEVELS = 8
_SPECTRUM = "mean spectrum"


def compare(
    patients: Patients, first: Sequence[str], second: Sequence[str], band: float | None, known: list[Assignment]
) -> dict[str, Any]:
    """With no `second`, the first cohort is compared with everybody else."""
    axis, chosen = patients.axis, [f"band {band:g}"] if band is not None else []
    more = {_SPECTRUM: Field("profile", "intensities")}
    asked = patients.filters(first)
    fields = [*patients.shown, *chosen, *(each.field for each in asked)]
    tables = [patients.select(cohort, fields, **more) for cohort in (first, second)]
    described = [table.attrs for table in tables]
    warnings = list(dict.fromkeys(note for each in described for note in each["notes"]))
    shared = set(tables[0]["patient"]) & set(tables[1]["patient"])
    larger = int(not second or len(tables[1]) >= len(tables[0]))
    tables[larger] = tables[larger][~tables[larger]["patient"].isin(shared)]
    if shared and second:
        warnings.append(
            f"The cohorts overlap: {len(shared)} patients are in both. They are counted in {'BA'[larger]} alone."
            + " To compare samples within patients, use `ramangraph evaluate`." * tables[larger].empty
        )
    for each in (each for each in asked if each.value and not second):
        cells = tables[1][each.field]
        is_range = each.operator not in ("=", "!=") and number_in(each.value) is not None
        unknown = (cells.map(lambda cell: number_in(str(cell).split("; ")[0])) if is_range else cells).isna()
        if unknown.any():
            warnings.append(f"{unknown.sum()} patients with no usable {each.field} are in neither cohort.")
            tables[1] = tables[1][~unknown]
    if waiting := sum(table[_SPECTRUM].isna().sum() for table in tables):
        warnings.append(f"{waiting} new patients have no summary yet, and are left out.")
    tables = [table.dropna(subset=_SPECTRUM) for table in tables]
    for name, table in zip("AB", tables, strict=True):
        if len(table) < FEW:
            advice = (
                "too few for any test" if len(table) < FEWEST_TO_TEST else "so few that only a large difference shows"
            )
            warnings.append(f"Cohort {name} has {len(table)} patient{'s' * (len(table) != 1)}: {advice}.")

    spectra = [np.array(table[_SPECTRUM].tolist()).reshape(-1, len(axis)) for table in tables]
    can_test = min(map(len, tables)) >= FEWEST_TO_TEST
    own = [name for name in patients.shown if patients.fields[name].stored_as.startswith("band ")]
    rows = list(_characteristics(tables, [name for name in patients.shown[1:] if name not in own], can_test))
    filtered = {each.field for cohort in (first, second) for each in patients.filters(cohort)}
    for row in rows:
        if BATCH_WORD.search(row["name"]) and row["name"] not in filtered and (row["p"] or 1) < 0.01:
            warnings.append(f"The cohorts also differ in {row['name']}, which alone could make their spectra differ.")
    if spectral := sorted(filtered - set(patients.columns)):
        warnings.append(f"{spectral[0]} comes from the spectra, so they differ by design and the p-values mean little.")
    return {
        "cohorts": [
            {"n": len(table), "filters": each["filters"], "cypher": each["cypher"], **_spread(values)}
            for table, each, values in zip(tables, described, spectra, strict=True)
        ],
        "overlap": len(shared) if second else 0,
        "warnings": warnings,
        "axis": rounded(axis, 6),
        "characteristics": rows,
        "measures": [_measure(name, tables) for name in (*chosen, *own)],
        "candidates": [row._asdict() for row in candidates(known, band)] if band is not None else [],
        **(_differences(spectra, axis, known) if can_test else {"bands": []}),
    }


def _spread(values: Floats) -> dict[str, Any]:
    if not len(values):
        return {}
    return {
        "mean": rounded(values.mean(axis=0)),
        "deviation": rounded(values.std(axis=0, ddof=min(1, len(values) - 1))),
    }


def _characteristics(tables: list[pd.DataFrame], names: list[str], can_test: bool) -> Iterator[dict[str, Any]]:
    """Numbers get medians and Mann and Whitney's test. Words get counts, and Fisher's test or a chi-squared one."""
    for name in names:
        sides = [table[name].dropna() for table in tables]
        distinct, p = pd.concat(sides).unique().tolist(), None
        if not distinct or (len(distinct) == 1 and not any(table[name].isna().any() for table in tables)):
            continue
        row: dict[str, Any] = {"name": name, "missing": [int(table[name].isna().sum()) for table in tables]}
        if are_numbers(distinct) and (len(distinct) > _MOST_LEVELS or name in ("age", "spectra", "quality")):
            numbers = [side.map(number_in).dropna().to_numpy(float) for side in sides]
            row["quartiles"] = [
                np.quantile(side, [0.25, 0.5, 0.75]).tolist() if len(side) else None for side in numbers
            ]
            if can_test and all(map(len, numbers)) and len(distinct) > 1:
                p = stats.mannwhitneyu(*numbers).pvalue
        else:
            counts = pd.concat([texts(side).value_counts() for side in sides], axis=1).fillna(0).astype(int)
            commonest = counts.sum(axis=1).nlargest(_MOST_LEVELS).index
            row["counts"] = {value: counts.loc[value].tolist() for value in sorted(commonest)}
            row["others"] = len(counts) - len(commonest)
            if can_test and len(counts) > 1 and counts.sum().all():
                p = (stats.fisher_exact if len(counts) == 2 else stats.chi2_contingency)(counts.to_numpy()).pvalue
        yield row | {"p": None if p is None or np.isnan(p) else max(float(p), 1e-300)}


def _measure(name: str, tables: list[pd.DataFrame]) -> dict[str, Any]:
    """One band or ratio, by Welch's test."""
    sides = [table[["patient", name]].dropna() for table in tables]
    values = [side[name].to_numpy(float) for side in sides]
    found = {
        "name": name,
        "patients": [side["patient"].tolist() for side in sides],
        "values": [side.tolist() for side in values],
        "means": [float(side.mean()) if len(side) else None for side in values],
    }
    if min(map(len, values)) < FEWEST_TO_TEST:
        return found
    joined = np.concatenate(values)[:, None]
    test = contrast(joined, np.arange(len(joined)) < len(values[0]), np.arange(len(joined)))
    difference, margin = float(test.difference[0]), float(test.difference_margin[0])
    return found | {
        "difference": difference,
        "interval": [difference - margin, difference + margin],
        "effect": float(test.effect[0]),
        "p": float(test.p[0]),
    }


def _differences(spectra: list[Floats], axis: Floats, known: list[Assignment]) -> dict[str, Any]:
    values, in_first = np.vstack(spectra), np.repeat([1, 0], list(map(len, spectra)))
    each = np.arange(len(values))
    test = contrast(values, in_first == 1, each)
    bands = tested_bands(values, axis, windows(axis, values.mean(axis=0)), Labels(in_first, each, each, each))
    return {
        "difference": {"mean": rounded(test.difference), "margin": rounded(test.difference_margin)},
        "bands": [
            {name: value for name, value in band.items() if name not in ("class", "direction")}
            | {
                "higher_in": "A" if band["effect"] > 0 else "B",
                "discovered": band["q"] <= FALSE_DISCOVERY_RATE,
                "candidates": [row._asdict() for row in candidates(known, band["center"])],
            }
            for band in sorted(bands, key=lambda band: band["p"])
        ],
    }
