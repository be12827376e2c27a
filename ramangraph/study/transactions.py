"""Write a settled plan. A file goes in whole or not at all."""

from pathlib import PurePosixPath

import numpy as np
import pandas as pd

from ramangraph.cypher import loading
from ramangraph.cypher.catalog import LEVELS, Catalog, Level
from ramangraph.cypher.database import Database, Row
from ramangraph.gds_jobs.workspace import Progress
from ramangraph.spectra.arrays import Floats
from ramangraph.spectra.workers import ahead
from ramangraph.study.arrivals import Arrival, Cells, key_of
from ramangraph.study.planning import Plan

_SPECTRA_PER_TRANSACTION = 4096


def write_plan(
    database: Database,
    catalog: Catalog,
    arrivals: list[Arrival],
    settled: Plan,
    kind: str,
    progress: Progress,
) -> set[int]:
    """Write the arrivals that change something, several small files to a transaction. Returns their numbers."""
    rows = settled.rows[settled.rows.groupby("arrival")["changed"].transform("any")]
    changed = set(rows["arrival"].tolist())
    resaved = [a.node for n, a in enumerate(arrivals) if n not in changed and a.node != catalog.sources[a.node["key"]]]
    loading.merge(database, "Source", resaved)
    batch_of = pd.Series(np.arange(len(rows)), rows.index).groupby(rows["arrival"]).transform("last")
    rows = rows.assign(is_new=~rows["block"].isin(catalog.rows["block"]))
    surfaces, done, revision = set(catalog.surfaces), 0, catalog.revision
    names = np.array([PurePosixPath(arrival.name).name for arrival in arrivals], object)
    batches = (
        (batch, {number: arrivals[number].intensities() for number in batch["arrival"][batch["is_new"]].unique()})
        for _, batch in rows.groupby(batch_of // _SPECTRA_PER_TRANSACTION)
    )
    for batch, nodes, blocks in ahead(lambda each: _packed(*each, settled, names), batches):
        progress("Storing spectra", done, len(rows))
        files = [arrivals[number] for number in batch["arrival"].unique()]
        before = catalog.rows.iloc[batch["before"][batch["before"] >= 0]]
        gone = before[~before["block"].isin(batch["block"])]
        fresh = batch[~batch["surface"].isin(surfaces)].drop_duplicates("surface").rename(columns={"surface": "key"})
        with database.transaction():
            if len(gone):
                loading.delete_blocks(database, gone)
            loading.merge(database, "Source", [file.node for file in files])
            loading.save_axes(database, {key_of(file.axis): file.axis for file in files})
            for level in LEVELS:
                loading.merge(database, level.title(), nodes[level])
            loading.link_surfaces(database, fresh[["key", "patient", "instrument"]].to_dict("records"))
            loading.create_blocks(database, blocks)
            if rows.index[-1] == batch.index[-1] and (rows["before"] >= 0).any():
                loading.delete_emptied(database)
            revision += bool(blocks)
            loading.describe_study(database, settled.levels, kind=kind, revision=revision)
        surfaces.update(batch["surface"].tolist())
        done += len(batch)
        progress("Storing spectra", done, len(rows))
    return changed


def _packed(
    rows: pd.DataFrame, intensities: dict[int, Floats], settled: Plan, files: Cells
) -> tuple[pd.DataFrame, dict[Level, list[Row]], list[Row]]:
    """The rows, the nodes to merge, and the new blocks with their spectra."""
    nodes, is_new = _nodes(rows, settled, files), rows["is_new"].to_numpy()
    spectra = np.array(nodes["spectrum"], object)
    nodes["spectrum"] = spectra[~is_new].tolist()
    return rows, nodes, _blocks(rows[is_new], spectra[is_new], intensities)


def _nodes(rows: pd.DataFrame, settled: Plan, files: Cells) -> dict[Level, list[Row]]:
    meta = settled.meta.loc[rows.index]
    file = pd.Series(files[rows["arrival"]], rows.index)
    patient = rows["patient"].astype(str)
    own = {
        "patient": pd.DataFrame({"id": patient, "name": patient}),
        "surface": pd.DataFrame(
            {
                "key": rows["surface"],
                "name": patient + ", " + meta["surface"].fillna(file).astype(str),
                "label": meta["surface"],
            }
        ),
        "spectrum": pd.DataFrame(
            {"key": rows["spectrum"], "name": file + " #" + (rows["row"] + 1).astype(str), "row": rows["row"]}
        ),
    }
    nodes = {}
    for level in LEVELS:
        first = ~rows[level].duplicated()
        columns = [name for name, place in settled.levels.items() if place == level]
        nodes[level] = loading.node_properties(own[level][first], meta[first], columns)
    return nodes


def _blocks(rows: pd.DataFrame, spectra: Cells, intensities: dict[int, Floats]) -> list[Row]:
    column = {name: rows[name].to_numpy() for name in ("arrival", "row", "digest", "surface", "source", "axis")}
    blocks = []
    for key, members in rows.groupby("block").indices.items():
        in_file, first = column["row"][members], members[0]
        values = intensities[column["arrival"][first]][in_file]
        blocks.append(
            {
                "properties": loading.block_properties(int(key), column["digest"][members], values),
                "spectra": spectra[members].tolist(),
                **{name: int(column[name][first]) for name in ("surface", "source", "axis")},
            }
        )
    return blocks
