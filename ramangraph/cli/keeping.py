"""The commands that look after a study."""

from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ramangraph.cli.commands import app
from ramangraph.cli.options import Yes, confirm_replacing, confirmed, study_options
from ramangraph.cli.printing import say
from ramangraph.cli.progress import shown_progress
from ramangraph.spectra.errors import RamangraphError
from ramangraph.study.study import Study


@app.command(rich_help_panel="Look after")
@study_options()
def backup(study: Study, file: Annotated[Path, Argument(help="The file to write.")], yes: Yes = False) -> None:
    """Write the whole study as one file."""
    confirm_replacing(file, yes)
    say(f"Wrote {study.backup(file)}. It holds patient data, and is not encrypted.")


@app.command(rich_help_panel="Look after")
@study_options()
def restore(
    study: Study, file: Annotated[Path, Argument(help="A file that `backup` wrote.")], yes: Yes = False
) -> None:
    """Bring a study back from a backup."""
    from ramangraph.study.backups import holds_files

    yes = yes or (holds_files(study.folder) and confirmed(f"Replace {study.folder}?", False))
    if aside := study.restore(file, yes=yes):
        say(f"What was there is now in {aside}. Delete it when you no longer need it.")
    say(f"Restored {study.folder}")


@app.command(rich_help_panel="Look after")
@study_options()
def forget(study: Study, patient: Annotated[str, Argument(help="The patient's id.")], yes: Yes = False) -> None:
    """Remove a patient who has withdrawn their consent. It cannot be undone."""
    if not confirmed(f"Remove {patient} from this study for good?", yes):
        raise RamangraphError("This cannot be undone. Add --yes if you mean it.")
    done = study.forget(patient)
    say(f"Removed the patient, with {done.spectra} spectra. `ramangraph run` rebuilds the study-wide results.")
    for title, items in (
        ("Marked as made with their data", done.marked),
        ("Deleted, as they held something of each spectrum", done.deleted),
        ("Out of reach, and left to you", done.unreached),
    ):
        if items:
            say("\n  ".join([f"{title}:", *map(str, items)]))


@app.command(rich_help_panel="Look after")
def jars(
    out: Annotated[Path | None, Option(metavar="ZIP", help="Also write them as one file, to carry.")] = None,
    carried: Annotated[Path | None, Option("--from", metavar="ZIP", help="Take them from such a file.")] = None,
) -> None:
    """Fetch Neo4j and GDS now, or carry them to a machine with no network."""
    from ramangraph.server.jars import fetch, pack

    with shown_progress(quiet=False) as progress:
        folder = fetch(partial(progress, "Fetching Neo4j and GDS (GPL, 153 MB)") if progress else None, carried=carried)
    if out:
        pack(folder, out)
    say(f"Wrote {out}" if out else f"Neo4j and GDS are in {folder}")
