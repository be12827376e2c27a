"""The confounder audit of a study: which columns are batches, and what the audit says of each."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ramangraph.cypher.catalog import Catalog
from ramangraph.loaders.metadata import column_name
from ramangraph.ml import audit
from ramangraph.ml.catalogue import Evaluation
from ramangraph.ml.pipeline import Training
from ramangraph.spectra.arrays import Floats, Ints
from ramangraph.spectra.errors import RamangraphError
from ramangraph.study.planning import texts
from ramangraph.study.samples import Sample
from ramangraph.study.targets import Target

BATCH_WORD = re.compile(
    r"batch|instrument|spectrometer|device|operator|technician|substrate|hospital|laborator|session|protocol|sensor|"
    r"(?<![a-z])(date|day|week|month|year|laser|plate|slide|chip|lot|run|lab|centre|center|clinic|cohort|site)(?![a-z])"
)
_NEVER = {"patient", "surface", "x", "y", "z", "time", "row", "column"}
_MOST_LEFT_OUT = 3


def is_batch(column: str, settings: Evaluation) -> bool:
    return column == "axis" or column in map(column_name, settings.batches) or bool(BATCH_WORD.search(column))


def batches_alone(
    sample: Sample, catalog: Catalog, target: Target, settings: Evaluation, seed: int
) -> list[dict[str, Any]]:
    """A row for each column that varies, with how well it predicts the target with no spectrum."""
    if unknown := set(map(column_name, settings.batches)) - set(sample.meta.columns):
        raise RamangraphError(f"`batches` in study.toml names {min(unknown)!r}, and there is no such column.")
    return [
        {
            "column": name,
            "is_batch": is_batch(name, settings),
            "values": len(values),
            "alone": audit.batch_alone(codes, ordered, sample.cohort.labels, len(target.classes), seed),
        }
        for name, codes, values, ordered in _columns(sample, catalog, target.name)
    ]


def audit_batches(
    sample: Sample, catalog: Catalog, target: Target, training: Training, held_out: Floats | None
) -> list[dict[str, Any]]:
    """Batches get the whole audit if there are `held_out` probabilities."""
    labels, found = sample.cohort.labels, batches_alone(sample, catalog, target, training.settings, training.seed)
    near, refitted = audit.other_patients_near(sample.cohort) if held_out is not None else None, 0
    for row, (_, codes, values, _) in zip(found, _columns(sample, catalog, target.name), strict=True):
        if row["is_batch"] and near and held_out is not None:
            within = audit.within_batches(codes, labels, held_out, training.seed)
            refitted += 1
            row |= {
                "neighbours": {
                    "batch": audit.agreement(codes, *near),
                    "target": audit.agreement(labels.y, *near),
                },
                "within": [{"batch": values[code], **score} for code, score in within.items()],
                "left_out": audit.left_out(codes, sample.cohort, training) if refitted <= _MOST_LEFT_OUT else None,
            }
    return found


def _columns(sample: Sample, catalog: Catalog, target: str) -> Iterator[tuple[str, Ints, list[str], bool]]:
    """Each column's name, its codes, the value of each code, and whether near codes are alike."""
    keys = sorted(sample.rows["axis"].unique(), key=lambda key: (catalog.axes[key][0], catalog.axes[key][-1], key))
    if len(keys) > 1:
        spans = [f"{catalog.axes[key][0]:.3f} to {catalog.axes[key][-1]:.3f} cm-1" for key in keys]
        yield "axis", pd.Index(keys).get_indexer(sample.rows["axis"]), spans, True
    for name in sample.meta.columns:
        if name not in _NEVER and name != target:
            column = sample.meta[name]
            numeric = pd.api.types.is_numeric_dtype(column.dropna().infer_objects())
            codes, values = pd.factorize(pd.to_numeric(column) if numeric else texts(column), sort=True)
            values = [*texts(pd.Series(values, dtype=object)), *["not given"] * bool((codes < 0).any())]
            if len(values) > 1:
                yield name, np.asarray(codes % len(values)), values, numeric or name == "date"
