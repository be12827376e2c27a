"""From a metadata column to classes or amounts that can be validated."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ramangraph.cypher.catalog import Level
from ramangraph.cypher.database import Database
from ramangraph.gds_jobs.workspace import Workspace
from ramangraph.loaders.contents import listing
from ramangraph.loaders.intake import Intake
from ramangraph.loaders.metadata import column_name, folded, natural
from ramangraph.spectra.errors import RamangraphError
from ramangraph.study.planning import constant_level, texts
from ramangraph.study.request import Request

_AMOUNT_WORD = re.compile(
    r"conc|amount|dose|fraction|ppm|ppb|cfu|%|(?<![a-z])([munpμµ]m|[munpμµ]?(g|mol)[/_ ][dm]?l)(?![a-z])"
)
_USUAL_COVARIATE = re.compile(r"(age|sex|gender)($|[ _(\[])(?!.*as_written)")
_CONTROL = re.compile(r"(?<![a-z])(healthy|controls?|ctrl|normal|benign|neg(ative)?|no[nt]?|false|hc)(?![a-z])|^0$")


@dataclass(frozen=True)
class Target:
    name: str
    classes: list[str]
    level: Level  # the highest on which it is constant; votes are pooled there
    codes: pd.Series  # per spectrum, the class's number, or -1 where it is missing
    cases: str  # what is held out, in words
    group: pd.Series | None  # per spectrum, its value of --group
    values: pd.Series | None  # of a numeric target, whose classes are its low, middle and high values
    within: pd.Series  # per spectrum, whether its patient is in the --cohort
    positive: int | None  # of two classes, the one that a test is to detect


def is_numeric(meta: pd.DataFrame, request: Request) -> bool:
    """Numbers are amounts, unless they are two values or look like grades: a few small whole numbers in a row."""
    name = _checked_column(meta, request.target, "use as the target")
    written = texts(meta[name]).dropna()
    numbers = pd.to_numeric(written, errors="coerce")
    words, levels = written[~np.isfinite(numbers)].unique(), np.unique(numbers.dropna())
    if request.numeric is False or (
        request.numeric is None and not request.regression and (request.classes or request.positive or request.model)
    ):
        return False
    is_meant = request.numeric or request.regression or (_AMOUNT_WORD.search(name) and len(levels) > max(2, len(words)))
    if len(words) and (is_meant or len(levels) > 10 * len(words)):
        raise RamangraphError(
            f"The column {name!r} holds numbers, but also {listing(map(repr, words))}. Write each amount as a plain "
            "number, or leave its cell empty."
        )
    if is_meant and len(levels) < 3:
        raise RamangraphError(f"The column {name!r} has {len(levels)} different values. A calibration needs three.")
    are_grades = len(levels) < 3 or (
        len(levels) <= 10 and (np.diff(levels) == 1).all() and 0 <= levels[0] < 10 and levels[0] % 1 == 0
    )
    return bool(is_meant or not (len(words) or are_grades))


def _checked_column(meta: pd.DataFrame, asked: str, use: str) -> str:
    known = [column for column in meta.columns if column != "patient" and meta[column].notna().any()]
    if (name := column_name(asked)) not in known:
        if name in meta and name != "patient":
            raise RamangraphError(f"The column {name!r} is empty for these patients, so there is nothing to {use}.")
        others = f"Choose {listing(known, 20)}" if known else "Add a sheet with --metadata, or fields with --pattern"
        raise RamangraphError(f"There is no column {asked!r} to {use}. {others}.")
    return name


def check_request(meta: pd.DataFrame, request: Request) -> None:
    if request.group and column_name(request.group) not in ("file", "patient"):
        _checked_column(meta, request.group, "group by")
    covariates_of(meta, request)
    if is_numeric(meta, request):
        if option := request.first_given():
            raise RamangraphError(f"{option} is for classes, and {request.target!r} holds numbers.")
    elif checked_labels(meta, request).nunique() > 2 and not request.cohort:
        _refuse_binary_options(request)


def _refuse_binary_options(request: Request) -> None:
    if option := request.first_given(two_classes=True):
        raise RamangraphError(f"{option} needs two classes. Choose them with --positive or --classes.")


def covariates_of(meta: pd.DataFrame, request: Request) -> list[str]:
    target = column_name(request.target)
    if not request.covariates:
        usual = [name for name in meta if _USUAL_COVARIATE.match(name) and name != target]
        return [name for name in usual if meta[name].nunique() > 1]
    if [folded(name) for name in request.covariates] == ["none"]:
        return []
    if target in (names := [_checked_column(meta, name, "use as a covariate") for name in request.covariates]):
        raise RamangraphError(f"The target {target!r} cannot be a covariate too.")
    return list(dict.fromkeys(names))


def _positive(classes: list[str], request: Request) -> int | None:
    if len(classes) > 2:
        _refuse_binary_options(request)
        return None
    if request.positive:
        if folded(request.positive) not in map(folded, classes):
            raise RamangraphError(f"--positive {request.positive} is none of the classes {listing(classes)}.")
        return [folded(name) for name in classes].index(folded(request.positive))
    controls = [bool(_CONTROL.search(folded(name))) for name in classes]
    if sum(controls) != 1 and (option := request.first_given(two_classes=True)):
        raise RamangraphError(f"{option} needs to know the class to detect. Name it with --positive.")
    return controls.index(False) if sum(controls) == 1 else None


def compared(labels: pd.Series, request: Request, classes: Sequence[str] = ()) -> pd.Series:
    """Labels under `--classes` and `--positive`. Those of other classes go missing. `classes` are the study's."""
    keys = labels.map(folded, na_action="ignore")
    if request.classes:
        labels = labels.where(keys.isin(set(map(folded, request.classes))))
    has_rest = f"not {folded(request.positive or '')}" in map(folded, classes) if classes else labels.nunique() > 2
    if request.positive and has_rest:
        is_positive = keys == folded(request.positive)
        labels = labels.where(is_positive | labels.isna(), f"not {next(iter(labels[is_positive]), request.positive)}")
    return labels


