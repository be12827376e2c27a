"""Start and stop the JVM. The caller holds the server's gate lock."""

import json
import os
import re
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import psutil

from ramangraph.server.archive import DUMP, class_options
from ramangraph.server.config import HOST, heap, write_config
from ramangraph.server.java import find_java
from ramangraph.spectra.errors import RamangraphError

# Recovery after a crash in a large write can take minutes on a slow disk. Killing a slow stop loses nothing.
_START_PATIENCE_S, _STOP_PATIENCE_S = 600, 60
_MAIN = "org.neo4j.server.CommunityEntryPoint"
_OUT_OF_MEMORY = "out-of-memory"
_NEARLY_FULL = 20 * 2**20
_LOGS = ("console.log", "logs/neo4j.log")

# So that Ctrl-C in one command does not stop a process that serves another.
DETACHED: dict[str, Any] = {"start_new_session": True}
if sys.platform == "win32":
    DETACHED = {"creationflags": subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW}

_children: dict[int, psutil.Popen] = {}


@dataclass(frozen=True)
class Running:
    pid: int
    bolt_port: int
    http_port: int


def _process(home: Path, pid: int) -> psutil.Process | None:
    """The JVM of this folder. A process id alone may have been reused, or copied with the folder."""
    with suppress(psutil.Error, OSError):
        process = psutil.Process(pid)
        if {_MAIN, DUMP} & set(process.cmdline()) and home.samefile(process.cwd()):
            return process
    return None


def running(home: Path) -> Running | None:
    with suppress(FileNotFoundError, ValueError, TypeError):
        server = Running(**json.loads((home / "running.json").read_text()))
        return server if _process(home, server.pid) else None
    return None


def start(home: Path, fetch_jars: Callable[[], Path]) -> Running:
    """The server that is running already, or a new one. It is ready."""
    if (server := running(home)) and _becomes_ready(home, server):
        return server
    java, jars = find_java(), fetch_jars()
    for _ in range(3):  # another program may take a port between our choosing it and Neo4j's binding it
        stop(home)
        if _becomes_ready(home, server := _launch(home, java, jars)):
            return server
        if not any("already in use" in _log(home, name)[-20_000:] for name in _LOGS):
            break
    logs = " or ".join(str(home / log) for log in _LOGS)
    raise RamangraphError(f"Neo4j did not start. {trouble(home) or f'Its reason is at the end of {logs}.'}")


def free_ports() -> tuple[int, int]:
    with socket.create_server((HOST, 0)) as bolt, socket.create_server((HOST, 0)) as http:
        return bolt.getsockname()[1], http.getsockname()[1]


def _launch(home: Path, java: str, jars: Path) -> Running:
    shutil.rmtree(home / _OUT_OF_MEMORY, ignore_errors=True)
    write_config(home, jars, *(ports := free_ports()))
    command = [
        java,
        "-XX:+UseParallelGC",
        f"-Xmx{heap()}",
        "-XX:+ExitOnOutOfMemoryError",
        f"-XX:OnOutOfMemoryError=mkdir {_OUT_OF_MEMORY}",  # Neo4j closes the console, so Java's last words are lost
        "-Dfile.encoding=UTF-8",
        *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("java.nio", "java.io", "sun.nio.ch")),
        *class_options(home, java, jars),
        _MAIN,
        f"--home-dir={home}",
        f"--config-dir={home / 'conf'}",
    ]
    # Under the plain C locale, Java on Linux cannot name a folder with an accent.
    settings = os.environ | ({"LC_ALL": "C.UTF-8"} if sys.platform == "linux" else {})
    with (home / "console.log").open("wb") as log:
        jvm = psutil.Popen(
            command, cwd=home, env=settings, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **DETACHED
        )
    _children[jvm.pid] = jvm
    server = Running(jvm.pid, *ports)
    (home / "running.json").write_text(json.dumps(asdict(server)))
    return server


def _becomes_ready(home: Path, server: Running) -> bool:
    """The HTTP port is the last thing that Neo4j opens."""
    deadline = time.monotonic() + _START_PATIENCE_S
    child = _children.get(server.pid)  # for a moment after its launch, a process shows no command line
    while (
        jvm := child if child and child.poll() is None else _process(home, server.pid)
    ) and time.monotonic() < deadline:
        with suppress(OSError, psutil.Error), socket.create_connection((HOST, server.http_port), timeout=1):
            if any(each.laddr.port == server.http_port for each in jvm.net_connections("tcp")):
                return True
        time.sleep(0.05)
    return False


def stop(home: Path) -> None:
    """The JVM is found by its folder, because a killed command may not have recorded it."""
    (home / "running.json").unlink(missing_ok=True)  # first, so that nobody joins a server that is stopping
    javas = [each.pid for each in psutil.process_iter(["name"]) if (each.info["name"] or "").startswith("java")]
    for process in filter(None, (_process(home, pid) for pid in javas)):
        deadline = time.monotonic() + _STOP_PATIENCE_S * (not _is_full(home))  # there it would wait for ever
        with suppress(psutil.NoSuchProcess):
            (process.kill if DUMP in process.cmdline() else process.terminate)()
            # A JVM that another command started is not ours to reap, so a zombie counts as gone.
            while process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1:
                if time.monotonic() > deadline:
                    process.kill()
                time.sleep(0.02)
    for pid in [pid for pid, child in _children.items() if child.poll() is not None]:
        del _children[pid]


def trouble(home: Path, *, is_short_of_memory: bool = False) -> str:
    """What is wrong with the server's machine, if that can be told, and what to do."""
    console, since_start = _log(home, "console.log"), _log(home, "logs/debug.log").rpartition("System diagnostics")[2]
    is_short_of_memory |= (home / _OUT_OF_MEMORY).exists()
    if is_short_of_memory or re.search(r"java.lang.OutOfMemoryError|small .*heap", console + since_start):
        return f"Its heap of {heap()} is too small. Set RAMANGRAPH_HEAP higher, as in RAMANGRAPH_HEAP=8g."
    if _is_full(home):
        return f"The disk of {home.parent} is full. Free some space, or move the study's folder."
    return ""


def _is_full(home: Path) -> bool:
    return shutil.disk_usage(home).free < _NEARLY_FULL


def _log(home: Path, name: str) -> str:
    """Its end."""
    return (home / name).read_text(errors="replace")[-200_000:] if (home / name).exists() else ""
