"""A saved model's answers for new files. It needs no study and no server."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ramangraph.loaders.intake import gather
from ramangraph.loaders.layout import Layout, Paths, listed
from ramangraph.loaders.writing import check_not_an_input, write_table
from ramangraph.ml.folds import sample_evenly
from ramangraph.ml.pipeline import Pipeline
from ramangraph.ml.regression import Regression
from ramangraph.ml.scoring import mean_by
from ramangraph.ml.trust import sharpened
from ramangraph.ml.validation import explain
from ramangraph.spectra.arrays import Ints
from ramangraph.spectra.axes import covered
from ramangraph.spectra.core import Spectra
from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.prepared import Prepared
from ramangraph.study.model_file import SavedModel, load_model
from ramangraph.study.outsiders import LEAST_COVERAGE, calibrated, in_tissue

_LEAST_COVERAGE_FOR_VAE = 0.35  # it is trained on clipped spectra
_UNLIKE = "unlike the training spectra: only noise, or another material"
_EXPLAINED_PER_ANSWER = 8
_MOST_EXPLAINED = 2000  # rows; an explanation costs a prediction for every band


def predict(
    model: Path | str,
    paths: Paths,
    *,
    out: Path | str | None = None,
    abstain: bool = True,
    per_pixel: bool = False,
    **layout: Any,
) -> pd.DataFrame:
    """A row per patient, or per surface or spectrum if the model's target varies within patients or `per_pixel`.

    The columns are `patient`, `predicted`, `probability_<class>`, `bands`, `spectra`, `used` and `reason`.
    For a numeric target, `range` takes the place of the probabilities and bands.
    Where the model abstains, `predicted` is empty and `reason` says why. A file that names no patient is one
    patient, unless `independent=True` makes each spectrum one. Other keywords are those of `Study.load`.
    `attrs` holds the model's `card`, and the `failures` and `notes` of reading the files.
    """
    saved, options = load_model(Path(model)), Layout(**layout)
    intake = gather(listed(paths), replace(options, independent=True))
    if not intake.sources:
        raise RamangraphError(str(intake.failures[0]))
    if per_pixel and saved.card["level"] != "spectrum":  # the calibration is for pooled votes
        saved = replace(saved, card=saved.card | {"level": "spectrum"}, sharpness=1, threshold=None)
    table = _answers(saved, list(calibrated(intake.sources, saved.calibrations)), options.independent, abstain)
    if out:
        check_not_an_input(Path(out), [options.metadata, *(source.path for source in intake.sources)])
        write_table(table, out)
    table.attrs = {"card": saved.card, "failures": intake.failures, "notes": intake.notes}
    return table


def _answers(saved: SavedModel, parts: list[Spectra], independent: bool, abstain: bool) -> pd.DataFrame:
    table, unit = _units(pd.concat([part.meta for part in parts], ignore_index=True), saved.card["level"], independent)
    refusals = [_refusal(saved, part, abstain) for part in parts]
    reason = np.repeat(np.array(refusals, object), [len(part) for part in parts])
    tissue = np.concatenate(
        [
            in_tissue(part) if saved.segment and not no else np.ones(len(part), bool)
            for part, no in zip(parts, refusals, strict=True)
        ]
    )
    usable = [part for part, refusal in zip(parts, refusals, strict=True) if not refusal]
    calls = pd.DataFrame(columns=_columns(saved))
    if usable:
        rows, tried = saved.prepare(usable), np.flatnonzero(reason == "")
        if abstain:
            reason[tried[~saved.familiarity.of(rows)]] = _UNLIKE
        reason[~tissue] = "substrate"
        answered = np.bincount(unit, reason == "") > np.bincount(unit, tissue) / 2
        used = ((reason == "") & answered[unit])[tried]
        if used.any():
            found = _call(saved, rows.take(used), unit[tried][used])
            calls = pd.DataFrame(dict(zip(calls, found, strict=True)), np.flatnonzero(answered))

    table = table.join(calls.astype({name: float for name in calls if name.startswith("probability_")}))
    answered = table["predicted"].notna()
    table["spectra"], table["used"] = np.bincount(unit), np.bincount(unit, reason == "").astype(int) * answered
    causes = pd.Series(reason).where((reason != "") & tissue).groupby(unit).first()
    table["reason"] = causes.fillna("substrate").where(~answered)
    return table


def _units(meta: pd.DataFrame, level: str, independent: bool) -> tuple[pd.DataFrame, Ints]:
    """What gets a row of its own, and each spectrum's row."""
    number = meta.groupby("file").cumcount() + 1
    keys = meta[["patient"]].copy()
    if independent:
        keys["patient"] = keys["patient"].mask(meta["patient"] == meta["file"], meta["file"] + "#" + number.astype(str))
    if level == "surface":
        keys["surface"] = meta.get("surface", meta["file"]).fillna(meta["file"])
    elif level == "spectrum":
        keys = keys.assign(file=meta["file"], spectrum=number)
        return keys.join(meta.filter(["x", "y"])), np.arange(len(meta))
    return keys.drop_duplicates(ignore_index=True), pd.MultiIndex.from_frame(keys).factorize()[0]


