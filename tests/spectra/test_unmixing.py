import numpy as np
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.optimize import nnls

from ramangraph import RamangraphError, Spectra
from ramangraph.spectra.simulation import simulate_mixtures, simulate_references
from ramangraph.spectra.unmixing.references import References, Unmixing
from ramangraph.spectra.unmixing.table import least_sri
from ramangraph.spectra.unmixing.unmixer import Unmixer


def unmixer(tags, spectra, backgrounds=None, blanks=None, **settings):
    behind = tags.intensities[:0] if backgrounds is None else backgrounds
    known = References([f"tag{number + 1}" for number in range(len(tags))], tags.axis, tags.intensities, behind)
    return Unmixer(known, spectra, Unmixing(**settings), blanks)


def unmixed(tags, spectra, **settings):
    return unmixer(tags, spectra, **settings).amounts(spectra.intensities)


def cubic(axis):
    return np.vander((axis - axis.mean()) / np.ptp(axis), 4).T


def test_plain_amounts_errors_and_indices_follow_their_formulas():
    tags = simulate_references(3)
    background = np.exp(-(((tags.axis - 900) / 80) ** 2))[None]
    spectra = simulate_mixtures(tags, np.random.default_rng(0).uniform(0, 9, (40, 3)))
    spectra.intensities += 1e4 * background.astype(np.float32)
    found = unmixed(tags, spectra, backgrounds=background, non_negative=False)

    design, values = np.vstack([tags.intensities, background, cubic(tags.axis)]).T, spectra.intensities.T.astype(float)
    weights, squares, *_ = np.linalg.lstsq(design, values)
    errors = np.sqrt(np.outer(squares / (len(design) - 8), np.diag(np.linalg.inv(design.T @ design))[:3]))
    length = np.linalg.norm
    np.testing.assert_allclose(found.iloc[:, :3], weights[:3].T, atol=1e-8)
    np.testing.assert_allclose(found.filter(like="_se"), errors, rtol=1e-6)
    np.testing.assert_allclose(found["rfe"], length(design @ weights, axis=0) / length(values, axis=0))
    signal, rest = design[:, :3] @ weights[:3], values - design[:, 3:] @ weights[3:]
    np.testing.assert_allclose(found["sri"], length(signal, axis=0) / length(rest, axis=0))


@pytest.mark.parametrize("count", [1, 3, 12])
def test_non_negative_amounts_are_those_of_scipy(count):
    tags = simulate_references(count)
    spectra = simulate_mixtures(tags, np.random.default_rng(0).normal(0, 3, (60, count)), glow=100)
    smooth = cubic(tags.axis)
    design = np.vstack([tags.intensities, smooth, -smooth]).T
    expected = [nnls(design, row.astype(float), maxiter=9999)[0][:count] for row in spectra.intensities]
    np.testing.assert_allclose(unmixed(tags, spectra).iloc[:, :count], expected, atol=1e-7)


@pytest.mark.parametrize("noise", ["white", "shot", "only shot", "smoothed"])
@pytest.mark.parametrize(
    ("count", "error", "confidence"), [(1, 10, 80), (2, 5, 95), (3, 10, 80), (4, 20, 90), (5, 10, 80)]
)
def test_the_promised_share_of_those_that_pass_is_within_the_promised_error(count, error, confidence, noise):
    rng, tags = np.random.default_rng(count), simulate_references(count, seed=count)
    amounts = rng.uniform(1, 5, (3000, count)) * np.geomspace(0.2, 300 if "shot" in noise else 20, 3000)[:, None]
    options = {"shot": {"shot": 1}, "only shot": {"shot": 1, "noise": 0.1, "glow": 0.2}, "smoothed": {"noise": 0}}
    spectra = simulate_mixtures(tags, amounts, **options.get(noise, {}))
    if noise == "smoothed":
        spectra.intensities += gaussian_filter1d(rng.normal(size=spectra.intensities.shape), 1.5).astype(np.float32)
    found = unmixed(tags, spectra, error=error, confidence=confidence)

    passed, deviations = found["reliable"].to_numpy(), found.iloc[:, :count].to_numpy() - amounts
    within = np.sqrt(np.mean((deviations / amounts) ** 2, axis=1)) <= error / 100
    assert 0.2 < passed.mean() < 0.8 and passed[-200:].mean() > 0.9
    weakest = np.flatnonzero(passed)[:300]
    assert within[weakest].mean() >= confidence / 100 > within[~passed].mean()
    assert np.std((deviations / found.filter(like="_se").to_numpy())[passed]) == pytest.approx(1, abs=0.1)


