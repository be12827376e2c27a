"""Hashes of the spectra of patients who have withdrawn. They are in a file, so that they outlive the database."""

from collections.abc import Iterable
from pathlib import Path

from ramangraph.loaders.writing import replacing

FILE = "withdrawn.txt"


def withdrawn(folder: Path) -> set[int]:
    return set(map(int, (folder / FILE).read_text().split())) if (folder / FILE).exists() else set()


def add_withdrawn(folder: Path, digests: Iterable[int]) -> None:
    if known := withdrawn(folder).union(digests):
        with replacing(folder / FILE) as draft:
            draft.write_text("".join(f"{digest}\n" for digest in sorted(known)))
