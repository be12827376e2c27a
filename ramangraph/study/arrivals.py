"""What arriving files are to the study: new, a new version of a stored file, or copies of stored spectra."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ramangraph.cypher.catalog import Catalog, read_intensities
from ramangraph.cypher.database import Database
from ramangraph.loaders.contents import listing
from ramangraph.loaders.intake import Source
from ramangraph.loaders.metadata import folded, written
from ramangraph.spectra.arrays import Floats, Ints
from ramangraph.spectra.core import Spectra

BLANK = object()  # a cell that was emptied on purpose, where None only means that nothing was said
_NO_FILE = -1
Cells = np.ndarray[Any, np.dtype[np.object_]]


def key_of(*parts: Any) -> int:
    """A stable key, small enough that a block's key plus a spectrum's index fits Neo4j's integers."""
    data = b"\0".join(part.tobytes() if isinstance(part, np.ndarray) else repr(part).encode() for part in parts)
    return int.from_bytes(hashlib.sha256(data).digest()[:8]) >> 2


@dataclass(frozen=True)
class Arrival:
    """One file's spectra, as the study should hold them."""

    node: dict[str, Any]  # the properties of its Source
    axis: Floats
    digests: Ints
    before: Ints  # each spectrum's position in the catalog, or -1 if it is new
    columns: dict[str, Cells]
    intensities: Callable[[], Floats]  # read only if a block must be written

    @property
    def name(self) -> str:
        return str(self.node["name"])


