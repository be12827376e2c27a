"""Java's archive of loaded classes, which nearly halves the time that Neo4j takes to start.

A server with no archive lists the classes that it loads. If it stays up, the archive is made in idle time.
"""

import hashlib
import os
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from threading import Thread

import psutil
from filelock import FileLock

DUMP = "-Xshare:dump"
_LONGEST_LINE = 4096  # Java writes longer ones, and then refuses to read them
_WHOLE_LIST, _WARM_UP_S = 20_000, 25


def class_options(home: Path, java: str, jars: Path) -> list[str]:
    """The class path, and the options that use the archive or prepare for it. Java ignores one that does not fit."""
    path = ["-cp", os.pathsep.join(str(jars / part / "*") for part in ("lib", "plugins"))]
    own = Path(java).resolve()
    archive = jars / f"{hashlib.sha256(f'{own} {own.stat().st_mtime}'.encode()).hexdigest()[:12]}.jsa"
    if archive.exists():
        return [f"-XX:SharedArchiveFile={archive}", *path]
    if archive.with_suffix(".failed").exists():
        return path
    Thread(target=_make, args=(home, [java, DUMP, *path], archive), daemon=True).start()
    return [f"-XX:DumpLoadedClassList={home / 'classes.txt'}", *path]


def _make(home: Path, command: list[str], archive: Path) -> None:
    """It runs in the server's folder, so stopping the server stops it too."""
    time.sleep(_WARM_UP_S)
    listed, draft = archive.with_suffix(".txt"), archive.with_suffix(".part")
    with suppress(OSError, psutil.Error), FileLock(archive.with_suffix(".lock"), timeout=0):
        lines = [line for line in (home / "classes.txt").read_bytes().split(b"\n")[:-1] if len(line) < _LONGEST_LINE]
        if len(lines) < _WHOLE_LIST or archive.exists():
            return
        listed.write_bytes(b"\n".join([*lines, b""]))
        command += [f"-XX:SharedClassListFile={listed}", f"-XX:SharedArchiveFile={draft}"]
        with FileLock(home / "gate.lock"):
            if not (home / "running.json").exists():
                return
            dump = psutil.Popen(command, cwd=home, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
            dump.nice(psutil.IDLE_PRIORITY_CLASS if sys.platform == "win32" else 15)
        if (status := dump.wait()) == 0:
            draft.replace(archive)
        elif status == 1:
            archive.with_suffix(".failed").touch()
