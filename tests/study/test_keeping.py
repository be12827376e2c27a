import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import ramangraph
from ramangraph import RamangraphError, Study
from ramangraph.cypher import copying
from ramangraph.spectra.simulation import simulate_cohort
from ramangraph.study.settings_format import FORMAT

VERSIONS = sorted(Path(__file__).with_name("versions").glob("*.tar.xz"))


def files_of(folder):
    names = (path.relative_to(folder) for path in folder.rglob("*") if path.is_file())
    return {
        name: (folder / name).read_bytes()
        for name in names
        if name.parts[0] not in ("neo4j", "server.json") and name.suffix != ".lock"
    }


def test_a_backup_moves_the_whole_study_to_another_server(study, cohort, save, contents, tmp_path, monkeypatch):
    study.load(save(cohort))
    study.run()
    study.cohort("diagnosis = healthy", save="controls")
    study.evaluate("diagnosis", model="linear")
    study.train("diagnosis", tmp_path / "a.model", model="linear")
    study.query(
        "CREATE (:`My note` {at: point({x: 1, y: 2}), on: date('2026-02-03'), took: duration('P1DT2S')})", write=True
    )
    study.run()
    before, file = contents(study), study.backup(tmp_path / "study.backup")

    data = file.read_bytes()
    for damaged in (data[:-1], data[: len(data) // 2], data[:10] + bytes([data[10] ^ 1]) + data[11:], b""):
        (tmp_path / "bad").write_bytes(damaged)
        with pytest.raises(RamangraphError, match="damaged"):
            study.restore(tmp_path / "bad", yes=True)
    with pytest.raises(RamangraphError, match="is not empty"):
        study.restore(file)
    with pytest.raises(RamangraphError, match="holds a study"):
        Study(tmp_path / "new").restore(file)
    with pytest.raises(RamangraphError, match="is not a backup"):
        study.backup(tmp_path / "spectra.csv")
    assert contents(study) == before and not (tmp_path / "new").exists()

    monkeypatch.delenv("NEO4J_URI")
    with Study(tmp_path / "new") as restored:
        restored.restore(file)
        assert contents(restored) == before and restored.address().uri != study.address().uri
        assert files_of(restored.folder) == files_of(study.folder) and restored.run() == []
        assert len(restored.cohort("controls")) == 6 and (restored.folder / "models/a.model").exists()
        raw = ramangraph.read(*restored.export("raw", tmp_path / "raw.parquet"))
        assert raw.intensities.tobytes() == cohort.intensities.tobytes()
        with pytest.raises(RamangraphError, match="Another command is using"):
            Study(restored.folder).restore(file, yes=True)


def test_a_restore_that_was_cut_short_is_refused_until_repeated(study, cohort, save, contents, tmp_path, monkeypatch):
    study.load(save(cohort))
    before, file = contents(study), study.backup(tmp_path / "study.backup")
    with monkeypatch.context() as patch:
        groups = copying._groups
        patch.setattr(copying, "_groups", lambda *given: (1 / 0 if n > 3 else g for n, g in enumerate(groups(*given))))
        with pytest.raises(ZeroDivisionError):
            study.restore(file, yes=True)
    with pytest.raises(RamangraphError, match="cut short"):
        study.status()
    assert (study.restore(file, yes=True) / "study.toml").exists() and contents(study) == before


def test_a_restore_does_not_bring_back_a_patient_who_has_withdrawn(study, cohort, save, tmp_path):
    study.load(save(cohort))
    file = study.backup(tmp_path / "study.backup")
    study.forget("SIM001")
    aside = study.restore(file, yes=True)
    assert study.status()["patients"] == 17
    (study.folder / "notes.txt").write_text("SIM002 rang")
    unreached = " ".join(study.forget("SIM002").unreached)
    assert all(str(path) in unreached for path in (file, aside, study.folder / "notes.txt"))


def test_a_forgotten_patient_leaves_no_trace_in_the_folder(cohort, save, configure, tmp_path, command):
    cohort.meta["patient"] = cohort.meta["patient"].replace("SIM004", "Quixote")
    cohort.meta["remark"] = np.where(
        cohort.meta["patient"] == "Quixote", "tilts at windmills, and takes them for giants; " * 3, "none"
    )
    theirs = (cohort.meta["patient"] == "Quixote").to_numpy()
    own, shared = save(cohort[12:14], "inbox/Quixote.csv"), save(cohort[np.r_[:12, 14:72]], "inbox/all.csv")
    configure(schedule={"inbox": "../inbox", "settle_seconds": 0}, latents={"steps": 30}, evaluation={"folds": 2})
    traces = [b"Quixote", b"quixote", b"windmills", *(row[100:104].tobytes() for row in cohort.intensities[theirs])]

    def found_in(folder):
        data = [path.read_bytes() for path in folder.rglob("*") if path.is_file()]
        return [trace for trace in traces if any(trace in each for each in data)]

    with Study(tmp_path / "study") as study:
        study.run()
        study.cohort("patient = quixote", "patient = SIM001", save="two")
        study.evaluate("diagnosis", model="linear", cohort="patient != SIM002")
        study.figures(study.folder / "paper", formats=["svg"])
        study.preview(own, out=study.folder / "mine.html")
        study.train("diagnosis", tmp_path / "linear.model", model="linear")
        study.train("diagnosis", tmp_path / "graph.model", model="graph_trees")
        study.backup(tmp_path / "old.backup")
        assert found_in(study.folder) == traces
        assert "--yes" in command("forget", "Quixote").stderr
        assert "Another command" in command("forget", "Quixote", "--yes").stderr
        with pytest.raises(RamangraphError, match="no patient 'Sancho'"):
            study.forget("Sancho")

        done = study.forget("QUIXOTE")
        assert found_in(study.folder) == [] and done.spectra == 4
        unreached = " ".join(done.unreached)
        assert all(str(file) in unreached for file in (own, shared, tmp_path / "old.backup", tmp_path / "graph.model"))
        assert done.deleted == [study.folder / "models/graph.model"]
        assert "withdrawn their consent" in study.report.read_text(encoding="utf-8")
        assert "withdrawn their consent" in command("predict", "linear.model", shared).stdout

        assert "report" in study.run() and study.status()["patients"] == 17
        assert "has withdrawn" in study.load(own).notes[0]
        assert study.cohort("two")["patient"].tolist() == ["SIM001"]
        assert "withdrawn" not in study.report.with_name("results.json").read_text()
        raw = ramangraph.read(*study.export("raw", tmp_path / "raw.parquet"))
        assert raw.intensities.tobytes() == cohort.intensities[~theirs].tobytes()
    assert found_in(study.folder) == []


@pytest.mark.parametrize("archive", VERSIONS, ids=lambda path: path.name)
def test_a_study_and_a_model_of_each_version_open(archive, save, tmp_path):
    shutil.unpack_archive(archive, tmp_path, filter="data")
    found = ramangraph.predict(tmp_path / "diagnosis.model", tmp_path / "simulated.csv")
    pd.testing.assert_frame_equal(
        found.iloc[:, :4], pd.read_csv(tmp_path / "answers.csv").iloc[:, :4], check_dtype=False, atol=1e-4
    )
    with Study(tmp_path / "study") as study:
        assert study.settings.format == FORMAT and "amounts" in study.settings.evaluation.compare
        status = study.status()
        assert status["patients"] == 8 and not any(status["jobs"][name]["stale"] for name in ("quality", "features"))
        raw = ramangraph.read(*study.export("raw", tmp_path / "raw.parquet"))
        assert raw.intensities.tobytes() == ramangraph.read(tmp_path / "simulated.csv").intensities.tobytes()
        assert len(study.cohort("diagnosis = healthy", save="controls")) == 4
        assert study.reader().patient("SIM001", None)["predictions"][0]["label"] == "healthy"
        study.load(save(simulate_cohort(9, 2, classes=2, axis=raw.axis, seed=1)[16:], "new.csv"))
        assert study.run("report") == ["quality", "report"]


def test_later_formats_are_refused(study, cohort, save, tmp_path):
    study.load(save(cohort))
    study.train("diagnosis", model := tmp_path / "model", model="linear")
    with safe_open(model, "numpy") as file:
        header = file.metadata()
    save_file(load_file(model), tmp_path / "later", header | {"ramangraph": "99"})
    with pytest.raises(RamangraphError, match="later release"):
        ramangraph.predict(tmp_path / "later", tmp_path / "spectra.csv")
    file = study.folder / "study.toml"
    file.write_text(file.read_text().replace(f"format = {FORMAT}", "format = 99\nnew_thing = 1"))
    for command in (study.status, lambda: study.query("RETURN 1")):
        with pytest.raises(RamangraphError, match=r"format 99.*Upgrade"):
            command()
