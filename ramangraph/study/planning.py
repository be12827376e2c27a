"""Settle each arriving spectrum's patient, surface, block and metadata, before anything is written."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ramangraph.cypher.catalog import LEVELS, NO_INSTRUMENT, Catalog, Level
from ramangraph.loaders.contents import listing
from ramangraph.loaders.metadata import spellings, written
from ramangraph.spectra.errors import RamangraphError
from ramangraph.study.arrivals import BLANK, Arrival, key_of

BLOCK_SIZE = 256
_IDENTITY = ("patient", "surface", "instrument")
# Facts of a measurement: a first visit makes them look constant for a patient, and the second would clash.
_HIGHEST: dict[str, Level] = {"date": "surface", "laser": "surface"}
_HIGHEST |= dict.fromkeys(("x", "y", "z", "time"), "spectrum")


class Clash(RamangraphError):
    """A column has two values where it can hold one. `blamed` numbers the new files that bring the second."""

    def __init__(self, message: str, blamed: set[int]) -> None:
        super().__init__(message)
        self.blamed = blamed


@dataclass(frozen=True)
class Plan:
    """`rows` has the catalog's keys, and `arrival`, `before` and `changed`; `meta` has every column's final value."""

    rows: pd.DataFrame
    meta: pd.DataFrame
    levels: dict[str, Level]
    corrections: list[str]  # what became of the stored values that change


def plan(arrivals: list[Arrival], catalog: Catalog, asked: Mapping[str, Level]) -> Plan:
    sizes = [len(arrival.digests) for arrival in arrivals]
    rows = pd.DataFrame(
        {
            "arrival": np.repeat(np.arange(len(arrivals)), sizes),
            "row": np.concatenate([np.arange(size) for size in sizes]),
            "before": np.concatenate([arrival.before for arrival in arrivals]),
            "digest": np.concatenate([arrival.digests for arrival in arrivals]),
            "source": np.repeat([arrival.node["key"] for arrival in arrivals], sizes),
            "axis": np.repeat([key_of(arrival.axis) for arrival in arrivals], sizes),
        }
    )
    old = catalog.meta.reindex(rows["before"]).reset_index(drop=True)
    names = dict.fromkeys([*catalog.meta.columns, *(name for arrival in arrivals for name in arrival.columns)])
    said = {name: _said(name, arrivals, catalog) for name in names}

    meta = {name: said[name][0].combine_first(old[name].mask(said[name][1])) for name in _IDENTITY}
    _add_keys(rows, pd.DataFrame(meta))
    levels = dict(catalog.levels)
    for name, (values, blank) in said.items():
        if name not in _IDENTITY and (name in levels or values.notna().any()):
            levels.setdefault(name, asked.get(name) or constant_level(values, rows, _HIGHEST.get(name, "patient")))
            meta[name] = _settled(name, levels[name], values, blank, rows, catalog)

    stored = catalog.rows[["spectrum", "row"]].astype(object).reindex(rows["before"])
    rows["changed"] = (stored.to_numpy() != rows[["spectrum", "row"]].to_numpy(object)).any(axis=1)
    for name, values in meta.items():
        rows["changed"] |= texts(values).fillna("") != (texts(old[name]).fillna("") if name in old else "")
    return Plan(rows, pd.DataFrame(meta), levels, list(_corrections(old, meta)))


def _corrections(old: pd.DataFrame, new: dict[str, pd.Series]) -> Iterator[str]:
    for name in old.columns.intersection(list(new)):
        pairs = pd.DataFrame({"patient": old["patient"], "was": texts(old[name]), "now": texts(new[name])})
        changed = pairs[pairs["was"].notna() & (pairs["was"] != pairs["now"])].drop_duplicates().fillna("")
        if len(changed):
            described = (f"{patient} from {was!r} to {now!r}" for patient, was, now in changed.to_numpy())
            yield f"Changed the {name} of {listing(described)}."


def texts(values: pd.Series) -> pd.Series:
    """Values as labels, so that 1, 1.0 and "1" are one. Missing ones stay missing."""
    codes, distinct = pd.factorize(values)
    labels = [value if isinstance(value, str) else written(value) for value in distinct]
    return pd.Series(np.array([*labels, None], object)[codes], values.index, dtype=object)


def varies(values: pd.Series, nodes: pd.Series) -> pd.Series:
    """For each row, whether its node has more than one value."""
    return texts(values).groupby(nodes).transform("nunique") > 1


def constant_level(values: pd.Series, rows: pd.DataFrame, highest: Level = "patient") -> Level:
    return next(level for level in LEVELS[LEVELS.index(highest) :] if not varies(values, rows[level]).any())


def _said(name: str, arrivals: list[Arrival], catalog: Catalog) -> tuple[pd.Series, pd.Series]:
    """A column's arriving values, in the study's spelling, and which cells were emptied."""
    cells = np.concatenate([a.columns[name] if name in a.columns else np.full(len(a.digests), None) for a in arrivals])
    blank = cells == BLANK
    cells[blank] = None
    if name in catalog.meta:
        known = [value for value in catalog.meta[name].unique() if isinstance(value, str)]
        spelt = spellings((cell for cell in pd.unique(cells) if isinstance(cell, str)), known)
        cells = np.array([spelt.get(cell, cell) for cell in cells], object)
    return pd.Series(cells, dtype=object), pd.Series(blank)


def _add_keys(rows: pd.DataFrame, identity: pd.DataFrame) -> None:
    """Keys depend on content, so unchanged surfaces keep their results when a file grows."""
    rows["patient"] = identity["patient"]
    rows["instrument"] = identity["instrument"].fillna(NO_INSTRUMENT)
    place = identity["surface"].combine_first(rows["source"].astype(object))
    surfaces, blocks, index = (np.zeros(len(rows), np.int64) for _ in range(3))
    digests, axes = rows["digest"].to_numpy(), rows["axis"].to_numpy()
    members: dict[tuple[Any, ...], list[int]] = {}
    for position, group in enumerate(
        zip(rows["source"].tolist(), rows["patient"], rows["instrument"], place, strict=True)
    ):
        members.setdefault(group, []).append(position)
    for (source, *surface), positions in members.items():
        surfaces[positions] = key = key_of(*surface)
        for start in range(0, len(positions), BLOCK_SIZE):
            part = positions[start : start + BLOCK_SIZE]
            blocks[part], index[part] = (
                key_of(source, key, start, int(axes[part[0]]), digests[part]),
                range(len(part)),
            )
    rows["surface"], rows["block"], rows["spectrum"] = surfaces, blocks, blocks + index


def _settled(
    name: str, level: Level, said: pd.Series, blank: pd.Series, rows: pd.DataFrame, catalog: Catalog
) -> pd.Series:
    """What arrives wins, if it comes with a stored file. Where nothing arrives, the stored value stays."""
    node, is_stored = rows[level], rows["before"] >= 0

    def shared(values: pd.Series) -> pd.Series:
        return values.groupby(node).transform("first")

    def anywhere(flags: pd.Series) -> pd.Series:
        return flags.groupby(node).transform("any")

    value, clashing, held = shared(said), varies(said, node), pd.Series(None, rows.index, dtype=object)
    if name in catalog.meta:
        by_node = catalog.meta[name].groupby(catalog.rows[level]).first()
        held = pd.Series(by_node.reindex(node).to_numpy(), dtype=object)
        corrected = anywhere(is_stored & said.notna())
        clashing |= value.notna() & held.notna() & (texts(value) != texts(held)) & ~corrected
    if clashing.any():
        first = clashing & (node == node[clashing].iloc[0])
        values = [*dict.fromkeys(texts(pd.concat([said[first], held[first]])).dropna())]
        lower = LEVELS[LEVELS.index(level) + 1]
        raise Clash(
            f"The column {name!r} is kept per {level}, but patient {rows['patient'][first].iloc[0]} would have both "
            f"{values[0]!r} and {values[1]!r}. Correct the sheet, or, if both are right, add --level {name}={lower}.",
            set(rows["arrival"][first & ~is_stored & said.notna() & (texts(said) != texts(held))]),
        )
    if name not in catalog.meta:
        return value
    moved = shared(pd.Series(catalog.meta[name].reindex(rows["before"]).to_numpy(), dtype=object))
    return value.combine_first(held.combine_first(moved).mask(anywhere(blank & is_stored)))
