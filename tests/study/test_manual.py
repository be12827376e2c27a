"""The manual's examples, the notebooks and the compose file."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import nbformat
import pandas as pd
import pytest
import tomlkit
import typer
from nbclient import NotebookClient

from ramangraph import Spectra, Study
from ramangraph.cli import app
from ramangraph.study.settings import read_settings

ROOT = Path(__file__).parents[2]
PAGES = {file.name: file.read_text(encoding="utf-8") for file in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))}
COMMANDS = typer.main.get_command(app).commands


def blocks(text, *languages):
    return re.findall(rf"```({'|'.join(languages)})\n(.*?)```", text, re.DOTALL)


def test_the_tutorial_runs_as_written(study, tmp_path):
    """CI points INSTALLED at an environment that holds only the built wheel and what it depends on."""
    folder = os.environ.get("INSTALLED") or str(Path(sys.executable).parent)
    env = os.environ | {"PATH": folder + os.pathsep + os.environ["PATH"]}
    for language, code in blocks(PAGES["tutorial.md"], "sh", "python"):
        line = ["bash", "-ec", code] if language == "sh" else [Path(folder, "python"), "-c", code]
        done = subprocess.run(line, cwd=tmp_path, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    answers = pd.read_csv(tmp_path / "answers.csv")
    assert answers["predicted"].tolist() == ["healthy", "disease A"] * 2
    assert json.loads(study.report.with_name("results.json").read_text())["beats_chance"]


def test_the_python_examples_run_as_written(study, configure, cohort, save, shared, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    configure(evaluation={"model": "pls_da", "compare": []})
    shutil.copy(shared / "formats/renishaw_wdf/raman_example.wdf", "map.wdf")
    shutil.copy(shared / "formats/witec_wip/Si-data.WIP", "project.wip")
    save(cohort, "spectra/all.csv")
    cohort.meta.drop_duplicates("patient").to_excel("diagnoses.xlsx", index=False)
    save(Spectra(cohort.intensities[:4], cohort.axis), "new/P1_a.csv")
    for row, name in enumerate(("isotype", "tag")):
        save(Spectra(cohort.intensities[4 * row], cohort.axis), f"pure/{name}.csv")
    save(Spectra(2 * cohort.intensities[0] + cohort.intensities[4], cohort.axis), "mixtures/one.csv")

    names = {}
    for page in (page for page in PAGES if page != "tutorial.md"):
        for _, code in blocks(PAGES[page], "python"):
            exec(code, names)
        if page == "README.md":
            study.train("diagnosis", "diagnosis.model")
    assert names["results"]["beats_chance"] and names["answers"]["predicted"].tolist() == ["healthy"]
    assert names["amounts"].loc[0, ["isotype", "tag"]].tolist() == pytest.approx([2, 1], abs=0.01)


@pytest.mark.parametrize("name", sorted(PAGES))
def test_a_pages_commands_settings_and_links_are_real(name, tmp_path):
    for _, code in blocks(PAGES[name], "sh"):
        for line in re.findall(r"^ramangraph (.*)", code, re.MULTILINE):
            command, *words = shlex.split(line, comments=True)
            assert not COMMANDS[command].make_context(command, words).args
    for _, code in blocks(PAGES[name], "toml"):
        (tmp_path / "study.toml").write_text(re.sub(r"(?m)^blank = .*", "", code), encoding="utf-8")
        assert tomlkit.parse(code).keys() <= read_settings(tmp_path).plain().keys()
    for page, anchor in re.findall(r"\]\((?:docs/)?([\w-]+\.md)?(?:#([\w-]+))?\)", PAGES[name]):
        headings = re.findall(r"^#+ (.*)", PAGES[page or name], re.MULTILINE)
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]


def test_the_manual_names_every_command_option_and_method():
    manual = "".join(PAGES.values())
    for name, command in COMMANDS.items():
        assert f"`{name}" in PAGES["commands.md"]
        assert [
            flag for option in command.params for flag in option.opts if flag[:2] == "--" and flag not in manual
        ] == []
    assert [name for name in vars(Study) if name[0] != "_" and f"`{name}" not in PAGES["commands.md"]] == []


@pytest.mark.parametrize("name", ["cohort-study", "tissue-map", "unmixing"])
def test_a_notebook_runs_and_draws(study, tmp_path, name):
    notebook = nbformat.read(ROOT / f"notebooks/{name}.ipynb", 4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    assert any("image/png" in output.get("data", ()) for cell in notebook.cells for output in cell.get("outputs", ()))


def test_the_compose_file_is_valid_and_has_no_default_password():
    tools = (["docker", "compose"], ["docker-compose"])
    found = [
        t for t in tools if shutil.which(t[0]) and not subprocess.run([*t, "version"], capture_output=True).returncode
    ]
    if not found:
        pytest.skip("Docker Compose is not installed")
    line = [*found[0], "-f", ROOT / "docker/compose.yaml", "--profile", "dask", "config", "--format", "json"]
    given = {"NEO4J_PASSWORD": "a password", "RAMANGRAPH_TOKEN": "a token", "SPECTRA": "/spectra"}
    for missing in given:
        done = subprocess.run(line, env=os.environ | given | {missing: ""}, capture_output=True, text=True)
        assert done.returncode and missing in done.stderr
    services = json.loads(subprocess.check_output(line, env=os.environ | given))["services"]
    assert {port["host_ip"] for each in services.values() for port in each.get("ports", ())} == {"127.0.0.1"}
    assert [name for name, each in services.items() if "healthcheck" not in each] == ["worker"]
    command, *words = services["pages"]["command"]
    assert COMMANDS[command].make_context(command, words).params["host"] == "0.0.0.0"
