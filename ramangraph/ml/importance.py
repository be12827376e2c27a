"""How much a random forest relies on each column."""

import numpy as np

from ramangraph.ml.folds import Labels
from ramangraph.ml.threads import stop_if_cancelled
from ramangraph.spectra.arrays import Floats

_MOST_DRAWN = 1000
_LEAF, _TREES = 50, 100


def forest_importance(values: Floats, labels: Labels, seed: int) -> Floats:
    """The mean decrease in impurity. Each tree's draw oversamples the rarer classes and the smaller patients."""
    from sklearn import config_context
    from sklearn.tree import DecisionTreeClassifier

    chance, weights = np.random.RandomState(seed), labels.weights()
    rows, drawn = np.asfortranarray(values, np.float32), min(len(values), _MOST_DRAWN)
    tree = DecisionTreeClassifier(
        max_features="sqrt", min_weight_fraction_leaf=min(_LEAF / drawn, 0.05), random_state=chance
    )
    total = np.zeros(values.shape[1])
    with config_context(assume_finite=True, skip_parameter_validation=True):
        for counts in chance.multinomial(drawn, weights / weights.sum(), _TREES):
            stop_if_cancelled()
            total += tree.fit(rows, labels.y, counts.astype(float), check_input=False).feature_importances_
    return total / _TREES
