"""What a study holds, as tables, and its raw intensities."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import pandas as pd

from ramangraph.cypher.database import Database, Row, statement
from ramangraph.spectra.arrays import Floats, Ints
from ramangraph.spectra.calibration import Calibration
from ramangraph.spectra.core import Kind, maps_in

Level = Literal["patient", "surface", "spectrum"]
LEVELS: tuple[Level, ...] = ("patient", "surface", "spectrum")
NO_INSTRUMENT = "unknown"

_OWN_PROPERTIES = {"id", "key", "name", "label", "row", "quality", "kept", "reason", "silhouette"} | {
    f"{job}_{part}" for job in ("quality", "peaks") for part in ("stamp", "run")
}


def property_name(column: str) -> str:
    """A column named like one of the graph's own properties gains an underscore."""
    return f"{column}_" if column.rstrip("_") in _OWN_PROPERTIES else column


@dataclass(frozen=True)
class Catalog:
    """Everything but intensities and results. The order of spectra does not depend on the order of loading.

    Attributes:
        rows: per spectrum, the keys `spectrum`, `block`, `surface`, `patient`, `source` and `axis`; its `file`,
            `row` in it, `digest` and `instrument`; and `quality`, `kept`, `reason` and its map's `silhouette`.
        meta: per spectrum, the user's columns, with `patient`, `surface` and `instrument` where known.
        surfaces, sources: the nodes' properties, by key.
    """

    rows: pd.DataFrame
    meta: pd.DataFrame
    surfaces: dict[int, Row]
    sources: dict[int, Row]
    axes: dict[int, Floats]
    calibrations: list[Calibration]
    references: list[Row]
    levels: dict[str, Level]
    kind: Kind
    revision: int  # rises whenever spectra are stored or regrouped
    edits: int  # rises with any change to spectra, metadata or calibrations

    def __len__(self) -> int:
        return len(self.rows)

    @cached_property
    def independent(self) -> pd.Series:
        """Whether each spectrum was loaded as its own patient."""
        patient = self.rows["patient"].astype(str)
        return patient.str.fullmatch(r".*#\d+") & ~patient.duplicated(keep=False)

    @cached_property
    def maps(self) -> list[Ints]:
        """The positions of each map: a surface, or a file of independent spectra, measured at many places."""
        return maps_in(self.meta, self.rows["source"].where(self.independent, self.rows["surface"]).to_frame())


def nodes(database: Database, label: str) -> list[Row]:
    return [row["properties"] for row in database.run(statement("catalog.properties", label))]


def read_catalog(database: Database, patient: str | None = None) -> Catalog:
    """Of the whole study, or of one patient."""
    study = database.run(statement("schema.study"))[0]
    levels = json.loads(study["levels"])
    blocks = database.run(statement("catalog.blocks", of="{id: $patient}" if patient else ""), patient=patient)

    def by_key(label: str) -> dict[Any, Row]:
        keys = list({block[label.lower()] for block in blocks})
        return {row["key"]: row["node"] for row in database.run(statement("catalog.by_key", label), keys=keys)}

    found = {label.lower(): by_key(label) for label in ("Patient", "Surface", "Source", "Axis")}
    rows, spectra = _spectrum_rows(database, blocks, [property_name(n) for n, at in levels.items() if at == "spectrum"])
    codes = {level: pd.factorize(rows[level]) for level in ("patient", "surface")}

    def column(level: Level, name: str) -> Any:
        if level == "spectrum":
            return spectra[name]
        values = pd.Series([found[level][key].get(name) for key in codes[level][1].tolist()], dtype=object)
        return pd.Series(values.to_numpy()[codes[level][0]], dtype=object)

    rows["quality"] = column("spectrum", "quality").astype(float)
    rows["kept"] = column("spectrum", "kept").ne(False)
    rows["reason"] = column("spectrum", "reason")
    rows["silhouette"] = column("surface", "silhouette").astype(float)
    meta = {
        "patient": rows["patient"].astype(object),
        "surface": column("surface", "label"),
        "instrument": rows["instrument"].astype(object).where(rows["instrument"] != NO_INSTRUMENT, None),
        **{name: column(level, property_name(name)) for name, level in levels.items()},
    }
    return Catalog(
        rows,
        pd.DataFrame(meta),
        found["surface"],
        found["source"],
        {key: np.frombuffer(axis["values"], "<f8") for key, axis in found["axis"].items()},
        [Calibration.from_record(node) for node in nodes(database, "Calibration")],
        sorted(nodes(database, "Reference"), key=lambda node: node["number"]),
        levels,
        study["kind"],
        study["revision"],
        study["edits"],
    )


