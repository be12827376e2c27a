"""What a journal asks of a diagnostic study, from a validation's held-out predictions."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ramangraph.ml import audit, clinical, refits
from ramangraph.ml.scoring import Scorer, pool
from ramangraph.spectra.arrays import Floats, rounded
from ramangraph.study.planning import texts

if TYPE_CHECKING:
    from ramangraph.study.evaluation import Validation

_MOST_SUBGROUPS = 12


def per_class(validation: Validation, probabilities: Floats) -> dict[str, Any]:
    """Each class against the rest. A patient is called the class with the highest probability."""
    (pooled, units), target = pool(validation.votes(probabilities), validation.labels), validation.target
    found = {}
    for number in np.unique(units.y):
        truth, prevalence = units.y == number, validation.request.prevalence
        prevalence = prevalence if not prevalence or number == target.positive else 1 - prevalence
        found[target.classes[number]] = {
            **clinical.accuracy(pooled.argmax(axis=1) == number, truth, units.patients, prevalence),
            "auc": clinical.auc(pooled[:, number], truth, units.patients),
        }
    return found


def curves(validation: Validation) -> dict[str, Any]:
    """The headline model's ROC and calibration curves. Models take classes as equally common, so the latter do too."""
    pooled, units = pool(validation.votes(validation.probabilities[validation.chosen]), validation.labels)
    found: dict[str, Any] = {"roc": [], "calibration": []}
    for number in np.unique(units.y) if validation.target.positive is None else [validation.target.positive]:
        scored, name = (pooled[:, number], units.y == number), {"class": validation.target.classes[number]}
        false, true = clinical.roc(*scored, units.patients)
        area = clinical.auc(*scored, units.patients)["value"]
        found["roc"].append(name | {"auc": area, "fpr": rounded(false), "tpr": rounded(true)})
        found["calibration"].append(name | {"groups": clinical.calibration(*scored, units.weights(), units.patients)})
    return found


def threshold_from(validation: Validation, probabilities: Floats) -> float:
    """For the wanted sensitivity or specificity, from the rows that have probabilities."""
    known, positive = ~np.isnan(probabilities[:, 0]), validation.target.positive
    pooled, units = pool(probabilities[known], validation.cohort.labels.take(known))
    assert validation.request.wanted
    return clinical.threshold(pooled[:, positive], units.y == positive, units.patients, *validation.request.wanted)


def at_threshold(validation: Validation) -> dict[str, Any]:
    """Each fold's threshold comes from its training patients alone."""
    assert validation.request.wanted
    pooled, units = pool(validation.probabilities[validation.chosen][validation.scored], validation.labels)
    positive, (wanted, level) = validation.target.positive, validation.request.wanted
    called = pooled[:, positive] >= np.array(validation.thresholds)[validation.folds[validation.first_rows]]
    return {
        "wanted": wanted,
        "level": level,
        "thresholds": validation.thresholds,
        **clinical.accuracy(called, units.y == positive, units.patients, validation.request.prevalence),
    }


def subgroups(validation: Validation) -> list[dict[str, Any]]:
    """The headline model within each value of each covariate. Numbers are split at the patients' median."""
    labels, votes, found = validation.labels, validation.votes(validation.probabilities[validation.chosen]), []
    for name, column in validation.covariates.iloc[validation.scored].items():
        if pd.api.types.is_numeric_dtype(column) and column.nunique() > 4:
            middle = column.groupby(labels.patients).mean().median()
            column = (
                (column > middle).map({False: f"{middle:g} or less", True: f"over {middle:g}"}).where(column.notna())
            )
        codes, values = pd.factorize(texts(column).fillna("not given"), sort=True)
        scores = audit.within_batches(codes, labels, votes, validation.request.seed)
        for code in range(len(values))[:_MOST_SUBGROUPS]:
            row = {"column": name, "value": values[code], "n": len(np.unique(labels.patients[codes == code]))}
            if code in scores and (positive := validation.target.positive) is not None:
                pooled, units = pool(votes[codes == code], labels.take(codes == code))
                both = clinical.accuracy(pooled.argmax(axis=1) == positive, units.y == positive, units.patients)
                row |= {key: both[key] for key in ("sensitivity", "specificity")}
            found.append(row | {"score": scores.get(code)})
    return found


