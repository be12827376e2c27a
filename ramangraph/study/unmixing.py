"""Unmix bare files. It needs no study and no server."""

from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ramangraph.loaders.intake import Source, gather
from ramangraph.loaders.layout import Layout, Paths, listed
from ramangraph.loaders.metadata import folded
from ramangraph.loaders.references import read_references
from ramangraph.loaders.tables.dialects import unguarded
from ramangraph.loaders.writing import check_not_an_input, check_table_name, write_table
from ramangraph.spectra.arrays import Ints
from ramangraph.spectra.core import Spectra, maps_in
from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.simulation import is_simulated
from ramangraph.spectra.unmixing.batch import unmix_all
from ramangraph.spectra.unmixing.references import LEAST_SRI, Unmixing


def unmix(
    paths: Paths,
    references: Paths,
    *,
    out: Path | str | None = None,
    background: Paths = (),
    blanks: Paths = (),
    table: Path | str | None = None,
    report: Path | str | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Each spectrum's amount of each reference, and whether it is `reliable`, in the order of the input.

    Other keywords are the settings of `Unmixing` and the options of `Study.load`. `table` is where the look-up table
    is kept; by default it lies beside `out`. `attrs` holds a `summary`, and the `failures` and `notes` of reading.
    """
    changes, layout = split_options(options)
    settings, read = Unmixing().changed(**changes), [*listed(references), *listed(background), *listed(blanks)]
    if out:
        check_table_name(Path(out))
    kept = Path(table) if table else out and Path(out).with_name(Path(out).name.split(".")[0] + "-reliability.csv")
    known, empties = read_references(listed(references), listed(background), listed(blanks), layout)
    # References and earlier results may lie in the folder of the spectra.
    asked = {Path(path).resolve() for path in listed(paths)}
    others = {Path(path).resolve() for path in (*read, out, kept) if path} - asked

    def is_mixture(path: Path) -> bool:
        return next((place in asked for place in (path, *path.parents) if place in asked or place in others), True)

    intake = gather(listed(paths), replace(layout, independent=True), only=is_mixture, keep_invalid=True)
    if not (sources := intake.sources):
        raise RamangraphError(str(intake.failures[0]) if intake.failures else "There are no spectra to unmix.")
    for written in filter(None, (out, kept, report)):
        check_not_an_input(Path(written), [layout.metadata, *read, *(source.path for source in sources)])

    sizes = [len(source.spectra) for source in sources]
    axes = np.repeat(pd.factorize(np.array([source.spectra.axis.tobytes() for source in sources], object))[0], sizes)
    found = unmix_all(known, settings, empties, axes, lambda at: _spectra_at(sources, at), saved_table(kept or None))
    meta = pd.concat([source.spectra.meta for source in sources], ignore_index=True)
    origin = pd.DataFrame({"file": np.repeat([source.name for source in sources], sizes)})
    origin["row"] = np.concatenate([np.arange(1, size + 1) for size in sizes])
    rows, summary = with_labels(origin, found.amounts, meta), found.summary | {"simulated": is_simulated(meta)}
    if kept:
        write_table(found.table, kept)
    if out:
        write_table(rows, out)
    if report:
        from ramangraph.report.page import write_amounts

        maps = maps_in(meta, origin.join(meta.filter(["patient", "surface"])).drop(columns="row"))
        write_amounts(Path(report), summary, map_pixels(found.amounts, meta, maps))
    rows.attrs = {"summary": summary, "failures": intake.failures, "notes": intake.notes}
    return rows


def split_options(options: dict[str, Any]) -> tuple[dict[str, Any], Layout]:
    """The settings of unmixing that are given, and the options for reading."""
    for_reading = {field.name for field in fields(Layout)}
    changes = {name: value for name, value in options.items() if name not in for_reading and value is not None}
    for name in ("error", "confidence"):
        if 0 < changes.get(name, 1) < (0.5 if name == "error" else 1):
            raise RamangraphError(f"--{name} is a percentage. For {changes[name]:.0%}, give {100 * changes[name]:g}.")
    return changes, Layout(**{name: value for name, value in options.items() if name in for_reading})


def saved_table(path: Path | None) -> pd.DataFrame | None:
    if path is None or not path.exists():
        return None
    try:
        table = pd.read_csv(path, dtype=float).rename(columns=unguarded)
    except ValueError:
        table = pd.DataFrame()
    if LEAST_SRI not in table:
        raise RamangraphError(f"{path} is not a look-up table, and would be replaced. Name another with --table.")
    return table


def with_labels(origin: pd.DataFrame, amounts: pd.DataFrame, meta: pd.DataFrame) -> pd.DataFrame:
    """A column of the user's that is named like one of ours, such as a known amount, becomes `given_<name>`."""
    ours = {folded(name) for name in (*origin, *amounts)}
    meta = meta.loc[:, meta.notna().any()].rename(
        columns=lambda name: f"given_{name}" if folded(name) in ours else name
    )
    return pd.concat([origin, amounts, meta], axis=1)


def map_pixels(amounts: pd.DataFrame, meta: pd.DataFrame, maps: list[Ints]) -> list[tuple[pd.DataFrame, pd.DataFrame]]:
    """For each map, its `x` and `y`, and its rows of `amounts`."""
    return [(meta[["x", "y"]].iloc[pixels], amounts.iloc[pixels]) for pixels in maps]


def _spectra_at(sources: list[Source], positions: Ints) -> Iterator[Spectra]:
    """Small files are joined, so that a look-up serves many."""
    starts = np.cumsum([0, *(len(source.spectra) for source in sources)])
    cuts, held = np.searchsorted(positions, starts), []
    numbers = np.flatnonzero(np.diff(cuts))
    for number in numbers:
        spectra, rows = sources[number].spectra, positions[cuts[number] : cuts[number + 1]] - starts[number]
        held.append(spectra.intensities if len(rows) == len(spectra) else spectra.intensities[rows])
        if number == numbers[-1] or len(rows) > 1000 or len(held) > 1000:
            yield Spectra(np.concatenate(held) if len(held) > 1 else held[0], spectra.axis)
            held = []
