import numpy as np
import pandas as pd
import pytest
from sklearn.cross_decomposition import PLSRegression

from ramangraph import Cleaning
from ramangraph.ml import merit
from ramangraph.ml.folds import Labels
from ramangraph.ml.pls import PartialLeastSquares
from ramangraph.spectra.prepared import prepare
from ramangraph.spectra.simulation import simulate_mixtures, simulate_references


@pytest.mark.parametrize("targets", [1, 3])
def test_pls_is_that_of_scikit_learn(targets):
    rng = np.random.default_rng(0)
    values, wanted, repeats = rng.normal(size=(40, 25)), rng.normal(size=(40, targets)), rng.integers(1, 4, 40)
    fitted = PartialLeastSquares.fit(values, wanted, 6, repeats)
    for count in (1, 4):
        peer = PLSRegression(count, scale=False, tol=1e-20, max_iter=99999)
        peer.fit(values.repeat(repeats, axis=0), wanted.repeat(repeats, axis=0))
        np.testing.assert_allclose(fitted.predictions(values, 6)[count - 1], peer.predict(values), atol=1e-6)
        np.testing.assert_allclose(fitted.linear(count)[0], peer.coef_.T, atol=1e-6)
        explained = (peer.x_scores_**2).sum(axis=0) * (peer.y_loadings_**2).sum(axis=0)
        np.testing.assert_allclose(
            fitted.vip(count) ** 2, 25 * peer.x_weights_**2 @ explained / explained.sum(), atol=1e-5
        )


def calibration(name, amounts, signal, noise=1.0):
    tag = simulate_references(1)
    raw = simulate_mixtures(tag, signal[:, None], noise=noise, glow=0)
    rows = prepare([raw], raw.axis, Cleaning(scale="none", baseline="none", smooth_window=0))
    sample = np.arange(len(amounts)) // 2
    labels = Labels(0 * sample, sample, np.arange(len(sample)), sample)
    return merit.calibrated(name, rows, amounts, labels, sample >= 0, sample % 5, 0), labels, tag


@pytest.mark.parametrize(
    ("name", "curve"),
    [
        ("band_linear", lambda c: c),
        ("band_log", lambda c: 8 * np.log1p(c / 8)),
        ("band_saturating", lambda c: 20 * c / (20 + c)),
    ],
)
def test_a_band_recovers_its_curve_and_the_known_limits(name, curve):
    amounts = np.repeat([0, 0, 0, 0, 2, 5, 10, 20, 40.0], 60)
    model, _, tag = calibration(name, amounts, 3 * curve(amounts))
    np.testing.assert_allclose(model.final.curve(amounts), curve(amounts), rtol=0.08)
    band = tag.intensities[0, np.abs(tag.axis - model.final.details["center"]) <= 8]
    deviation = 1 / np.sqrt(len(band)) / (3 * band.mean())
    found = merit.limits(model, amounts)
    assert curve(found["lod"]) == pytest.approx(3.3 * deviation, rel=0.15)
    assert curve(found["loq"]) == pytest.approx(10 * deviation, rel=0.15)


@pytest.mark.parametrize("name", ["pls", "band_linear", "band_saturating"])
def test_a_target_that_the_spectra_do_not_hold_is_not_learnt(name):
    rng = np.random.default_rng(0)
    amounts, signal = rng.integers(0, 5, 30).repeat(2) * 5.0, rng.uniform(0, 50, 30).repeat(2)
    model, labels, _ = calibration(name, amounts, signal)
    assert merit.errors(model.predicted, amounts, labels)["spectrum"]["r2"] < 0.05
    assert not merit.beats(model.predicted, np.full(60, amounts.mean()), amounts, labels.groups)
    assert merit.limits(model, amounts)["loq"] is None


def test_the_interval_of_the_rmse_covers_the_truth():
    rng, sample, covered = np.random.default_rng(0), np.arange(25).repeat(4), []
    for _ in range(300):
        amounts = rng.uniform(5, 20, 25)[sample]
        predicted = amounts + 0.8 * rng.normal(size=25)[sample] + 0.6 * rng.normal(size=100)
        low, high = merit.errors(predicted, amounts, Labels(sample, sample, sample, sample))["spectrum"]["interval"]
        covered.append(low < 1 < high)
    assert 0.9 <= np.mean(covered) <= 0.99


def test_replicate_spread_parts_the_sensor_from_the_spectrum():
    rng, sensor = np.random.default_rng(0), np.arange(40).repeat(100)
    amounts = np.tile([10.0, 20], 2000)
    signal = amounts * rng.normal(1, 0.2, 40)[sensor] * rng.normal(1, 0.05, 4000)
    spread = merit.replicate_spread(signal, signal, amounts, pd.Series(sensor))
    assert np.mean([row["signal_rsd"] for row in spread["within"]]) == pytest.approx(0.05, rel=0.05)
    assert spread["between"]["signal_rsd"] == pytest.approx(0.2, rel=0.25)
