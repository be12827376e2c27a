"""Share one server between commands: the first to come starts it, and the last to leave stops it."""

import shutil
import subprocess
import sys
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from filelock import FileLock, Timeout

from ramangraph.server import config, jars, process
from ramangraph.spectra.errors import RamangraphError

# Waits until its parent closes the pipe. A parent that left properly says so first; one that was killed cannot.
_JANITOR = """import sys
if not sys.stdin.read():
    from pathlib import Path
    from ramangraph.server.local import stop_if_unused
    stop_if_unused(Path(sys.argv[1]))
"""


@dataclass(frozen=True)
class Address:
    uri: str
    user: str
    password: str = field(repr=False)
    database: str | None = None
    browser_link: str | None = None


@contextmanager
def local_server(home: Path, on_download: Callable[[int, int], None] | None = None) -> Iterator[Address]:
    """Use the server whose data is in `home`, starting it if nobody has."""
    home = home.resolve()
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home / "users").mkdir(exist_ok=True)
    # The operating system releases a lock when its holder dies, so a held lock means a live user.
    lease = FileLock(home / "users" / uuid.uuid4().hex, thread_local=False)
    command = [sys.executable, "-P", "-c", _JANITOR, str(home)]
    quiet = subprocess.DEVNULL
    janitor = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet, **process.DETACHED)
    try:
        with FileLock(home / "gate.lock"):
            lease.acquire()
            _finish_replacing(home)
            secret = config.password(home)
            server = process.start(home, lambda: jars.fetch(on_download))
        browser = f"http://{config.HOST}:{server.http_port}/browser/?dbms=bolt://{config.USER}@{config.HOST}:{server.bolt_port}"
        yield Address(f"bolt://{config.HOST}:{server.bolt_port}", config.USER, secret, "neo4j", browser)
    finally:
        lease.release()
        stop_if_unused(home)
        janitor.communicate(b"left")


def stop_if_unused(home: Path) -> None:
    with FileLock(home / "gate.lock"):
        if not _users(home):
            process.stop(home)


@contextmanager
def alone(home: Path, own_users: int) -> Iterator[None]:
    """Refuse if others are using the server, and keep newcomers waiting."""
    with FileLock(home / "gate.lock"):
        if _users(home) > own_users:
            raise RamangraphError("Another command is using this study. Let it finish, or stop `serve`, and try again.")
        yield


@contextmanager
def fresh_copy(home: Path) -> Iterator[Address]:
    """An empty server, whose files replace all of the old one's once it has been filled. Only while `alone`."""
    fresh = home / "fresh"
    fresh.mkdir(exist_ok=True)
    process.stop(fresh)
    shutil.rmtree(fresh)
    fresh.mkdir()
    shutil.copy(home / "password", fresh)
    with local_server(fresh) as address:
        yield address
    process.stop(home)
    (fresh / "whole").touch()
    _finish_replacing(home)


def _finish_replacing(home: Path) -> None:
    """Each step can be repeated, so a kill at any point leaves the next command a whole database."""
    fresh = home / "fresh"
    if (fresh / "whole").exists():
        if (fresh / "data").exists():
            for old in filter(Path.exists, (home / "data", home / "logs")):
                shutil.rmtree(old)
            (fresh / "data").rename(home / "data")
        shutil.rmtree(fresh)


def _users(home: Path) -> int:
    count = 0
    for lease in home.glob("users/*"):
        try:
            with FileLock(lease, timeout=0):
                pass
            lease.unlink(missing_ok=True)
        except Timeout:
            count += 1
    return count
