import numpy as np
import pytest
from scipy.special import logit
from sklearn.datasets import make_classification
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler, scale
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.estimator_checks import parametrize_with_checks

from ramangraph.ml import EMSC, ForwardSelector
from ramangraph.ml.classifiers import Forest, Networks, SupportVectors
from ramangraph.ml.folds import Labels
from ramangraph.ml.importance import forest_importance
from ramangraph.ml.neighbours import nearest
from ramangraph.ml.threads import one_core
from ramangraph.ml.trees import Grower


def data(classes):
    X, y = make_classification(120, 20, n_informative=5, n_classes=classes, flip_y=0, random_state=0)
    return X, Labels(y, *[np.arange(120)] * 3)


@parametrize_with_checks([EMSC(), ForwardSelector(2)])
def test_scikit_learn_conventions(estimator, check, monkeypatch):
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)


def test_the_forest_agrees_with_scikit_learns():
    X, labels = data(3)
    new = np.random.default_rng(0).normal(size=(50, 20))
    expected = ExtraTreesClassifier(1000, random_state=0).fit(X, labels.y).predict_proba(new)
    assert np.abs(Forest.fit(X, labels, 1, trees=1000).predict_proba(new) - expected).mean() < 0.025


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_regression_equals_scikit_learns(classes):
    X, labels = data(classes)
    expected = LogisticRegression(C=5, max_iter=200, class_weight="balanced").fit(scale(X), labels.y)
    with one_core():
        found = Networks.logistic(X, labels).predict_proba(X)
    np.testing.assert_allclose(found, expected.predict_proba(scale(X)), atol=5e-3)


def test_support_vectors_equal_scikit_learns():
    X, labels = data(2)
    expected = SVC(gamma="auto", class_weight="balanced").fit(scale(X), labels.y).decision_function(scale(X))
    np.testing.assert_allclose(logit(SupportVectors.fit(X, labels).predict_proba(X)[:, 1]) / 2, expected, atol=5e-3)


def test_selection_equals_refitting_for_every_candidate():
    X, labels = data(3)
    values, wanted = scale(X) / np.sqrt(120), np.eye(3)[labels.y]

    def loss(columns):
        ridge = Ridge(1).fit(values[:, columns], wanted)
        return np.sum((ridge.predict(values[:, columns]) - wanted) ** 2) + np.sum(ridge.coef_**2)

    order = []
    for _ in range(6):
        order.append(min(set(range(20)) - set(order), key=lambda column: loss([*order, column])))
    assert ForwardSelector(6).fit(X, labels.y).order_.tolist() == order


def test_neighbours_never_come_from_the_same_patient():
    points, groups = np.random.default_rng(0).normal(size=(40, 3)), np.arange(40) // 4
    distances = np.linalg.norm(points[:, None] - points, axis=2) + 1e9 * (groups[:, None] == groups)
    np.testing.assert_array_equal(nearest(points, points, 5, groups)[0], distances.argsort(axis=1)[:, :5])


def test_a_tree_with_many_cuts_splits_as_scikit_learns_does():
    rng = np.random.default_rng(0)
    X, weights = rng.integers(40, size=(300, 1)).astype(float), rng.uniform(0.5, 2, 300)
    y = (X[:, 0] + rng.normal(0, 8, 300) > 15).astype(int) + (X[:, 0] > 30)
    expected = DecisionTreeClassifier(min_samples_leaf=20).fit(X, y, weights)
    grower = Grower(X, y, weights, leaf=20, cuts=200, seed=0)
    *table, gain = grower.grow(np.arange(300))
    np.testing.assert_allclose(
        Forest(grower.classes, np.array([0]), *table).predict_proba(X), expected.predict_proba(X), atol=1e-6
    )
    assert gain.sum() / weights.sum() == pytest.approx(expected.tree_.compute_feature_importances(False).sum())


def test_importances_agree_with_scikit_learns_forest():
    X, y = make_classification(800, 36, n_informative=4, n_redundant=0, flip_y=0, random_state=1)
    X[:, ::7] = X[:, ::7].round()
    expected = RandomForestClassifier(300, min_samples_leaf=25, random_state=0).fit(X, y).feature_importances_
    found = forest_importance(X, Labels(y, *[np.arange(800)] * 3), 0)
    assert found.sum() == pytest.approx(1) and np.abs(found - expected).max() < 0.06


def test_a_forest_of_constant_columns_answers_with_the_classes_shares():
    X, labels = data(3)
    np.testing.assert_allclose(Forest.fit(0 * X, labels, 0).predict_proba(X), 1 / 3, atol=1e-6)


def test_support_vectors_from_a_sample_score_as_those_from_all_rows():
    X, y = make_classification(8000, 20, n_informative=6, random_state=0)
    found = SupportVectors.fit(X[:6000], Labels(y[:6000], *[np.arange(6000) % 40] * 3)).predict_proba(X[6000:])
    whole = make_pipeline(StandardScaler(), SVC()).fit(X[:6000], y[:6000]).score(X[6000:], y[6000:])
    assert np.mean(found.argmax(axis=1) == y[6000:]) > whole - 0.04
