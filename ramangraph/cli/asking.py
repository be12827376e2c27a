"""The commands that look at a study."""

import logging
from contextlib import suppress
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from ramangraph.cli import printing
from ramangraph.cli.commands import app
from ramangraph.cli.options import Json, Yes, confirm_replacing, names, pairs, study_options
from ramangraph.cli.printing import say
from ramangraph.cypher.library import library
from ramangraph.spectra.errors import RamangraphError
from ramangraph.study.study import Study


@app.command(rich_help_panel="Look")
@study_options(quiet=True)
def cohort(
    study: Study,
    filters: Annotated[
        list[str] | None, Argument(metavar="[FILTER]...", help="Such as 'age > 60', or a saved cohort's name.")
    ] = None,
    save: Annotated[str | None, Option(metavar="NAME", help="Save the filters under this name.")] = None,
    out: Annotated[Path | None, Option(metavar="CSV", help="Write the patients here.")] = None,
    against: Annotated[
        list[str] | None, Option(metavar="FILTER", help="Compare with this cohort, or with `rest`. Repeat it for more.")
    ] = None,
    band: Annotated[float | None, Option(metavar="SHIFT", help="A band to compare.")] = None,
    cypher: Annotated[bool, Option("--cypher", help="Print the query, for Neo4j Browser.")] = False,
    listed: Annotated[bool, Option("--list", help="List the saved cohorts.")] = False,
    delete: Annotated[str | None, Option(metavar="NAME", help="Delete a saved cohort. Its patients stay.")] = None,
    as_json: Json = False,
    yes: Yes = False,
) -> None:
    """List the patients who pass some filters, or compare them with others."""
    if out:
        confirm_replacing(out, yes)
    with study:
        if delete:
            study.reader().delete(delete)
        if listed or delete:
            (printing.as_json if as_json else printing.saved)(study.reader().saved())
            return
        table = study.cohort(*filters or (), save=save, out=out, yes=yes)
        if cypher:
            say(table.attrs["cypher"])
        elif against or band:
            found = study.compare(filters or (), () if against in (None, ["rest"]) else against or (), band=band)
            (printing.as_json if as_json else printing.comparison)(found)
        else:
            printing.patients(table, out, as_json)


@app.command(rich_help_panel="Look")
@study_options(quiet=True)
def query(
    study: Study,
    cypher: Annotated[str | None, Argument(help="Cypher, or a query's name. With none, the names are listed.")] = None,
    parameters: Annotated[
        list[str] | None, Option("--param", metavar="NAME=VALUE", help="Text for $NAME in the query.")
    ] = None,
    write: Annotated[bool, Option("--write", help="Let the query change the study.")] = False,
    as_json: Json = False,
) -> None:
    """Print the rows of a query. It can only read, unless you add --write."""
    if cypher is None:
        rows = [
            {"name": name, "parameters": ", ".join(each.defaults), "question": each.question}
            for name, each in library().items()
        ]
    elif "write" in (given := pairs("--param", parameters)):
        raise RamangraphError("Call the parameter something other than `write`.")
    else:
        rows = study.query(cypher, write=write, **given)
    if as_json:
        printing.as_json(rows)
    elif rows:
        printing.table(list(rows[0]), (row.values() for row in rows))
    else:
        say("No rows.")


@app.command(rich_help_panel="Look")
@study_options(quiet=True)
def status(study: Study, as_json: Json = False) -> None:
    """Say what the study holds, and what is stale and why."""
    (printing.as_json if as_json else printing.status)(study.status())


@app.command(rich_help_panel="Look")
@study_options()
def export(
    study: Study,
    out: Annotated[Path, Option(metavar="FILE", help="A .csv, .csv.gz or .parquet file.")],
    what: Annotated[str, Argument(help="raw, cleaned, peaks, features or bands.")] = "raw",
    yes: Yes = False,
) -> None:
    """Write spectra, peaks, features or your own bands as a table."""
    confirm_replacing(out, yes)
    for file in study.export(what, out):
        say(f"Wrote {file}")


@app.command(rich_help_panel="Look")
@study_options()
def figures(
    study: Study,
    out: Annotated[Path | None, Option(metavar="DIR", help="By default, report/figures in the study.")] = None,
    formats: Annotated[
        list[str] | None, Option("--format", metavar="A,B", help="svg, pdf or png. By default all.")
    ] = None,
    width: Annotated[float, Option(metavar="MM", help="85 is one column, and 175 two.")] = 85,
) -> None:
    """Write every figure of the report for a journal, each with its numbers."""
    files = study.figures(out, formats=[name.strip().lower() for name in names(formats)], width=width)
    say(f"Wrote {len(files)} files to {files[0].parent}")


@app.command(rich_help_panel="Look")
@study_options(quiet=True)
def serve(
    study: Study,
    port: Annotated[int | None, Option(min=0, max=65535, help="By default 8750, or any free one.")] = None,
    host: Annotated[
        str, Option(help="The address to listen on. Another than loopback needs --public-url.")
    ] = "127.0.0.1",
    public_url: Annotated[str | None, Option(metavar="URL", help="Where a TLS proxy serves the pages.")] = None,
) -> None:
    """Serve the cohort pages and Neo4j Browser, and run the schedule, until Ctrl-C."""
    from ramangraph.web import Site

    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("ramangraph").setLevel(logging.INFO)
    with suppress(KeyboardInterrupt), Site(study, host=host, port=port, public_url=public_url) as site:
        study.serve(lambda address: printing.served(site.link, address, study.folder))