def test_the_table_agrees_with_whole_simulated_spectra():
    tags, ratio = simulate_references(3), np.array([[1, 5, 2.0]])
    fitter = unmixer(tags, simulate_mixtures(tags, np.tile(ratio, (50, 1))))
    (least,) = least_sri(fitter.design, fitter.noise, ratio, 0.1, 0.8)
    noise = np.linalg.norm(ratio @ tags.intensities) * np.sqrt((1 / least**2 - 1) / len(tags.axis))
    values = simulate_mixtures(tags, np.tile(ratio, (8000, 1)), noise=noise).intensities.T.astype(float)
    weights = np.linalg.lstsq(np.vstack([tags.intensities, cubic(tags.axis)]).T, values)[0][:3].T
    assert np.quantile(np.sqrt(np.mean((weights / ratio - 1) ** 2, axis=1)), 0.8) == pytest.approx(0.1, rel=0.04)


@pytest.mark.parametrize("count", [1, 30, 600])
@pytest.mark.parametrize("shot", [0, 0.2])
def test_a_missing_component_fails_though_the_sri_is_high(count, shot):
    tags = simulate_references(3)
    amounts = np.random.default_rng(0).uniform(100, 200, (count, 3)) * [1, 1, 0.3]
    found = unmixed(tags[:2], simulate_mixtures(tags, amounts, shot=shot))
    assert (found["sri"] > found["least_sri"]).all() and (found["reason"] == "residual above the noise").all()


def test_blanks_show_the_colour_of_the_noise_of_a_single_spectrum():
    tags = simulate_references(2)
    noise = gaussian_filter1d(np.random.default_rng(0).normal(size=(21, len(tags.axis))), 1.5)
    spectrum = Spectra([9, 6] @ tags.intensities + noise[0], tags.axis)
    assert not unmixed(tags, spectrum)["reliable"][0]
    assert unmixed(tags, spectrum, blanks=Spectra(noise[1:], tags.axis))["reliable"][0]


@pytest.mark.parametrize("non_negative", [True, False])
@pytest.mark.parametrize("noise", [0, 0.1])
def test_zeros_give_no_infinite_or_invented_ratio(non_negative, noise):
    tags = simulate_references(2)
    spectra = simulate_mixtures(tags, np.array([[90, 30], [0, 30], [90, 0], [0, 0]] * 3 + [[1, 1]] * 3), noise=noise)
    spectra.intensities[-3], spectra.intensities[-2, 5], spectra.intensities[-1, 5] = 0, np.nan, np.inf
    found = unmixed(tags, spectra, control="TAG2", non_negative=non_negative)
    np.testing.assert_allclose(found["tag1_ratio"], [3, 0, np.nan, np.nan] * 3 + [np.nan] * 3, atol=0.02)
    assert found["reliable"].tolist() == [True, True, True, False] * 3 + [False] * 3
    assert found["reason"][-4:].tolist() == ["no component detected"] * 2 + ["missing values"] * 2
    assert not np.isinf(found.select_dtypes("number")).any(axis=None)


def test_collinear_references_are_named():
    tags = simulate_references(4)
    spectra = simulate_mixtures(tags, np.ones((3, 4)))
    assert not unmixer(tags, spectra).design.warnings
    tags.intensities[3] = tags.intensities[1] + 0.05 * tags.intensities[3]
    (warning,) = unmixer(tags, spectra).design.warnings
    assert "'tag2' and 'tag4' are nearly collinear" in warning
    tags.intensities[3] = 2 * tags.intensities[1] + 7
    with pytest.raises(RamangraphError, match="'tag2' and 'tag4' are collinear"):
        unmixer(tags, spectra)
