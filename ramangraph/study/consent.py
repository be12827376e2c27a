"""Withdrawn consent: remove a patient from the study, and mark what was learnt from them."""

import json
import re
import shutil
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

from ramangraph.cypher import copying, loading, runs
from ramangraph.cypher.catalog import Catalog, nodes, read_catalog
from ramangraph.cypher.cohorts import save_cohort, saved_cohorts
from ramangraph.cypher.database import Database, Row, connect, statement
from ramangraph.loaders import read
from ramangraph.loaders.metadata import folded
from ramangraph.loaders.writing import replacing, write_spectra
from ramangraph.report.page import REPORT, RESULTS, delete_exports, withdraw_report
from ramangraph.server.local import alone, fresh_copy
from ramangraph.spectra.errors import RamangraphError
from ramangraph.spectra.simulation import DEMO_FILE
from ramangraph.study import withdrawals
from ramangraph.study.model_file import load_model, save_model
from ramangraph.study.session import OWN_SERVER, Session

WITHDRAWN = {
    "kind": "withdrawn",
    "message": "A patient whose data went into this has withdrawn their consent. Make it again before any further use.",
}


@dataclass
class Forgotten:
    """What `forget` did, and in `unreached` what is left for the user to do."""

    spectra: int = 0
    marked: list[Path] = field(default_factory=list)
    deleted: list[Path] = field(default_factory=list)
    unreached: list[str] = field(default_factory=list)


def record_model(database: Database, folder: Path, file: Path, target: str, patients: Sequence[str]) -> None:
    """Keep a copy of a saved model in the study, with the patients that it learnt from."""
    file, folder = file.resolve(), folder.resolve()
    key = (file.relative_to(folder) if file.is_relative_to(folder) else file).as_posix()
    copy = next((model["copy"] for model in nodes(database, "SavedModel") if model["key"] == key), None)
    if file.is_relative_to(folder):
        copy = key
    else:
        names = (f"models/{f'{number}-' * (number > 1)}{file.name}" for number in range(1, 10**6))
        copy = copy or next(name for name in names if not (folder / name).exists())
        with replacing(folder / copy) as draft:
            shutil.copyfile(file, draft)
    model = {"key": key, "name": file.name, "copy": copy, "target": target}
    database.run(statement("consent.record_model"), model=model, patients=list(patients))


def forget(session: Session, patient: str) -> Forgotten:
    """Files go first and the store's old pages last, so that the same command finishes one that was cut short."""
    done, is_local = Forgotten(), not session.own_server()
    with session.held():
        session.address()
        with alone(session.home, 1) if is_local else nullcontext(), session.writing() as database:
            ids = [node["id"] for node in nodes(database, "Patient") if folded(node["id"]) == folded(patient)]
            if not ids and not nodes(database, "Study")[0].get("awaits_purge"):
                raise RamangraphError(f"There is no patient {patient!r} in this study.")
            if ids:
                catalog = read_catalog(database, ids[0])
                done.spectra = len(catalog)
                done.unreached += [f"The original file {node['path']}" for node in catalog.sources.values()]
                withdrawals.add_withdrawn(session.folder, catalog.rows["digest"].tolist())
                _from_files(database, session.folder, ids[0], done)
                _from_graph(database, catalog, ids[0])
            done.unreached += [f"The backup {node['name']}" for node in nodes(database, "Backup")]
            done.unreached += [f"The sheet {node['path']}" for node in nodes(database, "Sheet")]
            if is_local:
                _purge(session, database)
            else:
                database.run(statement("consent.purged"))
                done.unreached.append(
                    "The store files and transaction logs of your own server, where deleted data lingers. Back up, "
                    "restore into a new database, and drop the old one"
                )
        if is_local:
            session.let_go()
    done.unreached += [f"Your file {file}" for file in _users_files(session.folder)]
    done.unreached.append("Exports and downloads, and any other copy of the study, a model or a report")
    return done


