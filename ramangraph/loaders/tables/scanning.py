"""Compiled loops over the bytes of a regular table. Each gives up at anything unusual.

`data` ends in a line feed, which stops every scan. Positions are unsigned, to spare a check for each byte.
"""

from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ramangraph.spectra.arrays import compiled

_At = np.uint64
_ONE = _At(1)
_FEED, _RETURN, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _E = b'\n\r "+-0e'
_POWERS = 10.0 ** np.arange(-64, 64)
_Function = TypeVar("_Function", bound=Callable[..., Any])


def _scanner(function: _Function) -> _Function:
    """These make no arrays, so numba need not count references at each call, which takes a third of the time."""
    return compiled(function, allocates=False)


@_scanner
def _digits(data: Any, at: Any, value: Any) -> tuple[Any, Any]:
    while _At(data[at]) - _At(_ZERO) < _At(10):
        value = value * _At(10) + (_At(data[at]) - _At(_ZERO))
        at += _ONE
    return value, at


@_scanner
def _number(data: Any, at: Any, decimal: int) -> tuple[float, Any]:
    """The number at a position, or NaN, and the position after it."""
    while data[at] == _SPACE:
        at += _ONE
    sign = 1.0 - 2.0 * (data[at] == _MINUS)
    start = at + _At(data[at] == _MINUS)
    mantissa, at = _digits(data, start, _At(0))
    count, power = np.int64(at - start), np.int64(0)
    if data[at] == decimal:
        start = at + _ONE
        mantissa, at = _digits(data, start, mantissa)
        power = -np.int64(at - start)
        count -= power
    if data[at] | 32 == _E:
        mark = data[at + _ONE]
        start = at + _ONE + _At(mark == _MINUS or mark == _PLUS)  # noqa: SIM109
        exponent, at = _digits(data, start, _At(0))
        if at == start or at - start > _At(3):
            return np.nan, at
        power += -np.int64(exponent) if mark == _MINUS else np.int64(exponent)
    # Leading zeros count here, so a few long spellings go to the general parser.
    if not 0 < count < 20 or not -64 <= power < 64:
        return np.nan, at
    return sign * mantissa * _POWERS[_At(power + 64)], at


@_scanner
def _after_cells(data: Any, at: Any, count: int, delimiter: int) -> Any:
    """The position after some cells and their delimiters, or that of the line feed if it comes first."""
    quoted = False
    while count and data[at] != _FEED:
        quoted ^= data[at] == _QUOTE
        count -= data[at] == delimiter and not quoted
        at += _ONE
    return at


@_scanner
def _same(words: Any, one: Any, other: Any, length: Any) -> bool:
    """Whether two stretches of bytes are equal, compared eight at a time."""
    differing = _At(0)
    while length > _At(8):
        differing |= words[one] ^ words[other]
        one, other, length = one + _At(8), other + _At(8), length - _At(8)
    return bool(not differing | ((words[one] ^ words[other]) << (_At(64) - _At(8) * length)))


@_scanner
def count_lines(data: Any) -> int:
    count = np.int32(0)
    for at in range(len(data)):
        count = np.int32(count + (data[at] == np.uint8(_FEED)))
    return int(count)


@_scanner
def scan_rows(data: Any, start: int, before: int, marks: tuple[int, int], out: Any, edges: Any) -> bool:
    """Fill `out` with each line's numbers, and `edges` with where the line and its numbers start and end."""
    delimiter, decimal = marks
    at, points = _At(start), out.shape[1]
    for row in range(len(out)):
        edges[row, 0] = at
        at = _after_cells(data, at, before, delimiter)
        edges[row, 1] = at
        for point in range(points):
            value, at = _number(data, at, decimal)
            if value != value or (point < points - 1 and data[at] != delimiter):
                return False
            out[row, point] = value
            at += _ONE
        at -= _ONE
        if data[at] not in (delimiter, _RETURN, _FEED):
            return False
        edges[row, 2] = at
        at = _after_cells(data, at, -1, delimiter) + _ONE
        edges[row, 3] = at
    return True


@_scanner
def scan_blocks(
    data: Any, words: Any, start: int, before: int, marks: tuple[int, int], axis: Any, out: Any, starts: Any
) -> bool:
    """Fill `out` from lines of keys, axis value and intensity, and `starts` with where each spectrum does.

    Only intensities are parsed. Keys must be the bytes of their spectrum's first line, and axis values the
    bytes that `axis` points to, by position and length.
    """
    delimiter, decimal = marks
    at = _At(start)
    for row in range(len(out)):
        first = starts[row] = at
        keys = _after_cells(data, at, before, delimiter) - at
        for point in range(out.shape[1]):
            length = axis[point, 1]
            if not keys or at + keys + length > _At(len(words)):
                return False
            if not _same(words, at, first, keys) or not _same(words, at + keys, axis[point, 0], length):
                return False
            value, at = _number(data, at + keys + length, decimal)
            at += _At(data[at] == _RETURN)
            if value != value or data[at] != _FEED:
                return False
            out[row, point] = value
            at += _ONE
    return True
