"""A study's folder and database, opened for one command or many."""

import json
import os
import time
import tomllib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from threading import RLock
from typing import TypeVar

from filelock import FileLock, Timeout

from ramangraph.cypher import runs, schema
from ramangraph.cypher.database import Database, Interrupted, OutOfMemory, ServerError, connect
from ramangraph.cypher.projections import drop_projections
from ramangraph.server import process
from ramangraph.server.local import Address, local_server
from ramangraph.spectra.errors import RamangraphError
from ramangraph.study.settings_format import FILE, check_format

OWN_SERVER = "server.json"  # where a study on a server of the user's remembers its address
_PAUSES = (1, 2, 4, 8, 15, 30)  # seconds
_Result = TypeVar("_Result")


class Session:
    """Holds the server from its first use until the outermost `held` block ends. Threads may share it."""

    def __init__(
        self, folder: Path, uri: str | None, database: str | None, progress: Callable[[str, int, int], None]
    ) -> None:
        self.folder, self.home, self.progress = folder, folder / "neo4j", progress
        self._given = {
            "uri": uri or os.environ.get("NEO4J_URI"),
            "database": database or os.environ.get("NEO4J_DATABASE"),
        }
        if database and not self.own_server():
            raise RamangraphError("--database names a database on a server of your own. Give --uri too.")
        self._turn, self._state = FileLock(folder / "jobs.lock"), RLock()
        self._resources, self._depth, self._has_connected = ExitStack(), 0, False
        self._address: Address | None = None

    @contextmanager
    def held(self) -> Iterator[None]:
        with self._state:
            self._depth += 1
        try:
            yield
        finally:
            with self._state:
                self._depth -= 1
                if not self._depth:
                    self.let_go()

    def let_go(self) -> None:
        self._address = None
        self._resources.close()

    def address(self) -> Address:
        """Start or join the server, and again if it has died. Only inside `held`."""
        with self._state:
            if self._address and self._address.browser_link and not self._is_alive(self._address):
                self.let_go()
            if self._address is None:
                study_id, own = self._study_id(), self.own_server()
                address = own or self._local_server()
                with self._diagnosed(), connect(address) as database:
                    if own:
                        schema.check_server(database)
                    with FileLock(self.folder / "schema.lock"):
                        schema.open_study(database, study_id)
                    with suppress(Timeout), self._turn.acquire(timeout=0):
                        _tidy(database)
                if own and not (self.home / "data").exists():
                    self.remember(own, self.folder)
                self._address, self._has_connected = address, True
            return self._address

    @contextmanager
    def reading(self, *, read_only: bool = False, seconds: float | None = None) -> Iterator[Database]:
        with self.held():
            address = self.address()
            with self._diagnosed(), connect(address, read_only=read_only, seconds=seconds) as database:
                yield database

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """One writer at a time: a second waits its turn, and then finds the work done."""
        with self.reading() as database:
            try:
                turn = self._turn.acquire(timeout=0)
            except Timeout:
                self.progress("Waiting for another command on this study", 0, 1)
                turn = self._turn.acquire()
                self.progress("Waiting for another command on this study", 1, 1)
            with turn:
                _tidy(database)
                yield database

    def retried(self, command: Callable[[], _Result]) -> _Result:
        """Repeat a command that a server of the user's interrupted. It goes on from what was committed."""
        for number, pause in enumerate(_PAUSES):
            try:
                return command()
            except Interrupted as error:
                if number and not self._has_connected:  # a wrong address should not take a minute to show
                    raise
                self.progress(f"{error} Trying again in {pause} s", 0, 1)
                time.sleep(pause)
        return command()

    def own_server(self) -> Address | None:
        file = self.folder / OWN_SERVER
        known = json.loads(file.read_text()) if file.exists() else {}
        uri, database = (self._given[name] or known.get(name) for name in ("uri", "database"))
        if not uri:
            return None
        if "@" in uri:
            raise RamangraphError("Leave the login out of the address, and set NEO4J_USERNAME and NEO4J_PASSWORD.")
        user = os.environ.get("NEO4J_USERNAME") or os.environ.get("NEO4J_USER") or "neo4j"
        return Address(uri, user, os.environ.get("NEO4J_PASSWORD", ""), database)

    @staticmethod
    def remember(own: Address, folder: Path) -> None:
        """Or a later command without --uri would start an empty database of its own."""
        file, text = folder / OWN_SERVER, json.dumps({"uri": own.uri, "database": own.database})
        if not file.exists() or file.read_text() != text:
            from ramangraph.loaders.writing import replacing

            with replacing(file) as draft:
                draft.write_text(text)

    def _is_alive(self, address: Address) -> bool:
        return bool((server := process.running(self.home)) and address.uri.endswith(f":{server.bolt_port}"))

    @contextmanager
    def _diagnosed(self) -> Iterator[None]:
        """The driver can only say that the local server is gone. Its folder tells why."""
        try:
            yield
        except ServerError as error:
            if self.own_server():
                raise
            cause = process.trouble(self.home, is_short_of_memory=isinstance(error, OutOfMemory))
            if not cause and not isinstance(error, Interrupted):
                raise
            raise RamangraphError(
                f"Neo4j failed. {cause or f'Its logs are in {self.home}. ({error})'} What was stored is safe, and "
                "the same command will finish the work."
            ) from error

    def _study_id(self) -> str:
        file = self.folder / FILE
        try:
            settings = tomllib.loads(file.read_text(encoding="utf-8-sig"))
            check_format(settings)
            return str(settings["id"])
        except (FileNotFoundError, NotADirectoryError, KeyError):
            raise RamangraphError(
                f"There is no study in {self.folder}. Name one with --study, or start one with `ramangraph load`."
            ) from None
        except (tomllib.TOMLDecodeError, UnicodeError, RamangraphError) as error:
            raise RamangraphError(f"{file}: {error}") from error

    def _local_server(self) -> Address:
        self.progress("Starting Neo4j", 0, 1)
        download = partial(self.progress, "Downloading Neo4j and GDS (GPL, 153 MB, once)")
        address = self._resources.enter_context(local_server(self.home, download))
        self.progress("Starting Neo4j", 1, 1)
        return address


def _tidy(database: Database) -> None:
    """Clear away what a killed command left."""
    drop_projections(database)
    runs.sweep(database)
