"""What the user asked to be evaluated."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from ramangraph.spectra.errors import RamangraphError


@dataclass(frozen=True)
class Request:
    """The options of `analyze`, `evaluate` and `train`. `layout` holds those for reading the `test` files."""

    target: str
    recipe: str | None = None
    model: str | None = None
    seed: int = 0
    positive: str | None = None  # this class against the rest
    classes: Sequence[str] = ()  # only these classes
    group: str | None = None  # a column whose values no fold splits
    numeric: bool | None = None  # whether the target is an amount; None lets its values decide
    test: tuple[str, ...] = ()
    layout: dict[str, Any] | None = None
    unread_files: int = 0

    @classmethod
    def taken_from(cls, target: str, options: dict[str, Any]) -> Self:
        """Removes its own options, and leaves the others."""
        return cls(target, **{field.name: options.pop(field.name) for field in fields(cls) if field.name in options})

    @property
    def regression(self) -> str | None:
        """The `model`, if it is one for numbers."""
        from ramangraph.ml.catalogue import REGRESSIONS

        name = (self.model or "").strip().lower().replace("-", "_")
        return name if name in REGRESSIONS else None

    def __post_init__(self) -> None:
        if not 0 <= self.seed < 2**30:
            raise RamangraphError(f"--seed must be a whole number from 0 to {2**30 - 1}.")
