import subprocess
import sys

import numpy as np
import pytest
import tomlkit

from ramangraph import Study
from ramangraph.loaders.writing import replacing, write_spectra
from ramangraph.spectra.simulation import simulate_cohort

QUICK = {"latents": {"steps": 30}, "clusters": {"sweeps": 30}, "evaluation": {"vae_steps": 30, "folds": 3}}


@pytest.fixture
def configure(tmp_path):
    """Change sections of the study's study.toml, as a user would."""

    def configure(folder=tmp_path / "study", **sections):
        file = folder / "study.toml"
        folder.mkdir(exist_ok=True)
        document = tomlkit.parse(file.read_text() if file.exists() else "")
        for name, values in sections.items():
            document.setdefault(name, {}).update(values)
        with replacing(file) as draft:
            draft.write_text(tomlkit.dumps(document))

    return configure


@pytest.fixture
def study(server, database, configure, tmp_path, monkeypatch):
    """An empty study on the session's server, with short training."""
    monkeypatch.setenv("NEO4J_URI", server.uri)
    monkeypatch.setenv("NEO4J_PASSWORD", server.password)
    configure(**QUICK)
    return Study(tmp_path / "study")


@pytest.fixture
def cohort():
    return simulate_cohort(18, 4, effect=0.6)


@pytest.fixture
def save(tmp_path):
    def save(spectra, name="spectra.csv"):
        write_spectra(spectra, tmp_path / name)
        return tmp_path / name

    return save


@pytest.fixture
def last_write(database):
    """The server's own number for the last transaction that changed anything."""

    def last_write():
        database.run("RETURN 1")
        return database._session.last_bookmarks().raw_values

    return last_write


@pytest.fixture
def command(tmp_path):
    """Run the command line in a process of its own, from the test's folder."""

    def command(*arguments, **options):
        line = [sys.executable, "-m", "ramangraph", *map(str, arguments)]
        done = subprocess.run(line, cwd=tmp_path, capture_output=True, text=True, timeout=600, **options)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return command


@pytest.fixture
def clinic():
    """Simulated patients with an age and a sex that have nothing to do with their diagnosis."""
    spectra = simulate_cohort(48, 3, classes=2, effect=0.6)
    rng = np.random.default_rng(0)
    spectra.meta["age"] = rng.integers(35, 90, 48).repeat(3)
    spectra.meta["sex"] = np.where(np.arange(48) // 4 % 3, "F", "M").repeat(3)
    return spectra


@pytest.fixture
def contents():
    """Every node and link of a study, in a form that does not depend on their ids."""

    def contents(study):
        nodes = "MATCH (n:!Backup) RETURN labels(n) AS labels, properties(n) AS n"
        links = "MATCH (a)-[r]->(b) RETURN [a.name, a.key, type(r), b.name, b.key] AS labels, properties(r) AS n"
        rows = [*study.query(nodes), *study.query(links)]
        return sorted(repr((row["labels"], sorted(row["n"].items()))) for row in rows)

    return contents
