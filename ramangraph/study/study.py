"""A study: one folder with its settings, database, and report."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import replace
from functools import partial, wraps
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, Self, TypeVar, cast

from ramangraph.cypher.database import statement
from ramangraph.cypher.library import resolved
from ramangraph.loaders.layout import Layout, Paths, listed
from ramangraph.server.local import Address
from ramangraph.spectra.errors import RamangraphError
from ramangraph.study.cluster import on_cluster
from ramangraph.study.request import Request
from ramangraph.study.session import Session

if TYPE_CHECKING:
    import pandas as pd

    from ramangraph.gds_jobs.workspace import Workspace
    from ramangraph.spectra.calibration import Calibration
    from ramangraph.study.cohorts.reader import Reader
    from ramangraph.study.consent import Forgotten
    from ramangraph.study.loaded import Loaded
    from ramangraph.study.settings import Settings

_Method = TypeVar("_Method", bound=Callable[..., Any])


def _command(method: _Method) -> _Method:
    """It runs on the cluster, if there is one, and is repeated after a passing fault."""

    @wraps(method)
    def command(study: "Study", /, *arguments: Any, **keywords: Any) -> Any:
        with on_cluster(study._scheduler):
            return study._session.retried(lambda: method(study, *arguments, **keywords))

    return cast(_Method, command)


class Study:
    """A method per command. Each starts the database and stops it again; `with Study(...)` keeps it running.

    Args:
        folder: made by the first `load`.
        uri: a Neo4j of your own, in place of the local one. The NEO4J_* variables are read too.
        database: its database, if not the default one.
        scheduler: the address of a Dask scheduler, whose workers then do the heavy work.
        progress: called with a task's name, how much of it is done, and how much there is.
    """

    def __init__(
        self,
        folder: Path | str = "study",
        *,
        uri: str | None = None,
        database: str | None = None,
        scheduler: str | None = None,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> None:
        self.folder = Path(folder).absolute()
        self._progress = progress or (lambda task, done, total: None)
        self._session, self._blocks = Session(self.folder, uri, database, self._progress), list[ExitStack]()
        self._scheduler = scheduler

    def open(self) -> Self:
        """Keep the database running, from its first use until `close`, as `with` does."""
        self._blocks.append(block := ExitStack())
        block.enter_context(self._session.held())
        return self

    def close(self) -> None:
        if self._blocks:
            self._blocks.pop().close()

    def __enter__(self) -> Self:
        return self.open()

    def __exit__(self, *error: object) -> None:
        self.close()

    @property
    def settings(self) -> "Settings":
        """study.toml as it is now."""
        from ramangraph.study.settings import read_settings

        return read_settings(self.folder)

    @property
    def report(self) -> Path:
        return self.folder / "report" / "report.html"

    def demo(self, *, seed: int = 0, model: str | None = None) -> dict[str, Any]:
        """Simulate a cohort and analyze it."""
        from ramangraph.loaders.writing import write_spectra
        from ramangraph.spectra.simulation import DEMO_FILE, demo_cohort

        file = self.folder / DEMO_FILE
        if self.settings.id and not file.exists():
            raise RamangraphError(f"{self.folder} holds a real study. Give the demo another folder with --study.")
        if not file.exists():
            write_spectra(demo_cohort(), file)
        return self.analyze(file, target="diagnosis", seed=seed, model=model)

    @_command
    def load(
        self,
        paths: Paths = (),
        *,
        dry_run: bool = False,
        levels: Mapping[str, str] | None = None,
        **layout: Any,
    ) -> "Loaded":
        """Read files, folders and archives into the study. Keywords are the fields of `loaders.layout.Layout`.

        Bad files are listed in the result's `failures`, and the others load. With only `metadata`, the sheet
        corrects what is stored. `levels` moves columns to the patient, the surface or the spectrum.
        """
        from ramangraph.study.loaded import Loaded
        from ramangraph.study.loading import read_files, store_files
        from ramangraph.study.misfits import refuse_misfits

        options = Layout(**layout)
        if not paths and (dry_run or not (options.metadata or levels)):
            raise RamangraphError("Name files or folders to load, or a corrected sheet with --metadata.")
        intake = read_files(self._session, listed(paths), options)
        if dry_run or (intake.failures and not intake.sources):
            refuse_misfits(intake)
            return Loaded.of(intake)
        return store_files(self._session, intake, options, levels or {})

    @_command
    def analyze(
        self,
        paths: Paths,
        target: str,
        *,
        levels: Mapping[str, str] | None = None,
        on_loaded: Callable[["Loaded"], None] = lambda loaded: None,
        **options: Any,
    ) -> dict[str, Any]:
        """Load, run, evaluate and report, with the options of `load` and `evaluate`. Returns the results."""
        from ramangraph.study.loading import read_files, store_files
        from ramangraph.study.running import evaluate
        from ramangraph.study.targets import check_before_loading

        request = self._request(target, options)
        layout = replace(Layout(**options), independent=True) if request.group else Layout(**options)
        intake = read_files(self._session, listed(paths), layout)
        if intake.failures and not intake.sources:
            raise RamangraphError(str(intake.failures[0]))
        if not self.settings.id:
            check_before_loading(intake, request)
        with self._session.held():
            on_loaded(loaded := store_files(self._session, intake, layout, levels or {}))
            del intake  # gigabytes, in a large study
            if not (loaded.added or loaded.updated or loaded.unchanged or loaded.duplicates):
                raise RamangraphError("None of the files was loaded, so no report was written.")
            return evaluate(self._session, replace(request, unread_files=len(loaded.failures)), every_job=True)

    @_command
    def evaluate(self, target: str, *, test: Paths = (), **options: Any) -> dict[str, Any]:
        """Score the models on held-out patients, or on the separate cohort `test`, and write the report.

        Keywords are the fields of `study.request.Request`, and the options of `load` for the files of `test`.
        """
        from ramangraph.study.running import evaluate

        request = self._request(target, options)
        files = tuple(str(Path(path).absolute()) for path in listed(test))
        layout = {
            name: str(Path(v).absolute()) if name in ("metadata", "axis") else v for name, v in options.items() if v
        }
        Layout(**options)
        if layout and not files:
            raise RamangraphError(f"--{min(layout)} describes the files of --test. To change the study, use load.")
        return evaluate(self._session, replace(request, test=files, layout=layout), every_job=False)

    @_command
    def train(self, target: str, out: Path | str, **options: Any) -> dict[str, Any]:
        """Validate one model, fit it to every patient, and save it. Returns its validated score and findings."""
        from ramangraph.study.training import train

        request = self._request(target, options)
        if options:
            raise TypeError(f"train() got an unexpected keyword argument {min(options)!r}")
        with self._workspace() as workspace:
            return train(self.folder, workspace, self.settings, request, Path(out))

    @_command
    def unmix(
        self,
        references: Paths = (),
        *,
        out: Path | str | None = None,
        background: Paths = (),
        blanks: Paths = (),
        **options: Any,
    ) -> "pd.DataFrame":
        """Store references and each stored spectrum's amounts of them. See `ramangraph.unmix`.

        With no `references`, the stored ones serve. Settings that are given go into study.toml.
        """
        from ramangraph.study.amounts import unmix_study

        with self._workspace() as workspace:
            files = listed(references), listed(background), listed(blanks)
            return unmix_study(self.folder, workspace, files, options, Path(out) if out else None)

    @staticmethod
    def predict(model: Path | str, paths: Paths, **options: Any) -> "pd.DataFrame":
        """See `ramangraph.predict`."""
        from ramangraph.study.prediction import predict

        return predict(model, paths, **options)

    @_command
    def run(self, *jobs: str) -> list[str]:
        """Load what is new in the inbox, then run the stale ones of these jobs, or of all. Returns those that ran."""
        from ramangraph.study.running import run

        return run(self._session, jobs)

    @_command
    def status(self) -> dict[str, Any]:
        """Counts, the columns' levels, and for each job why it is `stale` (or None) and its `last` run."""
        from ramangraph.cypher.runs import consistently
        from ramangraph.study.running import status

        with self._session.reading(read_only=True) as database:
            return consistently(database, partial(status, self._session, database))

    def query(self, cypher: str, /, *, write: bool = False, **parameters: Any) -> list[dict[str, Any]]:
        """The rows of Cypher, or of one of the named queries. It can only read, unless `write`."""

        def rows() -> list[dict[str, Any]]:
            with self._session.writing() if write else self._session.reading(read_only=True) as database:
                found = database.plain_rows(*resolved(cypher, parameters))
                if write:
                    database.run(statement("schema.update_study"), properties={})
                return found

        return rows() if write else self._session.retried(rows)

    @_command
    def cohort(
        self, *filters: str, save: str | None = None, out: Path | str | None = None, yes: bool = False
    ) -> "pd.DataFrame":
        """The patients who pass filters such as "age > 60", or those of a saved cohort. `attrs` holds the `cypher`.

        It takes a `yes` to `save` over another cohort.
        """
        from ramangraph.cypher.catalog import files_read
        from ramangraph.loaders.writing import check_not_an_input, write_table

        with self._fresh_reader() as reader, self._session.reading() as database:
            table = reader.select(filters)
            if out:
                check_not_an_input(Path(out), files_read(database))
                write_table(table, out)
            if save is not None:
                reader.save(save, filters, replace=yes)
        return table.infer_objects()

    @_command
    def compare(
        self, first: str | Sequence[str], second: str | Sequence[str] = (), *, band: float | None = None
    ) -> dict[str, Any]:
        """Two cohorts' characteristics, mean spectra and differing bands. By default the second is everybody else."""
        with self._fresh_reader() as reader:
            first, second = ([cohort] if isinstance(cohort, str) else cohort for cohort in (first, second))
            return reader.compare(first, second, band)

    def reader(self, seconds: float | None = None) -> "Reader":
        """Saved cohorts and single patients, from the stored summaries as they are."""
        from ramangraph.study.cohorts.reader import Reader

        return Reader(self._session, seconds)

    def figures(self, out: Path | str | None = None, *, formats: Sequence[str] = (), width: float = 85) -> list[Path]:
        """Write the report's figures, `width` mm wide, with their numbers. It needs no database and no browser."""
        from ramangraph.report.drawing import export_figures
        from ramangraph.report.page import FORMATS

        folder, progress = self.report.parent, partial(self._progress, "Drawing figures")
        return export_figures(folder, Path(out or folder / "figures"), formats or FORMATS, width, progress)

    def preview(self, paths: Paths = (), *, out: Path | str | None = None, **layout: Any) -> Path:
        """Draw a few of the files' spectra, or of the study's, as study.toml would clean them. Returns the page."""
        from ramangraph.report.page import write_preview
        from ramangraph.study import previews

        settings, file = self.settings, Path(out or self.report.with_name("preview.html"))
        if file.suffix.lower() != ".html":
            raise RamangraphError(f"{file} must end in .html.")
        if paths:
            raw = previews.from_files(paths, Layout(**layout))
        else:
            with self._workspace() as workspace:
                raw = previews.from_study(workspace)
        write_preview(
            file, [previews.cleaned_stages(*each, settings.cleaning) for each in raw], settings.cleaning.described()
        )
        return file

    @_command
    def backup(self, file: Path | str) -> Path:
        """Write the whole study as one file."""
        from ramangraph.study.backups import backup

        backup(self._session, Path(file))
        return Path(file)

    @_command
    def restore(self, file: Path | str, *, yes: bool = False) -> Path | None:
        """Make this folder the study of a backup. With `yes` an existing one is moved aside, and is returned."""
        from ramangraph.study.backups import restore

        return restore(self._session, Path(file), yes)

    def forget(self, patient: str) -> "Forgotten":
        """Remove a patient for good. The result says what was marked, and what could not be reached."""
        from ramangraph.study.consent import forget

        return forget(self._session, patient)

    @_command
    def export(self, what: str, out: Path | str) -> list[Path]:
        """Write `raw` or `cleaned` spectra, `peaks`, `features` or `bands` as CSV or Parquet. Returns the files."""
        from ramangraph.study.exporting import EXPORTS, export

        if what not in EXPORTS:
            raise RamangraphError(f"There is nothing called {what!r} to export. Choose {', '.join(EXPORTS)}.")
        with self._workspace() as workspace:
            return export(workspace, what, Path(out))

    @_command
    def annotate(
        self, paths: Paths, column: str, *, labels: Mapping[str, str] | None = None, map_name: str | None = None
    ) -> dict[str, int]:
        """Label maps' pixels from GeoJSON files, or from mask images whose values or colours `labels` names."""
        from ramangraph.study.annotating import annotate

        return annotate(self._session, [Path(path) for path in listed(paths)], column, labels or {}, map_name)

    @_command
    def calibrate(self, path: Path | str, standard: str, *, date: str | None = None, **layout: Any) -> "Calibration":
        """Store an axis correction from a measured standard. The instrument and date default to the file's own."""
        from ramangraph.cypher.catalog import nodes
        from ramangraph.cypher.loading import save_calibration
        from ramangraph.study.standards import measured_calibration, on_stored_instrument

        calibration = measured_calibration(Path(path), standard, date, Layout(**layout))
        with self._session.writing() as database:
            calibration = on_stored_instrument(calibration, [node["name"] for node in nodes(database, "Instrument")])
            save_calibration(database, calibration)
        return calibration

    def serve(self, on_ready: Callable[[Address], None] = lambda address: None, stop: Event | None = None) -> None:
        """Keep the database and Neo4j Browser up, and run the schedule, until `stop` is set or on Ctrl-C."""
        from ramangraph.study.schedule import serve

        _ = self.settings  # a bad schedule is refused before the server starts
        with self._session.held():
            on_ready(self.address())
            serve(lambda: self.settings.schedule.cron, self.run, stop or Event())

    def address(self) -> Address:
        """The database's address and login, for a driver of your own. Call it inside `with Study(...)`."""
        with self._session.held():
            return self._session.retried(self._session.address)

    def summarise(self) -> None:
        """Bring the patients' stored summaries up to date."""
        from ramangraph.gds_jobs.jobs import JOBS
        from ramangraph.gds_jobs.runner import bring_up_to_date

        with self._workspace(may_be_empty=True) as workspace:
            bring_up_to_date(workspace, [JOBS["profiles"]] if len(workspace.catalog) else [])

    @contextmanager
    def _fresh_reader(self) -> Iterator["Reader"]:
        with self._session.held():
            if (reader := self.reader()).is_stale():
                self.summarise()
            yield reader

    def _request(self, target: str, options: dict[str, Any]) -> Request:
        """Takes its own keywords out of `options`. Bad ones are refused here, before any work."""
        request = Request.taken_from(target, options)
        self.settings.requested(request.recipe, None if request.regression else request.model)
        return request

    def _workspace(self, *, may_be_empty: bool = False) -> AbstractContextManager["Workspace"]:
        from ramangraph.study.running import workspace_of

        return workspace_of(self._session, self.settings, may_be_empty=may_be_empty)