@dataclass
class Matcher:
    """Compares files with the catalog, and with the files that arrived before them."""

    database: Database
    catalog: Catalog
    withdrawn: Collection[int]
    unchanged: list[str] = field(default_factory=list)
    duplicates: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        rows = self.catalog.rows
        self._digests, self._patients = rows["digest"].to_numpy(), rows["patient"].to_numpy(object)
        in_file_order = np.lexsort([rows["row"], rows["source"]])
        by_source = rows.iloc[in_file_order].groupby("source").indices
        self._positions: dict[int, Ints] = {key: in_file_order[found] for key, found in by_source.items()}
        self._holders: dict[int, list[tuple[int, str, str]]] = defaultdict(list)
        for digest, *holder in zip(*(rows[c].tolist() for c in ("digest", "source", "file", "patient")), strict=True):
            self._holders[digest].append(tuple(holder))
        self._numbered: Counter[str] = Counter()
        for file, _, number in (patient.rpartition("#") for patient in set(self._patients)):
            if number.isdecimal():
                self._numbered[file] = max(self._numbered[file], int(number))
        self._taken: set[int] = set()
        self._paths = {node["path"] for node in self.catalog.sources.values()}

    def stored_sources(self, keys: Collection[int]) -> list[Source]:
        """Stored files with their metadata and no intensities, for a sheet to be joined to."""
        sources = []
        for key in keys:
            node, meta = self.catalog.sources[key], self.catalog.meta.iloc[self._positions[key]]
            hollow = Spectra(np.empty((len(meta), 0)), [], meta.loc[:, meta.notna().any()])
            sources.append(Source(node["name"], node["path"], node["sha256"], "stored", hollow))
        return sources

    def relabelled(self, key: int, source: Source, stated: Collection[str]) -> Arrival:
        """A stored file, with the columns that a sheet `stated`."""
        before = self._positions[key]
        axis = self.catalog.axes[self.catalog.rows["axis"].iat[before[0]]]
        columns = {name: cells for name, cells in _cells(source.spectra.meta, stated).items() if name in stated}
        node = _with_sheet(self.catalog.sources[key], stated)
        return Arrival(node, axis, self._digests[before], before, columns, lambda: self._stored(before))

    def arrival(self, source: Source, stated: Collection[str] | None) -> Arrival | None:
        """None if the file adds nothing. `stated` names the columns of the sheet that has a row for it, if any."""
        spectra = source.spectra
        digests = np.array([key_of(row) for row in spectra.intensities])
        columns = _cells(spectra.meta, stated or ())
        patients = columns.get("patient", [None] * len(digests))
        key = self._earlier_version(source, digests, patients)
        node = {"key": key_of(source.name, source.sha256), "name": source.name, **self.catalog.sources.get(key, {})}
        if stated is None:
            said = key_of(source.sha256, spectra.axis, [(n, [c is BLANK or c for c in v]) for n, v in columns.items()])
            if key != _NO_FILE and node.get("said") == said:
                self.unchanged.append(source.name)
                return None
            node["said"] = said
        if key == _NO_FILE and source.path in self._paths:
            self.notes.append(
                f"{source.name} was loaded before, with other spectra. The study now holds both versions."
            )
        if key == _NO_FILE and (node["key"] in self.catalog.sources or node["key"] in self._taken):
            node["key"] = key_of(source.path, source.sha256, self.catalog.revision)
        node |= {"sha256": source.sha256, "path": source.path}
        self._taken.add(node["key"])

        before, dropped = self._paired(digests, self._positions.get(key, np.empty(0, int)))
        for name in sorted(set(node.get("from_sheet", ())).difference(stated or ()).intersection(columns)):
            self._keep_sheets_values(source.name, name, columns, before)
        node = _with_sheet(node, stated or ())
        wanted = self._without_copies(node, digests, before, columns.get("patient", patients))
        if not len(wanted):
            return None
        columns = {name: cells[wanted] for name, cells in columns.items()}
        if "patient" not in columns:
            columns["patient"] = np.array(
                [self._new_id(node["name"]) if at < 0 else None for at in before[wanted]], object
            )
        values = spectra.intensities if len(wanted) == len(digests) else spectra.intensities[wanted]
        arrival = Arrival(node, spectra.axis, digests[wanted], before[wanted], columns, lambda: values)
        return self._keeping(arrival, dropped) if len(dropped) else arrival

    def _keep_sheets_values(self, file: str, name: str, columns: dict[str, Cells], before: Ints) -> None:
        """A file that is loaded again must not undo a sheet's corrections."""
        if name not in self.catalog.meta:
            return
        source = pd.Series(before).where(before >= 0)
        if self.catalog.levels.get(name) == "patient" and "patient" in columns:  # a stored patient's new spectra too
            source = source.fillna(source.groupby(pd.factorize(columns["patient"])[0]).transform("first"))
        rows = np.flatnonzero(source.notna())
        held = self.catalog.meta[name].to_numpy(object)[source.iloc[rows].astype(int)]
        if any(
            own is not BLANK and not _same(written(own), written(kept) or "")
            for own, kept in zip(columns[name][rows], held, strict=True)
        ):
            self.notes.append(f"{file} disagrees with an earlier sheet about {name}. The sheet's values were kept.")
        columns[name][rows] = held

    def _earlier_version(self, source: Source, digests: Ints, patients: Iterable[Any]) -> int:
        """The stored file that shares spectra with this one, and is at the same path or was moved from its own."""
        for digest, patient in zip(digests.tolist(), patients, strict=True):
            for key, name, owner in self._holders.get(digest, ()):
                if key in self.catalog.sources and key not in self._taken:
                    path = self.catalog.sources[key]["path"]
                    same = patient is None or _same(patient, owner) or not Path(path).exists()
                    if path == source.path or (name == source.name and same):
                        return key
        return _NO_FILE

    def _paired(self, digests: Ints, stored: Ints) -> tuple[Ints, Ints]:
        """Each spectrum's stored position or -1, and the stored positions that the file no longer has."""
        waiting = defaultdict(list)
        for position in stored[::-1].tolist():
            waiting[self._digests[position]].append(position)
        before = np.array([waiting[digest].pop() if waiting.get(digest) else -1 for digest in digests])
        return before, stored[~np.isin(stored, before)]

    def _without_copies(self, node: dict[str, Any], digests: Ints, before: Ints, patients: Any) -> Ints:
        """A copy for the same patient adds nothing. One for another patient is kept, and shares that patient's fold."""
        wanted, left_out, kept, withdrawn = [], list[str](), list[str](), 0
        for row, (digest, patient) in enumerate(zip(digests.tolist(), patients, strict=True)):
            if before[row] < 0:
                if digest in self.withdrawn:
                    withdrawn += 1
                    continue
                holders = self._holders[digest]
                twins = [
                    n for key, n, owner in holders if key != node["key"] and (patient is None or _same(patient, owner))
                ]
                if twins:
                    left_out.append(twins[0])
                    continue
                kept += [name for _, name, _ in holders[:1]]
                holders.append((node["key"], node["name"], str(patient)))
            wanted.append(row)
        for files, fate in (
            (left_out, "They were not stored again."),
            (kept, "Copies are kept in one fold."),
        ):
            if files:
                self.duplicates.append(
                    f"{node['name']}: {len(files)} of {len(digests)} spectra are duplicates of spectra in "
                    f"{listing(dict.fromkeys(files))}. {fate}"
                )
        if withdrawn:
            self.notes.append(f"{node['name']}: {withdrawn} spectra of a patient who has withdrawn were not stored.")
        if len(wanted) < len(digests):
            node["has_gaps"] = True
        return np.array(wanted, int)

    def _keeping(self, arrival: Arrival, dropped: Ints) -> Arrival:
        self.notes.append(f"{arrival.name} no longer has {len(dropped)} of its stored spectra. The study keeps them.")
        return replace(
            arrival,
            digests=np.append(arrival.digests, self._digests[dropped]),
            before=np.append(arrival.before, dropped),
            columns={name: np.append(cells, np.full(len(dropped), None)) for name, cells in arrival.columns.items()},
            intensities=lambda: np.vstack([arrival.intensities(), self._stored(dropped)]),
        )

    def _new_id(self, file: str) -> str:
        self._numbered[file] += 1
        return f"{file}#{self._numbered[file]}"

    def _stored(self, positions: Ints) -> Floats:
        order = np.argsort(positions)
        parts = [values for _, values in read_intensities(self.database, self.catalog, positions[order])]
        return np.concatenate(parts)[np.argsort(order)]


def _with_sheet(node: dict[str, Any], stated: Collection[str]) -> dict[str, Any]:
    return node | {"from_sheet": sorted({*node.get("from_sheet", ()), *stated})}


def _same(patient: object, other: str) -> bool:
    return folded(str(patient)) == folded(other)


def _cells(meta: pd.DataFrame, also: Iterable[str]) -> dict[str, Cells]:
    table = meta.to_numpy(object, copy=True)
    table[pd.isna(table)] = BLANK
    absent = {name: np.full(len(meta), BLANK) for name in also if name not in meta and name != "patient"}
    return dict(zip(meta.columns, table.T, strict=True)) | absent
