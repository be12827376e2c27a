"""Files, folders and archives, with their sheet, to spectra that are ready to store."""

import hashlib
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import pandas as pd

from ramangraph.loaders.axis_file import Axis
from ramangraph.loaders.checks import LASER_RANGE, in_wavenumbers, valid_only
from ramangraph.loaders.contents import Contents, NotSpectraError, listing
from ramangraph.loaders.dates import ORDERS
from ramangraph.loaders.files import Buffer, Entry, File, blaming, entries
from ramangraph.loaders.formats import may_hold_spectra, parse
from ramangraph.loaders.joining import Labelled, join
from ramangraph.loaders.layout import Layout
from ramangraph.loaders.metadata import column_name, tidy
from ramangraph.loaders.patterns import Pattern
from ramangraph.loaders.sheets import FILE_COLUMNS, POSITION_COLUMNS, Sheet, read_sheet, with_patient
from ramangraph.spectra.core import Spectra
from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.workers import spread

_PROSE = re.compile(r"(read[ _-]?me|licen[cs]e|copying|notes?|changelog|citation|authors)\b", re.I)
_MAX_SHEET_COLUMNS = 100


@dataclass(frozen=True)
class Source:
    """The spectra of one file. Inside an archive, `path` is `archive.zip/member`."""

    name: str
    path: str
    sha256: str
    format: str
    spectra: Spectra
    columns: tuple[str, ...] = ()  # as it came, with the empty ones that `spectra` leaves out


@dataclass(frozen=True)
class Failure:
    name: str
    reason: str

    def __str__(self) -> str:
        return f"{self.name}: {self.reason}"


@dataclass
class Intake:
    sources: list[Source] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    files_without_row: list[str] = field(default_factory=list)
    rows_without_file: list[str] = field(default_factory=list)


def gather(
    paths: Sequence[Path | str],
    layout: Layout,
    progress: Callable[[int, int], None] | None = None,
    only: Callable[[Path], bool] | None = None,
    *,
    keep_invalid: bool = False,
) -> Intake:
    """Read everything under the paths, or `only` some files, in which case there may be no spectra.

    A bad file is a `Failure`; a fault of the whole call raises. With `keep_invalid`, flat and incomplete spectra stay.
    """
    _check_options(layout)
    sheet = sheet_of(layout)
    reader = _Reader(layout)
    intake = Intake()
    with ExitStack() as archives:
        found = {entry.path: entry for path in paths for entry in entries(Path(path), archives)}
        wanted = [entry for entry in found.values() if (not only or only(Path(entry.path))) and reader.wants(entry)]
        parsed = spread(partial(_parsed, reader.axis, _patient(layout)), map(_loaded, wanted))
        for done, (entry, contents) in enumerate(zip(wanted, parsed, strict=True), 1):
            try:
                intake.sources += list(reader.sources(entry, contents))
            except RamangraphError as error:
                intake.failures.append(Failure(entry.name, str(error)))
            if progress:
                progress(done, len(wanted))
    intake.notes = [f"{note}: {listing(names)}." for note, names in reader.notes.items()]
    if not (intake.sources or intake.failures or only):
        raise RamangraphError(" ".join([f"There are no spectra in {listing(paths)}.", *intake.notes]))
    if intake.sources:
        _label(intake, sheet, layout, blanks_erase=False)
        _admit(intake, layout, keep_invalid)
    return intake


def relabel(sources: list[Source], layout: Layout) -> Intake:
    """The sources with the values of `layout.metadata` in place of their own."""
    _check_options(layout)
    if layout.metadata is None or not sources:
        raise RamangraphError("Relabelling needs a sheet (--metadata) and spectra that are already loaded.")
    intake = Intake(list(sources))
    _label(intake, sheet_of(layout), layout, blanks_erase=True)
    return intake


