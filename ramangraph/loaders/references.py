"""Files of pure components, backgrounds and blanks, to references."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

import numpy as np
import pandas as pd

from ramangraph.loaders.contents import listing
from ramangraph.loaders.intake import Source, gather
from ramangraph.loaders.layout import Layout
from ramangraph.loaders.metadata import folded, spellings, written
from ramangraph.spectra.arrays import Floats
from ramangraph.spectra.axes import covered, resample, spacing
from ramangraph.spectra.core import Spectra
from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.unmixing.noise import ENOUGH_SPECTRA
from ramangraph.spectra.unmixing.references import VERDICT, References

MOST_REFERENCES = 40
_NAME_COLUMNS = ("name", "reference", "component", "analyte", "compound", "tag", "label", "sample", "unnamed 1")
_BACKGROUNDS = ("background", "blank")

Files = Sequence[Path | str]


def read_references(
    references: Files, background: Files, blanks: Files, layout: Layout
) -> tuple[References, Spectra | None]:
    """Spectra of one name are averaged. With no background, the blanks' mean is one."""
    if not references:
        raise RamangraphError("Name the files of the pure components with --references.")
    named = [pair for source in _sources(references, layout) for pair in _named(source)]
    spelt = spellings(name for name, _ in named)
    groups: dict[str, list[Spectra]] = {}
    for name, spectra in named:
        groups.setdefault(spelt[name], []).append(spectra)
    backgrounds = [groups.pop(name) for name in list(groups) if folded(name) in _BACKGROUNDS]
    backgrounds += [[source.spectra] for source in _sources(background, layout)]
    empties = [source.spectra for source in _sources(blanks, layout)]
    backgrounds = backgrounds or [empties] * bool(empties)
    _check_names(list(groups))

    parts = [part for group in (*groups.values(), *backgrounds) for part in group]
    axis = min((part.axis for part in parts), key=spacing)
    axis = axis[np.all([covered(part.axis, axis) for part in parts], axis=0)]
    if len(axis) < 2:
        raise RamangraphError("The axes of the references, backgrounds and blanks do not overlap.")

    def means(groups: Sequence[list[Spectra]]) -> Floats:
        rows = [[resample(part.intensities.astype(float), part.axis, axis) for part in group] for group in groups]
        return np.array([np.vstack(group).mean(axis=0) for group in rows]).reshape(-1, len(axis))

    return References(list(groups), axis, means(list(groups.values())), means(backgrounds)), _on_one_axis(empties)


def read_blank(file: Path) -> Spectra:
    if len(sources := _sources([file], Layout())) > 1:
        raise RamangraphError(f"{file} holds several files. Give the blank as one.")
    return sources[0].spectra


def _sources(paths: Files, layout: Layout) -> list[Source]:
    if not paths:
        return []
    intake = gather(paths, replace(layout, independent=True, patient=None, metadata=None, pattern=None, item=None))
    if intake.failures:
        raise RamangraphError(str(intake.failures[0]))
    return intake.sources


def _named(source: Source) -> list[tuple[str, Spectra]]:
    """Named by a column of the file or, where nothing tells its spectra apart, by the file."""
    meta = source.spectra.meta
    varying = [name for name in meta if not pd.api.types.is_numeric_dtype(meta[name]) and meta[name].nunique() > 1]
    columns = [name for name in _NAME_COLUMNS if name in meta] or varying
    if not columns:
        if len(meta) > 1 and (empty := [name for name in _NAME_COLUMNS[:-1] if name in source.columns]):
            raise RamangraphError(
                f"{source.name}: the column {empty[0]!r} is empty. Name each reference there, or delete the column if "
                "all the spectra are of one."
            )
        return [(PurePosixPath(source.name.removesuffix(".gz")).stem, source.spectra)]
    if len(columns) > 1 and columns is varying:
        raise RamangraphError(f"{source.name}: any of {listing(columns)} may name the references. Call one `name`.")
    names = [written(name) for name in meta[columns[0]]]
    if None in names:
        raise RamangraphError(f"{source.name}: spectrum {names.index(None) + 1} has no {columns[0]}.")
    return [(str(name), source.spectra[[own == name for own in names]]) for name in dict.fromkeys(names)]


def _check_names(names: list[str]) -> None:
    if not 0 < len(names) <= MOST_REFERENCES:
        raise RamangraphError(f"There are {len(names)} references beside the background. Give 1 to {MOST_REFERENCES}.")
    columns = ["file", "row", *VERDICT, *(name + suffix for name in names for suffix in ("", "_se", "_ratio"))]
    if taken := [name for name, count in Counter(map(folded, columns)).items() if count > 1]:
        raise RamangraphError(f"A reference cannot be called {taken[0]!r}, which is another column. Rename it.")


def _on_one_axis(blanks: list[Spectra]) -> Spectra | None:
    """Those with as many points as the first. Interpolating the others would change their noise."""
    alike = [part.intensities for part in blanks if len(part.axis) == len(blanks[0].axis)]
    return Spectra(np.vstack(alike)[:ENOUGH_SPECTRA], blanks[0].axis) if blanks else None
