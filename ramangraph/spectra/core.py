"""The Spectra type."""

from __future__ import annotations

from typing import Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ramangraph.spectra.arrays import Floats, Ints
from ramangraph.spectra.errors import RamangraphError

Unit = Literal["cm-1", "nm", "pixel", "unspecified"]
Kind = Literal["raman", "infrared", "unspecified"]
FEWEST_PIXELS = 40  # of a map


class Spectra:
    """Spectra on one axis. A point, a line, a map and a time series all have this shape.

    Attributes:
        intensities: (n, points), float32 or float64.
        axis: (points,), strictly ascending. An axis in another order is sorted, with its intensities.
        meta: a DataFrame of n rows.
        unit: what the axis measures.
        kind: the spectroscopy, where it is known.
    """

    def __init__(
        self,
        intensities: ArrayLike,
        axis: ArrayLike,
        meta: pd.DataFrame | None = None,
        unit: Unit = "cm-1",
        kind: Kind = "unspecified",
    ) -> None:
        values: Floats = np.atleast_2d(np.asarray(intensities))
        if values.dtype != np.float32:
            values = values.astype(np.float64, copy=False)
        points: Floats = np.asarray(axis, dtype=np.float64)
        if values.ndim != 2 or points.shape != values.shape[1:]:
            raise RamangraphError(
                f"Intensities of shape {values.shape} do not fit an axis of shape {points.shape}: "
                "give one row per spectrum and one column per axis value."
            )
        if not np.isfinite(points).all():
            raise RamangraphError("The axis holds a value that is not a number.")
        steps = np.diff(points)
        if (steps <= 0).any():
            order = slice(None, None, -1) if (steps < 0).all() else np.argsort(points)
            points, values = points[order], values[:, order]
            repeated = points[1:][np.diff(points) == 0]
            if len(repeated):
                raise RamangraphError(f"The axis holds {repeated[0]:g} more than once.")
        if meta is not None and len(meta) != len(values):
            raise RamangraphError(f"There are {len(values)} spectra but {len(meta)} rows of metadata.")
        self.intensities = values
        self.axis = points
        self.meta = pd.DataFrame(index=range(len(values))) if meta is None else meta.reset_index(drop=True)
        self.unit: Unit = unit
        self.kind: Kind = kind

    def __len__(self) -> int:
        return len(self.intensities)

    def __getitem__(self, rows: Any) -> Spectra:
        """The spectra at a position, a slice, a list of positions or a mask."""
        chosen = np.atleast_1d(np.arange(len(self))[rows])
        return Spectra(self.intensities[chosen], self.axis, self.meta.iloc[chosen], self.unit, self.kind)

    def __repr__(self) -> str:
        span = f", {self.axis[0]:g} to {self.axis[-1]:g} {self.unit}" if len(self.axis) else ""
        return f"<Spectra: {len(self)} x {len(self.axis)} points{span}>"

    def with_values(self, intensities: ArrayLike, axis: ArrayLike | None = None) -> Spectra:
        """The same spectra and metadata with other intensities, and perhaps another axis."""
        return Spectra(intensities, self.axis if axis is None else axis, self.meta, self.unit, self.kind)


def maps_in(meta: pd.DataFrame, wholes: pd.DataFrame) -> list[Ints]:
    """The positions of each map: spectra that agree in every column of `wholes`, and were measured at many places."""
    if not {"x", "y"} <= set(meta.columns):
        return []
    places = meta[["x", "y"]].reset_index(drop=True).dropna().astype(float)
    groups = wholes.iloc[places.index].groupby(list(wholes), sort=False, dropna=False).indices.values()
    return [
        places.index[rows].to_numpy() for rows in groups if len(places.iloc[rows].drop_duplicates()) >= FEWEST_PIXELS
    ]


def plain_columns(table: pd.DataFrame) -> dict[str, list[Any]]:
    """Lists for JSON or Cypher, with None where a value is missing."""
    return {name: column.astype(object).where(column.notna(), None).tolist() for name, column in table.items()}


def plain_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    columns = plain_columns(table)
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
