"""The models that can be evaluated and saved, and the settings of an evaluation."""

from typing import Literal, NamedTuple

from pydantic import Field, field_validator

from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.section import Section


class Model(NamedTuple):
    title: str
    learner: str
    inputs: tuple[str, ...] = ()


GRAPH_INPUTS = ("peak graph", "neighbours")
_GNN_INPUTS = ("leading components", "peak graph", "latents")
MODELS = {
    "dummy": Model("Dummy that ignores the spectrum", "dummy", ("spectrum",)),
    "linear": Model("Logistic regression", "logistic", ("spectrum",)),
    "pca_lda": Model("PCA-LDA", "pca lda", ("spectrum",)),
    "pls_da": Model("PLS-DA", "pls da", ("spectrum",)),
    "extra_trees": Model("Extra Trees: spectrum", "trees", ("spectrum",)),
    "graph_trees": Model("Extra Trees: graph features", "trees", GRAPH_INPUTS),
    "spectrum_graph_trees": Model("Extra Trees: spectrum and graph", "trees", ("spectrum", *GRAPH_INPUTS)),
    "graph_latent_trees": Model("Extra Trees: graph and latents", "trees", (*GRAPH_INPUTS, "latents")),
    "spectrum_graph_latent_trees": Model(
        "Extra Trees: spectrum, graph and latents", "trees", ("spectrum", *GRAPH_INPUTS, "latents")
    ),
    "augmented_trees": Model("Extra Trees trained with corruptions", "augmented trees", ("spectrum",)),
    "selected_trees": Model("Extra Trees: selected wavenumbers", "trees", ("selected",)),
    "apollo": Model("SVC on a forest's top 20 wavenumbers", "svc", ("top ranked",)),
    "amounts": Model("Extra Trees: amounts of the references", "trees", ("amounts",)),
    "vae": Model("VAE with its MLP head", "vae"),
    "gnn": Model("GNN", "gnn", _GNN_INPUTS),
    "gnn_no_edges": Model("GNN without its edges", "gnn without edges", _GNN_INPUTS),
    "mlp": Model("Three-view MLP", "mlp", ("components",)),
    "stack": Model("Stack of MLP, Extra Trees and logistic regression", "stack"),
}
REGRESSIONS = {
    "mean": "The mean, with no spectrum",
    "band_linear": "One band, linear",
    "band_log": "One band, logarithmic",
    "band_saturating": "One band, saturating",
    "unmixing": "Linear in the amounts of the references",
    "pls": "Partial least squares",
}
BASELINES = ("dummy", "linear", "pca_lda", "pls_da", "extra_trees")
TITLES = {name: model.title for name, model in MODELS.items()} | {
    "covariates": "Covariates alone, with no spectrum",
    "covariates_and_spectra": "Covariates and the headline model",
}
STACKED = ("mlp", "extra_trees", "linear")
STRESSED = ("vae", "extra_trees", "augmented_trees")

# Each step of the ablation: what it adds, the model with it, and the model without.
ABLATION = (
    ("Graph features, added to the spectrum", "spectrum_graph_trees", "extra_trees"),
    ("VAE latents, added to spectrum and graph", "spectrum_graph_latent_trees", "spectrum_graph_trees"),
    ("The GNN's edges", "gnn", "gnn_no_edges"),
)


def checked_model(name: str) -> str:
    key = name.strip().lower().replace("-", "_")
    if key not in MODELS:
        raise RamangraphError(
            f"There is no model {name!r}. Choose {', '.join(MODELS)}; or, for a numeric target, "
            f"{', '.join(REGRESSIONS)}."
        )
    return key


class Evaluation(Section):
    model: str = "stack"
    compare: tuple[str, ...] = tuple(name for name in MODELS if name not in ("selected_trees", "apollo"))
    folds: int = Field(default=5, ge=2)
    most_spectra: int = Field(default=10_000, ge=100)
    score_dropped: bool = True
    majority_vote: bool = False
    batches: tuple[str, ...] = ()
    vae_size: Literal["compact", "paper"] = "compact"
    vae_steps: int = Field(default=0, ge=0)  # 0 lets the VAE choose

    @field_validator("model")
    @classmethod
    def _known(cls, name: str) -> str:
        return checked_model(name)

    @field_validator("compare")
    @classmethod
    def _all_known(cls, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(map(checked_model, names))

    @property
    def names(self) -> list[str]:
        return [name for name in MODELS if name in {*BASELINES, *self.compare, self.model}]
