"""The spectra that mixtures are made of, and the settings of unmixing."""

from dataclasses import dataclass

from pydantic import Field

from ramangraph.spectra.arrays import Floats
from ramangraph.spectra.section import Section

LEAST_SRI = "least_sri"
VERDICT = ("rfe", "sri", LEAST_SRI, "reliable", "reason")


class Unmixing(Section):
    error: float = Field(default=10, ge=0.5, le=100)  # percent
    confidence: float = Field(default=80, ge=50, le=99.9)  # percent
    non_negative: bool = True
    polynomial: int = Field(default=3, ge=-1, le=12)  # -1 for none
    crop: tuple[float, float] = (0.0, 10_000.0)
    control: str = ""


@dataclass(frozen=True)
class References:
    """Amounts are multiples of `spectra`. Backgrounds are fitted too, but not reported."""

    names: list[str]
    axis: Floats
    spectra: Floats  # (components, points)
    backgrounds: Floats  # (backgrounds, points)