def checked_labels(meta: pd.DataFrame, request: Request) -> pd.Series:
    """The target as text, once it is known to have two classes or more, each with two patients or more."""
    name = _checked_column(meta, request.target, "use as the target")
    present = texts(meta[name]).dropna().unique()
    for wanted in filter(None, (*request.classes, request.positive)):
        if folded(wanted) not in map(folded, present):
            raise RamangraphError(f"The column {name!r} has no class {wanted!r}. It has {listing(present, 20)}.")
    labels = compared(texts(meta[name]), request)
    patients = meta["patient"].groupby(labels).unique()
    if len(patients) < 2:
        raise RamangraphError(f"The column {name!r} has only one class, {patients.index[0]!r}. A target needs two.")
    lonely = patients[patients.map(len) < 2]
    if len(lonely):
        raise RamangraphError(
            f"In the column {name!r}, the class {lonely.index[0]!r} has only one patient, {lonely.iloc[0][0]}"
            + (f", and so have {len(lonely) - 1} more classes" if len(lonely) > 1 else "")
            + ". It cannot be both learnt and tested. Merge it with another class, or empty its cells in the sheet."
        )
    return labels


def check_before_loading(intake: Intake, request: Request) -> None:
    """Refuse a target that these files could not be validated on, before a study is made for them."""
    meta = pd.concat([source.spectra.meta for source in intake.sources], ignore_index=True)
    own_ids = "spectrum " + (meta.index.to_series() + 1).astype(str)
    check_request(meta.assign(patient=meta.get("patient", own_ids).fillna(own_ids)), request)


def members(database: Database, request: Request) -> list[str] | None:
    """The patients of the --cohort, if there is one."""
    from ramangraph.study.cohorts.selection import Patients

    if not request.cohort:
        return None
    patients = Patients(database)
    if any(patients.field(each.field).reader == "predicted" for each in patients.filters(request.cohort)):
        raise RamangraphError("A cohort that is chosen by its predictions cannot be used to score them.")
    if not (found := patients.select(request.cohort, ())["patient"].tolist()):
        raise RamangraphError("The cohort has no patients.")
    return list(found)


def target_of(workspace: Workspace, request: Request) -> Target:
    """Substrate, and patients outside the cohort, have no class and no amount."""
    catalog, cohort, positive = workspace.catalog, members(workspace.database, request), None
    meta, rows, name, values = catalog.meta, catalog.rows, column_name(request.target), None
    within = rows["patient"].notna() if cohort is None else rows["patient"].isin(cohort)
    is_tissue = within & (rows["reason"] != "substrate")
    if is_numeric(meta, request):
        labels = texts(meta[name]).where(is_tissue)
        is_numeric(meta[is_tissue], replace(request, numeric=True))  # a cohort may hold too few levels
        values, classes = pd.to_numeric(labels).astype(float), ["low", "middle", "high"]
        codes = ((values.rank(method="dense") - 1) * 3 // values.nunique()).fillna(-1).astype(np.int64)
    else:
        labels = checked_labels(meta[is_tissue], request).reindex(meta.index)
        classes = sorted(labels.dropna().unique(), key=natural)
        codes = pd.Series(pd.Index(classes).get_indexer(labels).astype(np.int64), meta.index)
        positive = _positive(classes, request)
    group, cases = None, "independent spectra" if catalog.independent.all() else "patients"
    if request.group:
        column = column_name(request.group)
        group = texts(meta[column]) if column in meta else rows["source"].astype(str)
        if (missing := group.isna() & (codes >= 0)).any():
            raise RamangraphError(
                f"Some spectra of {listing(rows['file'][missing].unique())} have no {column}, so they cannot be "
                "grouped."
            )
        cases = f"groups (by {column})" if catalog.independent.all() else cases
    return Target(name, classes, constant_level(labels, rows), codes, cases, group, values, within, positive)