class _Loaded(NamedTuple):
    name: str
    asked: bool
    data: Buffer

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker may not share our disk, so it gets the bytes of a mapped file."""
        return _Loaded, (self.name, self.asked, bytes(self.data))


# A file's contents with each item's SHA-256; or why it cannot be read; or None for a sheet of labels.
_Parsed = tuple[Contents, dict[str, str]] | RamangraphError | None


def _loaded(entry: Entry) -> _Loaded | RamangraphError:
    try:
        return _Loaded(entry.name, entry.asked, entry.load())
    except RamangraphError as error:
        return error


def _parsed(axis: Axis | None, patient: str, loaded: _Loaded | RamangraphError) -> _Parsed:
    if isinstance(loaded, RamangraphError):
        return loaded
    try:
        file = File.of(loaded.name, loaded.data)
        contents, whole = parse(file, axis), hashlib.sha256(loaded.data)
    except RamangraphError as error:
        return None if isinstance(error, NotSpectraError) and not loaded.asked and _is_sheet(file, patient) else error
    digests = {}
    for name in contents.items:
        (digest := whole.copy()).update(_mark(name, contents).encode())
        digests[name] = digest.hexdigest()
    return contents, digests


def _mark(item: str, contents: Contents) -> str:
    """Each item is a source of its own, and only the main one goes by the file's name and hash."""
    return "" if item == next(iter(contents.items)) else f"#{item}"


