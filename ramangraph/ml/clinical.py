"""A diagnostic test's figures. Every patient counts the same, and intervals count patients, not spectra."""

from typing import Any

import numpy as np
from scipy import optimize, stats

from ramangraph.spectra.arrays import Floats, Ints, Mask

_Z = 1.959964
_DRAWS = 4000


def proportion(value: float, n: float) -> dict[str, Any]:
    """With Wilson's interval. Next to 0 and 1, where that is too short, it takes Poisson's bound."""
    center, reach = value + _Z**2 / (2 * n), _Z * np.sqrt(value * (1 - value) / n + _Z**2 / (4 * n**2))
    low, high = (np.array([center - reach, center + reach]) / (1 + _Z**2 / n)).clip(0, 1).tolist()
    if 0.5 < (hits := value * n) < 2.5:
        low = min(low, float(stats.gamma.ppf(0.05, hits)) / n)
    if 0.5 < (misses := n - hits) < 2.5:
        high = max(high, 1 - float(stats.gamma.ppf(0.05, misses)) / n)
    return {"value": value, "interval": [min(low, value), max(high, value)]}


def patient_weights(is_positive: Mask, patients: Ints) -> Floats:
    """On each side, a patient's rows sum to 1."""
    _, case, rows = np.unique(2 * patients + is_positive, return_inverse=True, return_counts=True)
    return np.asarray(1 / rows[case])


def accuracy(called: Mask, is_positive: Mask, patients: Ints, prevalence: float | None = None) -> dict[str, Any]:
    """Sensitivity, specificity, and the predictive values at a prevalence, which by default is the sample's."""
    weights, found, shares = patient_weights(is_positive, patients), dict[str, Any](), []
    rng = np.random.default_rng(0)
    for name, side in (("sensitivity", is_positive), ("specificity", ~is_positive)):
        n, value = round(weights[side].sum()), float(np.average((called == is_positive)[side], weights=weights[side]))
        found[name] = proportion(value, n) | {"n": n}
        shares.append(np.append(value, rng.beta(n * value + 0.5, n * (1 - value) + 0.5, _DRAWS)))
    prevalence = prevalence or found["sensitivity"]["n"] / (found["sensitivity"]["n"] + found["specificity"]["n"])
    sensitivity, specificity = shares
    for name, right, wrong in (
        ("ppv", prevalence * sensitivity, (1 - prevalence) * (1 - specificity)),
        ("npv", (1 - prevalence) * specificity, prevalence * (1 - sensitivity)),
    ):
        found[name] = None  # if that answer was never given
        if right[0] + wrong[0]:
            value, *draws = (right / (right + wrong)).tolist()
            low, high = np.quantile(draws, [0.025, 0.975]).tolist()
            found[name] = {"value": value, "interval": [min(low, value), max(high, value)]}
    return found | {"prevalence": prevalence}


def roc(scores: Floats, is_positive: Mask, patients: Ints) -> tuple[Floats, Floats]:
    """The rates of false and of true positives."""
    from sklearn.metrics import roc_curve

    false, true, _ = roc_curve(is_positive, scores, sample_weight=patient_weights(is_positive, patients))
    return false, true


def auc(scores: Floats, is_positive: Mask, patients: Ints) -> dict[str, Any]:
    """With Newcombe's score interval, which unlike DeLong's does not shrink to nothing at 1."""
    false, true = roc(scores, is_positive, patients)
    value = min(1.0, round(float(np.trapezoid(true, false)), 12))
    m, n = (len(set(patients[side])) for side in (is_positive, ~is_positive))

    def excess(area: float, sign: int) -> float:
        variance = area * (1 - area) / (m * n) * (1 + ((m + n) / 2 - 1) * ((1 - area) / (2 - area) + area / (1 + area)))
        return float(area + sign * _Z * np.sqrt(variance) - value)

    low = optimize.brentq(excess, 0, min(value, 1 - 1e-9), (1,)) if value > 0 else 0.0
    high = optimize.brentq(excess, max(value, 1e-9), 1, (-1,)) if value < 1 else 1.0
    return {"value": value, "interval": [low, high]}


def threshold(scores: Floats, is_positive: Mask, patients: Ints, wanted: str, level: float) -> float:
    """The score from which to answer positive, so that a new patient is called right with a chance of `level`."""
    side, sign = (is_positive, 1) if wanted == "sensitivity" else (~is_positive, -1)
    order = np.argsort(sign * scores[side], kind="stable")
    passed = patient_weights(is_positive, patients)[side][order].cumsum()
    # A new patient falls below the k-th lowest of n with a chance of k / (n + 1).
    last = max(0, int(np.searchsorted(passed, (passed[-1] + 1) * (1 - level) + 1e-9, side="right")) - 1)
    found = float(scores[side][order[last]])
    return found if wanted == "sensitivity" else float(np.nextafter(found, 2))


def calibration(scores: Floats, is_positive: Mask, weights: Floats, patients: Ints) -> list[dict[str, Any]]:
    """Groups of like scores, each with its mean score and the share that is positive."""
    count = int(np.clip(len(set(patients)) // 20, 2, 10))
    group = np.searchsorted(np.quantile(scores, np.arange(1, count) / count), scores)
    found = []
    for rows in (group == number for number in np.unique(group)):
        by_patient = np.bincount(patients[rows], weights[rows])
        share = float(np.average(is_positive[rows], weights=weights[rows]))
        found.append(
            {"predicted": float(np.average(scores[rows], weights=weights[rows])), "n": int((by_patient > 0).sum())}
            | proportion(share, float(by_patient.sum() ** 2 / (by_patient**2).sum()))
        )
    return found
