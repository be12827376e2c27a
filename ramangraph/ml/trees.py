"""One grower of decision trees, for Extra Trees and for the random forest that ranks wavenumbers."""

from typing import NamedTuple

import numpy as np

from ramangraph.spectra.arrays import Floats, Ints, compiled


class Tree(NamedTuple):
    """A row for each node. The first is the root."""

    children: Ints  # (nodes, 2); negative at a leaf
    feature: Ints
    threshold: Floats  # greater values go to the second child
    shares: Floats  # (nodes, classes)
    gain: Floats  # the fall in weighted Gini impurity; 0 at a leaf


class Grower:
    """At each node it tries the square root of the number of columns, each at `cuts` thresholds.

    These are evenly spaced over the node's range, from a random start. One cut is the rule of Geurts et al.,
    "Extremely randomized trees". A few dozen come close to a random forest's best split, with no sorting.
    """

    def __init__(self, values: Floats, y: Ints, weights: Floats, *, leaf: int, cuts: int, seed: int) -> None:
        self.classes, codes = np.unique(y, return_inverse=True)
        columns = np.ascontiguousarray(values.T, np.float32)
        self._given = (columns, codes.astype(np.uint32), weights.astype(float), len(self.classes), leaf, cuts)
        self.chance = np.random.default_rng(seed)

    def grow(self, rows: Ints) -> Tree:
        """A row may be given more than once."""
        return Tree(*_grow(rows.astype(np.uint32), int(self.chance.integers(2**32)), *self._given))


@compiled
def _grow(
    rows: Ints, seed: int, columns: Floats, y: Ints, weights: Floats, classes: int, leaf: int, cuts: int
) -> tuple[Ints, Ints, Floats, Floats, Floats]:
    np.random.seed(seed)  # noqa: NPY002  (numba keeps one generator for each thread)
    most = 2 * len(rows) + 1
    children, feature = np.full((most, 2), -1, np.int32), np.zeros(most, np.int32)
    threshold, totals, gain = np.zeros(most), np.zeros((most, classes)), np.zeros(most)
    spans, order, nodes = np.zeros((most, 2), np.int64), np.arange(len(columns)), 1
    spans[0, 1] = len(rows)
    for node in range(most):
        if node == nodes:
            break
        start, stop = spans[node]
        own = rows[start:stop]
        for row in own:
            totals[node, y[row]] += weights[row]
        if len(own) < 2 * leaf or np.count_nonzero(totals[node]) < 2:
            continue
        gain[node], feature[node], threshold[node] = _best_split(
            columns, own, y[own], weights[own], totals[node], order, leaf, cuts
        )
        is_greater = columns[feature[node]][own] > threshold[node]
        middle = stop - is_greater.sum()
        if gain[node] > 0 and start < middle < stop:
            own[:] = np.concatenate((own[~is_greater], own[is_greater]))
            children[node], spans[nodes], spans[nodes + 1] = (nodes, nodes + 1), (start, middle), (middle, stop)
            nodes += 2
    shares = (totals[:nodes] / totals[:nodes].sum(axis=1).reshape(-1, 1)).astype(np.float32)
    return children[:nodes].copy(), feature[:nodes].copy(), threshold[:nodes].copy(), shares, gain[:nodes].copy()


@compiled
def _best_split(
    columns: Floats, rows: Ints, y: Ints, weights: Floats, total: Floats, order: Ints, leaf: int, cuts: int
) -> tuple[float, int, float]:
    """The gain, the column and the threshold. `order` is shuffled as far as columns are drawn from it."""
    values, best, to_try = np.empty(len(rows), np.float32), (0.0, 0, 0.0), int(np.sqrt(len(columns)))
    cells, counts, sums = np.empty(len(rows), np.uint32), np.empty(cuts + 1, np.int64), np.empty((cuts + 1, len(total)))
    weight = total.sum()
    purity = (total**2).sum() / weight
    for drawn in range(len(order)):
        other = np.random.randint(drawn, len(order))  # noqa: NPY002
        order[drawn], order[other] = order[other], order[drawn]
        column = columns[order[drawn]]
        for i in range(len(rows)):  # a loop of its own, in which the reads from memory overlap
            values[i] = column[rows[i]]
        low, high = _range_of(values)
        if low == high:
            continue
        density, offset = cuts / (high - low), np.random.random()  # noqa: NPY002
        for i in range(len(rows)):
            cells[i] = min(int((values[i] - low) * density + offset), cuts)
        counts[:], sums[:] = 0, 0
        for i in range(len(rows)):
            counts[cells[i]] += 1
            sums[cells[i], y[i]] += weights[i]
        for cut in range(cuts):
            if leaf <= counts[cut] <= len(rows) - leaf:
                below = below_squares = above_squares = 0.0
                for label in range(len(total)):
                    below += sums[cut, label]
                    below_squares += sums[cut, label] ** 2
                    above_squares += (total[label] - sums[cut, label]) ** 2
                found = below_squares / below + above_squares / (weight - below) - purity
                if found > best[0]:
                    best = (found, order[drawn], low + (cut + 1 - offset) / density)
            counts[cut + 1] += counts[cut]
            for label in range(len(total)):
                sums[cut + 1, label] += sums[cut, label]
        if (to_try := to_try - 1) == 0:
            break
    return best


@compiled
def _range_of(values: Floats) -> tuple[float, float]:
    low = high = values[0]
    for i in range(len(values)):
        low, high = values[i] if values[i] < low else low, values[i] if values[i] > high else high
    return np.float64(low), np.float64(high)
