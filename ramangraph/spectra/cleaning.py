"""Cleaning: crop, blank, despike, baseline, Savitzky-Golay, scaling."""

from functools import lru_cache
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from ramangraph.spectra import baselines, spikes
from ramangraph.spectra.arrays import Floats, Mask, compiled, map_chunks
from ramangraph.spectra.axes import FEWEST_POINTS, covered, crop, resample, spacing, span
from ramangraph.spectra.core import Spectra
from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.scaling import Scale, center_and_size, emsc
from ramangraph.spectra.section import Section


class Blank(Section):
    """The mean raw spectrum of the substrate or solvent alone."""

    axis: tuple[float, ...]
    intensities: tuple[float, ...]


class Cleaning(Section):
    """How to clean. Widths are in cm-1, so one setting means the same on every instrument."""

    crop: tuple[float, float] = (300.0, 3300.0)
    silent: tuple[tuple[float, float], ...] = ()
    blank: Blank | None = None
    despike: Literal["shape", "whitaker-hayes", "none"] = "shape"
    spike_threshold: float = Field(default=8.0, gt=0)
    spike_width: float = Field(default=6.0, gt=0)
    baseline: str = "asls"
    baseline_width: float = Field(default=200.0, gt=0)
    baseline_options: dict[str, Any] = Field(default_factory=dict)
    non_negative: bool = False
    smooth_window: float = Field(default=12.0, ge=0)
    smooth_order: int = Field(default=3, ge=0)
    scale: Scale | Literal["standard"] = "snv"
    standard: tuple[float, float] | None = None  # the range of the internal standard's band
    emsc: bool = False
    emsc_order: int = Field(default=2, ge=0)

    @field_validator("baseline")
    @classmethod
    def _known_method(cls, method: str) -> str:
        baselines.check_method(method.lower())
        return method.lower()

    @field_validator("blank", mode="before")
    @classmethod
    def _mean_of(cls, blank: Any) -> Any:
        if isinstance(blank, Spectra):
            return Blank(axis=blank.axis.tolist(), intensities=blank.intensities.mean(axis=0, dtype=float).tolist())
        return blank

    def described(self) -> dict[str, Any]:
        """For a report, which says only whether there is a blank."""
        return self.plain() | {"blank": bool(self.blank)}

    @model_validator(mode="after")
    def _has_standard(self) -> Self:
        if (self.scale == "standard") != bool(self.standard):
            raise ValueError('scale = "standard" and standard = [LOW, HIGH] go together')
        return self


class Stages(NamedTuple):
    """Spectra part of the way through cleaning, in their own intensity units."""

    despiked: Floats
    corrected: Floats  # despiked, baseline removed, smoothed; 0 in silent regions


def clean(
    spectra: Spectra, settings: Cleaning | None = None, *, reference: Spectra | None = None, **changes: Any
) -> Spectra:
    """Clean each spectrum on its own axis. Keywords change single settings: `clean(s, baseline="arpls")`.

    With `emsc=True` the spectra are corrected towards the mean of `reference` (cleaned spectra), or towards
    their own mean. Inside cross-validation use `ramangraph.ml.EMSC`, which learns it from training rows.
    """
    settings = (settings or Cleaning()).changed(**changes)
    spectra = cropped(spectra, settings)
    used = is_used(spectra.axis, settings)
    axis = spectra.axis[used]
    cleaned = np.empty((len(spectra), len(axis)), spectra.intensities.dtype)

    def work(rows: slice) -> None:
        corrected = stages(spectra.intensities[rows], spectra.axis, settings).corrected
        corrected = corrected[:, used] if settings.silent else corrected
        center, size = scaling_of(corrected, axis, settings)
        cleaned[rows] = (corrected - center) / size

    map_chunks(work, len(spectra))
    if settings.emsc:
        like = cleaned if reference is None else resample(reference.intensities, reference.axis, axis)
        return spectra.with_values(emsc(cleaned, like.mean(axis=0), settings.emsc_order), axis)
    return spectra.with_values(cleaned, axis)


def scaling_of(corrected: Floats, axis: Floats, settings: Cleaning) -> tuple[Floats, Floats]:
    """`center_and_size`, which for an internal standard are 0 and the height of its band."""
    if settings.scale != "standard":
        return center_and_size(corrected, settings.scale)
    assert settings.standard
    low, high = sorted(settings.standard)
    if not (band := corrected[:, span(axis, low, high)]).shape[1]:
        raise RamangraphError(f"No cleaned point lies within the internal standard, {low:g} to {high:g} cm-1.")
    center, top = center_and_size(corrected, "max")
    # A failed acquisition has no standard, and dividing by its noise would blow it up.
    return center, np.maximum(band.max(axis=1, keepdims=True), 0.01 * top)


