"""What the user asked to be evaluated."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

from ramangraph.spectra.errors import RamangraphError

_SHARES = ("prevalence", "sensitivity", "specificity")
_MOST_PERMUTATIONS = 10_000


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
    cohort: Sequence[str] = ()  # only these patients: filters, or a saved cohort's name
    covariates: Sequence[str] = ()  # columns to set beside the spectra; by default age and sex; or "none"
    prevalence: float | None = None  # of the positive class, for predictive values; by default the study's
    sensitivity: float | None = None  # set a threshold for this, inside the training folds
    specificity: float | None = None
    permutations: int = 0  # of the patients' labels, each with a whole validation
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
        for name in ("classes", "cohort", "covariates"):
            given = getattr(self, name)
            object.__setattr__(self, name, (given,) if isinstance(given, str) else tuple(given or ()))
        for name in _SHARES:
            if (share := getattr(self, name)) is not None and not 0 < share < 1:
                raise RamangraphError(f"--{name} is a share between 0 and 1, as in 0.9 for 90%.")
        if self.sensitivity and self.specificity:
            raise RamangraphError("One threshold can give a --sensitivity or a --specificity, but not both.")
        if not 0 <= self.permutations <= _MOST_PERMUTATIONS:
            raise RamangraphError(f"--permutations must be from 0 to {_MOST_PERMUTATIONS}.")

    @property
    def wanted(self) -> tuple[str, float] | None:
        """What the threshold is for."""
        return next(((name, getattr(self, name)) for name in _SHARES[1:] if getattr(self, name)), None)

    def first_given(self, *, two_classes: bool = False) -> str | None:
        """An option that was given and needs classes, or exactly two of them."""
        names = _SHARES if two_classes else (*_SHARES, "covariates", "permutations")
        return next((f"--{name}" for name in names if getattr(self, name)), None)
