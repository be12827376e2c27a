"""Columns such as age and sex as a model of their own, and beside a model of the spectra."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ramangraph.ml.classifiers import Networks
from ramangraph.ml.folds import Labels, Split
from ramangraph.ml.scoring import mean_by
from ramangraph.ml.threads import one_core
from ramangraph.spectra.arrays import Floats, Mask


def held_out(
    table: pd.DataFrame,
    labels: Labels,
    splits: Sequence[Split],
    classes: int,
    spectral: tuple[Floats, Sequence[Floats]] | None = None,
) -> Floats:
    """Logistic regression on the columns.

    `spectral` adds another model's held-out probabilities, whose weight is learnt from each split's rehearsal.
    """
    found = np.full((len(table), classes), np.nan)
    for number, (train, test) in enumerate(splits):
        values = _encoded(table, train)
        if spectral:
            probabilities = np.where(test[:, None], spectral[0], spectral[1][number])
            known = ~np.isnan(probabilities[:, 0])
            unit = np.unique(labels.units[known], return_inverse=True)[1]
            probabilities[known] = mean_by(probabilities[known], unit)[unit]
            logs = np.log(probabilities + 0.01)
            values, train = np.hstack([values, logs - logs.mean(axis=1, keepdims=True)]), train & known
        found[test] = np.isin(np.arange(classes), labels.y[train])
        if len(np.unique(labels.y[train])) > 1:
            with one_core():
                model = Networks.logistic(values[train], labels.take(train), strength=1)
            found[np.ix_(test, model.classes_)] = model.predict_proba(values[test])
    return found


def _encoded(table: pd.DataFrame, train: Mask) -> Floats:
    """A missing number takes the training mean, and a word gets a column if training has it."""
    columns = []
    for _, values in table.items():
        if pd.api.types.is_numeric_dtype(values):
            columns.append(values.fillna(values[train].mean()).fillna(0))
        else:
            columns += [values == word for word in sorted(values[train].dropna().unique())]
        columns.append(values.isna())
    found = np.column_stack(columns).astype(float)
    return np.asarray(found * (np.ptp(found[train], axis=0) > 0))