def cropped(spectra: Spectra, settings: Cleaning) -> Spectra:
    """The part to be cleaned, once it is known that it can be."""
    if spectra.unit not in ("cm-1", "unspecified"):
        raise RamangraphError(f"Cleaning needs an axis in cm-1, and this one is in {spectra.unit}.")
    spectra = crop(spectra, *settings.crop)
    broken = np.flatnonzero(~np.isfinite(spectra.intensities.sum(axis=1)))
    if len(broken):
        raise RamangraphError(f"Spectrum {broken[0]} (counted from 0) holds a value that is not a number.")
    return spectra


def stages(values: Floats, axis: Floats, settings: Cleaning) -> Stages:
    """Despike, remove the baseline and smooth (n, points) values that are already cropped."""
    despiked = np.array(values, np.float64, order="C")
    if settings.blank:
        own = np.array(settings.blank.axis)
        if not covered(own, axis).all():
            raise RamangraphError(
                f"The blank covers {own[0]:.0f} to {own[-1]:.0f} cm-1, and the spectra {axis[0]:.0f} to "
                f"{axis[-1]:.0f}. Narrow the cleaning setting `crop`."
            )
        despiked -= np.interp(axis, own, settings.blank.intensities)
    widest = int(np.clip(settings.spike_width / spacing(axis), 1, 4))
    if settings.despike == "shape":
        spikes.despike_by_shape(despiked, settings.spike_threshold, widest)
    elif settings.despike == "whitaker-hayes":
        spikes.despike_whitaker_hayes(despiked, settings.spike_threshold)
    edges = np.flatnonzero(np.diff(is_used(axis, settings), prepend=False, append=False))
    if len(edges) == 2 and edges[1] - edges[0] == len(axis):
        return Stages(despiked, _corrected(despiked, axis, settings))
    corrected = np.zeros_like(despiked)
    for region in (slice(*ends) for ends in edges.reshape(-1, 2) if ends[1] - ends[0] >= FEWEST_POINTS):
        corrected[:, region] = _corrected(np.ascontiguousarray(despiked[:, region]), axis[region], settings)
    return Stages(despiked, corrected)


def is_used(axis: Floats, settings: Cleaning) -> Mask:
    """The points outside every silent region."""
    used = np.ones(len(axis), bool)
    for low, high in settings.silent:
        used[span(axis, low, high)] = False
    if used.sum() < min(FEWEST_POINTS, len(axis)):
        raise RamangraphError(f"The silent regions leave too little of {axis[0]:.0f} to {axis[-1]:.0f} cm-1.")
    return used


def _corrected(values: Floats, axis: Floats, settings: Cleaning) -> Floats:
    if settings.baseline != "none":
        values = values - baselines.baseline(
            values, axis, settings.baseline, settings.baseline_width, settings.baseline_options
        )
    values = smooth(values, axis, settings)
    return np.maximum(values, 0) if settings.non_negative else values


def smooth(values: Floats, axis: Floats, settings: Cleaning) -> Floats:
    """Savitzky-Golay smoothing. A window too short for its polynomial changes nothing."""
    return _apply_window(values, smoothing_weights(axis, settings))


def smoothing_weights(axis: Floats, settings: Cleaning) -> Floats:
    """Row i gives point i of a window from all its points. The middle row is the filter."""
    half = min(int(settings.smooth_window / spacing(axis) / 2), (len(axis) - 1) // 2)
    return _polynomial_fit(half, settings.smooth_order)


@lru_cache
def _polynomial_fit(half: int, order: int) -> Floats:
    basis, _ = np.linalg.qr(np.vander(np.linspace(-1, 1, 2 * half + 1), min(order, 2 * half) + 1))
    return np.asarray(basis @ basis.T)


@compiled
def _apply_window(values: Floats, weights: Floats) -> Floats:
    window, points = len(weights), values.shape[1]
    half = window // 2
    smoothed = np.zeros_like(values)
    for row in range(len(values)):
        y, out = values[row], smoothed[row]
        middle = out[half : points - half]
        for j in range(window):
            weight, shifted = weights[half, j], y[j:]
            for i in range(len(middle)):
                middle[i] += weight * shifted[i]
            for i in range(half):
                out[i] += weights[i, j] * y[j]
                out[points - half + i] += weights[half + 1 + i, j] * y[points - window + j]
    return smoothed