def _users_files(folder: Path) -> list[Path]:
    ours = ("neo4j", "models", "study.toml", "assignments.csv", OWN_SERVER, DEMO_FILE, withdrawals.FILE)
    files = (file for file in folder.rglob("*") if file.is_file() and file.suffix != ".lock")
    report = [folder / "report" / name for name in (REPORT, RESULTS)]
    return sorted(file for file in files if file.relative_to(folder).parts[0] not in ours and file not in report)


def forget_again(session: Session) -> None:
    """After a restore, remove the patients who have withdrawn since the backup."""
    with session.held():
        with session.reading() as database:
            rows = read_catalog(database).rows
        is_gone = rows["digest"].isin(withdrawals.withdrawn(session.folder)).groupby(rows["patient"]).all()
        for patient in is_gone.index[is_gone]:
            session.progress("Forgetting a patient who has withdrawn since the backup", 0, 1)
            forget(session, patient)


def _from_files(database: Database, folder: Path, patient: str, done: Forgotten) -> None:
    for row in database.run(statement("consent.mark_models"), patient=patient):
        _mark_model(folder, row["model"], done)
    if withdraw_report(folder / "report", WITHDRAWN):
        done.marked.append(folder / "report" / "report.html")
    delete_exports(folder)
    for draft in folder.rglob(".*.part"):
        draft.unlink()
    if (demo := folder / DEMO_FILE).exists():
        spectra = read(demo)
        write_spectra(spectra[(spectra.meta["patient"] != patient).to_numpy()], demo)
        done.unreached = [text for text in done.unreached if DEMO_FILE not in text]


def _mark_model(folder: Path, model: Row, done: Forgotten) -> None:
    copy, original = folder / model["copy"], folder / model["key"]
    is_same = copy.is_file() and original.is_file() and original.read_bytes() == copy.read_bytes()
    if not is_same:
        done.unreached.append(f"The model that was saved as {original}, which has been moved or replaced")
    if not copy.is_file():
        return
    saved = load_model(copy)
    if WITHDRAWN not in saved.card["findings"]:
        saved.card["findings"].insert(0, WITHDRAWN)
    for file in dict.fromkeys([original, copy] if is_same else [copy]):
        if saved.keeps_spectra and file == copy:
            file.unlink()
            done.deleted.append(file)
        else:
            save_model(saved, file)
            done.marked.append(file)
    if saved.keeps_spectra and is_same and original != copy:
        done.unreached.append(f"The model {original}, which keeps an embedding of each training spectrum")


def _from_graph(database: Database, catalog: Catalog, patient: str) -> None:
    """Study-wide results were learnt from the patient too, and some hold their spectra, so all of them go."""

    def without(filters: Sequence[str]) -> list[str]:
        named = (re.fullmatch(r"(\s*patient\s*[!=]?=)(.*)", text, re.IGNORECASE) for text in filters)
        return [m[1] if m and folded(m[2]) == folded(patient) else text for m, text in zip(named, filters, strict=True)]

    database.run(statement("consent.retire_results"))
    runs.sweep(database)
    with database.transaction():
        for name, filters in saved_cohorts(database).items():
            save_cohort(database, folded(name), name, without(filters))
        if settings := runs.latest(database).get("report", runs.Record()).settings:
            settings["request"]["cohort"] = without(settings["request"].get("cohort", ()))
            database.run(statement("consent.mark_report"), settings=json.dumps(settings))
        loading.delete_blocks(database, catalog.rows)
        loading.delete_emptied(database)
        database.run(statement("consent.withdraw"), sources=list(catalog.sources))


def _purge(session: Session, database: Database) -> None:
    """Deleted data stays in Neo4j's store, indexes and logs. Only a copy into fresh files leaves it behind."""
    with TemporaryFile(dir=session.home) as stream:
        copying.dump(database, stream, partial(session.progress, "Reading the rest of the study"))
        size = stream.tell()
        stream.seek(0)
        with fresh_copy(session.home) as address, connect(address) as fresh:
            copying.refill(fresh, stream, lambda done: session.progress("Copying it into fresh files", done, size))
            fresh.run(statement("consent.purged"))