def _spectrum_rows(database: Database, blocks: list[Row], columns: list[str]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The catalog's rows, and the spectra's own properties in the same order."""
    names = ["row", "quality", "kept", "reason", *columns]
    spans = [[block["block"], len(block["digests"]) // 8] for block in blocks]
    values = {row["block"]: row["rows"] for row in database.run(statement("catalog.spectra"), spans=spans, names=names)}
    blocks.sort(key=lambda block: (block["file"], block["source"], values[block["block"]][0][0]))
    spectra = pd.DataFrame([row for block in blocks for row in values[block["block"]]], columns=names, dtype=object)
    sizes = np.array([len(block["digests"]) // 8 for block in blocks], int)
    rows = pd.DataFrame(blocks, columns=["block", "surface", "patient", "source", "axis", "file", "instrument"])
    rows = rows.astype(dict.fromkeys(("block", "surface", "source", "axis"), np.int64))
    rows = rows.loc[rows.index.repeat(sizes)].reset_index(drop=True)
    rows["spectrum"] = rows["block"] + np.arange(len(rows)) - np.repeat(sizes.cumsum() - sizes, sizes)
    rows["row"] = spectra["row"].astype(int)
    rows["digest"] = np.frombuffer(b"".join(block["digests"] for block in blocks), "<i8")
    return rows, spectra


def read_intensities(
    database: Database, catalog: Catalog, positions: Ints, at_once: int = 8192
) -> Iterator[tuple[Ints, Floats]]:
    """The raw spectra at `positions` of the catalog, in that order, a block's worth at a time."""
    blocks = catalog.rows["block"].to_numpy()[positions]
    within = catalog.rows["spectrum"].to_numpy()[positions] - blocks
    axes = catalog.rows["axis"].to_numpy()[positions]
    starts = np.flatnonzero(np.diff(blocks, prepend=-1))
    runs = [slice(*ends) for ends in zip(starts, [*starts[1:], len(blocks)], strict=False)]
    # A block comes whole, however few of its spectra are wanted.
    sizes = catalog.rows["block"].value_counts().loc[blocks[starts]].to_numpy()
    batch_of = sizes.cumsum() // at_once
    for batch in np.unique(batch_of):
        wanted = [runs[number] for number in np.flatnonzero(batch_of == batch)]
        keys = list({int(blocks[run.start]) for run in wanted})
        stored = {row["key"]: row["intensities"] for row in database.run(statement("catalog.intensities"), keys=keys)}
        for run in wanted:
            values = np.frombuffer(stored[blocks[run.start]], "<f4")
            yield positions[run], values.reshape(-1, len(catalog.axes[axes[run.start]]))[within[run]]


def counts(database: Database) -> dict[str, int]:
    return database.run(statement("catalog.counts"))[0]


def files_read(database: Database) -> list[str]:
    """The paths of the study's files and sheets, which no output may replace."""
    return [row["path"] for row in database.run(statement("catalog.files_read"))]


def origin_of(rows: pd.DataFrame) -> pd.DataFrame:
    """For rows of the catalog: `patient`, `file` and `row`, which name a spectrum the way a sheet does."""
    return rows[["patient", "file"]].assign(row=rows["row"] + 1)
