"""Errors on the public mixtures: the sugars, and the catecholamines with folds by sample.

A fold's references come from its training samples alone.

    python benchmarks/mixtures.py DATA_FOLDER
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.cross_decomposition import PLSRegression
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

import ramangraph
from ramangraph.ml.folds import Labels
from ramangraph.ml.merit import calibrated
from ramangraph.spectra.axes import common_axis
from ramangraph.spectra.prepared import prepare
from ramangraph.spectra.unmixing.references import References, Unmixing
from ramangraph.spectra.unmixing.unmixer import Unmixer


def rmse(found, truth):
    return np.sqrt(np.mean((found - truth) ** 2, axis=0)).round(2)


def pure_samples(values, truth):
    """The mean spectrum per µM of the samples of one analyte, and no background."""
    pure = [(column > 0) & (column == truth.sum(axis=1)) for column in truth.T]
    return np.array([values[rows].sum(axis=0) / truth[rows].sum() for rows in pure]), values[:0]


def all_samples(values, truth):
    """Classical least squares: the spectra per µM, and the background, that fit all the mixtures best."""
    fitted = np.linalg.lstsq(np.column_stack([truth, np.ones(len(truth))]), values)[0]
    return fitted[:-1], fitted[-1:]


def main(data):
    sugars = ramangraph.unmix(data / "sugar-mixtures/mixtures.csv", data / "sugar-mixtures/references.csv")
    errors = sugars.iloc[:, 2:5].to_numpy() - sugars.filter(like="given_").to_numpy()
    print(f"Sugars: RMSE {np.sqrt(np.mean(errors**2)):.4f}, {sugars['reliable'].sum()} of {len(sugars)} reliable")

    spectra = ramangraph.read(data / "catecholamine-mixtures/spectra.csv.gz")
    truth, sample = spectra.meta.iloc[:, 1:].astype(float), pd.factorize(spectra.meta["sample"])[0]
    names, truth, values = list(truth), truth.to_numpy(), spectra.intensities.astype(float)
    splits, folds = list(GroupKFold(5).split(values, groups=sample)), np.zeros(len(values), int)
    for fold, (_, test) in enumerate(splits):
        folds[test] = fold
    print("Catecholamines, RMSE in µM:", *names)
    for references_from in (pure_samples, all_samples):
        parts, mapped = [], np.zeros_like(truth)
        for train, test in splits:
            known = References(names, spectra.axis, *references_from(values[train], truth[train]))
            found = Unmixer(known, spectra[train], Unmixing(), None).amounts(values)
            parts.append(found.iloc[test])
            mapped[test] = (
                LinearRegression().fit(found[names].iloc[train], truth[train]).predict(found[names].iloc[test])
            )
        found = pd.concat(parts).sort_index()
        print(
            f"References from {references_from.__name__}:",
            rmse(found[names].to_numpy(), truth),
            "; after a linear map",
            rmse(mapped, truth),
        )
        errors = pd.Series(np.mean((found[names].to_numpy() - truth) ** 2, axis=1))
        within = np.sqrt(np.mean(((found[names] - truth) / np.where(truth > 0, truth, 2)) ** 2, axis=1)) <= 0.1
        print(f"  {within.sum()} of {len(found)} are within 10%")
        for by in (
            found["reason"].astype(object).fillna("reliable"),
            (found["sri"] >= found["least_sri"]).map({True: "passes on SRI alone", False: "fails on SRI alone"}),
            pd.qcut(found["sri"], 4, duplicates="drop"),
        ):
            print(*(f"  {name}: {len(part)}, {part.mean() ** 0.5:.1f}" for name, part in errors.groupby(by)), sep=";")

    rows = prepare([spectra], common_axis({"": spectra.axis}), ramangraph.Cleaning(scale="none"))
    labels, kept = Labels(0 * sample, sample, np.arange(len(sample)), sample), np.ones(len(sample), bool)
    own = np.column_stack([calibrated("pls", rows, column, labels, kept, folds, 0).predicted for column in truth.T])
    print("  pls", rmse(own, truth), "\n  the mean", rmse(truth.mean(axis=0), truth))
    print(
        "  scikit-learn's PLS, 10 components",
        rmse(cross_val_predict(PLSRegression(10), values, truth, cv=splits), truth),
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
