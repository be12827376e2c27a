"""Simulated cohorts with known truth, for the demo, tests and benchmarks."""

from typing import Any, Literal

import numpy as np
import pandas as pd

from ramangraph.spectra.arrays import Floats
from ramangraph.spectra.core import Spectra

# Position, height and half width of bands typical of serum.
_BANDS = np.array(
    [
        (622, 0.2, 6), (644, 0.25, 6), (758, 0.3, 6), (853, 0.5, 8), (940, 0.4, 11), (1003, 1.0, 4),
        (1032, 0.3, 6), (1127, 0.3, 7), (1157, 0.45, 7), (1208, 0.25, 7), (1265, 0.5, 16), (1338, 0.55, 14),
        (1450, 0.95, 14), (1520, 0.45, 8), (1605, 0.25, 8), (1657, 0.9, 16),
    ]
)  # fmt: skip
_SUBSTRATES = {
    "mirror": [(1000, 0, 1)],
    "glass": [(560, 0.8, 60), (1095, 1.0, 45)],
    "paraffin": [(890, 0.3, 5), (1063, 1.5, 4), (1133, 1.4, 4), (1296, 2.0, 4), (1441, 1.8, 8), (1462, 1.2, 8)],
}
DEMO_FILE = "simulated-cohort.csv"
MARKERS = {"healthy": (), "disease A": (1157, 1520), "disease B": (758, 1127)}


def is_simulated(meta: pd.DataFrame) -> bool:
    return "origin" in meta and bool((meta["origin"] == "simulated").any())


def simulate_cohort(
    patients: int = 45,
    spectra_each: int = 12,
    *,
    classes: int = 3,
    effect: float = 0.25,
    axis: Floats | None = None,
    seed: int = 0,
) -> Spectra:
    """Simulated raw serum-like spectra, with `patient`, `diagnosis` and `instrument` in their metadata.

    Each diagnosis raises its `MARKERS` by the share `effect`. Patients differ from each other, two instruments
    are balanced over diagnoses, and there are baselines, noise, cosmic spikes and a few failed acquisitions.
    """
    rng = np.random.default_rng(seed)
    axis = np.arange(500.0, 1800.0, 2.0) if axis is None else axis
    center, height, half_width = _BANDS.T
    patient = np.repeat(np.arange(patients), spectra_each)
    diagnosis, instrument, n = patient % classes, patient // classes % 2, len(patient)

    raised = np.array([np.isin(center, markers) for markers in MARKERS.values()])
    amounts = height * (1 + effect * raised[diagnosis]) * rng.lognormal(0, 0.09, (patients, len(center)))[patient]
    amounts *= rng.lognormal(0, 0.05, amounts.shape) * (rng.random((n, 1)) > 0.02)
    shapes = 1 / (1 + ((axis - center[:, None]) / half_width[:, None]) ** 2)
    ramp = np.linspace(0, 1, len(axis))
    glow = rng.uniform(1, 4, (n, 1)) * np.exp(-ramp * rng.uniform(0.5, 2, (n, 1)))
    values = (amounts @ shapes + glow) * (1 + 0.2 * instrument[:, None] * ramp)
    values += rng.normal(0, 0.02, values.shape)
    struck = np.flatnonzero(rng.random(n) < 0.05)
    values[struck, rng.integers(len(axis), size=len(struck))] += rng.uniform(1, 5, len(struck))

    meta = pd.DataFrame(
        {
            "patient": [f"SIM{number + 1:03d}" for number in patient],
            "diagnosis": np.array(list(MARKERS))[diagnosis],
            "instrument": np.array(["simulated 1", "simulated 2"])[instrument],
            "origin": "simulated",
        }
    )
    return Spectra((1000 * values * rng.lognormal(0, 0.2, (n, 1))).astype(np.float32), axis, meta, kind="raman")


def demo_cohort() -> Spectra:
    """With an age and a sex that have nothing to do with the diagnosis."""
    spectra, rng = simulate_cohort(72, 8), np.random.default_rng(0)
    spectra.meta["age"], spectra.meta["sex"] = (
        rng.choice(among, 72).repeat(8) for among in (range(40, 90), ["F", "M"])
    )
    return spectra


def simulate_maps(
    patients: int = 12,
    side: int = 20,
    *,
    substrate: Literal["mirror", "glass", "paraffin"] = "glass",
    tissue_share: float = 0.7,
    **cohort: Any,
) -> Spectra:
    """A simulated square map of each patient of `simulate_cohort`, with `x`, `y` and the true `is_tissue`.

    The tissue is a lobed patch that thins out at its edge. Glass and paraffin lie under the tissue too.
    """
    spectra = simulate_cohort(patients, side**2, **cohort)
    rng, axis = np.random.default_rng([cohort.get("seed", 0), 1]), spectra.axis
    y, x = (np.tile(places.ravel(), (patients, 1)) for places in np.indices((side, side)))
    offset = x + 1j * y - side * (rng.uniform(0.4, 0.6, (patients, 1)) + 0.5j)
    radius = np.abs(offset) * (1 + 0.25 * np.sin(3 * np.angle(offset) + rng.uniform(0, 6, (patients, 1))))
    depth = np.quantile(radius, tissue_share, axis=1, keepdims=True) - radius + 2 * (tissue_share == 1)
    thickness = np.clip(0.5 + depth, 0, 1).reshape(-1, 1).astype(np.float32)

    center, height, half_width = np.array(_SUBSTRATES[substrate], float).T
    under = 1000 * (1 + height @ (1 / (1 + ((axis - center[:, None]) / half_width[:, None]) ** 2)))
    values = spectra.intensities * thickness + (1 - 0.6 * thickness) * under.astype(np.float32)
    values += 20 * rng.standard_normal(values.shape, np.float32)
    meta = spectra.meta.assign(x=5.0 * x.ravel(), y=5.0 * y.ravel(), is_tissue=thickness[:, 0] >= 0.5)
    return Spectra(values, axis, meta, kind="raman")


def simulate_references(count: int = 3, axis: Floats | None = None, seed: int = 0) -> Spectra:
    """Simulated SERS tags of eight bands each, with a maximum of 1 and a `name`."""
    rng = np.random.default_rng(seed)
    axis = np.arange(600.0, 1800.0, 1.5) if axis is None else axis
    center, half_width = rng.uniform(axis[0], axis[-1], (count, 8, 1)), rng.uniform(5, 12, (count, 8, 1))
    values = (rng.uniform(0.2, 1, center.shape) / (1 + ((axis - center) / half_width) ** 2)).sum(axis=1)
    meta = pd.DataFrame({"name": [f"tag{number + 1}" for number in range(count)], "origin": "simulated"})
    return Spectra(values / values.max(axis=1, keepdims=True), axis, meta, kind="raman")


def simulate_mixtures(
    references: Spectra, amounts: Floats, *, noise: float = 1, shot: float = 0, glow: float = 20, seed: int = 0
) -> Spectra:
    """Simulated mixtures on a sloping background. The noise has a variance of `noise**2 + shot * intensity`."""
    rng, ramp = np.random.default_rng(seed), np.linspace(1, 0.3, len(references.axis))
    values = amounts @ references.intensities + glow * rng.uniform(0.5, 1.5, (len(amounts), 1)) * ramp**2
    values += np.sqrt(noise**2 + shot * values) * rng.standard_normal(values.shape)
    meta = pd.DataFrame({"origin": ["simulated"] * len(values)})
    return Spectra(values.astype(np.float32), references.axis, meta, kind="raman")
