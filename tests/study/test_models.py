import numpy as np
import pandas as pd
import pytest

import ramangraph
from ramangraph import RamangraphError, Spectra
from ramangraph.spectra.axes import crop
from ramangraph.spectra.prepared import prepare
from ramangraph.spectra.simulation import MARKERS, simulate_cohort
from ramangraph.study import model_file


@pytest.fixture
def new():
    """Other patients, on another instrument's axis."""
    return simulate_cohort(12, 4, effect=0.6, axis=np.arange(480.0, 1830, 1.6), seed=3)


@pytest.mark.parametrize("name", ["stack", "spectrum_graph_latent_trees", "selected_trees", "apollo", "gnn", "vae"])
def test_a_reloaded_model_predicts_the_same(study, cohort, new, save, configure, tmp_path, monkeypatch, name):
    configure(evaluation={"folds": 2}, cleaning={"emsc": name == "selected_trees"})
    study.load(save(cohort))
    kept, write = [], model_file.save_model
    monkeypatch.setattr(
        "ramangraph.study.training.save_model", lambda model, path: (kept.append(model), write(model, path))
    )
    card = study.train("diagnosis", tmp_path / "model", model=name)
    loaded = model_file.load_model(tmp_path / "model")
    rows = prepare([new], loaded.axis)
    before, after = (model.pipeline.predict_proba(rows, [name])[name] for model in (kept[0], loaded))
    np.testing.assert_array_equal(before, after)
    assert loaded.card == card and card["models"][name]["patient"]["n"] == 18 and "torch" in card["versions"]
    content = (tmp_path / "model").read_bytes()
    assert b"SIM0" not in content and b"spectra.csv" not in content
    assert not any(row[:8].tobytes() in content for row in cohort.intensities)


def test_predict_answers_new_patients_and_abstains_on_strangers(study, new, save, shared, tmp_path, command):
    study.load(save(simulate_cohort(30, 4, effect=0.6)))
    model = tmp_path / "model"
    study.train("diagnosis", model)
    done = command("predict", model, save(new, "new.csv"), "--out", "answers.csv", env={"PATH": ""})
    assert done.returncode == 0
    table = pd.read_csv(tmp_path / "answers.csv")
    truth = new.meta.drop_duplicates("patient")
    assert table["patient"].tolist() == truth["patient"].tolist()
    assert np.mean(table["predicted"].to_numpy() == truth["diagnosis"].to_numpy()) > 0.8
    np.testing.assert_allclose(table.filter(like="probability_").sum(axis=1), 1, atol=1e-5)
    for predicted, bands in table.loc[table["predicted"] != "healthy", ["predicted", "bands"]].itertuples(index=False):
        assert min(abs(int(bands.split()[0]) - marker) for marker in MARKERS[predicted]) < 10

    noise = Spectra(np.random.default_rng(0).normal(size=(3, len(new.axis))), new.axis)
    strangers = [save(noise, "noise.csv"), shared / "data/acetonitrile/Horiba_MacroRAM.txt"]
    table = ramangraph.predict(model, [*strangers, save(crop(new[:4], 900, 1200), "short.csv")])
    assert table["predicted"].isna().all()
    assert table["reason"].str[:10].tolist() == ["unlike the", "unlike the", "too little"]
    assert ramangraph.predict(model, strangers, abstain=False)["predicted"].notna().all()
    with pytest.raises(RamangraphError, match="files that were read"):
        ramangraph.predict(model, strangers[0], out=strangers[0])

    model.write_bytes(model.read_bytes()[:-100])
    with pytest.raises(RamangraphError, match="damaged"):
        ramangraph.predict(model, strangers)
