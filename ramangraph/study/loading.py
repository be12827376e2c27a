"""Files into a study, with the levels of their columns kept in study.toml."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path

from ramangraph.cypher.catalog import read_catalog
from ramangraph.cypher.database import statement
from ramangraph.loaders.intake import Intake, gather
from ramangraph.loaders.layout import Layout
from ramangraph.loaders.metadata import column_name
from ramangraph.study.loaded import Loaded
from ramangraph.study.session import Session
from ramangraph.study.settings import create_settings, read_settings, update_settings
from ramangraph.study.storing import move_columns, store
from ramangraph.study.withdrawals import withdrawn


def read_files(
    session: Session, paths: Sequence[Path | str], layout: Layout, only: Callable[[Path], bool] | None = None
) -> Intake:
    return gather(paths, layout, partial(session.progress, "Reading files"), only) if paths else Intake()


def store_files(session: Session, intake: Intake, layout: Layout, levels: Mapping[str, str]) -> Loaded:
    """An empty intake stores only the sheet's corrections, and the moves to other `levels`."""
    settings = read_settings(session.folder)
    moves = {column_name(name): level.lower() for name, level in levels.items()}
    asked = settings.changed(columns=settings.columns | moves).columns
    if intake.sources:
        create_settings(session.folder)
    with session.writing() as database:
        catalog = read_catalog(database)
        if move_columns(database, catalog, asked):
            update_settings(session.folder, columns=asked)
            catalog = read_catalog(database)
        loaded = store(database, catalog, intake, layout, asked, withdrawn(session.folder), session.progress)
        if layout.metadata:
            database.run(
                statement("loading.record_sheet"), name=layout.metadata.name, path=str(layout.metadata.resolve())
            )
        if asked | loaded.levels != read_settings(session.folder).columns:
            update_settings(session.folder, columns=asked | loaded.levels)
        return loaded
