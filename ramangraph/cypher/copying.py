"""A whole graph as a stream of bytes, and back. It needs only Bolt, so it works on any server."""

from collections.abc import Callable, Iterator
from typing import IO, Any

import msgpack
import numpy as np
from neo4j import spatial, time

from ramangraph.cypher.database import Database, Row, statement
from ramangraph.cypher.schema import constrain

_IDS_AT_ONCE = 20_000
_BYTES_AT_ONCE = 2**20
_TEMPORAL = (time.Date, time.Time, time.DateTime, time.Duration)
_POINTS = {
    7203: spatial.CartesianPoint,
    9157: spatial.CartesianPoint,
    4326: spatial.WGS84Point,
    4979: spatial.WGS84Point,
}


def dump(database: Database, stream: IO[bytes], progress: Callable[[int, int], None]) -> None:
    """Nodes, then links, each in groups of one kind. Nobody else may be writing."""
    packer = msgpack.Packer(default=_packed, strict_types=True)
    highest = database.run(statement("copying.highest_ids"))[0]
    steps = [(part, start) for part in ("nodes", "links") for start in range(0, (highest[part] or 0) + 1, _IDS_AT_ONCE)]
    for done, (part, start) in enumerate([("large_nodes", 0), *steps]):
        for group in database.stream(statement(f"copying.{part}"), start=start, end=start + _IDS_AT_ONCE):
            stream.write(packer.pack(group))
        progress(done, len(steps))


def refill(database: Database, stream: IO[bytes], progress: Callable[[int], None]) -> None:
    """Replace all that the database holds. Until it is done, a `Restoring` node keeps the study from opening."""
    for step in ("begin", "delete_links", "delete_nodes"):
        database.run(statement(f"copying.{step}"))
    constrain(database)
    new_ids = np.empty(0, np.int64)
    for group in _groups(stream, progress):
        kind, rows = group["kind"], group["rows"]
        if isinstance(kind, list):
            old = [row[0] for row in rows]
            new_ids = new_ids if max(old) < len(new_ids) else np.resize(new_ids, 2 * max(old) + 1)
            new_ids[old] = database.run(statement("copying.create_nodes"), labels=kind, rows=rows)[0]["ids"]
        else:
            starts, ends, properties = map(list, zip(*rows, strict=True))
            ids = {"starts": new_ids[starts].tolist(), "ends": new_ids[ends].tolist()}
            database.run(statement("copying.create_links"), kind=kind, properties=properties, **ids)
    database.run(statement("copying.finish"))


def _groups(stream: IO[bytes], progress: Callable[[int], None]) -> Iterator[Row]:
    """Small neighbours of one kind are joined."""
    groups, held, written = msgpack.Unpacker(stream, ext_hook=_unpacked, max_buffer_size=0), None, 0
    for group in groups:
        if held and held["kind"] == group["kind"] and groups.tell() - written < _BYTES_AT_ONCE:
            held["rows"] += group["rows"]
            continue
        if held:
            yield held
        held = group
        progress(written := groups.tell())
    if held:
        yield held


def _packed(value: Any) -> msgpack.ExtType:
    if isinstance(value, spatial.Point):
        return msgpack.ExtType(len(_TEMPORAL), msgpack.packb([value.srid, *value]))
    return msgpack.ExtType(_TEMPORAL.index(type(value)), value.iso_format().encode())


def _unpacked(code: int, data: bytes) -> Any:
    if code < len(_TEMPORAL):
        return _TEMPORAL[code].from_iso_format(data.decode())
    srid, *place = msgpack.unpackb(data)
    return _POINTS[srid](place)
