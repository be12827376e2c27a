"""The settings that jobs depend on."""

import hashlib
import json
from typing import Any, Literal

import numpy as np
from pydantic import Field, field_validator

from ramangraph.spectra.cleaning import Cleaning
from ramangraph.spectra.own_bands import Definitions, ranges
from ramangraph.spectra.peaks import PeakFinding
from ramangraph.spectra.section import Section
from ramangraph.spectra.unmixing.references import Unmixing

Clustered = Literal["spectra", "patients", "wavenumbers"]


class Quality(Section):
    """The defaults drop only clear outliers: a hard cut costs accuracy."""

    segment: bool = True
    iqr_share: float = Field(default=0.5, ge=0, le=1)
    pagerank_cut: float = Field(default=0.4, ge=0)


class Graph(Section):
    fastrp_dimensions: int = Field(default=32, ge=2)
    seed: int = Field(default=0, ge=0)


class Latents(Section):
    size: Literal["compact", "paper"] = "compact"
    steps: int = Field(default=0, ge=0)  # 0 lets the VAE choose
    seed: int = Field(default=0, ge=0)


class Similarity(Section):
    space: Literal["auto", "pca", "latents"] = "auto"
    components: int = Field(default=16, ge=1)
    neighbours: int = Field(default=15, ge=1)
    patient_neighbours: int = Field(default=5, ge=1)
    seed: int = Field(default=0, ge=0)


class Clusters(Section):
    of: tuple[Clustered, ...] = ("spectra", "patients", "wavenumbers")
    states: int = Field(default=10, ge=3)
    sweeps: int = Field(default=150, ge=10)
    seed: int = Field(default=0, ge=0)


class Heterogeneity(Section):
    clusters: int = Field(default=6, ge=2, le=50)
    seed: int = Field(default=0, ge=0)


class JobSettings(Section):
    cleaning: Cleaning = Cleaning()
    quality: Quality = Quality()
    peaks: PeakFinding = PeakFinding()
    graph: Graph = Graph()
    latents: Latents = Latents()
    similarity: Similarity = Similarity()
    clusters: Clusters = Clusters()
    heterogeneity: Heterogeneity = Heterogeneity()
    unmixing: Unmixing = Unmixing()
    bands: dict[str, tuple[float, float] | float | str] = Field(default_factory=dict)

    @field_validator("bands")
    @classmethod
    def _readable_bands(cls, bands: Definitions) -> Definitions:
        ranges(bands)
        return bands


def digest(value: Any) -> str:
    data = value.tobytes() if isinstance(value, np.ndarray) else json.dumps(value, sort_keys=True).encode()
    return hashlib.sha256(data).hexdigest()[:16]
