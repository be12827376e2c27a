"""Clinical Raman and SERS studies, from instrument files to patient-level scores."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from ramangraph import ml
    from ramangraph.loaders import read
    from ramangraph.spectra.cleaning import Cleaning, clean
    from ramangraph.spectra.core import Spectra
    from ramangraph.spectra.errors import RamangraphError
    from ramangraph.study.prediction import predict
    from ramangraph.study.study import Study
    from ramangraph.study.unmixing import unmix

__all__ = ["Cleaning", "RamangraphError", "Spectra", "Study", "clean", "ml", "predict", "read", "unmix"]

# Imported on first use, so that `ramangraph --help` and `ramangraph query` start at once.
_HOMES = {
    "Cleaning": "spectra.cleaning",
    "RamangraphError": "spectra.errors",
    "Spectra": "spectra.core",
    "Study": "study.study",
    "clean": "spectra.cleaning",
    "predict": "study.prediction",
    "read": "loaders",
    "unmix": "study.unmixing",
}


def __getattr__(name: str) -> Any:
    if name == "ml":
        return import_module("ramangraph.ml")
    if name in _HOMES:
        return getattr(import_module(f"ramangraph.{_HOMES[name]}"), name)
    raise AttributeError(f"module 'ramangraph' has no attribute {name!r}")
