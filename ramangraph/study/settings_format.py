"""The version of study.toml, and the steps up from older ones."""

from collections.abc import Mapping, MutableMapping
from typing import Any

from ramangraph.spectra.errors import RamangraphError

FILE, FORMAT = "study.toml", 2
_COMPARED_IN_1 = {
    *("dummy", "linear", "extra_trees", "graph_trees", "spectrum_graph_trees", "graph_latent_trees"),
    *("spectrum_graph_latent_trees", "augmented_trees", "vae", "gnn", "gnn_no_edges", "mlp", "stack"),
}


def check_format(settings: Mapping[str, Any]) -> int:
    """A file that states none is of format 1."""
    version = settings.get("format", 1)
    if not isinstance(version, int) or version > FORMAT:
        raise RamangraphError(f"It has format {version}, and this release knows up to {FORMAT}. Upgrade ramangraph.")
    return version


def migrate(settings: MutableMapping[str, Any]) -> None:
    if check_format(settings) < 2:
        # Format 1 spelt out the default comparison, which would now leave the newer models out.
        evaluation = settings.get("evaluation")
        if isinstance(evaluation, dict) and set(map(str, evaluation.get("compare", ()))) == _COMPARED_IN_1:
            del evaluation["compare"]
    settings["format"] = FORMAT
