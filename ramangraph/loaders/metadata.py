"""Metadata as people write it, to one spelling and type for each column."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import Any

import pandas as pd

from ramangraph.loaders.contents import listing
from ramangraph.loaders.dates import iso_dates
from ramangraph.loaders.tables.dialects import MISSING, number, unguarded
from ramangraph.spectra.errors import RamangraphError

TEXT_COLUMNS = ("patient", "surface", "instrument")
NUMBER_COLUMNS = ("x", "y", "z", "time", "laser")
AS_WRITTEN = "{}_as_written"

_WITH_UNIT = re.compile(r"([xyz]) ?[(\[][uμ]m[)\]]|(time) ?[(\[]s(?:ec)?[)\]]|(laser) ?[(\[]nm[)\]]")
_CODE = re.compile(r"[-+]?0\d.*|\d{16,}|\+.*|\d+[eE]\d+|.*inf.*", re.I)
_CELL_ERROR = re.compile(r"#(DIV/0|REF|VALUE|NUM|NULL)!|#NAME\?", re.I)
GROUPED_OR_DECIMAL = re.compile(r"-?[1-9]\d{0,2},\d{3}")


def plain(text: str) -> str:
    """Text without stray spaces or invisible marks."""
    return " ".join(unicodedata.normalize("NFC", re.sub("[\0\u200b\ufeff]", "", text)).split())


def folded(text: str) -> str:
    """What labels that differ only in letter case or stray spaces have in common."""
    return plain(text).casefold()


def natural(label: str) -> list[object]:
    """Sorts C2 before C10."""
    return [int(part) if number % 2 else part for number, part in enumerate(re.split(r"(\d+)", label.casefold()))]


def bare_id(patient: str) -> str:
    """What ids have in common when a spreadsheet has taken the leading zeros off one."""
    return folded(patient).lstrip("0")


def spellings(labels: Iterable[str], known: Iterable[str] = ()) -> dict[str, str]:
    """The one spelling for each label: the one in `known` if it is there, or else the commonest."""
    counts = Counter(labels)
    trimmed: Counter[str] = Counter()
    for label, count in counts.items():
        trimmed[plain(label)] += count
    chosen = {label.casefold(): label for label, _ in reversed(trimmed.most_common())}
    chosen |= {folded(label): label for label in known}
    return {label: chosen[folded(label)] for label in counts}


def column_name(written: str) -> str:
    name = plain(unguarded(written)).lower().removeprefix("#").removesuffix(":").strip()
    with_unit = _WITH_UNIT.fullmatch(name.replace("\xb5", "\u03bc"))
    return "".join(with_unit.groups("")) if with_unit else name


def column_names(written: list[str]) -> list[str]:
    names = [column_name(name) or f"unnamed {position}" for position, name in enumerate(written, 1)]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise RamangraphError(f"Two columns are called {repeated[0]!r}. Rename one.")
    return names


def written(value: Any, column: str = "") -> str | None:
    """A cell as text, or None if it is missing. A patient may have the initials NA."""
    if not isinstance(value, str):
        if pd.isna(value):
            return None
        return str(int(value)) if isinstance(value, float) and value.is_integer() else str(value)
    text = plain(value)
    return (
        None
        if not text or _CELL_ERROR.fullmatch(text) or (text.lower() in MISSING and (column, text) != ("patient", "NA"))
        else text
    )


def tidy(meta: pd.DataFrame, order: str | None = None) -> tuple[pd.DataFrame, list[str]]:
    """Typed columns with one spelling for each label, and notes on what was changed or not understood."""
    columns: dict[str, Any] = {}
    notes: list[str] = []
    for name in meta.columns:
        cells = meta[name].tolist()
        spelled = {cell: written(cell, name) for cell in set(cells)}
        texts = [spelled[cell] for cell in cells]
        distinct = [text for text in dict.fromkeys(texts) if text is not None]
        meanings: dict[str, Any]
        if name == "date":
            meanings = iso_dates(distinct, order)
            if led := [f"{t} as {day}" for t, day in meanings.items() if day != iso_dates([t], order)[t]]:
                notes.append(f"Following the other dates, read {listing(led)}.")
        elif name in NUMBER_COLUMNS:
            meanings = {text: measure(text) for text in distinct}
        elif name in TEXT_COLUMNS or (meanings := _numbers(distinct)) == {}:
            meanings = spellings(text for text in texts if text is not None)
            if changed := [f"{old!r} as {new!r}" for old, new in meanings.items() if old != new]:
                notes.append(f"In the column {name!r}, read {listing(changed)}.")
        columns[name] = pd.Series([None if text is None else meanings[text] for text in texts])
        if unread := [text for text in distinct if meanings[text] is None]:
            columns[AS_WRITTEN.format(name)] = pd.Series(texts)
            advice = " If day and month could be swapped, give --dates day-first or month-first." * (name == "date")
            notes.append(f"Not understood as a {name}: {listing(unread)}. Kept in {AS_WRITTEN.format(name)!r}.{advice}")
            if len(unread) == len(distinct):
                del columns[name]
    return pd.DataFrame(columns, index=pd.RangeIndex(len(meta))), notes


def measure(text: str) -> float | None:
    text = text.removesuffix("nm")
    value = number(text, "," if text.rfind(",") > text.rfind(".") else ".")
    return value if value is not None and math.isfinite(value) else None


def _numbers(texts: list[str]) -> dict[str, float]:
    """Each text's number if all are numbers. Codes such as 007 stay text, and so does a doubtful 1,234."""
    with_comma = [text for text in texts if "," in text]
    doubtful = with_comma and all(map(GROUPED_OR_DECIMAL.fullmatch, with_comma))
    if any(map(_CODE.fullmatch, texts)) or (doubtful and not any("." in text for text in texts)):
        return {}
    for decimal in ".,":
        values = {text: value for text in texts if (value := number(text, decimal)) is not None}
        if len(values) == len(texts):
            whole = all(value.is_integer() and abs(value) < 2**53 for value in values.values())
            return {text: int(value) for text, value in values.items()} if whole else values
    return {}
