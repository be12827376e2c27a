"""Store what was read, and apply the sheet. A file that is already there changes nothing."""

from collections.abc import Collection, Mapping

import pandas as pd

from ramangraph.cypher import loading
from ramangraph.cypher.catalog import Catalog, Level
from ramangraph.cypher.database import KEYS, Database
from ramangraph.gds_jobs.workspace import Progress
from ramangraph.loaders.contents import listing
from ramangraph.loaders.intake import Failure, Intake, relabel, sheet_of
from ramangraph.loaders.layout import Layout
from ramangraph.loaders.metadata import AS_WRITTEN, bare_id
from ramangraph.loaders.sheets import FILE_COLUMNS, POSITION_COLUMNS
from ramangraph.spectra.errors import RamangraphError
from ramangraph.study.arrivals import Matcher
from ramangraph.study.loaded import Loaded
from ramangraph.study.misfits import refuse_misfits
from ramangraph.study.planning import Clash, Plan, plan, varies
from ramangraph.study.transactions import write_plan


def store(
    database: Database,
    catalog: Catalog,
    intake: Intake,
    layout: Layout,
    asked: Mapping[str, Level],
    withdrawn: Collection[int],
    progress: Progress,
) -> Loaded:
    """Store the intake's files. With no files, or a sheet keyed by patient, the sheet also corrects the stored ones."""
    sheet_only = not intake.sources and not intake.failures
    refuse_misfits(intake, catalog)
    loaded, matcher, sheet = Loaded.of(intake), Matcher(database, catalog, withdrawn), sheet_of(layout)
    stated = [name for name in sheet.columns if name not in FILE_COLUMNS] if sheet else []
    rowless = set(intake.files_without_row)
    found = [matcher.arrival(s, stated if sheet and s.name not in rowless else None) for s in intake.sources]
    arrivals = [arrival for arrival in found if arrival]

    by_patient = sheet and "patient" in stated and not {*FILE_COLUMNS, *POSITION_COLUMNS} & set(sheet.columns)
    others = sorted(catalog.sources.keys() - {arrival.node["key"] for arrival in arrivals})
    corrections = []
    gapped = [node["name"] for node in catalog.sources.values() if node.get("has_gaps")]
    if sheet and sheet_only and gapped and set(POSITION_COLUMNS) & set(sheet.columns):
        raise RamangraphError(
            f"The sheet counts spectra by position, and the study holds only part of {listing(gapped)}. Load the "
            "files again with the sheet."
        )
    if sheet and (sheet_only or (by_patient and others)):
        try:
            sheeted = relabel(matcher.stored_sources(others), layout)
        except RamangraphError:
            if sheet_only:
                raise
        else:
            rowless, stated = set(sheeted.files_without_row), [*stated, *map(AS_WRITTEN.format, stated)]
            pairs = zip(others, sheeted.sources, strict=True)
            corrections = [matcher.relabelled(key, s, stated) for key, s in pairs if s.name not in rowless]
            unused = sheeted.rows_without_file
            loaded.rows_without_file = (
                unused if sheet_only else [r for r in loaded.rows_without_file if r in set(unused)]
            )
            if sheet_only:
                loaded.files_without_row, loaded.notes = sorted(sheeted.files_without_row), sheeted.notes

    loaded.levels, everything = catalog.levels, arrivals + corrections
    while everything:
        try:
            settled = plan(everything, catalog, asked)
        except Clash as clash:
            if not clash.blamed:
                raise
            loaded.failures += [Failure(everything[number].name, str(clash)) for number in sorted(clash.blamed)]
            everything = [arrival for number, arrival in enumerate(everything) if number not in clash.blamed]
            continue
        kinds = {catalog.kind, *(source.spectra.kind for source in intake.sources)}
        kind = next(name for name in ("infrared", "raman", "unspecified") if name in kinds)
        changed = write_plan(database, catalog, everything, settled, kind, progress)
        corrected = {arrival.node["key"] for arrival in corrections}
        for number, arrival in enumerate(everything):
            if number in changed:
                (loaded.updated if arrival.node["key"] in catalog.sources else loaded.added).append(arrival.name)
            elif sheet_only or arrival.node["key"] not in corrected:
                loaded.unchanged.append(arrival.name)
        loaded.levels = settled.levels
        loaded.notes += [*settled.corrections, *_lookalikes(settled, catalog)]
        break
    loaded.unchanged += matcher.unchanged
    loaded.duplicates, loaded.notes = matcher.duplicates, loaded.notes + matcher.notes
    return loaded


def _lookalikes(settled: Plan, catalog: Catalog) -> list[str]:
    stored = set(catalog.rows["patient"].unique())
    bare = set(map(bare_id, stored))
    alike = [
        patient for patient in settled.rows["patient"].unique() if patient not in stored and bare_id(patient) in bare
    ]
    note = f"The new patients {listing(alike)} differ from stored ones only in leading zeros, and count as others."
    return [note] if alike else []


def move_columns(database: Database, catalog: Catalog, asked: Mapping[str, Level]) -> bool:
    """Move stored columns to the levels that the user asked for. False if they are all there already."""
    moves = {name: level for name, level in asked.items() if catalog.levels.get(name, level) != level}
    for name, level in moves.items():
        if (mixed := varies(catalog.meta[name], catalog.rows[level])).any():
            patient = catalog.rows["patient"][mixed].iloc[0]
            raise RamangraphError(
                f"The column {name!r} cannot be kept per {level}: it varies within patient {patient}."
            )
    if moves:
        with database.transaction():
            for name, level in moves.items():
                for place, values in ((catalog.levels[name], None), (level, catalog.meta[name])):
                    nodes = catalog.meta[[name]].assign(**{name: values}).groupby(catalog.rows[place]).first()
                    own = pd.DataFrame({KEYS[place.title()]: nodes.index}, nodes.index)
                    loading.merge(database, place.title(), loading.node_properties(own, nodes, [name]))
            loading.describe_study(database, catalog.levels | moves)
    return bool(moves)
