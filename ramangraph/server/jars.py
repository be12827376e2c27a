"""Fetch the server's jars into the user's cache. They are GPL, so none ships with this package."""

import hashlib
import os
import tempfile
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from filelock import FileLock
from platformdirs import user_cache_path

from ramangraph.spectra.errors import RamangraphError

LOCK = Path(__file__).with_name("jars.lock")


@dataclass(frozen=True)
class Jar:
    sha256: str
    group: str
    name: str
    version: str
    classifier: str = ""

    @property
    def place(self) -> Path:
        """Neo4j looks for procedures only in the plugins folder."""
        name = "-".join(filter(None, [self.group, self.name, self.version, self.classifier]))
        return Path("plugins" if self.group == "org.neo4j.gds" else "lib", f"{name}.jar")

    def matches(self, path: Path) -> bool:
        return path.is_file() and hashlib.sha256(path.read_bytes()).hexdigest() == self.sha256


def cache_folder() -> Path:
    return Path(os.environ.get("RAMANGRAPH_CACHE") or user_cache_path("ramangraph")).resolve()


def fetch(progress: Callable[[int, int], None] | None = None, lock: Path = LOCK, carried: Path | None = None) -> Path:
    """The folder of every locked jar, verified. What is missing or damaged is downloaded, or taken from `carried`."""
    text = lock.read_text()
    jars = [Jar(sha256, *coordinate.split(":")) for coordinate, sha256 in map(str.split, text.splitlines())]
    folder = cache_folder() / f"neo4j-{hashlib.sha256(text.encode()).hexdigest()[:12]}"
    for part in ("lib", "plugins"):
        (folder / part).mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "fetch.lock"), ThreadPoolExecutor(8) as pool:
        present = pool.map(lambda jar: jar.matches(folder / jar.place), jars)
        missing = [jar for jar, found in zip(jars, present, strict=True) if not found]
        get = partial(_unpack, carried) if carried else _download
        for done, _ in enumerate(pool.map(lambda jar: get(jar, folder), missing), 1):
            if progress:
                progress(done, len(missing))
    return folder


def pack(folder: Path, file: Path) -> None:
    """The jars as one file, for a machine with no network."""
    with ZipFile(file, "w") as archive:
        for jar in sorted(folder.glob("*/*.jar")):
            archive.write(jar, jar.relative_to(folder))


def _unpack(file: Path, jar: Jar, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder) as scratch, suppress(BadZipFile, KeyError), ZipFile(file) as archive:
        if jar.matches(path := Path(archive.extract(jar.place.as_posix(), scratch))):
            path.replace(folder / jar.place)
            return
    raise RamangraphError(f"{file} lacks a sound {jar.place.name}. Make it again with this release of ramangraph.")


def _download(jar: Jar, folder: Path) -> None:
    from jgo.maven import MavenContext

    mirror = os.environ.get("RAMANGRAPH_MAVEN_MIRROR")
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        remotes = {"mirror": mirror.rstrip("/")} if mirror else None
        maven = MavenContext(repo_cache=Path(scratch), local_repos=[], remote_repos=remotes, timeout=60)
        try:
            path = maven.project(jar.group, jar.name).at_version(jar.version).artifact(jar.classifier).resolve()
        except (OSError, RuntimeError) as error:
            raise RamangraphError(
                f"Neo4j's {jar.place.name} could not be downloaded ({type(error).__name__}). Check the network and "
                "run the command again: finished files are kept. Behind a firewall, set HTTPS_PROXY, or "
                "RAMANGRAPH_MAVEN_MIRROR to a Maven mirror. With no network, see `ramangraph jars --help`."
            ) from error
        if not jar.matches(path):
            raise RamangraphError(
                f"The download of {jar.place.name} has the wrong checksum and was discarded. Run the command "
                "again. If this repeats, a proxy or mirror is altering files: use another network or mirror."
            )
        path.replace(folder / jar.place)
