"""Results as plain text."""

import json
import re
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

    from ramangraph.server.local import Address
    from ramangraph.study.loaded import Loaded

# A label in a file must not be able to steer the terminal.
_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def say(text: str = "") -> None:
    print(_CONTROL.sub(" ", text), flush=True)


def complain(text: str) -> None:
    print(_CONTROL.sub(" ", text), file=sys.stderr, flush=True)


def table(header: Sequence[str], rows: Iterable[Iterable[Any]]) -> None:
    lines = [list(header), *([_cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    say("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))


def _cell(value: Any) -> str:
    if isinstance(value, bytes):
        return f"<{len(value)} bytes>"
    return "" if value is None else f"{value:.6g}" if isinstance(value, float) else " ".join(str(value).split())


def as_json(value: Any) -> None:
    print(json.dumps(value, indent=1, default=lambda other: other.hex() if isinstance(other, bytes) else str(other)))


def understood(loaded: "Loaded") -> None:
    """What a dry run found in each file."""
    if len(loaded.understood):
        table(list(loaded.understood), loaded.understood.fillna("").itertuples(index=False))
    say(f"Files understood: {len(loaded.understood)}. Nothing was stored.")
    remarks(loaded)


def stored(loaded: "Loaded") -> None:
    counts: dict[str, Sequence[object]] = {
        "added": loaded.added,
        "updated": loaded.updated,
        "unchanged": loaded.unchanged,
        "failed": loaded.failures,
    }
    say(
        "Files: " + (", ".join(f"{len(files)} {fate}" for fate, files in counts.items() if files) or "none added") + "."
    )
    remarks(loaded)


def remarks(loaded: "Loaded") -> None:
    for text in (*loaded.notes, *loaded.duplicates):
        say(text)
    for title, names in (
        ("Files with no row in the sheet", loaded.files_without_row),
        ("Rows of the sheet with no file", loaded.rows_without_file),
    ):
        if names:
            say("\n  ".join([f"{title}:", *names]))
    failures(loaded.failures)


def failures(failed: Iterable[Any]) -> None:
    for failure in failed:
        complain(f"Error: {failure}")


def verdict(results: dict[str, Any], written: Path) -> None:
    say(f"\n{results['headline']}\n")
    measure, digits = ("rmse", ".3g") if results.get("numeric") else ("balanced_accuracy", ".2f")
    first, second = (
        ("spectrum", "patient")
        if results.get("numeric") and results["level"] == "spectrum"
        else ("patient", "spectrum")
    )
    limits = ["lod", "loq"] * bool(results.get("numeric"))
    per = {
        "patient": "per group" if results["cases"].startswith("groups") else "per patient",
        "spectrum": "per spectrum",
    }
    table(
        ["model", per[first], "95% interval", per[second], *map(str.upper, limits)],
        (
            [
                name + " (chosen)" * (name == results["chosen"]),
                format(score[first][measure], digits),
                " to ".join(format(end, digits) for end in score[first]["interval"]),
                format(score[second][measure], digits),
                *("not reached" if score[limit] is None else format(score[limit], digits) for limit in limits),
            ]
            for name, score in results["models"].items()
        ),
    )
    if at := results.get("threshold"):
        reached = (f"{name} {at[name]['value']:.2f}" for name in ("sensitivity", "specificity"))
        say(f"\nWith thresholds set in training for a {at['wanted']} of {at['level']:g}: {', '.join(reached)}.")
    if "permutation" in results:
        say(f"\nAgainst shuffled labels, p = {results['permutation']['p']:.2g}.")
    for finding in results["findings"]:
        say(f"\nNote: {finding['message']}")
    say(f"\nWrote {written}")


def status(found: dict[str, Any]) -> None:
    say(", ".join(f"{found[name]} {name}" for name in ("patients", "surfaces", "spectra", "peaks", "files")))
    if found["columns"]:
        say("Columns: " + ", ".join(f"{name} (per {level})" for name, level in found["columns"].items()))
    rows = []
    for name, job in found["jobs"].items():
        last = job["last"]
        ended = f"{last['started'][:16].replace('T', ' ')} UTC, {last['status']}" if last else ""
        state = f"stale: {job['stale']}" if job["stale"] else "up to date"
        rows.append([name, state, ended + (f": {last['error']}" if last.get("error") else "")])
    table(["job", "state", "last run"], rows)
    if "recall" in (graph := found["jobs"].get("similarity", {}).get("summary", {}).get("spectra", {})):
        say(f"The similarity graph holds {graph['recall']:.1%} of the exact neighbours.")


def answers(found: "pd.DataFrame", written: Path | None) -> None:
    say(f"This model's validation: {found.attrs['card']['headline']}")
    warnings = [each["message"] for each in found.attrs["card"]["findings"] if each["kind"] == "withdrawn"]
    for note in (*warnings, *found.attrs["notes"]):
        say(note)
    failures(found.attrs["failures"])
    if written:
        answered = found["predicted"].count()
        say(f"Wrote {written}: {answered} answers, {len(found) - answered} abstentions.")
    else:
        frame(found)


def frame(found: "pd.DataFrame") -> None:
    from ramangraph.spectra.core import plain_columns

    table(list(found), zip(*plain_columns(found).values(), strict=True))


def amounts(found: "pd.DataFrame", *written: Path | None) -> None:
    summary = found.attrs["summary"]
    if not written[0]:
        frame(found)
    for note in (*found.attrs["notes"], *summary["warnings"]):
        say(f"Note: {note}")
    failures(found.attrs["failures"])
    say(summary["headline"])
    if summary["reused_table"]:
        say("The saved look-up table fits these references and this noise, and was reused.")
    for file in filter(None, written):
        say(f"Wrote {file}")


def patients(found: "pd.DataFrame", written: Path | None, wants_json: bool) -> None:
    for note in found.attrs["notes"]:
        complain(f"Note: {note}")
    if wants_json:
        from ramangraph.spectra.core import plain_records

        as_json(plain_records(found))
        return
    if not written and len(found):
        frame(found)
    say(f"{len(found)} of {found.attrs['of']} patients." + f" Wrote {written}" * bool(written))


def saved(cohorts: dict[str, list[str]]) -> None:
    table(["cohort", "filters"], ((name, ", ".join(filters)) for name, filters in cohorts.items()))


def comparison(found: dict[str, Any]) -> None:
    for name, cohort, default in zip("AB", found["cohorts"], ("everybody", "everybody else"), strict=True):
        say(f"{name}: {cohort['n']} patients ({', '.join(cohort['filters']) or default})")
    for row in (row for row in found["measures"] if "p" in row):
        interval = "{:.3g} to {:.3g}".format(*row["interval"])
        say(f"{row['name']}: A minus B is {row['difference']:.3g} (95% interval {interval}), p = {row['p']:.2g}")
    differing = [band for band in found["bands"] if band["discovered"]]
    say(f"{len(differing)} of {len(found['bands'])} bands differ at a false discovery rate of 5%.")
    if differing:
        table(
            ["cm-1", "higher in", "Hedges' g", "corrected p", "candidates"],
            (
                [
                    round(b["center"]),
                    b["higher_in"],
                    f"{b['effect']:+.2f}",
                    f"{b['q']:.2g}",
                    ", ".join(dict.fromkeys(c["molecule"] for c in b["candidates"])),
                ]
                for b in differing
            ),
        )
    for warning in found["warnings"]:
        say(f"Note: {warning}")


def served(link: str, address: "Address", folder: Path) -> None:
    say(f"Open {link}")
    if address.browser_link:
        say(
            f"Neo4j Browser opens from that page. Its user is {address.user}, and its password is in "
            f"{folder / 'neo4j' / 'password'}"
        )
    say("Running the schedule in study.toml. Ctrl-C stops.")
