"""A study: one folder with its settings, database, and report."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from threading import Event
from typing import TYPE_CHECKING, Any, Self

from ramangraph.cypher.database import user_query
from ramangraph.loaders.layout import Layout, Paths, listed
from ramangraph.server.local import Address
from ramangraph.spectra.errors import RamangraphError
from ramangraph.study.request import Request
from ramangraph.study.session import Session

if TYPE_CHECKING:
    import pandas as pd

    from ramangraph.gds_jobs.jobs import Job
    from ramangraph.gds_jobs.workspace import Workspace
    from ramangraph.spectra.calibration import Calibration
    from ramangraph.study.loaded import Loaded
    from ramangraph.study.settings import Settings

SMALL_STUDY = 20_000  # spectra; up to here, `analyze` runs every job

log = logging.getLogger("ramangraph")


class Study:
    """A method per command. Each starts the database and stops it again; `with Study(...)` keeps it running.

    Args:
        folder: made by the first `load`.
        uri: a Neo4j of your own, in place of the local one. The NEO4J_* variables are read too.
        progress: called with a task's name, how much of it is done, and how much there is.
    """

    def __init__(
        self,
        folder: Path | str = "study",
        *,
        uri: str | None = None,
        progress: Callable[[str, int, int], None] | None = None,
    ) -> None:
        self.folder = Path(folder).absolute()
        self._progress = progress or (lambda task, done, total: None)
        self._session, self._blocks = Session(self.folder, uri, self._progress), ExitStack()

    def __enter__(self) -> Self:
        self._blocks.enter_context(self._session.held())
        return self

    def __exit__(self, *error: object) -> None:
        self._blocks.close()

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
        from ramangraph.spectra.simulation import simulate_cohort

        file = self.folder / "simulated-cohort.csv"
        if self.settings.id and not file.exists():
            raise RamangraphError(f"{self.folder} holds a real study. Give the demo another folder with --study.")
        write_spectra(simulate_cohort(), file)
        return self.analyze(file, target="diagnosis", seed=seed, model=model)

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
            return self._evaluate(replace(request, unread_files=len(loaded.failures)), every_job=True)

    def evaluate(self, target: str, *, test: Paths = (), **options: Any) -> dict[str, Any]:
        """Score the models on held-out patients, or on the separate cohort `test`, and write the report.

        Keywords are the fields of `study.request.Request`, and the options of `load` for the files of `test`.
        """
        request = self._request(target, options)
        files = tuple(str(Path(path).absolute()) for path in listed(test))
        layout = {
            name: str(Path(v).absolute()) if name in ("metadata", "axis") else v for name, v in options.items() if v
        }
        Layout(**options)
        if layout and not files:
            raise RamangraphError(f"--{min(layout)} describes the files of --test. To change the study, use load.")
        return self._evaluate(replace(request, test=files, layout=layout), every_job=False)

    def train(self, target: str, out: Path | str, **options: Any) -> dict[str, Any]:
        """Validate one model, fit it to every patient, and save it. Returns its validated score and findings."""
        from ramangraph.gds_jobs.jobs import JOBS
        from ramangraph.gds_jobs.runner import bring_up_to_date
        from ramangraph.loaders.writing import check_not_an_input
        from ramangraph.study.model_file import save_model
        from ramangraph.study.training import trained

        settings, request = self.settings, self._request(target, options)
        if options:
            raise TypeError(f"train() got an unexpected keyword argument {min(options)!r}")
        with self._workspace(settings) as workspace:
            check_not_an_input(Path(out), (source["path"] for source in workspace.catalog.sources.values()))
            bring_up_to_date(workspace, [JOBS["quality"]])
            saved = trained(workspace, settings, request)
        save_model(saved, Path(out))
        return saved.card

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

        with self._workspace(self.settings) as workspace:
            files = listed(references), listed(background), listed(blanks)
            return unmix_study(self.folder, workspace, files, options, Path(out) if out else None)

    @staticmethod
    def predict(model: Path | str, paths: Paths, **options: Any) -> "pd.DataFrame":
        """See `ramangraph.predict`."""
        from ramangraph.study.prediction import predict

        return predict(model, paths, **options)

    def run(self, *jobs: str) -> list[str]:
        """Load what is new in the inbox, then run the stale ones of these jobs, or of all. Returns those that ran."""
        from ramangraph.gds_jobs.runner import bring_up_to_date
        from ramangraph.study.inbox import load_inbox
        from ramangraph.study.settings import create_settings

        schedule = self.settings.schedule
        if schedule.inbox:
            create_settings(self.folder)
        with self._session.held():
            problem = load_inbox(self._session, schedule) if schedule.inbox else ""
            with self._workspace(self.settings, may_be_empty=True) as workspace:
                known = self._jobs(workspace)
                if unknown := [name for name in jobs if name not in (*known, "all")]:
                    raise RamangraphError(f"There is no job {unknown[0]!r}. Choose {', '.join(known)}.")
                wanted = [job for name, job in known.items() if not jobs or name in jobs or "all" in jobs]
                ran = bring_up_to_date(workspace, wanted) if len(workspace.catalog) else []
        if problem:
            raise RamangraphError(problem)
        return ran

    def status(self) -> dict[str, Any]:
        """Counts, the columns' levels, and for each job why it is `stale` (or None) and its `last` run."""
        from ramangraph.cypher.catalog import counts, read_catalog
        from ramangraph.cypher.runs import Record
        from ramangraph.gds_jobs.jobs import why_stale
        from ramangraph.gds_jobs.workspace import Workspace

        settings = self.settings
        with self._session.reading() as database:
            workspace = Workspace(database, read_catalog(database), settings, self._progress)
            jobs = {
                name: {"stale": why_stale(job, workspace), "last": workspace.records.get(name, Record()).last}
                for name, job in (self._jobs(workspace) if len(workspace.catalog) else {}).items()
            }
            if "similarity" in workspace.records:
                jobs["similarity"]["summary"] = workspace.records["similarity"].summary
            if "inbox" in workspace.records:
                jobs["inbox"] = {"stale": None, "last": workspace.records["inbox"].last}
            return {**counts(database), "columns": workspace.catalog.levels, "jobs": jobs}

    def query(self, cypher: str, /, **parameters: Any) -> list[dict[str, Any]]:
        """The rows of a Cypher query. It cannot write."""
        with self._session.held():
            return user_query(self._session.address(), cypher, parameters)

    def export(self, what: str, out: Path | str) -> list[Path]:
        """Write `raw` or `cleaned` spectra, `peaks` or `features` as CSV or Parquet. Returns the files."""
        from ramangraph.gds_jobs.jobs import JOBS
        from ramangraph.gds_jobs.runner import bring_up_to_date
        from ramangraph.study.exporting import EXPORTS, export

        if what not in EXPORTS:
            raise RamangraphError(f"There is nothing called {what!r} to export. Choose {', '.join(EXPORTS)}.")
        with self._workspace(self.settings) as workspace:
            bring_up_to_date(workspace, [JOBS[name] for name in EXPORTS[what]])
            return export(workspace, what, Path(out))

    def annotate(
        self, paths: Paths, column: str, *, labels: Mapping[str, str] | None = None, map_name: str | None = None
    ) -> dict[str, int]:
        """Label maps' pixels from GeoJSON files, or from mask images whose values or colours `labels` names."""
        from ramangraph.study.annotating import annotate

        return annotate(self._session, [Path(path) for path in listed(paths)], column, labels or {}, map_name)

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
        from ramangraph.study.schedule import keep_schedule

        cron = self.settings.schedule.cron

        def current_cron() -> Mapping[str, str]:
            nonlocal cron
            with suppress(RamangraphError):  # study.toml may be half edited
                cron = self.settings.schedule.cron
            return cron

        def call(jobs: list[str]) -> None:
            try:
                log.info("Ran: %s", ", ".join(self.run(*jobs)) or "nothing was stale")
            except Exception as error:  # its Run node has the error, and the next time may go better
                log.error("%s", error)

        with self._session.held():
            on_ready(self._session.address())
            keep_schedule(current_cron, call, stop or Event())

    def _request(self, target: str, options: dict[str, Any]) -> Request:
        """Takes its own keywords out of `options`. Bad ones are refused here, before any work."""
        request = Request.taken_from(target, options)
        self.settings.requested(request.recipe, None if request.regression else request.model)
        return request

    def _evaluate(self, request: Request, *, every_job: bool) -> dict[str, Any]:
        from ramangraph.gds_jobs.runner import bring_up_to_date, run_job
        from ramangraph.study.reporting import report_job
        from ramangraph.study.targets import check_request, is_numeric

        settings = self.settings
        with self._workspace(settings) as workspace:
            check_request(workspace.catalog.meta, request)
            known = self._jobs(workspace)
            wanted = ["quality", *known.keys() & {"amounts"}]
            every_job = every_job and not is_numeric(workspace.catalog.meta, request)  # its report shows no other
            wanted += ["heterogeneity"] * every_job
            if every_job and len(workspace.catalog) <= SMALL_STUDY:
                wanted = [name for name in known if name != "report"]
            bring_up_to_date(workspace, [known[name] for name in wanted])
            run_job(workspace, report_job(self.folder, settings, request))
        return dict(json.loads(self.report.with_name("results.json").read_text(encoding="utf-8")))

    def _jobs(self, workspace: "Workspace") -> dict[str, "Job"]:
        """The report is a job from the first evaluation on, and repeats the last request."""
        from ramangraph.gds_jobs.jobs import JOBS
        from ramangraph.study.amounts import amounts_job
        from ramangraph.study.molecules import molecules_job
        from ramangraph.study.reporting import report_job

        jobs, record = JOBS | {"molecules": molecules_job(self.folder)}, workspace.records.get("report")
        if workspace.catalog.references:
            jobs["amounts"] = amounts_job(self.folder)
        if record is None or record.id is None:
            return jobs
        return jobs | {"report": report_job(self.folder, self.settings, Request(**record.settings["request"]))}

    @contextmanager
    def _workspace(self, settings: "Settings", *, may_be_empty: bool = False) -> Iterator["Workspace"]:
        from ramangraph.cypher.catalog import read_catalog
        from ramangraph.gds_jobs.workspace import Workspace

        with self._session.writing() as database:
            catalog = read_catalog(database)
            if not (len(catalog) or may_be_empty):
                raise RamangraphError(
                    f"The study in {self.folder} has no spectra yet. Add some with `ramangraph load`."
                )
            yield Workspace(database, catalog, settings, self._progress)
