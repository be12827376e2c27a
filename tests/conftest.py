import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings
from playwright.sync_api import sync_playwright

from ramangraph.cypher.database import connect
from ramangraph.server.local import local_server

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=40)
settings.load_profile("seeded")

# The tests' servers are short-lived, and Java's optimising compiler would take a core from the tests.
os.environ.setdefault("JAVA_TOOL_OPTIONS", "-XX:TieredStopAtLevel=1")

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of real instrument files and public cohorts, beside the checkout."""
    if not (SHARED / "data").is_dir():
        pytest.skip(f"the real data is not at {SHARED}")
    return SHARED


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """One real Neo4j with GDS for the whole session."""
    with local_server(tmp_path_factory.mktemp("server")) as address:
        yield address


@pytest.fixture
def database(server):
    """The session's database, emptied."""
    with connect(server) as database:
        database.run("MATCH (n) DETACH DELETE n")
        yield database


@pytest.fixture
def page():
    """A page of a real Chromium. `problems` gathers its errors, and `requests` the addresses that it fetched."""
    installed = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=installed) as browser:
        page = browser.new_page()
        page.problems, page.requests = [], []
        page.on("pageerror", lambda error: page.problems.append(str(error)))
        page.on("console", lambda message: message.type == "error" and page.problems.append(message.text))
        page.on("response", lambda response: page.requests.append(response.url))
        yield page


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI"):
        report.outcome = "failed"
        report.longrepr = f"A skip fails in CI: {report.longrepr}"
    return report
