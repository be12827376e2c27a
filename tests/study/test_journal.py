import json
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn import metrics

import ramangraph
from ramangraph import RamangraphError, Spectra
from ramangraph.spectra.simulation import simulate_cohort


def test_every_headline_number_follows_from_the_exports(study, clinic, save, command, tmp_path):
    weak = simulate_cohort(48, 3, classes=2, effect=0.13)
    weak.meta = clinic.meta.replace("disease A", "$ill$ <A>")
    study.load(save(weak))
    results = study.evaluate("diagnosis", model="mlp", prevalence=0.05, sensitivity=0.9, permutations=2)
    assert command("figures", "--out", "out", env={"PATH": ""}).returncode == 0
    votes, spectra = (pd.read_csv(tmp_path / "out" / name) for name in ("predictions.csv", "folds.csv"))
    ill = results["positive"]
    assert ill == "$ill$ <A>" and {"pca_lda", "pls_da", "covariates"} < set(votes["model"]) == set(results["models"])
    assert (spectra.groupby("patient")["fold"].nunique() == 1).all() and spectra["fold"].nunique() == results["folds"]

    def check(found, truth, called):
        sensitivity, specificity = (metrics.recall_score(truth, called, pos_label=side) for side in (True, False))
        weights = np.where(truth, 0.05 / truth.mean(), 0.95 / (1 - truth.mean()))
        assert [found["sensitivity"]["value"], found["specificity"]["value"]] == pytest.approx(
            [sensitivity, specificity]
        )
        for name, side in (("ppv", True), ("npv", False)):
            value = metrics.precision_score(truth, called, pos_label=side, sample_weight=weights, zero_division=np.nan)
            assert (found[name] or {"value": np.nan})["value"] == pytest.approx(value, nan_ok=True)

    for name, rows in votes.groupby("model"):
        model, truth = results["models"][name], rows["true"] == ill
        assert model["patient"]["n"] == len(rows) == 48
        for level, pair in (("patient", rows[["true", "predicted"]]), ("spectrum", spectra[["true", name]])):
            assert model[level]["balanced_accuracy"] == pytest.approx(
                metrics.balanced_accuracy_score(*pair.T.to_numpy())
            )
        check(model["classes"][ill], truth, rows["predicted"] == ill)
        assert model["classes"][ill]["auc"]["value"] == pytest.approx(
            metrics.roc_auc_score(truth, rows[f"probability_{ill}"])
        )
    chosen = votes[votes["model"] == "mlp"]
    assert 0.55 < results["models"]["mlp"]["patient"]["balanced_accuracy"] < 0.98
    assert results["confusion"] == metrics.confusion_matrix(chosen["true"], chosen["predicted"]).tolist()
    check(results["threshold"], chosen["true"] == ill, chosen[f"probability_{ill}"] >= chosen["threshold"])

    drawn = json.loads(study.report.with_name("figures.json").read_text())
    assert len(drawn) == study.report.read_text(encoding="utf-8").count('class="plot"') >= 15
    for name in drawn:
        with Image.open(tmp_path / f"out/{name}.png") as image:
            assert image.width == int(85 / 25.4 * 600) and round(image.info["dpi"][0]) == 600
        assert len(pd.read_csv(tmp_path / f"out/{name}.csv")) and (tmp_path / f"out/{name}.pdf").stat().st_size
    assert ill in ElementTree.parse(tmp_path / "out/confusion.svg").getroot().itertext()
    models = pd.read_csv(tmp_path / "out/models.csv")
    assert models["Balanced accuracy per patient"].tolist() == [
        m["patient"]["balanced_accuracy"] for m in results["models"].values()
    ]


@pytest.mark.parametrize("model", ["stack", "linear"])
def test_a_folds_threshold_ignores_its_held_out_patients(study, database, save, model):
    cohort, found = simulate_cohort(24, 2, classes=2, effect=0.15), []
    for _ in range(2):
        study.load(save(cohort))
        found.append(study.evaluate("diagnosis", model=model, specificity=0.8)["threshold"]["thresholds"])
        held_out = (pd.read_csv(study.report.with_name("folds.csv")).sort_values("row")["fold"] == 1).to_numpy()
        cohort.intensities[held_out] = cohort.intensities[held_out, ::-1]
        database.run("MATCH (n) DETACH DELETE n")
    assert found[0][0] == found[1][0] and found[0][1] != found[1][1]


def test_a_saved_model_keeps_its_threshold(study, save, tmp_path):
    study.load(save(simulate_cohort(200, 2, classes=2, effect=0.08)))
    new, shares = save(simulate_cohort(300, 2, classes=2, effect=0.08, seed=1), "new.csv"), []
    for wanted in ({"sensitivity": 0.95}, {"specificity": 0.95}):
        study.train("diagnosis", tmp_path / "model", model="pls_da", **wanted)
        shares.append(
            (ramangraph.predict(tmp_path / "model", new, abstain=False)["predicted"] == "disease A").to_numpy()
        )
    assert shares[0][1::2].mean() > 0.85 and shares[1][::2].mean() < 0.15 and shares[0].sum() > shares[1].sum() + 20


