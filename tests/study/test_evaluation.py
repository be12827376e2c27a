import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from ramangraph import RamangraphError, Spectra, Study
from ramangraph.ml import validation
from ramangraph.ml.catalogue import MODELS
from ramangraph.spectra.simulation import simulate_cohort, simulate_references


def with_meta(spectra, **columns):
    return Spectra(spectra.intensities, spectra.axis, spectra.meta.assign(**columns))


def kinds(results):
    return {finding["kind"] for finding in results["findings"]}


def score(results, model=None):
    return results["models"][model or results["chosen"]]["patient"]["balanced_accuracy"]


def test_analyze_to_a_report_that_opens_offline(study, save, page):
    cohort = simulate_cohort(30, 4, effect=0.6)
    hostile = "</script><img src=x onerror=\"document.title='taken'\">"
    labels = cohort.meta["diagnosis"].replace("healthy", hostile)
    results = study.analyze(save(with_meta(cohort, diagnosis=labels)), "Diagnosis")

    assert results["models"].keys() == MODELS.keys() - {"selected_trees", "apollo", "amounts"}
    assert score(results) > 0.9 and score(results, "dummy") == pytest.approx(1 / 3) and not results["findings"]
    assert len(results["ablation"]) == 3 and results["robustness"].keys() == {"noise", "clipping", "distortion"}
    for band in results["bands"][:3]:
        assert any(band["low"] <= marker <= band["high"] for marker in (758, 1127, 1157, 1520))
    held_out = study.query("MATCH (:Model)-[r:PREDICTED {held_out: true}]->(p) RETURN p.diagnosis AS y, r.label AS c")
    assert len(held_out) == 30
    assert balanced_accuracy_score(*zip(*map(dict.values, held_out), strict=True)) == pytest.approx(score(results))

    manual = "".join(file.read_text(encoding="utf-8") for file in (Path(__file__).parents[2] / "docs").glob("*.md"))
    answers = [study.query(query) for query in re.findall(r"```cypher\n(.*?)```", manual, re.DOTALL)]
    assert len(answers) >= 5 and all(answers)

    page.goto(study.report.as_uri())
    text = page.inner_text("main")
    assert text.startswith("In this simulated study, on 30 patients") and "beats chance" in text
    assert hostile in text and "SIM0" not in text and "taken" not in page.title()
    assert page.locator(".plot .svg-container").count() == page.locator(".plot").count() >= 15
    assert hostile in page.locator("#predictions .xtick").all_text_contents()
    assert not page.problems and page.requests == [study.report.as_uri()]


def test_shuffled_labels_stay_at_chance_through_every_model(study, save, configure):
    # Patients differ far more than their replicates do, so any leak across folds would score near 1.
    rng, cohort = np.random.default_rng(1), simulate_cohort(80, 3, effect=0)
    own_bands = np.exp(-(((cohort.axis - rng.uniform(550, 1750, (80, 6, 1))) / 6) ** 2)).sum(axis=1)
    marked = cohort.with_values(cohort.intensities + 1000 * own_bands.repeat(3, axis=0))
    configure(evaluation={"compare": list(MODELS)})
    study.load(save(with_meta(marked, diagnosis=rng.permutation(["a", "b"] * 40).repeat(3))))
    study.unmix(save(simulate_references(3, cohort.axis), "tags.csv"))
    results = study.evaluate("diagnosis")
    assert results["models"].keys() == MODELS.keys()
    assert max(score(results, name) for name in MODELS) < 0.65
    assert "does not beat chance" in results["headline"]


def test_copies_never_land_on_both_sides_of_a_fold(study, cohort, save, monkeypatch):
    twins = with_meta(cohort.with_values(cohort.intensities * 2), patient="twin of " + cohort.meta["patient"])
    study.load([save(cohort), save(twins, "twins.csv")])
    tested, fit = [], validation.Pipeline

    def watched(names, training_rows, training):
        tested.append(np.unique(training_rows.rows.corrected.round(2), axis=0, return_counts=True)[1].min())
        return fit(names, training_rows, training)

    monkeypatch.setattr(validation, "Pipeline", watched)
    assert "duplicates" in kinds(study.evaluate("diagnosis", model="linear"))
    assert tested and min(tested) == 2


def test_the_same_seed_gives_the_same_result(study, save):
    study.load(save(simulate_cohort(18, 3, effect=0.15)))
    first, again, other = (study.evaluate("diagnosis", model="gnn", seed=seed) for seed in (1, 1, 2))
    assert first == again and first["roc"] != other["roc"]