def learning_curve(validation: Validation) -> dict[str, Any]:
    own, scorer = validation, validation.scorer
    steps = list(refits.with_fewer_patients(own.cohort, own.splits, own.held_out.pipelines, own.training))
    steps.append((refits.training_patients(own.cohort.labels, own.splits), own.probabilities[own.chosen]))
    points = [{"patients": patients, **scorer.score(own.votes(found))["patient"]} for patients, found in steps]
    half = min(steps[:-1], key=lambda step: abs(step[0] - steps[-1][0] / 2), default=None)
    gain = half and {"from": half[0], **scorer.difference(own.votes(steps[-1][1]), own.votes(half[1]))}
    return {"points": points, "gain": gain}


def permutation_test(validation: Validation) -> dict[str, Any]:
    own, count, scores = validation, validation.request.permutations, []
    for labels, found in refits.with_shuffled_labels(own.cohort, own.folds, own.training, count):
        scores.append(Scorer(labels.take(own.scored)).score(own.votes(found))["patient"]["balanced_accuracy"])
        own.workspace.progress("Validating on shuffled labels", len(scores), count)
    observed = own.scorer.score(own.votes(own.probabilities[own.chosen]))["patient"]["balanced_accuracy"]
    return {"scores": scores, "p": (1 + sum(score >= observed - 1e-9 for score in scores)) / (1 + count)}


def flow(validation: Validation) -> list[dict[str, Any]]:
    """The patients and spectra that are left after each step which removes some."""
    rows, target, sample = validation.catalog.rows, validation.target, validation.sample
    used = pd.Series(rows.index.isin(sample.positions))
    is_scored = rows.index.isin(sample.positions[validation.scored[validation.scored < len(sample.rows)]])
    last = ("Trained on", "Failed the quality filters", rows.index.isin(sample.positions[sample.cohort.kept]))
    steps = [
        ("Loaded", "", rows["patient"].notna()),
        ("In the cohort", "Outside the cohort", target.within),
        ("On tissue", "Substrate", target.within & (rows["reason"] != "substrate")),
        ("With a class", "In none of the classes", target.codes >= 0),
        ("Drawn for validation", "Not drawn", used),
        last if validation.request.test else ("Scored", last[1], is_scored),
    ]
    found: list[dict[str, Any]] = []
    for number, (step, reason, left) in enumerate(steps):
        counts = {"patients": rows["patient"][left].nunique(), "spectra": int(left.sum())}
        has_lost = bool(found) and counts["spectra"] < found[-1]["spectra"]
        if has_lost or number in (0, len(steps) - 1):
            found.append({"step": step, "reason": reason * has_lost, **counts})
    if validation.request.test:
        counts = {"patients": validation.scorer.n_patients, "spectra": len(validation.scored)}
        found.append({"step": "Scored in the separate cohort", "reason": "", **counts})
    return found


def tables(validation: Validation) -> dict[str, pd.DataFrame]:
    """`predictions` has a row for each model and vote, and `folds` one for each spectrum."""
    own, classes = validation, np.array(validation.target.classes, object)
    labels, origin = own.cohort.labels, own.origin
    spectra = origin.assign(fold=own.folds + 1, true=classes[labels.y], trained_on=own.cohort.kept)
    spectra["scored"] = spectra.index.isin(own.scored)
    if own.request.test:
        spectra["trained_on"] &= own.folds < 0
    finer = {"patient": [], "surface": ["file", "surface"], "spectrum": ["file", "row"]}[own.target.level]
    votes, parts = spectra.loc[own.first_rows, ["patient", *finer, "fold", "true"]], []
    for name, probabilities in own.probabilities.items():
        pooled = pool(each := own.votes(probabilities), own.labels)[0]
        spectra.loc[own.scored, name] = classes[each.argmax(axis=1)]
        shares = {f"probability_{label}": column for label, column in zip(classes, pooled.T, strict=True)}
        parts.append(votes.assign(model=name, predicted=classes[pooled.argmax(axis=1)], **shares))
        if own.request.wanted and name == own.chosen:
            parts[-1]["threshold"] = np.array(own.thresholds)[own.folds[own.first_rows]]
    return {"predictions": pd.concat(parts), "folds": spectra}