def test_spectra_that_only_show_age_add_nothing_to_it(study, save, page):
    cohort = simulate_cohort(80, 2, classes=2, effect=0)
    age = (np.random.default_rng(0).normal(50, 6, 80) + 18 * (np.arange(80) % 2)).round().repeat(2)
    cohort.intensities += (12 * age[:, None] * np.exp(-(((cohort.axis - 700) / 8) ** 2))).astype(np.float32)
    cohort.meta["age"] = age
    study.load(save(cohort))
    results = study.evaluate("diagnosis", model="linear")
    assert results["beats_chance"] and "the spectra add nothing clear to age" in results["headline"]
    assert next(row for row in results["audit"] if row["column"] == "age")["alone"]["balanced_accuracy"] > 0.85
    assert sum(row["n"] for row in results["covariates"]["subgroups"]) == 80
    page.goto(study.report.as_uri())
    page.get_by_role("navigation").get_by_role("link", name="Covariates: age").click()
    assert page.url.endswith("#covariates") and not page.problems
    assert "covariates" not in study.evaluate("diagnosis", model="linear", covariates="none")


def test_a_real_signal_adds_to_the_covariates_and_beats_shuffled_labels(study, clinic, save):
    study.load(save(clinic))
    results = study.evaluate("diagnosis", model="pca_lda", permutations=19)
    assert results["covariates"]["spectra_add"]["interval"][0] > 0.2 and results["permutation"]["p"] == 0.05
    assert np.mean(results["permutation"]["scores"]) == pytest.approx(0.5, abs=0.06)
    assert [point["patients"] for point in results["learning_curve"]["points"]] == [8, 16, 24, 32]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"prevalence": 5}, "between 0 and 1"),
        ({"sensitivity": 0.9}, "needs two classes"),
        ({"sensitivity": 0.9, "specificity": 0.9}, "not both"),
        ({"covariates": ["bmi"]}, "no column 'bmi'"),
        ({"covariates": ["Diagnosis"]}, "cannot be a covariate"),
    ],
)
def test_bad_options_are_refused_before_any_work(tmp_path, cohort, save, options, cause):
    with pytest.raises(RamangraphError, match=cause):
        ramangraph.Study(tmp_path / "new").analyze(save(cohort), "diagnosis", **options)


def test_own_bands_have_their_true_ratio_everywhere(study, save, configure, tmp_path):
    rng, axis = np.random.default_rng(0), np.arange(800.0, 1700, 1.5)
    first, second = (np.exp(-(((axis - center) / 5) ** 2)) for center in (1003, 1445))
    ratio = np.tile([0.5, 2], 6).repeat(3)
    values = (ratio[:, None] * first + second + 3 + rng.normal(0, 0.002, (36, len(axis)))) * rng.uniform(1, 9, (36, 1))
    study.load(save(Spectra(values, axis, simulate_cohort(12, 3, classes=2).meta)))
    configure(bands={"phe": [985, 1021], "Phe/CH2": "phe / 1427-1463"})
    table = pd.read_csv(*study.export("bands", tmp_path / "bands.csv"))
    np.testing.assert_allclose(table["Phe/CH2"], ratio, rtol=0.05)
    assert set(study.cohort("phe/ch2 > 1")["diagnosis"]) == {"disease A"}
    assert study.compare("diagnosis = healthy")["measures"][1]["means"] == pytest.approx([0.5, 2], rel=0.05)
    ill, well = study.evaluate("diagnosis", model="linear")["own_bands"][1]["classes"]
    assert [ill["mean"], well["mean"]] == pytest.approx([2, 0.5], rel=0.05) and ill["p"] < 1e-6
    assert study.report.with_name("figures") / "own-band-2.svg" in study.figures(formats=["svg"])
    for band, cause in (("phe / amide", "no shift, range or named area"), (2900, "cover 800 to")):
        configure(bands={"bad": band})
        with pytest.raises(RamangraphError, match=cause):
            study.export("bands", tmp_path / "bands.csv")


def test_a_blank_and_an_internal_standard_reach_exports_models_and_the_preview(
    study, cohort, save, configure, tmp_path, page
):
    glass = 5000 * np.exp(-(((cohort.axis - 1095) / 15) ** 2))
    file = save(cohort.with_values(cohort.intensities + glass))
    save(Spectra([glass * 0.9, glass * 1.1], cohort.axis), "study/glass.csv")
    standard = {"scale": "standard", "standard": [995, 1011]}
    configure(cleaning={"blank": "glass.csv", **standard})
    page.goto(study.preview(file).as_uri())
    assert page.locator(".plot .svg-container").count() == 12 and not page.problems
    study.load(file)
    cleaned = ramangraph.read(*study.export("cleaned", tmp_path / "cleaned.csv"))
    np.testing.assert_allclose(cleaned.intensities, ramangraph.clean(cohort, **standard).intensities, atol=0.01)
    assert np.median(cleaned.intensities[:, np.abs(cohort.axis - 1003) < 8].max(axis=1)) == pytest.approx(1)
    study.train("diagnosis", tmp_path / "model", model="linear")
    (study.folder / "glass.csv").unlink()
    assert (ramangraph.predict(tmp_path / "model", file)["predicted"] == cohort.meta["diagnosis"][::4].to_numpy()).all()
    with pytest.raises(RamangraphError, match="blank must be a file"):
        study.run()