@pytest.mark.parametrize("level", ["surface", "spectrum"])
def test_a_target_below_the_patient(study, save, level):
    cohort = simulate_cohort(24, 3, classes=2, effect=0.8)
    surface = cohort.meta["diagnosis"] if level == "surface" else "one"
    study.load(save(with_meta(cohort, patient=np.arange(72) // 6, surface=surface, instrument="one")))
    results = study.evaluate("diagnosis", model="linear")
    assert results["level"] == level and results["models"]["linear"]["patient"]["n"] == 12 and score(results) > 0.9
    assert np.sum(results["confusion"]) == {"surface": 24, "spectrum": 72}[level]


def test_a_confounded_study_says_so_in_its_first_sentence(study, save):
    cohort = simulate_cohort(24, 2, classes=2)
    days = [f"2024-{1 + n % 2:02}-{1 + n:02}" for n in np.arange(24).repeat(2)]
    study.load(save(with_meta(cohort, date=days)))
    results = study.evaluate("diagnosis", model="linear")
    assert "confounding" in kinds(results) and "may be an artefact: the date alone" in results["headline"]
    balanced = next(row for row in results["audit"] if row["column"] == "instrument")
    assert not balanced["alone"]["predicts_target"] and len(balanced["within"]) == 2 and balanced["left_out"]


def test_the_exosome_recipe_leaves_the_studys_own_results_alone(study, save, configure):
    study.load(save(simulate_cohort(12, 10, classes=2, effect=0.8, axis=np.arange(400.0, 1800, 2))))
    results = study.evaluate("diagnosis", recipe="exosome")
    assert results["chosen"] == "selected_trees" and results["folds"] == 10 and score(results) > 0.8
    dropped = sum(row["iqr"] + row["pagerank"] for row in results["dropped"])
    assert results["models"]["selected_trees"]["spectrum"]["n"] == 120 - dropped
    assert dropped > study.query("MATCH (s:Spectrum {kept: false}) RETURN count(s) AS n")[0]["n"]


def test_the_vesicle_recipe_trains_the_papers_network(study, save, configure):
    configure(evaluation={"vae_steps": 1, "folds": 2})
    study.load(save(simulate_cohort(4, 1, classes=2, axis=np.arange(700.0, 1600, 10))))
    results = study.evaluate("diagnosis", recipe="vesicle")
    assert results["chosen"] == "vae" and results["settings"]["evaluation"]["vae_size"] == "paper"


def test_a_corrected_sheet_makes_only_the_report_stale(study, cohort, save, tmp_path):
    study.load(save(cohort))
    study.evaluate("diagnosis", model="linear")
    (tmp_path / "sheet.csv").write_text("patient,diagnosis\nSIM001,\n")
    study.load(metadata=tmp_path / "sheet.csv")
    jobs = study.status()["jobs"]
    assert jobs["report"]["stale"] == "the metadata changed" and not jobs["quality"]["stale"]
    assert study.run("report") == ["report"]
    assert "on 17 patients" in study.report.read_text(encoding="utf-8")


def test_a_separate_cohort_is_scored_and_must_be_separate(study, cohort, save):
    study.load(save(cohort))
    other = simulate_cohort(12, 2, effect=0.6, axis=np.arange(490.0, 1810, 1.5), seed=5)
    fresh = with_meta(other, patient="new " + other.meta["patient"])
    results = study.evaluate("diagnosis", model="linear", test=save(fresh, "new.csv"))
    assert "12 patients of a separate cohort" in results["headline"] and score(results) > 0.8
    with pytest.raises(RamangraphError, match="shares patients with the study: SIM001"):
        study.evaluate("diagnosis", model="linear", test=save(other, "same.csv"))
    with pytest.raises(RamangraphError, match="shares spectra"):
        study.evaluate("diagnosis", model="linear", test=save(with_meta(cohort, patient="renamed"), "copied.csv"))


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({}, {"target": "outcome"}, "no column 'outcome'.*diagnosis"),
        ({"diagnosis": "covid"}, {}, "only one class, 'covid'"),
        ({"diagnosis": ["rare"] * 4 + ["common"] * 68}, {}, "'rare' has only one patient, SIM001"),
        ({"age": np.arange(72) // 4 + 0.5}, {"target": "age", "model": "gnn"}, "only one patient"),
        ({}, {"positive": "flu"}, "no class 'flu'"),
        ({"patient": None}, {}, "--independent"),
        ({}, {"model": "forest"}, "no model 'forest'"),
        ({}, {"recipe": "magic"}, "no recipe 'magic'"),
        ({}, {"seed": -1}, "--seed"),
    ],
)
def test_bad_input_is_refused_before_a_study_is_made(tmp_path, cohort, save, change, options, cause):
    with pytest.raises(RamangraphError, match=cause):
        Study(tmp_path / "new").analyze(save(with_meta(cohort, **change)), **{"target": "diagnosis", **options})
    assert not (tmp_path / "new").exists()


def test_the_saliva_cohort_is_learnt_and_its_axis_is_exposed(study, shared, configure):
    configure(evaluation={"folds": 5})
    study.load(shared / "data/saliva-covid")
    results = study.evaluate("diagnosis", model="mlp")
    assert score(results) > 0.77 and score(results, "extra_trees") > 0.77
    assert "confounding" in kinds(results) and "artefact: the axis alone" in results["headline"]
