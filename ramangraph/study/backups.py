"""A whole study as one file: a zip archive of its graph and its folder, which ends in its own SHA-256."""

import hashlib
import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from datetime import datetime
from functools import partial
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

from ramangraph.cypher import copying, schema
from ramangraph.cypher.database import Database, connect, statement
from ramangraph.loaders.writing import replacing
from ramangraph.server.local import Address, alone, local_server
from ramangraph.spectra.errors import RamangraphError
from ramangraph.study.session import OWN_SERVER, Session
from ramangraph.study.withdrawals import add_withdrawn, withdrawn

FORMAT = 1
_MANIFEST, _GRAPH, _FOLDER = "ramangraph-backup.json", "graph.msgpack", "study/"
_SEAL, _MARK = 64, b"ramangraph backup "


def backup(session: Session, file: Path) -> None:
    if file.resolve().is_relative_to(session.folder.resolve()):
        raise RamangraphError("Write the backup outside the study's folder, or it would be lost with it.")
    if file.exists() and not _seal_of(file):
        raise RamangraphError(f"{file} is not a backup, and would be replaced. Name another file.")
    with session.writing() as database:
        with replacing(file) as draft:
            draft.touch(0o600)
            _write(session, database, draft)
        database.run(statement("consent.record_backup"), path=str(file.resolve()))


def _write(session: Session, database: Database, file: Path) -> None:
    with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1, strict_timestamps=False) as archive:
        archive.writestr(_MANIFEST, json.dumps({"format": FORMAT, "schema": schema.VERSION}))
        for path in sorted(session.folder.rglob("*")):
            name = path.relative_to(session.folder)
            is_of_this_machine = name.parts[0] in ("neo4j", OWN_SERVER) or name.suffix in (".lock", ".part")
            if path.is_file() and not is_of_this_machine:
                archive.write(path, _FOLDER + name.as_posix())
        with archive.open(_GRAPH, "w", force_zip64=True) as stream:
            copying.dump(database, stream, partial(session.progress, "Writing the backup"))
        archive.comment = _MARK + bytes(_SEAL)
    with file.open("r+b") as stream:
        stream.seek(-_SEAL, 2)
        stream.write(_checksum(file))


def restore(session: Session, file: Path, replace: bool) -> Path | None:
    """The study is built beside its folder and then moved there. Returns where the old folder went, if any."""
    folder, own = session.folder.resolve(), session.own_server()
    draft = folder.with_name(f".{folder.name}.restoring")
    aside = folder.with_name(f"{folder.name}-replaced-{datetime.now():%Y%m%d-%H%M%S}") if holds_files(folder) else None
    try:
        with _opened(file) as archive:
            if aside and not replace:
                raise RamangraphError(f"{folder} is not empty. Name another --study, or add --yes to replace it.")
            session.let_go()
            with alone(session.home, 0) if session.home.exists() else nullcontext():
                if own:
                    _check_target(own, replace)
                shutil.rmtree(draft, ignore_errors=True)
                archive.extractall(draft, [name for name in archive.namelist() if name.startswith(_FOLDER)])
                _refill(session, archive, own, draft / _FOLDER, [file.resolve(), *filter(None, [aside])])
        since = withdrawn(folder) - withdrawn(draft / _FOLDER)
        add_withdrawn(draft / _FOLDER, since)
        if aside:
            folder.rename(aside)
        elif folder.exists():
            folder.rmdir()
        (draft / _FOLDER).rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    if since:
        from ramangraph.study.consent import forget_again

        forget_again(session)
    return aside


def holds_files(folder: Path) -> bool:
    return folder.exists() and any(folder.iterdir())


def _refill(session: Session, archive: ZipFile, own: Address | None, folder: Path, copies: list[Path]) -> None:
    size = archive.getinfo(_GRAPH).file_size
    server = nullcontext(own) if own else local_server(folder / "neo4j")
    with server as address, connect(address) as database, archive.open(_GRAPH) as stream:
        copying.refill(database, stream, lambda done: session.progress("Restoring", done, size))
        for copy in copies:
            database.run(statement("consent.record_backup"), path=str(copy))
    if own:
        session.remember(own, folder)


def _check_target(own: Address, replace: bool) -> None:
    with connect(own) as database:
        schema.check_server(database)
        if database.run(statement("copying.is_restoring")):
            return
        if not any(study["schema"] for study in database.run(statement("schema.study"))):
            schema.check_empty(database)
        elif not replace:
            raise RamangraphError("This database holds a study. Use an empty one, or add --yes to delete that study.")


@contextmanager
def _opened(file: Path) -> Iterator[ZipFile]:
    if not file.is_file():
        raise RamangraphError(f"There is no backup {file}.")
    if _seal_of(file) != _checksum(file):
        raise RamangraphError(f"{file} is damaged or cut short, or is not a ramangraph backup. Nothing was changed.")
    with ZipFile(file) as archive:
        manifest = json.loads(archive.read(_MANIFEST))
        if manifest["format"] > FORMAT or manifest["schema"] > schema.VERSION:
            raise RamangraphError(f"{file} was written by a later release. Upgrade ramangraph.")
        yield archive


def _seal_of(file: Path) -> bytes:
    with file.open("rb") as stream:
        stream.seek(max(0, file.stat().st_size - len(_MARK) - _SEAL))
        return stream.read() if stream.read(len(_MARK)) == _MARK else b""


def _checksum(file: Path) -> bytes:
    """Of all but the seal."""
    digest, left = hashlib.sha256(), file.stat().st_size - _SEAL
    with file.open("rb") as stream:
        while left > 0 and (data := stream.read(min(left, 2**24))):
            digest.update(data)
            left -= len(data)
    return digest.hexdigest().encode()
