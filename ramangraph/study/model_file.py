"""The saved model: one safetensors file, whose header describes in JSON how its arrays fit together.

Nothing in it is executed. Only the classes listed here can be rebuilt, and only by setting their attributes.
"""

import json
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from ramangraph.loaders.writing import replacing
from ramangraph.ml.catalogue import MODELS
from ramangraph.ml.pipeline import Pipeline
from ramangraph.ml.regression import Regression
from ramangraph.ml.trust import Familiarity
from ramangraph.spectra.arrays import Floats
from ramangraph.spectra.calibration import Calibration
from ramangraph.spectra.cleaning import Cleaning
from ramangraph.spectra.core import Spectra
from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.peaks import Bands, PeakFinding
from ramangraph.spectra.prepared import Prepared, prepare
from ramangraph.spectra.unmixing.references import References, Unmixing

FORMAT = 2
_HOMES = {
    "SavedModel": "study.model_file",
    "Pipeline": "ml.pipeline",
    "Features": "ml.features",
    "Components": "ml.components",
    "NodeScores": "ml.graphs",
    "Familiarity": "ml.trust",
    "Bands": "spectra.peaks",
    "Calibration": "spectra.calibration",
    "References": "spectra.unmixing.references",
    "VAE": "ml.vae",
    "GNN": "ml.gnn",
    "Discriminant": "ml.discriminants",
    **dict.fromkeys(("Regression", "Curve"), "ml.regression"),
    **dict.fromkeys(("Dummy", "Forest", "Networks", "SupportVectors"), "ml.classifiers"),
    **dict.fromkeys(("PeakGraphFeatures", "NeighbourFeatures"), "ml.graph_features"),
}


@dataclass(frozen=True)
class SavedModel:
    """`card` is what validation found: the model's name, classes, score, findings and versions."""

    card: dict[str, Any]
    kind: str
    axis: Floats
    cleaning: dict[str, Any]
    peaks: dict[str, Any]
    segment: bool
    calibrations: list[Calibration]
    pipeline: Pipeline | Regression
    familiarity: Familiarity
    sharpness: float
    bands: Bands
    references: References | None
    unmixing: dict[str, Any]
    threshold: float | None  # of the positive class's pooled probability, before sharpening

    @property
    def keeps_spectra(self) -> bool:
        """Whether it holds something of each training spectrum."""
        model = MODELS.get(self.card["chosen"])
        return bool(model and ("neighbours" in model.inputs or model.learner in ("gnn", "svc")))

    def prepare(self, raw: list[Spectra]) -> Prepared:
        settings = (
            Cleaning(**self.cleaning),
            PeakFinding(**self.peaks),
            self.references,
            Unmixing(**self.unmixing),
        )
        return prepare(raw, self.axis, *settings)


def save_model(model: SavedModel, path: Path) -> None:
    arrays: dict[str, Any] = {}

    def flattened(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            arrays[name := str(len(arrays))] = value.copy(order="C")
            return {"array": name}
        if isinstance(value, list | tuple):
            return {"list" if isinstance(value, list) else "tuple": [flattened(item) for item in value]}
        if isinstance(value, dict):
            return {"dict": {name: flattened(item) for name, item in value.items()}}
        if type(value).__name__ in _HOMES:
            return {type(value).__name__: {name: flattened(item) for name, item in vars(value).items()}}
        return value.item() if isinstance(value, np.generic) else value

    header = {"ramangraph": str(FORMAT), "model": json.dumps(flattened(model))}
    with replacing(path) as draft:
        draft.write_bytes(save(arrays, header))


def load_model(path: Path) -> SavedModel:
    def rebuilt(value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        ((kind, content),) = value.items()
        if kind == "array":
            return file.get_tensor(content)
        if kind in ("list", "tuple"):
            return (list if kind == "list" else tuple)(map(rebuilt, content))
        attributes = {name: rebuilt(item) for name, item in content.items()}
        if kind == "dict":
            return attributes
        instance = object.__new__(getattr(import_module(f"ramangraph.{_HOMES[kind]}"), kind))
        vars(instance).update(attributes)
        return instance

    if not path.is_file():
        raise RamangraphError(f"There is no model file {path}. `ramangraph train --out` makes one.")
    try:
        with safe_open(path, "numpy") as file:
            header = file.metadata() or {}
            if (version := int(header["ramangraph"])) > FORMAT:
                raise RamangraphError(f"{path} was saved by a later release. Upgrade ramangraph.")
            model: SavedModel = rebuilt(json.loads(header["model"]))
    except (SafetensorError, KeyError, json.JSONDecodeError) as error:
        raise RamangraphError(f"{path} is not a ramangraph model, or it is damaged.") from error
    if version < 2:
        vars(model).update(references=None, unmixing={}, threshold=None)
    return model
