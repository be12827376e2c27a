"""Tables and spectra to CSV or Parquet."""

import io
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from pyarrow import csv, parquet

from ramangraph.loaders.contents import MIN_POINTS
from ramangraph.loaders.tables.dialects import guarded
from ramangraph.loaders.tables.headers import KIND_COLUMN, UNIT_COLUMN
from ramangraph.loaders.tables.orientation import header_number
from ramangraph.spectra.core import Spectra
from ramangraph.spectra.errors import RamangraphError

SUFFIXES = (".csv", ".csv.gz", ".parquet")


def check_not_an_input(out: Path, inputs: Iterable[Path | str | None]) -> None:
    if out.exists() and any(Path(path).exists() and out.samefile(path) for path in inputs if path):
        raise RamangraphError(f"{out} is one of the files that were read. Write to another file.")


def write_table(frame: pd.DataFrame, path: Path | str) -> None:
    """Write a table, whole or not at all, in the format that the suffix names."""
    _write(_unlike_spectra(frame), {}, Path(path))


def csv_bytes(frame: pd.DataFrame) -> bytes:
    """What `write_table` would write."""
    csv.write_csv(_table(_unlike_spectra(frame), {}, guarded), stream := io.BytesIO())
    return stream.getvalue()


def _unlike_spectra(frame: pd.DataFrame) -> pd.DataFrame:
    """Columns headed by bare numbers would read back as spectra."""
    numbered = {name: f"value_{name}" for name in frame.columns if np.isfinite(header_number(str(name)))}
    return frame.rename(columns=numbered) if len(numbered) >= MIN_POINTS else frame


def write_spectra(spectra: Spectra, path: Path | str) -> None:
    """Write a spectrum per row, so that `read` gives the same spectra back."""
    labels = spectra.meta.assign(**{UNIT_COLUMN: spectra.unit, KIND_COLUMN: spectra.kind})
    names = [np.format_float_positional(point, trim="-") for point in spectra.axis]
    columns = np.ascontiguousarray(spectra.intensities.T, dtype=np.float32)
    _write(labels, dict(zip(names, columns, strict=True)), Path(path))


def check_table_name(path: Path) -> str:
    """Returns the suffix."""
    suffix = next((suffix for suffix in SUFFIXES if path.name.lower().endswith(suffix)), None)
    if suffix is None:
        raise RamangraphError(f"{path} must end in {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}.")
    return suffix


def _write(labels: pd.DataFrame, numbers: dict[str, Any], path: Path) -> None:
    suffix = check_table_name(path)
    table = _table(labels, numbers, str if suffix == ".parquet" else guarded)
    with replacing(path) as draft:
        if suffix == ".parquet":
            parquet.write_table(table, draft)
        else:
            with pa.output_stream(draft, compression="gzip" if suffix == ".csv.gz" else None) as stream:
                csv.write_csv(table, stream)


def _table(labels: pd.DataFrame, numbers: dict[str, Any], guard: Callable[[str], str]) -> pa.Table:
    return pa.table({guard(str(name)): _column(labels[name], guard) for name in labels.columns} | numbers)


def _column(values: pd.Series, guard: Callable[[str], str]) -> pa.Array:
    values = values.infer_objects()
    if pd.api.types.is_numeric_dtype(values):
        return pa.array(values)
    codes, distinct = pd.factorize(values.map(str, na_action="ignore") if values.dtype == object else values)
    return pa.array([guard(str(value)) for value in distinct], pa.string()).take(pa.array(codes, mask=codes < 0))


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A draft to write, which takes the place of `path` once it is whole."""
    draft = path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield draft
            with draft.open("r+b") as file:
                os.fsync(file.fileno())  # or a power cut could leave the new name with no content
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RamangraphError(f"{path} cannot be written: {error.strerror or error}.") from error
