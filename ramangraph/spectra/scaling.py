"""Scaling that removes a spectrum's overall brightness."""

from typing import Literal

import numpy as np

from ramangraph.spectra.arrays import Floats

Scale = Literal["snv", "max", "vector", "none"]


def scale(values: Floats, method: Scale = "snv") -> Floats:
    """Scale each row: to mean 0 and deviation 1, to a maximum of 1, or to length 1. Zeros stay zeros."""
    if method == "none":
        return values
    center, size = center_and_size(values, method)
    return np.asarray((values - center) / size)


def center_and_size(values: Floats, method: Scale) -> tuple[Floats, Floats]:
    """(rows, 1) each: what `scale` subtracts, and what it then divides by."""
    center = size = np.zeros(len(values), values.dtype)
    if method == "snv":
        center = values.mean(axis=1)
        values = values - center[:, None]
    if method == "max":
        size = np.abs(values.max(axis=1))
    elif method != "none":
        size = np.sqrt(np.einsum("ij,ij->i", values, values) / (values.shape[1] if method == "snv" else 1))
    return center[:, None], np.where(size > 0, size, 1)[:, None]


def emsc(values: Floats, reference: Floats, order: int = 2) -> Floats:
    """Fit each row as a multiple of `reference` plus a polynomial; remove the one and divide by the other.

    Afseth and Kohler, "Extended multiplicative signal correction in vibrational spectroscopy, a tutorial".
    """
    polynomials = np.polynomial.legendre.legvander(np.linspace(-1, 1, len(reference)), order).T
    weights = values @ np.linalg.pinv(np.vstack([reference, polynomials]))
    remainder = values - weights[:, 1:] @ polynomials
    # A spectrum unlike the reference has a multiple near zero, and dividing by that would blow it up.
    least = 0.1 * remainder.std(axis=1) / max(float(reference.std()), 1e-30)
    multiple = np.maximum(weights[:, 0], least)
    return np.asarray(remainder / np.where(multiple > 0, multiple, 1)[:, None], values.dtype)
