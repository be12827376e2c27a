"""How much a random forest relies on each column."""

import numpy as np

from ramangraph.ml.folds import Labels
from ramangraph.ml.threads import stop_if_cancelled
from ramangraph.ml.trees import Grower
from ramangraph.spectra.arrays import Floats

_MOST_DRAWN = 1000
_LEAF, _TREES, _CUTS = 50, 100, 32


def forest_importance(values: Floats, labels: Labels, seed: int) -> Floats:
    """The mean decrease in impurity. Each tree's draw oversamples the rarer classes and the smaller patients."""
    drawn, weights, total = min(len(values), _MOST_DRAWN), labels.weights(), np.zeros(values.shape[1])
    leaf = min(_LEAF, -(-drawn // 20))
    grower = Grower(values, labels.y, np.ones(len(values)), leaf=leaf, cuts=_CUTS, seed=seed)
    for rows in grower.chance.choice(len(values), (_TREES, drawn), p=weights / weights.sum()):
        stop_if_cancelled()
        tree = grower.grow(np.sort(rows))
        total += np.bincount(tree.feature, tree.gain, len(total)) / max(tree.gain.sum(), 1e-30)
    return total / _TREES
