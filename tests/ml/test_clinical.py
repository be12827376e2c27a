import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.cross_decomposition import PLSRegression
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.pipeline import make_pipeline

from ramangraph.ml import clinical, covariates, refits
from ramangraph.ml.discriminants import Discriminant
from ramangraph.ml.folds import Labels, splits_of


def labelled(y, each=1):
    patients = np.arange(len(y)).repeat(each)
    return Labels(np.asarray(y)[patients], patients, patients, patients)


@pytest.mark.parametrize(("ill", "well", "distance"), [(12, 15, 1.0), (25, 60, 2.0), (20, 20, 3.0), (80, 80, 1.5)])
def test_intervals_cover_the_truth_at_their_rate(ill, well, distance):
    rng, is_positive = np.random.default_rng(ill), np.arange(ill + well) < ill
    sensitivity, specificity = stats.norm.cdf([0.4 * distance, 0.6 * distance])
    truth = {
        "sensitivity": sensitivity,
        "specificity": specificity,
        "ppv": 0.1 * sensitivity / (0.1 * sensitivity + 0.9 * (1 - specificity)),
        "npv": 0.9 * specificity / (0.9 * specificity + 0.1 * (1 - sensitivity)),
        "auc": stats.norm.cdf(distance / np.sqrt(2)),
    }
    covered = []
    for _ in range(600):
        scores, patients = rng.normal(distance * is_positive), np.arange(ill + well)
        found = clinical.accuracy(scores > 0.6 * distance, is_positive, patients, 0.1)
        found["auc"] = clinical.auc(scores, is_positive, patients)
        covered.append(
            [found[name]["interval"][0] <= value <= found[name]["interval"][1] for name, value in truth.items()]
        )
    rates = np.mean(covered, axis=0)
    assert rates.min() > 0.925 and np.median(rates) < 0.985, dict(zip(truth, rates, strict=True))


def test_repeats_of_a_patient_do_not_narrow_an_interval():
    scores, patients = np.random.default_rng(0).normal(size=30), np.arange(30)
    once = clinical.accuracy(scores > 0, patients < 12, patients)["sensitivity"]
    rows = patients.repeat(patients + 1)
    repeated = clinical.accuracy(scores[rows] > 0, rows < 12, rows)["sensitivity"]
    wilson = stats.binomtest(int((scores[:12] > 0).sum()), 12).proportion_ci(method="wilson")
    np.testing.assert_allclose([once["interval"], repeated["interval"]], [wilson, wilson], atol=1e-6)


@pytest.mark.parametrize("wanted", ["sensitivity", "specificity"])
def test_a_threshold_gives_new_patients_the_wanted_rate(wanted):
    rng, is_positive = np.random.default_rng(0), np.arange(78) < 39
    found = [clinical.threshold(rng.random(78), is_positive, np.arange(78), wanted, 0.9) for _ in range(1000)]
    assert np.mean(found) == pytest.approx(0.1 if wanted == "sensitivity" else 0.9, abs=0.005)


def test_the_discriminants_equal_scikit_learns():
    rng, labels = np.random.default_rng(0), labelled(np.arange(90) % 3)
    latent = rng.normal(size=(90, 8)) * np.geomspace(9, 1, 8) + 2 * np.eye(8)[labels.y + 3]
    values = latent @ np.linalg.qr(rng.normal(size=(60, 8)))[0].T + rng.normal(0, 0.01, (90, 60))
    lda = Discriminant.pca_lda(values, labels, 0)
    reference = make_pipeline(PCA(lda.components), LinearDiscriminantAnalysis(solver="lsqr")).fit(values, labels.y)
    assert lda.components >= 5
    np.testing.assert_allclose(lda.predict_proba(values), reference.predict_proba(values), atol=2e-3)
    np.testing.assert_allclose(np.abs(lda.loadings), np.abs(reference[0].components_[:3]), atol=1e-4)

    own = Discriminant.pls_da(values, labels, 0)
    pls = PLSRegression(own.components, scale=False, tol=1e-12, max_iter=5000).fit(values, np.eye(3)[labels.y])
    np.testing.assert_array_equal(own.predict_proba(values).argmax(axis=1), pls.predict(values).argmax(axis=1))
    explained = (pls.x_scores_**2).sum(axis=0) * (pls.y_loadings_**2).sum(axis=0)
    np.testing.assert_allclose(own.vip, np.sqrt(60 * pls.x_weights_**2 @ explained / explained.sum()), atol=1e-3)


def test_held_out_covariates_and_labels_reach_no_other_patient():
    rng, y, test = np.random.default_rng(0), np.arange(40) % 2, np.arange(40) >= 30
    table = pd.DataFrame({"age": rng.normal(50 + 10 * y, 5), "sex": rng.choice(["F", "M"], 40)})
    table.loc[[3, 30], "age"] = np.nan
    other = table.copy()
    other.loc[31:] = [999, "X"]
    first, second = (
        covariates.held_out(each, labelled(classes), splits_of(test - 1), 2)[30]
        for each, classes in ((table, y), (other, y ^ test))
    )
    np.testing.assert_allclose(first, second)


def test_a_shuffle_moves_whole_patients():
    rng, labels = np.random.default_rng(0), labelled(np.arange(20) < 5, 3)
    labels = Labels(labels.y.astype(int), labels.patients, labels.units, labels.groups)
    found = refits.shuffled(labels, rng).reshape(20, 3)
    assert (found == found[:, :1]).all() and found.sum() == 15 and found[:5].sum() < 15
    paired = Labels(np.tile([0, 0, 1], 20), labels.patients, np.arange(60), labels.groups)
    assert {tuple(row) for row in refits.shuffled(paired, rng).reshape(20, 3).tolist()} == {(0, 0, 1), (1, 1, 0)}
