"""AsLS, airPLS and arPLS: three weighting rules around one batched Whittaker smoother."""

import numpy as np

from ramangraph.spectra.arrays import Floats, Mask, compiled

METHODS = ("asls", "airpls", "arpls")

# The solver's recurrence is serial along a spectrum, so spectra are laid side by side and
# the processor's vector units advance all of them at once. As a constant, it lets the compiler unroll the loops.
_LANES = 16


def whittaker_baseline(
    values: Floats,
    method: str,
    lam: float,
    p: float = 0.01,
    diff_order: int = 2,
    max_iter: int = 50,
    tol: float = 1e-3,
) -> Floats:
    """Baselines of (n, points) spectra. The arguments mean what they mean in pybaselines.

    Eilers and Boelens, "Baseline correction with asymmetric least squares smoothing"; Zhang et al.,
    "Baseline correction using adaptive iteratively reweighted penalized least squares"; Baek et al.,
    "Baseline correction using asymmetrically reweighted penalized least squares smoothing".
    """
    points = values.shape[1]
    stencil = np.diff(np.eye(diff_order + 1), diff_order)[:, 0]
    penalty = np.zeros((3, points))  # the diagonal of lam D'D and the two below it
    for first in range(diff_order + 1):
        for second in range(first, diff_order + 1):
            span = slice(second, second + points - diff_order)
            penalty[second - first, span] += lam * stencil[first] * stencil[second]
    return _fit(np.ascontiguousarray(values, np.float64), penalty, METHODS.index(method), p, max_iter, tol)


@compiled
def _fit(values: Floats, penalty: Floats, method: int, p: float, max_iter: int, tol: float) -> Floats:
    rows, points = values.shape
    baselines = np.empty_like(values)
    y, z, w = np.zeros((points, _LANES)), np.zeros((points, _LANES)), np.ones((points, _LANES))
    factors = np.zeros((4, points + 4, _LANES))
    row_of, iteration = np.full(_LANES, -1), np.zeros(_LANES)
    settled = np.ones(_LANES, np.bool_)
    started = finished = 0
    while True:
        for lane in range(_LANES):  # a settled lane hands in its baseline and takes the next spectrum
            if settled[lane] or iteration[lane] > max_iter:
                if row_of[lane] >= 0:
                    baselines[row_of[lane]] = z[:, lane]
                    row_of[lane], finished = -1, finished + 1
                if started < rows:
                    y[:, lane], w[:, lane] = values[started], 1.0
                    row_of[lane], iteration[lane], started = started, 0, started + 1
        if finished == rows:
            return baselines
        _solve(y, w, penalty, factors, z)
        iteration += 1
        if method == 1:
            settled = _reweigh_airpls(y, z, w, iteration, tol)
        else:
            settled = _reweigh_asls(y, z, w, p, tol) if method == 0 else _reweigh_arpls(y, z, w, tol)


@compiled
def _solve(y: Floats, w: Floats, penalty: Floats, factors: Floats, z: Floats) -> None:
    """(W + penalty) z = W y by LDL'. The rows of `factors` are padded with two zeros at each end."""
    inverse, near, far, v = factors[0], factors[1], factors[2], factors[3]
    points = len(y)
    for i in range(points):
        diagonal, below, two_below = penalty[0, i], penalty[1, i], penalty[2, i]
        y0, w0, inverse0, near0, far0, v0 = y[i], w[i], inverse[i + 2], near[i + 2], far[i + 2], v[i + 2]
        inverse1, near1, v1, inverse2, v2 = inverse[i + 1], near[i + 1], v[i + 1], inverse[i], v[i]
        for k in range(_LANES):
            far0[k] = two_below * inverse2[k]
        for k in range(_LANES):
            coupling = below - two_below * near1[k]
            near0[k] = coupling * inverse1[k]
            inverse0[k] = 1 / (diagonal + w0[k] - near0[k] * coupling - far0[k] * two_below)
        for k in range(_LANES):
            v0[k] = w0[k] * y0[k] - near0[k] * v1[k] - far0[k] * v2[k]
    for i in range(points - 1, -1, -1):
        z0, inverse0, v0 = z[i], inverse[i + 2], v[i + 2]
        near1, far2, z1, z2 = near[i + 3], far[i + 4], z[min(i + 1, points - 1)], z[min(i + 2, points - 1)]
        for k in range(_LANES):
            z0[k] = v0[k] * inverse0[k] - near1[k] * z1[k] - far2[k] * z2[k]


@compiled
def _reweigh_asls(y: Floats, z: Floats, w: Floats, p: float, tol: float) -> Mask:
    change, size = np.zeros(_LANES), np.zeros(_LANES)
    for i in range(len(y)):
        y0, z0, w0 = y[i], z[i], w[i]
        for k in range(_LANES):
            weight = p if y0[k] > z0[k] else 1 - p
            change[k] += (weight - w0[k]) ** 2
            size[k] += w0[k] ** 2
            w0[k] = weight
    return change < tol**2 * size


@compiled
def _negative_residuals(y: Floats, z: Floats) -> tuple[Floats, Floats, Floats]:
    """Per lane: how many points lie below the baseline, their residuals' sum, and the sum of squares."""
    count, total, squares = np.zeros(_LANES), np.zeros(_LANES), np.zeros(_LANES)
    for i in range(len(y)):
        y0, z0 = y[i], z[i]
        for k in range(_LANES):
            residual = min(y0[k] - z0[k], 0.0)
            count[k] += residual < 0
            total[k] += residual
            squares[k] += residual**2
    return count, total, squares


@compiled
def _reweigh_airpls(y: Floats, z: Floats, w: Floats, iteration: Floats, tol: float) -> Mask:
    count, total, _ = _negative_residuals(y, z)
    rate, size = np.minimum(iteration, 50) / total, np.zeros(_LANES)
    for i in range(len(y)):
        for k in range(_LANES):
            size[k] += abs(y[i, k])
            if count[k] >= 2:  # with fewer the next system would be singular
                w[i, k] = np.exp(rate[k] * (y[i, k] - z[i, k])) if y[i, k] < z[i, k] else 0.0
    return (count < 2) | (-total < tol * size)


@compiled
def _reweigh_arpls(y: Floats, z: Floats, w: Floats, tol: float) -> Mask:
    count, total, squares = _negative_residuals(y, z)
    mean = total / count
    spread = np.sqrt((squares - total * mean) / (count - 1))
    change, size = np.zeros(_LANES), np.zeros(_LANES)
    for i in range(len(y)):
        for k in range(_LANES):
            if count[k] >= 2 and spread[k] > 0:
                excess = 2 * (y[i, k] - z[i, k] - 2 * spread[k] + mean[k]) / spread[k]
                weight = 1 / (1 + np.exp(excess)) if excess < 700 else 0.0
                change[k] += (weight - w[i, k]) ** 2
                size[k] += w[i, k] ** 2
                w[i, k] = weight
    return change <= tol**2 * size
