"""Options that several commands share."""

import inspect
import sys
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from ramangraph.cli.progress import shown_progress
from ramangraph.spectra.errors import RamangraphError
from ramangraph.study.study import Study

Command = Callable[..., None]

Files = Annotated[list[Path], Argument(metavar="PATH...", help="Files, folders or zip archives of spectra.")]
Target = Annotated[str, Option(metavar="COLUMN", help="The column to predict, such as diagnosis.")]
Model = Annotated[str | None, Option(metavar="NAME", help="One model, in place of the default and its rivals.")]
Seed = Annotated[int, Option(help="Draws the folds.")]
Yes = Annotated[bool, Option("--yes", "-y", help="Answer yes to a confirmation.")]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Levels = Annotated[
    list[str] | None,
    Option("--level", metavar="COLUMN=LEVEL", help="Keep a column per patient, surface or spectrum."),
]


def _option(name: str, kind: Any, default: Any, panel: str, **details: Any) -> inspect.Parameter:
    annotation = Annotated[
        kind, Option(details.pop("flag", f"--{name.replace('_', '-')}"), rich_help_panel=panel, **details)
    ]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation)


_LAYOUT = [
    _option(name, kind, False if kind is bool else None, "Files", metavar=metavar, help=text)
    for name, kind, metavar, text in (
        ("metadata", Path, "SHEET", "A CSV or Excel sheet, joined by file or patient."),
        ("patient", str, "COLUMN", "The patient column. One called patient is found by itself."),
        ("independent", bool, None, "There are no patients: every spectrum stands alone."),
        ("pattern", str, "PATTERN", "Fields in file and folder names, as in {diagnosis}/{patient}/*."),
        ("axis", Path, "FILE", "The axis, for tables that have none."),
        ("laser", float, "NM", "The laser wavelength."),
        ("unit", str, "UNIT", "cm-1 or nm, for an axis whose file does not say."),
        ("instrument", str, "NAME", "The instrument that measured the files."),
        ("item", str, "NAME", "The data set to take from files that hold several, or all."),
        ("skip_invalid", bool, None, "Leave out spectra that are flat or have missing values."),
        ("dates", str, "ORDER", "day-first or month-first, for dates such as 01/02/2024."),
    )
]
_REQUEST = [
    _option(name, kind, 0 if kind is int else None, "Evaluation", metavar=metavar, help=text)
    for name, kind, metavar, text in (
        ("recipe", str, "NAME", "A paper's settings: exosome, vesicle or apollo."),
        ("model", str, "NAME", "One model, in place of the default and its rivals."),
        ("seed", int, None, "Draws the folds."),
        ("positive", str, "CLASS", "Compare this class with the rest."),
        ("classes", list[str], "A,B", "Compare only these classes."),
        ("group", str, "COLUMN", "What folds must not split, such as sample or file."),
        ("cohort", list[str], "FILTER", "Only these patients: a saved cohort, or a filter. Repeat it for more."),
        ("covariates", list[str], "A,B", "Columns to set beside the spectra, or none. By default age and sex."),
        ("prevalence", float, "SHARE", "Of the positive class, for predictive values, as in 0.05."),
        ("sensitivity", float, "SHARE", "Set a threshold for this sensitivity, as in 0.9."),
        ("specificity", float, "SHARE", "Set a threshold for this specificity."),
        ("permutations", int, "N", "Repeat the validation with shuffled labels this often."),
    )
] + [
    _option(
        "numeric",
        bool | None,
        None,
        "Evaluation",
        flag="--numeric/--no-numeric",
        help="Whether numbers in the target are amounts or classes.",
    )
]
_STUDY = [
    _option("study", Path, Path("study"), "Study", metavar="DIR", help="The study's folder."),
    _option("uri", str, None, "Study", metavar="URI", help="A Neo4j of your own, in place of the local one."),
    _option("database", str, None, "Study", metavar="NAME", help="Its database, if not the default one."),
    _option(
        "scheduler",
        str,
        None,
        "Study",
        metavar="ADDRESS",
        envvar="RAMANGRAPH_SCHEDULER",
        help="A Dask scheduler, for the heavy work.",
    ),
]


def _with_options(command: Command, options: list[inspect.Parameter]) -> None:
    signature, replaced = inspect.signature(command), {option.name for option in options}
    own = [p for p in signature.parameters.values() if p.name not in replaced and p.kind != p.VAR_KEYWORD]
    vars(command)["__signature__"] = signature.replace(parameters=[*own, *options])
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *options)}


def layout_options(command: Command) -> Command:
    """Hand a command's `**options` those that describe files."""
    _with_options(command, _LAYOUT)
    return command


def request_options(command: Command) -> Command:
    """Hand a command's `**options` those that say what to evaluate."""

    @wraps(command)
    def with_lists(**arguments: Any) -> None:
        command(**arguments | {name: names(arguments[name]) for name in ("classes", "covariates")})

    _with_options(with_lists, _REQUEST)
    return with_lists


def study_options(*, quiet: bool = False) -> Callable[[Command], Command]:
    """Make a command's `study` from --study and the like. A `quiet` command shows progress only in a terminal."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_study(study: Path, **arguments: Any) -> None:
            where = {option.name: arguments.pop(option.name) for option in _STUDY[1:]}
            with shown_progress(quiet) as progress:
                command(study=Study(study, progress=progress, **where), **arguments)

        _with_options(with_study, _STUDY)
        return with_study

    return decorate


def pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    if unpaired := [text for text in texts or () if "=" not in text]:
        raise RamangraphError(f"{option} takes NAME=VALUE, not {unpaired[0]!r}.")
    return dict(text.split("=", 1) for text in texts or ())


def names(texts: list[str] | None) -> list[str]:
    """One option with commas, or the option repeated, which keeps the commas in a name."""
    return texts[0].split(",") if texts and len(texts) == 1 else texts or []


def confirm_replacing(out: Path, yes: bool) -> None:
    """Only a person is asked. A script replaces its own output, as with any other command."""
    if out.exists() and not yes and sys.stdin.isatty():
        typer.confirm(f"Replace {out}?", abort=True)


def confirmed(question: str, yes: bool) -> bool:
    """For what cannot be undone: a script must say --yes."""
    return yes or (sys.stdin.isatty() and typer.confirm(question, abort=True))
