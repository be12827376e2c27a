"""Partial least squares, with the fits of every number of components from one pass."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ramangraph.spectra.arrays import Floats


@dataclass(frozen=True)
class PartialLeastSquares:
    """Dayal and MacGregor, "Improved PLS algorithms": the spectra are never deflated. Columns are not scaled."""

    mean: Floats
    offset: Floats
    weights: Floats  # (components, points), as are the next two
    rotations: Floats
    loadings: Floats
    responses: Floats  # (components, targets)
    explained: Floats  # of the targets' variance, by each component

    @classmethod
    def fit(cls, values: Floats, targets: Floats, most: int, sample_weight: Floats) -> PartialLeastSquares:
        """`targets` is (rows, targets). Fewer than `most` components come back once nothing is left to explain."""
        mean, offset = (
            (sample_weight / sample_weight.sum()).astype(table.dtype) @ table for table in (values, targets)
        )
        root = np.sqrt(sample_weight / sample_weight.sum())[:, None]
        centred = (values - mean) * root.astype(values.dtype)
        cross = (centred.T @ ((targets - offset) * root).astype(values.dtype)).astype(float)
        weights, rotations, loadings = np.zeros((3, most, values.shape[1]))
        responses, explained = np.zeros((most, targets.shape[1])), np.zeros(most)
        count, least = 1, max(1e-9, 100 * float(np.finfo(values.dtype).eps)) * np.linalg.norm(cross)
        for number in range(most):
            direction = cross @ np.linalg.eigh(cross.T @ cross)[1][:, -1]
            if (length := np.linalg.norm(direction)) <= least:
                break
            weights[number], count = direction / length, number + 1
            rotations[number] = weights[number] - (loadings @ weights[number]) @ rotations
            scores = centred @ rotations[number].astype(values.dtype)
            size = float(scores @ scores)
            loadings[number], responses[number] = scores @ centred / size, rotations[number] @ cross / size
            explained[number] = size * responses[number] @ responses[number]
            cross -= size * np.outer(loadings[number], responses[number])
        return cls(mean, offset, *(part[:count] for part in (weights, rotations, loadings, responses, explained)))

    def predictions(self, values: Floats, most: int) -> Floats:
        """(most, rows, targets): with one component, with two, and so on."""
        scores = (values - self.mean) @ self.rotations.T
        found = self.offset + np.cumsum(scores.T[:, :, None] * self.responses[:, None], axis=0)
        return np.asarray(found[np.minimum(np.arange(most), len(found) - 1)])

    def linear(self, count: int) -> tuple[Floats, Floats]:
        """The (points, targets) coefficients and the intercepts of the fit with `count` components."""
        coefficients = self.rotations[:count].T @ self.responses[:count]
        return coefficients, self.offset - self.mean @ coefficients

    def vip(self, count: int) -> Floats:
        """Each point's variable importance in projection. The mean square is 1."""
        shares = self.explained[:count] / max(self.explained[:count].sum(), 1e-300)
        return np.asarray(np.sqrt(len(self.mean) * shares @ self.weights[:count] ** 2))