def _refusal(saved: SavedModel, spectra: Spectra, abstain: bool) -> str:
    if (spectra.kind == "infrared") != (saved.kind == "infrared"):
        return "infrared and Raman spectra cannot be compared"
    coverage = covered(spectra.axis, saved.axis).mean()
    least = _LEAST_COVERAGE_FOR_VAE if saved.card["chosen"] == "vae" else LEAST_COVERAGE
    if coverage < (least if abstain else 0.05) or covered(saved.axis, spectra.axis).sum() < 16:
        return f"too little of the axis: {coverage:.0%} of {saved.axis[0]:.0f} to {saved.axis[-1]:.0f} cm-1"
    return ""


def _columns(saved: SavedModel) -> list[str]:
    if isinstance(saved.pipeline, Regression):
        return ["predicted", "range"]
    return ["predicted", *(f"probability_{name}" for name in saved.card["classes"]), "bands"]


def _call(saved: SavedModel, rows: Prepared, unit: Ints) -> list[Any]:
    """The `_columns`, for each unit."""
    if isinstance(saved.pipeline, Regression):
        amounts, (low, high) = mean_by(saved.pipeline.predict(rows), unit), saved.pipeline.span
        limits = saved.card["models"][saved.card["chosen"]]
        lod, loq = (np.inf if limits[name] is None else limits[name] for name in ("lod", "loq"))
        ranges = {"at or above the highest standard": amounts >= high}
        if low >= 0:
            ranges |= {
                "below the limit of detection": amounts < lod,
                "below the limit of quantification": amounts < loq,
            }
        ranges |= {"below the lowest standard": amounts < low}
        return [amounts, np.select(list(ranges.values()), list(ranges), "calibrated")]
    classes, name = saved.card["classes"], saved.card["chosen"]
    pooled = mean_by(saved.pipeline.predict_proba(rows, [name])[name], unit)
    called = pooled.argmax(axis=1)
    if saved.threshold is not None:
        positive = classes.index(saved.card["positive"])
        called = np.where(pooled[:, positive] >= saved.threshold, positive, 1 - positive)
    probabilities, bands = sharpened(pooled, saved.sharpness), _favouring(saved, saved.pipeline, rows, unit, called)
    return [np.array(classes, object)[called], *probabilities.round(6).T, bands]


def _favouring(saved: SavedModel, pipeline: Pipeline, rows: Prepared, unit: Ints, called: Ints) -> list[str]:
    """The bands that most favour each unit's class."""
    if len(called) > _MOST_EXPLAINED:
        return [""] * len(called)
    some = sample_evenly(unit, _EXPLAINED_PER_ANSWER * len(called))
    support = explain(pipeline, saved.card["chosen"], saved.bands, rows.take(some))
    support = mean_by(support.reshape(len(some), -1), unit[some]).reshape(len(called), *support.shape[1:])
    favour = support[np.arange(len(called)), :, called]
    return [
        ", ".join(f"{saved.bands.center[band]:.0f} cm-1" for band in np.argsort(-row)[:3] if row[band] > 0)
        for row in favour
    ]
