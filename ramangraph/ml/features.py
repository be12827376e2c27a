"""The inputs of the models, learnt once from a training fold and shared between them."""

from collections.abc import Collection
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ramangraph.ml.catalogue import Evaluation
from ramangraph.ml.components import Components, three_views
from ramangraph.ml.folds import Labels
from ramangraph.ml.graph_features import NeighbourFeatures, PeakGraphFeatures
from ramangraph.ml.graphs import GraphScorer
from ramangraph.ml.importance import forest_importance
from ramangraph.spectra.arrays import Floats, Ints
from ramangraph.spectra.prepared import Prepared
from ramangraph.spectra.scaling import emsc

if TYPE_CHECKING:
    from ramangraph.ml.vae import VAE

_FROM_COMPONENTS = {"components", "leading components", "neighbours"}


def new_vae(settings: Evaluation, seed: int) -> "VAE":
    from ramangraph.ml.vae import VAE

    return VAE(size=settings.vae_size, steps=settings.vae_steps or None, random_state=seed)


class Features:
    """Named blocks of columns. Only the parts that the wanted blocks need are fitted."""

    means: tuple[Floats, Floats]
    components: Components
    leading: int
    peak_graph: PeakGraphFeatures
    neighbours: NeighbourFeatures
    selected: Ints
    top_ranked: Ints
    vae: "VAE"

    def __init__(self, emsc_order: int | None) -> None:
        self.emsc_order = emsc_order

    def fit_transform(
        self,
        rows: Prepared,
        labels: Labels,
        wanted: Collection[str],
        score_graph: GraphScorer,
        settings: Evaluation,
        seed: int,
    ) -> dict[str, Floats]:
        self.means = rows.corrected.mean(axis=0), rows.smoothed.mean(axis=0)
        corrected = self._corrected(rows)
        blocks: dict[str, Floats] = {}
        if not _FROM_COMPONENTS.isdisjoint(wanted):
            views = three_views(corrected)
            self.components = Components.fit(views, 64, standardise=True)
            # For a model that standardises its columns: with few rows, the later components are noise.
            self.leading = max(4, len(rows) // 10)
            blocks = self._component_blocks(views)
        if "neighbours" in wanted:
            self.neighbours, blocks["neighbours"] = NeighbourFeatures.fit_transform(
                blocks["components"], labels, score_graph
            )
        if "peak graph" in wanted:
            self.peak_graph = PeakGraphFeatures.fit(rows, score_graph)
        if "selected" in wanted:
            from ramangraph.ml.selection import ForwardSelector

            self.selected = ForwardSelector().fit(corrected.corrected, labels.y, labels.weights()).order_
        if "top ranked" in wanted:
            self.top_ranked = np.argsort(-forest_importance(corrected.corrected, labels, seed), kind="stable")[:20]
        if "latents" in wanted:
            self.vae = new_vae(settings, seed).fit(rows, labels.y, labels.weights())
        return self.transform(rows, set(wanted) - set(blocks)) | blocks

    def transform(self, rows: Prepared, wanted: Collection[str]) -> dict[str, Floats]:
        corrected = self._corrected(rows)
        blocks = {"spectrum": np.where(rows.measured, corrected.corrected, self.means[0])}
        if not _FROM_COMPONENTS.isdisjoint(wanted):
            blocks |= self._component_blocks(three_views(corrected))
        if "neighbours" in wanted:
            blocks["neighbours"] = self.neighbours.transform(blocks["components"])
        if "amounts" in wanted:
            amounts = rows.extras["amounts"]
            blocks["amounts"] = np.hstack([amounts, amounts / (np.abs(amounts).sum(axis=1, keepdims=True) + 1e-30)])
        if "peak graph" in wanted:
            blocks["peak graph"] = self.peak_graph.transform(rows)
        if "selected" in wanted:
            blocks["selected"] = blocks["spectrum"][:, self.selected]
        if "top ranked" in wanted:
            blocks["top ranked"] = blocks["spectrum"][:, self.top_ranked]
        if "latents" in wanted:
            blocks["latents"] = self.vae.transform(rows)
        return blocks

    def _component_blocks(self, views: Floats) -> dict[str, Floats]:
        scores = self.components.transform(views)
        return {"components": scores, "leading components": scores[:, : self.leading]}

    def _corrected(self, rows: Prepared) -> Prepared:
        """EMSC's reference is the training mean, which is why it is applied here and not with the other cleaning."""
        if self.emsc_order is None:
            return rows
        corrected, smoothed = (
            emsc(np.where(rows.measured, view, mean), mean, self.emsc_order)
            for view, mean in zip((rows.corrected, rows.smoothed), self.means, strict=True)
        )
        return replace(rows, corrected=corrected, smoothed=smoothed)
