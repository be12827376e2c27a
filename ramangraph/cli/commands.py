"""The commands that take files to results."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Exit, Option, Typer

from ramangraph.cli import printing
from ramangraph.cli.options import (
    Files,
    Levels,
    Model,
    Seed,
    Target,
    Yes,
    confirm_replacing,
    layout_options,
    pairs,
    request_options,
    study_options,
)
from ramangraph.cli.printing import say
from ramangraph.cli.progress import shown_progress
from ramangraph.spectra.errors import RamangraphError
from ramangraph.study.study import Study

if TYPE_CHECKING:
    from ramangraph.study.loaded import Loaded

app = Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode="markdown")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        say(f"ramangraph {version('ramangraph')}")
        raise Exit


@app.callback()
def ramangraph(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Clinical Raman and SERS studies, from instrument files to patient-level scores."""


@app.command()
@study_options()
def demo(study: Study, model: Model = None, seed: Seed = 0) -> None:
    """Simulate a cohort and take it to a report."""
    printing.verdict(study.demo(seed=seed, model=model), study.report)


@app.command()
@study_options()
@layout_options
@request_options
def analyze(study: Study, paths: Files, target: Target, levels: Levels = None, **options: Any) -> None:
    """Load, run, evaluate and report."""
    failed = []

    def on_loaded(loaded: "Loaded") -> None:
        printing.stored(loaded)
        failed.extend(loaded.failures)

    results = study.analyze(paths, target, levels=pairs("--level", levels), on_loaded=on_loaded, **options)
    printing.verdict(results, study.report)
    raise Exit(int(bool(failed)))


@app.command()
@study_options()
@layout_options
def load(
    study: Study,
    paths: Annotated[list[Path] | None, Argument(metavar="PATH...", help="Files, folders or archives.")] = None,
    dry_run: Annotated[bool, Option("--dry-run", help="Show what was understood, and store nothing.")] = False,
    levels: Levels = None,
    **layout: Any,
) -> None:
    """Store spectra in the study. With only --metadata, correct what is stored."""
    loaded = study.load(paths or (), dry_run=dry_run, levels=pairs("--level", levels), **layout)
    (printing.understood if dry_run else printing.stored)(loaded)
    raise Exit(int(bool(loaded.failures)))


@app.command()
@study_options(quiet=True)
def run(
    study: Study,
    jobs: Annotated[list[str] | None, Argument(metavar="[JOB]...", help="All, if none is named.")] = None,
) -> None:
    """Run whatever is stale. Outside a terminal, print only errors."""
    ran = study.run(*jobs or ())
    if sys.stdout.isatty():
        say(f"Ran {', '.join(ran)}." if ran else "Everything is up to date.")


@app.command()
@study_options()
@layout_options
@request_options
def evaluate(
    study: Study,
    target: Target,
    test: Annotated[list[Path] | None, Option(metavar="PATH", help="Score this separate cohort.")] = None,
    **options: Any,
) -> None:
    """Score the models on held-out patients, and write the report."""
    printing.verdict(study.evaluate(target, test=test or (), **options), study.report)


@app.command()
@study_options()
@request_options
def train(
    study: Study,
    target: Target,
    out: Annotated[Path, Option(metavar="MODEL", help="The model file to write.")],
    yes: Yes = False,
    **options: Any,
) -> None:
    """Validate a model, fit it to every patient, and save it."""
    confirm_replacing(out, yes)
    printing.verdict(study.train(target, out, **options), out)


