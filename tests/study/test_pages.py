import io
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import httpx
import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from ramangraph import RamangraphError, Study
from ramangraph.cypher.database import connect
from ramangraph.spectra.simulation import simulate_maps
from ramangraph.web import Site

HOSTILE = "=<img src=x onerror=\"document.title='taken'\">'&#?/"
expect.set_options(timeout=30_000)


@pytest.fixture
def client():
    with httpx.Client(trust_env=False, follow_redirects=True, timeout=60) as client:
        yield client


def add_filter(editor, field, operator, value):
    editor.get_by_role("button", name="Add a filter").click()
    row = editor.locator(".row").last
    row.get_by_label("Field").select_option(field)
    row.get_by_label("Condition").select_option(operator)
    control = row.get_by_label("Value")
    (control.select_option if control.evaluate("e => e.tagName") == "SELECT" else control.fill)(value)


def test_a_clinician_compares_a_band_and_finds_similar_patients(study, clinic, save, page, server):
    study.load(save(clinic))
    study.evaluate("diagnosis", model="linear")
    study.summarise()
    older = clinic.meta[::3].query("sex == 'F' and age > 60")
    ill, well = (older[older["diagnosis"] == name] for name in ("disease A", "healthy"))
    with Site(study, port=0) as site:
        page.goto(site.link)
        assert "token" not in page.url
        expect(page.get_by_text("48 patients", exact=True)).to_be_visible()
        expect(page.get_by_text("results are out of date")).to_be_visible()
        assert "not a diagnostic device" in page.inner_text("footer")

        page.get_by_role("link", name="Build a cohort").click()
        expect(page.get_by_role("heading", name="48 of 48 patients")).to_be_visible()
        for given in (("sex", "=", "F"), ("age", ">", "60"), ("diagnosis", "=", "disease A")):
            add_filter(page.locator(".editor"), *given)
        expect(page.get_by_role("heading", name=f"{len(ill)} of 48 patients")).to_be_visible()
        page.get_by_label("Name of the cohort").fill("Older women")
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", name="Older women")).to_be_visible()
        with page.expect_download() as download:
            page.get_by_role("link", name="Download CSV").click()
        assert pd.read_csv(download.value.path())["patient"].tolist() == ill["patient"].tolist()
        assert (
            len(study.query(page.locator("#part pre").text_content())) == len(study.cohort("older women")) == len(ill)
        )

        page.get_by_role("link", name="Compare with others").click()
        page.get_by_role("button", name="Start from A").click()
        page.get_by_role("group", name="Cohort B").get_by_label("Value").last.select_option("healthy")
        expect(page.get_by_role("heading", name=f"{len(ill)} patients in A, {len(well)} in B")).to_be_visible()
        page.get_by_label("Look at one band").fill("1157")
        expect(page.get_by_text("Higher in A.")).to_be_visible()
        page.get_by_label("Look at one band").fill("1003")
        expect(page.get_by_text("Candidates: Phenylalanine?")).to_be_visible()
        page.reload()
        expect(page.locator(".plot .svg-container")).to_have_count(3)

        page.get_by_role("link", name="cohort A").click()
        page.get_by_role("link", name=ill["patient"].iat[0]).click()
        expect(page.locator(".verdict")).to_contain_text("disease A, with a model score")
        assert page.get_by_role("region", name="Patients").get_by_text("disease A").count() == 5
        expect(page.locator(".plot .svg-container")).to_have_count(2)
        page.goto(f"{site.origin}/report")
        expect(page.locator(".plot .svg-container").first).to_be_visible()
        page.goto(f"{site.origin}/researchers")
        assert server.password not in page.content()
    assert not page.problems and {urlsplit(url).netloc for url in page.requests} == {urlsplit(site.origin).netloc}


def test_a_filter_can_be_made_with_the_keyboard_alone(study, clinic, save, page):
    study.load(save(clinic))
    with Site(study, port=0) as site:
        page.goto(site.link.replace("/?", "/cohort?"))
        for key in ("Tab", "Enter", "Tab", "Enter", "s", "e", "Tab", "Tab", "M"):
            page.keyboard.press(key)
        expect(page.get_by_role("status")).to_have_text("16 of 48 patients")


