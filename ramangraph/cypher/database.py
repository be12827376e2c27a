"""The one place that runs queries. Users' text reaches Cypher only as parameters."""

import re
from asyncio import CancelledError
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from traceback import format_exception
from typing import Any

import neo4j
from neo4j.exceptions import AuthError, ConfigurationError, DriverError, Neo4jError

from ramangraph.server.local import Address
from ramangraph.spectra.errors import RamangraphError

Row = dict[str, Any]

# The property that identifies a node of each label.
KEYS = {
    "Patient": "id",
    "Surface": "key",
    "Spectrum": "key",
    "Source": "key",
    "Block": "key",
    "Axis": "key",
    "Instrument": "name",
    "Run": "id",
    "Band": "key",
    "Cluster": "key",
    "Community": "key",
    "TissueCluster": "key",
    "Molecule": "key",
    "Model": "key",
    "Cohort": "key",
    "SavedModel": "key",
}


@cache
def statement(name: str, label: str = "", **names: str) -> str:
    """The query `file.name` of the queries folder. `<label>`, `<key>` and the like take names from our own code."""
    file, title = name.split(".")
    text = (Path(__file__).with_name("queries") / f"{file}.cypher").read_text(encoding="utf-8")
    _, *parts = re.split(r"^// (\w+)$", text, flags=re.MULTILINE)
    names = {"label": label, "key": KEYS.get(label, ""), **names}
    return re.sub(r"<(\w+)>", lambda slot: names[slot[1]], parts[parts.index(title) + 1]).strip()


class ServerError(RamangraphError):
    """Neo4j did not do what it was asked."""


class Interrupted(ServerError):
    """A fault of the connection or the server that may pass."""


class OutOfMemory(ServerError):
    pass


class _Unshown(list[Any]):
    """The driver prints every parameter for its log, even when that is off. Printing takes longer than sending."""

    def __repr__(self) -> str:
        return f"<{len(self)} values>"


class Database:
    """Queries commit one by one, or together inside `transaction`."""

    def __init__(self, session: neo4j.Session, seconds: float | None) -> None:
        self._session, self._seconds = session, seconds
        self._transaction: neo4j.Transaction | None = None

    def run(self, query: str, /, **parameters: Any) -> list[Row]:
        return list(self.stream(query, **parameters))

    def stream(self, query: str, /, **parameters: Any) -> Iterator[Row]:
        with _explained():
            result = self._result(query, parameters)
            keys = result.keys()
            yield from (dict(zip(keys, record, strict=True)) for record in result)

    def plain_rows(self, query: str, parameters: dict[str, Any]) -> list[Row]:
        """With nodes as their properties."""
        with _explained():
            return self._result(query, parameters).data()

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with _explained():
            transaction = self._transaction = self._session.begin_transaction()
            try:
                yield
            except Exception:  # after Ctrl-C, `connect` hangs up
                transaction.close()
                raise
            finally:
                self._transaction = None
            transaction.commit()

    def _result(self, query: Any, parameters: dict[str, Any]) -> neo4j.Result:
        parameters = {name: _Unshown(value) if type(value) is list else value for name, value in parameters.items()}
        if self._transaction:
            return self._transaction.run(query, parameters)
        return self._session.run(neo4j.Query(query, timeout=self._seconds), parameters)


@contextmanager
def connect(address: Address, *, read_only: bool = False, seconds: float | None = None) -> Iterator[Database]:
    """With `read_only`, the server itself refuses every write. It ends a query that takes over `seconds`."""
    with _explained():
        driver = neo4j.GraphDatabase.driver(
            address.uri,
            auth=(address.user, address.password),
            notifications_min_severity=neo4j.NotificationMinimumSeverity.OFF,
            telemetry_disabled=True,
        )
    mode = neo4j.READ_ACCESS if read_only else neo4j.WRITE_ACCESS
    with (
        driver,
        driver.session(database=address.database, default_access_mode=mode, fetch_size=-1) as session,
        _hanging_up(),
    ):
        yield Database(session, seconds)


class _Cancelled(KeyboardInterrupt, CancelledError):
    """For this the driver closes its socket, and the server rolls back."""


@contextmanager
def _hanging_up() -> Iterator[None]:
    """Ctrl-C can strike in the middle of a message, after which nothing more may be said on the connection."""
    try:
        yield
    except KeyboardInterrupt:
        raise _Cancelled from None


_CAUSES = {
    "AccessMode": "Queries can only read, unless you add --write. To change metadata, load a corrected sheet.",
    "DatabaseNotFound": "The server has no database of that name. Create it, or correct --database.",
    "TransactionTimedOutClientConfiguration": "The query passed its time limit, and was stopped.",
}


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except AuthError as error:
        raise RamangraphError(
            "Neo4j refused the user name or password. For a server of your own, set NEO4J_USERNAME and NEO4J_PASSWORD."
        ) from error
    except Neo4jError as error:
        if cause := _CAUSES.get((error.code or "").rpartition(".")[2]):
            raise RamangraphError(cause) from error
        if re.search("OutOfMemory|minimum estimated memory", f"{error.code} {error.message}"):
            raise OutOfMemory("Neo4j has too little heap.") from error
        is_passing = error.is_retryable() or error.code == "Neo.ClientError.Transaction.Terminated"
        raise (Interrupted if is_passing else ServerError)(f"Neo4j: {error.message}") from error
    except ConfigurationError as error:
        raise RamangraphError(f"Neo4j cannot be used with this address: {error}") from error
    except DriverError as error:
        if "SSLCertVerificationError" in "".join(format_exception(error)):
            raise RamangraphError(
                "The server's certificate is not trusted. Name the file of its authority in SSL_CERT_FILE."
            ) from error
        raise Interrupted(f"Neo4j cannot be reached: {str(error).splitlines()[0]}") from error
