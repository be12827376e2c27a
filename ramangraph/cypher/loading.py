"""Write files' spectra and metadata. The caller wraps whole files in a transaction."""

import json
from collections.abc import Iterable
from dataclasses import asdict
from itertools import accumulate, groupby
from typing import Any

import pandas as pd

from ramangraph.cypher.catalog import Level, property_name
from ramangraph.cypher.database import Database, Row, statement
from ramangraph.spectra.arrays import Floats, Ints
from ramangraph.spectra.calibration import Calibration
from ramangraph.spectra.core import plain_records

_BYTES_AT_ONCE = 2**20


def merge(database: Database, label: str, nodes: list[Row]) -> None:
    """Create or update nodes by their key. A None erases a property."""
    if nodes:
        database.run(statement("loading.merge", label), nodes=nodes)


def node_properties(own: pd.DataFrame, meta: pd.DataFrame, columns: Iterable[str]) -> list[Row]:
    """The graph's own properties joined with the user's columns, as plain values."""
    return plain_records(own.assign(**{property_name(column): meta[column] for column in columns}))


def save_axes(database: Database, axes: dict[int, Floats]) -> None:
    nodes = [
        {
            "key": key,
            "name": f"{axis[0]:.1f} to {axis[-1]:.1f} cm-1, {len(axis)} points",
            "values": axis.astype("<f8").tobytes(),
        }
        for key, axis in axes.items()
    ]
    merge(database, "Axis", nodes)


def link_surfaces(database: Database, surfaces: list[Row]) -> None:
    """Hang new surfaces (`key`, `patient`, `instrument`) on their patient and instrument."""
    database.run(statement("loading.link_surfaces"), surfaces=surfaces)


def block_properties(key: int, digests: Ints, intensities: Floats) -> Row:
    return {
        "key": key,
        "name": f"{len(digests)} raw spectra",
        "digests": digests.astype("<i8").tobytes(),
        "intensities": intensities.astype("<f4", copy=False).tobytes(),
    }


def create_blocks(database: Database, blocks: list[Row]) -> None:
    """Each has `properties`, `spectra`, and the keys `surface`, `source` and `axis`."""
    # Neo4j reads a large message much more slowly than the same bytes in several.
    sizes = [len(block["properties"]["intensities"]) for block in blocks]
    for _, message in groupby(zip(accumulate(sizes), blocks, strict=True), lambda pair: pair[0] // _BYTES_AT_ONCE):
        database.run(statement("loading.create_blocks"), blocks=[block for _, block in message])


def delete_blocks(database: Database, rows: pd.DataFrame) -> None:
    """Remove the blocks and spectra of some catalog rows."""
    database.run(statement("loading.delete_spectra"), keys=rows["spectrum"].tolist())
    database.run(statement("loading.delete_blocks"), keys=rows["block"].unique().tolist())


def delete_emptied(database: Database) -> None:
    database.run(statement("loading.delete_emptied"))


def describe_study(database: Database, levels: dict[str, Level], **properties: Any) -> None:
    database.run(statement("schema.update_study"), properties={"levels": json.dumps(levels), **properties})


def save_calibration(database: Database, calibration: Calibration) -> None:
    database.run(statement("loading.save_calibration"), calibration=asdict(calibration))