def test_names_stay_text_and_maps_are_drawn(study, save, page, client):
    maps = simulate_maps(6, 8, classes=2)
    maps.meta["patient"] = maps.meta["patient"].replace("SIM001", HOSTILE)
    maps.meta["<b>kind</b>"] = np.where(maps.meta["diagnosis"] == "healthy", HOSTILE, "plain")
    study.load(save(maps, "<i>'file.csv"))
    study.cohort(f"<b>kind</b> = {HOSTILE}", save="<u>" + HOSTILE)
    with Site(study, port=0) as site:
        page.goto(site.link)
        page.get_by_role("link", name="<u>" + HOSTILE).click()
        expect(page.get_by_role("heading", name="3 of 6 patients")).to_be_visible()
        page.get_by_role("link", name="Compare with others").click()
        page.get_by_label("Look at one band").fill("1003")
        page.locator(".measure .point").first.hover(force=True)
        expect(page.locator(".hovertext")).to_contain_text("<img src=x")
        assert HOSTILE in page.inner_text("#characteristics")
        page.get_by_role("link", name="cohort A").click()
        page.get_by_role("link", name=HOSTILE, exact=True).click()
        expect(page.get_by_role("heading", name=HOSTILE)).to_be_visible()
        assert "<i>'file.csv" in page.inner_text("main") and "taken" not in page.title() and not page.problems
        assert page.eval_on_selector_all("img", "all => all.map(image => image.naturalWidth)") == [8, 8]
        client.get(site.link)
        assert pd.read_csv(io.BytesIO(client.get(f"{site.origin}/cohort.csv").content))["patient"][0] == "'" + HOSTILE


def test_nothing_is_served_without_the_login_the_host_and_the_origin(study, clinic, save, client, last_write):
    study.load(save(clinic))
    study.summarise()
    paths = (
        "/",
        "/cohort",
        "/part/cohort",
        "/cohort.csv",
        "/compare.csv",
        "/part/jobs",
        "/report",
        "/patient?id=SIM001",
    )
    with Site(study, port=0, public_url="https://raman.example") as site:
        local = f"http://127.0.0.1:{site.port}"
        token, before = site.link.split("=")[1], last_write()
        assert {client.get(local + path).status_code for path in (*paths, "/?token=wrong")} == {401}
        assert "SIM0" not in client.get(f"{local}/guide").text
        proxied = client.get(f"{local}/?token={token}", headers={"Host": "raman.example"}, follow_redirects=False)
        assert proxied.headers["location"] == "https://raman.example/" and "Secure" in proxied.headers["set-cookie"]
        form = {"token": token, "destination": "//elsewhere.example"}
        away = client.post(f"{local}/login", data=form, headers={"Origin": local}, follow_redirects=False)
        assert away.headers["location"].startswith(local + "/") and "HttpOnly" in away.headers["set-cookie"]

        assert client.get(f"{local}/cohort.csv").status_code == 200
        assert client.get(f"{local}/cohort.csv", headers={"Host": "elsewhere.example"}).status_code == 400
        assert client.get(f"{local}/cohort.csv", headers={"Origin": "http://127.0.0.1:1"}).status_code == 403
        for headers in ({}, {"Origin": "https://elsewhere.example"}, {"Origin": "null"}):
            assert client.post(f"{local}/cohort/save", data={"name": "x"}, headers=headers).status_code == 403
        for path in (
            "/patient?id=nobody",
            "/patient?id=",
            "/patient",
            "/part/compare?a=sex=F&band=nan",
            "/cohort?where=?",
        ):
            assert client.get(local + path).status_code == 400, path
        assert last_write() == before
        with pytest.raises(RamangraphError, match="another --port"), Site(study, port=site.port):
            pass
    with pytest.raises(RamangraphError, match="behind TLS"):
        Site(study, host="0.0.0.0")


def test_a_slow_query_is_stopped(server):
    with connect(server, read_only=True, seconds=0.1) as database, pytest.raises(RamangraphError, match="time limit"):
        database.run("UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN sum(a * b % 7)")


def test_readers_get_whole_answers_while_jobs_replace_the_results(study, clinic, save, configure, client):
    study.load(save(clinic))
    study.summarise()

    def jobs():
        for window in (14, 16, 18):
            configure(cleaning={"smooth_window": window})
            Study(study.folder).run("profiles")

    with Site(study, port=0) as site, ThreadPoolExecutor(7) as pool:
        client.get(site.link)
        running = pool.submit(jobs)

        def read(_):
            answers = []
            while not (running.done() and answers):
                answers.append(client.get(f"{site.origin}/part/compare?a=sex=F&b=sex=M&b=quality>0").text)
            return all("32 patients in A, 16 in B" in text for text in answers)

        assert all(pool.map(read, range(6))) and running.result() is None


def test_browser_plays_the_guide_and_runs_its_query(study, clinic, save, page, server, monkeypatch):
    study.load(save(clinic))
    monkeypatch.setattr(study, "address", lambda: server)
    with Site(study, port=0) as site:
        page.goto(site.link.replace("/?", "/researchers?"))
        page.goto(page.get_by_role("link", name="Open Neo4j Browser").get_attribute("href"))
        page.get_by_test_id("password").fill(server.password)
        page.get_by_test_id("connect").click()
        page.get_by_text("You are connected").first.wait_for()
        page.get_by_text("Exploring a ramangraph study").first.wait_for()
        page.get_by_test_id("nextSlide").first.click()
        for start, outcome in ((":param", "Successfully set"), ("MATCH (p:Patient)", '"disease A"')):
            page.locator(".runnable", has_text=start).first.click()
            page.get_by_test_id("editor-Run").first.click()
            page.get_by_text(outcome).first.wait_for()