class _Reader:
    """Reads one file after another, and keeps each note with the names of the files that it is about."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._pattern = Pattern(layout.pattern) if layout.pattern else None
        self._extremes = [Pattern(layout.pattern, greed) for greed in ("+", "+?") if layout.pattern]
        self.axis = Axis.at(layout.axis) if layout.axis else None
        self._given = {str(path.resolve()) for path in (layout.metadata, layout.axis) if path}
        self.notes: dict[str, list[str]] = {}

    def wants(self, entry: Entry) -> bool:
        if entry.path in self._given:
            return False
        if entry.asked or (may_hold_spectra(entry.name) and not _PROSE.match(PurePosixPath(entry.name).name)):
            return True
        self._note("Ignored, as not spectra", entry)
        return False

    def sources(self, entry: Entry, parsed: _Parsed) -> Iterator[Source]:
        if isinstance(parsed, RamangraphError):
            raise parsed
        if parsed is None:
            self._note("Ignored, as a sheet of labels that was not given as --metadata", entry)
            return
        contents, digests = parsed
        fields = self._pattern.fields(entry.path) if self._pattern else {}
        patient = _patient(self._layout)
        if len({pattern.fields(entry.path).get(patient) for pattern in self._extremes}) > 1:
            example = f"{entry.name} as {fields[patient]!r}"
            self.notes.setdefault(
                "The pattern fits the patient in more than one way. Check that it was right to read", []
            ).append(example)
        names, item = list(contents.items), self._layout.item
        chosen = names if item == "all" else [contents.name_of(item)]
        for note in contents.notes:
            self._note(note, entry)
        if others := [name for name in names if name not in chosen]:
            self._note(f"Read the item {chosen[0]!r}; --item picks another ({listing(others)}) or all", entry)
        for name in chosen:
            spectra = contents.items[name]
            for column, value in (fields | ({"item": name} if item == "all" else {})).items():
                spectra.meta[column] = value
            mark = _mark(name, contents)
            yield Source(entry.name + mark, entry.path + mark, digests[name], contents.format, spectra)

    def _note(self, note: str, entry: Entry) -> None:
        self.notes.setdefault(note, []).append(entry.name)


def _check_options(layout: Layout) -> None:
    for option, value, allowed in (("unit", layout.unit, ("cm-1", "nm")), ("dates", layout.dates, ORDERS)):
        if value not in (None, *allowed):
            raise RamangraphError(f"--{option} must be {' or '.join(allowed)}, not {value!r}.")
    if layout.laser is not None and not LASER_RANGE[0] <= layout.laser <= LASER_RANGE[1]:
        raise RamangraphError("--laser is a wavelength in nm, from {} to {}.".format(*LASER_RANGE))


def _patient(layout: Layout) -> str:
    return column_name(layout.patient or "patient")


def sheet_of(layout: Layout) -> Sheet | None:
    if layout.metadata is None:
        return None
    with blaming(layout.metadata):
        return read_sheet(File.at(layout.metadata), _patient(layout))


def _is_sheet(file: File, patient: str) -> bool:
    try:
        columns = read_sheet(file, patient).columns
    except RamangraphError:
        return False
    return len(columns) <= _MAX_SHEET_COLUMNS and bool({"patient", *FILE_COLUMNS, *POSITION_COLUMNS} & set(columns))


def _label(intake: Intake, sheet: Sheet | None, layout: Layout, blanks_erase: bool) -> None:
    """Join the sheet and the options, then tidy all the metadata together so that the files agree."""
    files = []
    for source in intake.sources:
        meta = source.spectra.meta
        names = with_patient(list(meta.columns), _patient(layout))
        columns = dict(zip(names, meta.to_numpy(dtype=object).T.tolist(), strict=True))
        files.append(Labelled(source.name, source.path, len(meta), columns))
    if sheet:
        with blaming(layout.metadata):
            joined = join(sheet, files, blanks_erase)
        intake.files_without_row, intake.rows_without_file = (
            joined.files_without_row,
            joined.rows_without_file,
        )
        intake.notes += joined.notes
    for name, value in (("instrument", layout.instrument), ("laser", layout.laser)):
        for file in files if value else ():
            file.columns[name] = [value] * file.count
    names = list(dict.fromkeys(name for file in files for name in file.columns))
    cells = {n: [v for file in files for v in file.columns.get(n, [None] * file.count)] for n in names}
    together, notes = tidy(pd.DataFrame(cells, pd.RangeIndex(sum(f.count for f in files)), dtype=object), layout.dates)
    intake.notes += notes
    known, stop = together.notna().to_numpy(), 0
    subsets: dict[tuple[bool, ...], pd.DataFrame] = {}
    for position, (source, file) in enumerate(zip(intake.sources, files, strict=True)):
        start, stop = stop, stop + file.count
        # An erased column stays, blank, so that the store can erase it too.
        erased = [blanks_erase and name in file.columns for name in together.columns]
        present = tuple(known[start:stop].any(axis=0) | erased) if erased else ()
        if present not in subsets:
            subsets[present] = together.loc[:, list(present)]
        old = source.spectra
        spectra = Spectra(old.intensities, old.axis, subsets[present].iloc[start:stop], old.unit, old.kind)
        intake.sources[position] = replace(source, spectra=spectra, columns=tuple(file.columns))


def _admit(intake: Intake, layout: Layout, keep_invalid: bool) -> None:
    """Keep the sources that a study can hold."""
    candidates, intake.sources = intake.sources, []
    if (layout.patient or not layout.independent) and not any("patient" in s.spectra.meta for s in candidates):
        raise RamangraphError(_no_patient_message(candidates, layout))
    for source in candidates:
        try:
            spectra = in_wavenumbers(source.spectra, layout.unit)
            spectra, note = (spectra, "") if keep_invalid else valid_only(spectra, layout.skip_invalid)
            _check_patients(spectra, layout)
        except RamangraphError as error:
            intake.failures.append(Failure(source.name, str(error)))
            continue
        intake.sources.append(replace(source, spectra=spectra))
        if note:
            intake.notes.append(f"{source.name}: {note}")
    kinds = {source.spectra.kind: source.name for source in reversed(intake.sources)}
    if "infrared" in kinds and "raman" in kinds:
        raise RamangraphError(
            f"{kinds['infrared']} is infrared and {kinds['raman']} is Raman. Keep them in separate studies."
        )
    if "unspecified" in kinds and len(kinds) > 1:
        unsure = [source.name for source in intake.sources if source.spectra.kind == "unspecified"]
        intake.notes.append(f"Check that these are of the same spectroscopy as the others: {listing(unsure)}.")


def _no_patient_message(sources: list[Source], layout: Layout) -> str:
    columns = dict.fromkeys(name for source in sources for name in source.spectra.meta.columns)
    return (
        f"There is no column {layout.patient or 'patient'!r} for {listing((s.name for s in sources), 2)}"
        + (f"; the columns are {listing(columns, 12)}" if columns else "")
        + ". Name the patient column with --patient, take it from the file names with --pattern or from "
        "a sheet with --metadata. With no patients, give `analyze` a --group, or declare the spectra --independent."
    )


def _check_patients(spectra: Spectra, layout: Layout) -> None:
    if "patient" not in spectra.meta:
        if not layout.independent:
            raise RamangraphError("It has no patient: neither the file, its name nor a row of a sheet gives one.")
    elif (blank := pd.isna(spectra.meta["patient"].array)).any():
        raise RamangraphError(f"It has no patient for spectrum {listing(blank.nonzero()[0] + 1)}.")