@app.command()
@layout_options
def unmix(
    paths: Annotated[
        list[Path] | None, Argument(metavar="PATH...", help="The mixtures. With none, the study's.")
    ] = None,
    references: Annotated[list[Path] | None, Option(metavar="PATH", help="Spectra of the pure components.")] = None,
    out: Annotated[Path | None, Option(metavar="CSV", help="Where to write the table.")] = None,
    background: Annotated[list[Path] | None, Option(metavar="PATH", help="A background to fit as well.")] = None,
    blanks: Annotated[
        list[Path] | None, Option(metavar="PATH", help="Spectra of no component, which show the noise.")
    ] = None,
    control: Annotated[str | None, Option(metavar="NAME", help="The reference that ratios are taken to.")] = None,
    error: Annotated[float | None, Option(metavar="PERCENT", help="The error you can accept. By default 10.")] = None,
    confidence: Annotated[
        float | None, Option(metavar="PERCENT", help="How often it must hold. By default 80.")
    ] = None,
    non_negative: Annotated[
        bool | None, Option("--non-negative/--plain", help="The kind of least squares. By default the first.")
    ] = None,
    polynomial: Annotated[int | None, Option(metavar="ORDER", help="By default 3; -1 for none.")] = None,
    crop: Annotated[tuple[float, float] | None, Option(metavar="LOW HIGH", help="The range to fit, in cm-1.")] = None,
    table: Annotated[Path | None, Option(metavar="CSV", help="The look-up table. By default, beside --out.")] = None,
    report: Annotated[Path | None, Option(metavar="HTML", help="Write a page of fits, residuals and maps.")] = None,
    study: Annotated[Path | None, Option(metavar="DIR", help="Store the spectra, references and amounts here.")] = None,
    uri: Annotated[str | None, Option(help="A Neo4j of your own, in place of the local one.")] = None,
    yes: Yes = False,
    **layout: Any,
) -> None:
    """Find each spectrum's amounts of the references, with a pass or a fail. Bare files need no study and no Java."""
    if out:
        confirm_replacing(out, yes)
    options: dict[str, Any] = {
        "control": control,
        "error": error,
        "confidence": confidence,
        "non_negative": non_negative,
        "polynomial": polynomial,
        "crop": crop,
    }
    options |= {"out": out, "background": background or (), "blanks": blanks or (), **layout}
    if paths and not study:
        from ramangraph.study.unmixing import unmix

        found = unmix(paths, references or (), table=table, report=report, **options)
    elif table or report:
        raise RamangraphError("A study keeps its own look-up table and report. Leave out --table and --report.")
    else:
        with shown_progress(quiet=False) as progress, Study(study or "study", uri=uri, progress=progress) as opened:
            loaded = opened.load(paths, **layout) if paths else None
            found, report = opened.unmix(references or (), **options), opened.report.with_name("amounts.html")
            found.attrs["failures"] = loaded.failures if loaded else []
    printing.amounts(found, out, report)
    raise Exit(int(bool(found.attrs["failures"])))


@app.command()
@layout_options
def predict(
    model: Annotated[Path, Argument(help="A file that `train` wrote.")],
    paths: Files,
    out: Annotated[Path | None, Option(metavar="CSV", help="Where to write the table.")] = None,
    abstain: Annotated[bool, Option(help="Give no answer for spectra unlike the training data.")] = True,
    per_pixel: Annotated[bool, Option("--per-pixel", help="A row for each spectrum, with its coordinates.")] = False,
    yes: Yes = False,
    **layout: Any,
) -> None:
    """Predict new patients. It needs no study and no Java."""
    if out:
        confirm_replacing(out, yes)
    answers = Study.predict(model, paths, out=out, abstain=abstain, per_pixel=per_pixel, **layout)
    printing.answers(answers, out)
    raise Exit(int(bool(answers.attrs["failures"])))


@app.command()
@study_options()
def annotate(
    study: Study,
    paths: Annotated[
        list[Path], Argument(metavar="PATH...", help="GeoJSON files or mask images, named as their maps.")
    ],
    column: Annotated[str, Option(metavar="NAME", help="The column that gets the labels.")] = "region",
    labels: Annotated[
        list[str] | None, Option("--label", metavar="VALUE=NAME", help="Names a mask's value or colour.")
    ] = None,
    map_name: Annotated[str | None, Option("--map", metavar="NAME", help="The map's file, surface or patient.")] = None,
) -> None:
    """Label the pixels of maps."""
    counts = study.annotate(paths, column, labels=pairs("--label", labels), map_name=map_name)
    printing.table([column, "pixels"], counts.items())


@app.command()
@study_options()
@layout_options
def calibrate(
    study: Study,
    path: Annotated[Path, Argument(help="Spectra of the standard.")],
    standard: Annotated[str, Option(metavar="NAME", help="silicon, polystyrene, acetonitrile or paracetamol.")],
    date: Annotated[str | None, Option(metavar="YYYY-MM-DD", help="If the file does not say.")] = None,
    **layout: Any,
) -> None:
    """Correct an instrument's axis from a measured standard."""
    found = study.calibrate(path, standard, date=date, **layout)
    printing.table(["expected, cm-1", "measured"], zip(found.expected, found.measured, strict=True))
    before, after = found.errors()
    say(
        f"Stored for {found.instrument} on {found.date}. The bands were {before:.2f} cm-1 off, and are now {after:.2f}."
    )


@app.command()
@study_options()
@layout_options
def preview(
    study: Study,
    paths: Annotated[list[Path] | None, Argument(metavar="[PATH]...", help="With none, the study's spectra.")] = None,
    out: Annotated[Path | None, Option(metavar="HTML", help="By default, in the study's report folder.")] = None,
    **layout: Any,
) -> None:
    """Draw a few spectra as study.toml would clean them, before a long run."""
    say(f"Wrote {study.preview(paths or (), out=out, **layout)}")
