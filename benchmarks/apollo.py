"""Text files to scores by the `apollo` recipe, beside a plain script with no database, on simulated maps.

Ours includes starting Neo4j, storing the spectra, the baselines and the whole report.

    python benchmarks/apollo.py [SPECTRA...]
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from pybaselines import Baseline
from sklearn.cluster import DBSCAN
from sklearn.decomposition import PCA
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import StandardScaler, normalize
from sklearn.svm import SVC
from timing import beside, best_of, write_maps

from ramangraph import Study


def tissue_of(file):
    table = pd.read_csv(file)
    shifts = pd.to_numeric(table.columns, errors="coerce")
    regions = []
    for low, high in ((248.65, 1797.21), (2697.8, 3400)):
        values, fitter = table.loc[:, (shifts >= low) & (shifts <= high)].to_numpy(), Baseline()
        regions.append([row - fitter.airpls(row, lam=4, diff_order=1)[0] for row in values])
    values = normalize(np.maximum(np.hstack(regions), 0))
    points = PCA(6, random_state=0).fit_transform(values)
    cluster = DBSCAN(np.quantile(NearestNeighbors().fit(points).kneighbors()[0][:, -1], 0.8)).fit_predict(points)
    is_tissue = cluster == np.bincount(cluster[cluster >= 0]).argmax()
    return values[is_tissue], table.loc[is_tissue, ["patient", "diagnosis"]]


def plain_script(folder):
    parts = [tissue_of(file) for file in sorted(folder.iterdir())]
    values, meta = np.vstack([part[0] for part in parts]), pd.concat([part[1] for part in parts])
    y, votes = (meta["diagnosis"] == "healthy").to_numpy(), np.zeros(len(values))
    for train, test in StratifiedGroupKFold(5, shuffle=True, random_state=0).split(values, y, meta["patient"]):
        forest = RandomForestClassifier(300, min_samples_leaf=50, class_weight="balanced", n_jobs=-1, random_state=0)
        top = np.argsort(-forest.fit(values[train], y[train]).feature_importances_)[:20]
        scaled = StandardScaler().fit(values[train][:, top]).transform(values[:, top])
        votes[test] = SVC(class_weight="balanced").fit(scaled[train], y[train]).predict(scaled[test])
    pooled = pd.DataFrame({"y": y, "vote": votes}).groupby(meta["patient"].to_numpy()).mean() > 0.5
    return balanced_accuracy_score(pooled["y"], pooled["vote"])


def ours(folder):
    with Study(folder.with_name("study")) as study:
        study.load(folder)
        return study.evaluate("diagnosis", recipe="apollo")["models"]["apollo"]["patient"]["balanced_accuracy"]


if __name__ == "__main__":
    for spectra in map(int, sys.argv[1:] or (3000, 30_000)):
        with tempfile.TemporaryDirectory() as name:
            write_maps(files := Path(name, "files"), spectra, seed=5, suffix="csv")
            (own, score), (theirs, their_score) = (best_of(1, program, files) for program in (ours, plain_script))
        peer = f"a script that scores {their_score:.2f}"
        beside(f"{spectra:,} spectra to a score of {score:.2f}", peer, own, theirs, 3)
