"""study.toml, and the papers' recipes."""

import uuid
from dataclasses import fields
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal

import tomlkit
from cronsim import CronSim, CronSimError
from filelock import FileLock
from pydantic import Field, field_validator
from tomlkit.exceptions import TOMLKitError

from ramangraph.gds_jobs.jobs import JOBS
from ramangraph.gds_jobs.settings import JobSettings
from ramangraph.loaders.layout import Layout
from ramangraph.loaders.references import read_blank
from ramangraph.loaders.writing import replacing
from ramangraph.ml.catalogue import Evaluation
from ramangraph.spectra.core import Spectra
from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.section import Section
from ramangraph.study.settings_format import FILE, FORMAT, migrate

RECIPES: dict[str, dict[str, Any]] = {
    # "A Graph Based Raman Spectral Processing Technique for Exosome Classification". Its lambda of 1e10 and
    # window of 77 points are on a spacing of 0.684 cm-1.
    "exosome": {
        "cleaning": {
            "crop": (400, 1800),
            "despike": "whitaker-hayes",
            "baseline": "asls",
            "baseline_width": 1358,
            "baseline_options": {"p": 0.057},
            "smooth_window": 52.6,
            "smooth_order": 5,
            "scale": "snv",
            "standard": None,
        },
        "quality": {"pagerank_cut": 0.964},
        "graph": {"fastrp_dimensions": 128},
        "evaluation": {
            "model": "selected_trees",
            "compare": ("graph_trees", "spectrum_graph_trees"),
            "folds": 10,
            "score_dropped": False,
            "majority_vote": True,
        },
    },
    # "Raman-based machine-learning platform reveals unique metabolic differences between IDHmut and IDHwt glioma"
    "apollo": {
        "cleaning": {
            "crop": (248.65, 3400),
            "silent": ((1797.21, 2697.8),),
            "despike": "none",
            "baseline": "airpls",
            "baseline_options": {"lam": 4, "diff_order": 1},
            "non_negative": True,
            "smooth_window": 0,
            "scale": "vector",
            "standard": None,
        },
        "quality": {"segment": True, "iqr_share": 1, "pagerank_cut": 0},
        "evaluation": {"model": "apollo", "compare": (), "folds": 5},
    },
    "vesicle": {"evaluation": {"model": "vae", "compare": ("augmented_trees",), "vae_size": "paper"}},
}


class Schedule(Section):
    cron: dict[str, str] = Field(default_factory=dict)  # a job's name, or "all", to a cron expression
    inbox: str = ""
    settle_seconds: float = Field(default=60, ge=0)
    load: dict[str, Any] = Field(default_factory=dict)  # the options of `load`, for the inbox

    @field_validator("load")
    @classmethod
    def _options_of_load(cls, options: dict[str, Any]) -> dict[str, Any]:
        known = [field.name for field in fields(Layout)]
        if unknown := options.keys() - set(known):
            raise ValueError(f"there is no option {min(unknown)!r}. Choose {', '.join(known)}")
        return options

    @field_validator("cron")
    @classmethod
    def _readable(cls, cron: dict[str, str]) -> dict[str, str]:
        known = ("all", *JOBS, "molecules", "amounts", "report")
        for job, expression in cron.items():
            if job not in known:
                raise ValueError(f"there is no job {job!r}. Choose {', '.join(known)}")
            try:
                CronSim(expression, datetime.now())
            except CronSimError as error:
                raise ValueError(f"{expression!r} is not a cron expression ({error})") from None
        return cron


class Settings(JobSettings):
    id: str = ""
    format: int = FORMAT
    evaluation: Evaluation = Evaluation()
    schedule: Schedule = Schedule()
    columns: dict[str, Literal["patient", "surface", "spectrum"]] = Field(default_factory=dict)

    def requested(self, recipe: str | None, model: str | None) -> "Settings":
        """The settings under `--recipe` and `--model`. A named model is compared with the baselines alone."""
        if recipe and recipe.lower() not in RECIPES:
            raise RamangraphError(f"There is no recipe {recipe!r}. Choose {', '.join(RECIPES)}.")
        settings = self.changed(**RECIPES[recipe.lower()]) if recipe else self
        return settings.changed(evaluation={"model": model, "compare": ()}) if model else settings


def read_settings(folder: Path) -> Settings:
    """The folder's settings; the defaults if it has none yet."""
    try:
        given = _document(folder).unwrap()
        if isinstance(cleaning := given.get("cleaning"), dict) and isinstance(cleaning.get("blank"), str):
            file = (folder / cleaning["blank"]).resolve()
            if not (file.is_file() and file.is_relative_to(folder.resolve())):
                raise RamangraphError(
                    f"The blank must be a file in the study's folder, so that backups hold it: {file}"
                )
            cleaning["blank"] = _blank(file, file.stat().st_mtime_ns)
        return Settings().changed(**given)
    except (TOMLKitError, UnicodeError, RamangraphError) as error:
        raise RamangraphError(f"{folder / FILE}: {error}") from error


@lru_cache(1)
def _blank(file: Path, modified: int) -> Spectra:
    return read_blank(file)


def create_settings(folder: Path) -> None:
    """Write every default, so that users see what they can change. A file that they prepared only gains an id."""
    if not read_settings(folder).id:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / "schema.lock"):  # two first loads must agree on the id
            if not read_settings(folder).id:
                defaults = {} if (folder / FILE).exists() else Settings().plain()
                defaults.get("evaluation", {}).pop("compare", None)  # so that it follows the release's default
                update_settings(folder, **defaults | {"id": uuid.uuid4().hex})


def update_settings(folder: Path, **entries: Any) -> None:
    """Replace some top-level entries, keeping the user's comments and the rest of the file."""
    document = _document(folder)
    document.update(entries)
    with replacing(folder / FILE) as draft:
        draft.write_text(tomlkit.dumps(document), encoding="utf-8")


def _document(folder: Path) -> tomlkit.TOMLDocument:
    file = folder / FILE
    migrate(document := tomlkit.parse(file.read_text(encoding="utf-8-sig") if file.exists() else ""))
    return document
