"""Tell the tissue in one map from its substrate, from that map alone."""

from typing import NamedTuple

import numpy as np

from ramangraph.ml.components import Components
from ramangraph.ml.dbscan import dbscan
from ramangraph.ml.neighbours import nearest
from ramangraph.ml.scoring import mean_by
from ramangraph.spectra.arrays import Floats, Ints, Mask
from ramangraph.spectra.axes import spacing
from ramangraph.spectra.cleaning import clean
from ramangraph.spectra.core import FEWEST_PIXELS, Spectra
from ramangraph.spectra.scaling import scale

DOUBTFUL_BELOW = 0.4
_MOST_CLUSTERED = 30_000
# Position, height and half width of the bands of protein, and the ranges where paraffin would hide them.
_PROTEIN = np.array([(853, 0.3, 10), (938, 0.3, 14), (1003, 0.6, 5), (1255, 0.5, 22), (1335, 0.5, 18), (1660, 1, 22)])
_CLEAR_OF_PARAFFIN = ((800, 875), (905, 1045), (1190, 1280), (1315, 1360), (1500, 1750))


class Segmentation(NamedTuple):
    tissue: Mask
    silhouette: float  # of tissue against substrate; NaN for a map that stays whole


def segment(raw: Spectra) -> Segmentation:
    """DBSCAN groups the spectra by shape, and each group is then judged by its mean spectrum."""
    whole = Segmentation(np.ones(len(raw), bool), np.nan)
    if len(raw) < FEWEST_PIXELS:
        return whole
    axis, values = _coarse(raw)
    shapes = scale(values)
    components = Components.fit(shapes[:: len(shapes) // 4000 + 1], 6)
    points = components.transform(shapes)
    cluster = _clusters(points)
    if cluster.max() < 1:
        return whole
    tissue = _is_tissue(mean_by(values, cluster), mean_by(shapes, cluster), np.bincount(cluster) / len(raw), axis)[
        cluster
    ]
    # A few blank spectra are failed acquisitions, which the quality filters catch.
    if not tissue.any() or (~tissue).sum() < max(10, 0.04 * len(raw)):
        return whole

    from sklearn.metrics import silhouette_score

    some = np.concatenate([rows[:: len(rows) // 500 + 1] for rows in map(np.flatnonzero, (tissue, ~tissue))])
    return Segmentation(tissue, float(silhouette_score(points[some], tissue[some])))


def _coarse(raw: Spectra) -> tuple[Floats, Floats]:
    """Cleaned in one fixed way, whatever the study's settings, and averaged over about 5 cm-1."""
    cleaned = clean(raw, crop=(raw.axis[0] if raw.axis[-1] < 1000 else 300, np.inf), scale="none")
    width = max(1, int(5 / spacing(cleaned.axis)))
    points = len(cleaned.axis) // width * width
    values = cleaned.intensities[:, :points].reshape(len(raw), -1, width).mean(axis=2)
    return cleaned.axis[:points].reshape(-1, width).mean(axis=1), values


def _clusters(points: Floats) -> Ints:
    """Every row's cluster. The sparser rows, such as those on the tissue's edge, join the nearest one."""
    chosen = points[:: len(points) // _MOST_CLUSTERED + 1]
    least = int(np.clip(len(chosen) // 100, 5, 50))
    reach = nearest(chosen[:: len(chosen) // 1000 + 1], chosen, least)[1][:, -1]
    # Substrate is noisier than tissue, or quieter, so what the first eps leaves gets a second of its own.
    labels = dbscan(chosen, float(np.quantile(reach, 0.7)) + 1e-6, least)
    if (rest := labels < 0).sum() >= 2 * least:
        reach = nearest(chosen[rest][:: rest.sum() // 1000 + 1], chosen[rest], least)[1][:, -1]
        more = dbscan(chosen[rest], float(np.median(reach)) + 1e-6, least)
        labels[rest] = np.where(more < 0, -1, more + labels.max() + 1)
    members = np.flatnonzero(labels >= 0)[:: len(labels) // 4000 + 1]
    return np.unique(labels[members][nearest(points, chosen[members], 1)[0][:, 0]], return_inverse=True)[1]


def _is_tissue(means: Floats, shapes: Floats, shares: Floats, axis: Floats) -> Mask:
    """Where some group shows protein, those that do not are substrate. Otherwise only faint, unlike ones are."""
    clear = np.any([(axis >= low) & (axis <= high) for low, high in _CLEAR_OF_PARAFFIN], axis=0)
    large = shares >= min(0.05, shares.max())
    if axis[0] < 1200 and axis[-1] > 1700:
        center, height, half_width = _PROTEIN.T
        protein = height @ (1 / (1 + ((axis[clear] - center[:, None]) / half_width[:, None]) ** 2))
        likeness = scale(means[:, clear]) @ scale(protein[None])[0] / clear.sum()
        if likeness[large].max() > 0.5:
            content = likeness * means[:, clear].std(axis=1)
            best = np.flatnonzero(large)[likeness[large].argmax()]
            alike = shapes @ shapes[best] > 0.85 * shapes[best] @ shapes[best]
            return np.asarray((likeness > 0.5 * likeness[best]) & (alike | (content > 0.4 * content[best])))
    strength = means.std(axis=1)
    best = (strength * large).argmax()
    return np.asarray((strength > 0.4 * strength[best]) | (scale(means) @ scale(means)[best] / len(axis) > 0.5))
