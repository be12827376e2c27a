"""One function for each address. All that they show comes from `Study`."""

import json
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, FastAPI, Form, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse, PlainTextResponse, RedirectResponse
from fastapi.staticfiles import StaticFiles

from ramangraph.cypher.library import library
from ramangraph.loaders.writing import csv_bytes
from ramangraph.spectra.errors import RamangraphError
from ramangraph.study.cohorts.reader import Reader
from ramangraph.study.study import Study
from ramangraph.web.guard import Guard
from ramangraph.web.rendering import link, page

Filters = Annotated[list[str], Query(default_factory=list)]
Text = Annotated[str, Form()]
_ROWS_SHOWN = 200


def application(study: Study, reader: Reader, guard: Guard, guide: str) -> FastAPI:
    app = FastAPI(
        openapi_url=None, telemetry={"tracing": False, "metrics": False, "logs": False}
    )  # addresses name patients
    app.middleware("http")(guard)

    @app.exception_handler(RamangraphError)
    @app.exception_handler(RequestValidationError)
    def problem(request: Request, error: Exception) -> Response:
        message = str(error) if isinstance(error, RamangraphError) else "Part of this address or form cannot be read."
        return page("problem.html", 400, message=message, is_part=request.url.path.startswith("/part/"))

    @app.post("/login")
    def login(request: Request, token: Text = "", destination: Text = "/") -> Response:
        return guard.logged_in(request, token, destination)

    @app.get("/static/plotly.js")
    def plotly() -> Response:
        file = str(files("plotly") / "package_data/plotly.min.js")
        return FileResponse(file, media_type="text/javascript", headers={"Cache-Control": "max-age=86400"})

    @app.get("/health")
    def health() -> Response:
        try:
            reader.saved()
        except RamangraphError:
            return PlainTextResponse("The database does not answer.", 503)
        return PlainTextResponse("ok")

    app.post("/logout")(guard.logged_out)
    app.mount("/static", StaticFiles(directory=Path(__file__).with_name("static")))
    app.include_router(_study_pages(study, reader, guide))
    app.include_router(_cohort_pages(reader))
    return app


def _study_pages(study: Study, reader: Reader, guide_address: str) -> APIRouter:
    pages = APIRouter()

    @lru_cache(1)
    def jobs_at(state: str) -> Any:
        """It reads every spectrum's node, so it is kept until the study changes."""
        return study.status()["jobs"]

    @pages.get("/")
    def home() -> Response:
        file = study.report.with_name("results.json")
        results = json.loads(file.read_text(encoding="utf-8")) if file.exists() else None
        return page("study.html", name=study.folder.name, results=results, **reader.overview())

    @pages.get("/part/jobs")
    def jobs() -> Response:
        overview = reader.overview()
        return page("jobs.html", jobs=jobs_at(repr([overview["state"], study.settings])), history=overview["history"])

    @pages.get("/report")
    def report() -> Response:
        if not study.report.exists():
            raise RamangraphError("There is no report yet.")
        # The report carries a stricter policy of its own.
        return Response(
            study.report.read_bytes(),
            media_type="text/html",
            headers={"Content-Security-Policy": "frame-ancestors 'none'"},
        )

    @pages.get("/researchers")
    def researchers() -> Response:
        browser = study.address().browser_link
        return page(
            "researchers.html",
            browser=browser and browser + "&" + link("", cmd="play", arg=guide_address)[1:],
            guide=guide_address,
            queries=library(),
        )

    @pages.api_route("/guide", methods=["GET", "OPTIONS"])
    def guide() -> Response:
        """Browser fetches it from another port."""
        response = page("guide.html", queries=library())
        response.headers.update({"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "*"})
        return response

    return pages


def _cohort_pages(reader: Reader) -> APIRouter:
    pages = APIRouter()

    @pages.get("/cohort")
    def cohort(where: Filters) -> Response:
        choices, (filters,) = reader.choices(where)
        name = where[0] if len(where) == 1 and where[0] in choices["saved"] else ""
        return page("cohort.html", choices=choices, filters=filters, name=name)

    @pages.get("/part/cohort")
    def patients(where: Filters) -> Response:
        table = reader.select(where)
        rows = table.head(_ROWS_SHOWN).to_dict("records")
        return page("patients.html", rows=rows, count=len(table), is_stale=reader.is_stale(), **table.attrs)

    @pages.get("/cohort.csv")
    def download_cohort(where: Filters) -> Response:
        return _download(reader.select(where), "cohort.csv")

    @pages.post("/cohort/save")
    def save(where: Annotated[list[str], Form(default_factory=list)], name: Text = "", opened: Text = "") -> Response:
        return RedirectResponse(link("/cohort", where=reader.save(name, where, replace=name == opened)), 303)

    @pages.post("/cohort/delete")
    def delete(name: Text) -> Response:
        reader.delete(name)
        return RedirectResponse("/cohort", 303)

    @pages.get("/compare")
    def compare(a: Filters, b: Filters, band: float | None = None) -> Response:
        choices, filters = reader.choices(a, b)
        return page("compare.html", choices=choices, filters=filters, band=band)

    @pages.get("/part/compare")
    def comparison(a: Filters, b: Filters, band: float | None = None) -> Response:
        found = reader.compare(a, b, band) if a else None
        return page("comparison.html", found=found, a=a, b=b, band=band, is_stale=reader.is_stale())

    @pages.get("/compare.csv")
    def download_bands(a: Filters, b: Filters) -> Response:
        bands = [
            {name: band[name] for name in ("center", "low", "high", "higher_in", "effect", "p", "q")}
            | dict(zip(("effect_low", "effect_high"), band["interval"], strict=True))
            | {"candidates": "; ".join(dict.fromkeys(row["molecule"] for row in band["candidates"]))}
            for band in reader.compare(a, b, None)["bands"]
        ]
        if not bands:
            raise RamangraphError("There are too few patients to test any band.")
        return _download(pd.DataFrame(bands), "bands.csv")

    @pages.get("/patient")
    def patient(name: Annotated[str, Query(alias="id")], band: float | None = None) -> Response:
        return page("patient.html", **reader.patient(name, band))

    return pages


def _download(table: pd.DataFrame, name: str) -> Response:
    return Response(
        csv_bytes(table), media_type="text/csv", headers={"Content-Disposition": f"attachment; filename={name}"}
    )
