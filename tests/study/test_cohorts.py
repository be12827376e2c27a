import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from scipy import stats

import ramangraph
from ramangraph import RamangraphError
from ramangraph.cypher.cohorts import literal
from ramangraph.cypher.library import library


def ids(table):
    return table["patient"].tolist()


def test_filters_choose_what_pandas_does_and_their_cypher_does_too(study, clinic, save):
    clinic.meta["it's `x` > 1"] = np.where(clinic.meta.index < 30, "a' OR true //", None)
    clinic.meta["spot"], clinic.meta["date"] = np.arange(144) % 7, np.repeat(["2026-01-05", "2026-03-01"], 72)
    study.load(save(clinic))
    meta = clinic.meta
    height = pd.Series(ramangraph.clean(clinic).intensities[:, clinic.axis == 1158][:, 0])
    study.run("quality")
    kept = [row["kept"] for row in study.query("MATCH (s:Spectrum) RETURN s.kept AS kept ORDER BY s.row")]
    height = height.where(kept).groupby(meta["patient"]).transform("mean")
    for filters, expected in (
        ([], meta["age"] > 0),
        (["Sex = f", "age>60", "diagnosis = DISEASE A"], meta.eval("sex == 'F' & age > 60 & diagnosis != 'healthy'")),
        (["age >= 40,5", "age <= 70", "sex != M"], meta.eval("40.5 <= age <= 70 & sex == 'F'")),
        (["patient = SIM002", "patient = sim010"], meta["patient"].isin(["SIM002", "SIM010"])),
        (["instrument != simulated 1"], meta["instrument"] != "simulated 1"),
        (["it's `x` > 1 = a' OR true //"], meta.index < 30),
        (["it's `x` > 1 ="], meta.index >= 30),
        (["spot > 2", "spot < 4"], meta["spot"] == 3),
        (["date > 1 February 2026"], meta.index >= 72),
        (["band 1158 > 1.5"], height > 1.5),
        (["peak 1003 >= 0.5"], meta["age"] > 0),
        (["peak 700 >= 0.5"], meta["age"] < 0),
        (["age = 999"], meta["age"] < 0),
    ):
        found = study.cohort(*filters)
        assert ids(found) == meta["patient"][expected].unique().tolist(), filters
        assert sorted(row["patient"] for row in study.query(found.attrs["cypher"])) == ids(found)
    assert 5 < len(study.cohort("band 1158 > 1.5")) < 43
    for text, cause in (
        ("sex = female", "There are F, M"),
        ("colour = red", "no field 'colour'"),
        ("sex > 3", "holds words"),
        ("age > old", "plain number"),
        ("band 3000 > 1", "cover 500 to 1798"),
        ("women", "No cohort is saved"),
    ):
        with pytest.raises(RamangraphError, match=cause):
            study.cohort(text)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.sampled_from(["'", '"', "\\", "\\u0027", "\n", "//", "$v0", "é", ";", "`", " "])).map("".join))
def test_shown_text_means_itself(database, text):
    assert database.run(f"RETURN {literal([text, 1e30, None, True])} AS x") == [{"x": [text, 1e30, None, True]}]


def test_a_saved_cohort_grows_and_is_the_population_of_an_evaluation(study, clinic, save, command, tmp_path):
    study.load(save(clinic[:108]))
    assert "24 of 36 patients" in command("cohort", "sex = F", "--save", "Women", "--out", "women.csv").stdout
    assert len(pd.read_csv(tmp_path / "women.csv")) == 24
    results = study.evaluate("diagnosis", model="linear", cohort="women")
    assert results["models"]["linear"]["patient"]["n"] == 24 and results["cohort"] == ["sex = F"]
    assert [step["patients"] for step in results["flow"]] == [36, 24, 24]
    assert {finding["kind"] for finding in results["findings"]} == {"cohort"}
    assert len(study.cohort("predicted !=")) == 24
    with pytest.raises(RamangraphError, match="chosen by its predictions"):
        study.evaluate("diagnosis", model="linear", cohort="predicted = healthy")
    with pytest.raises(RamangraphError, match="Another cohort is saved"):
        study.cohort("sex = M", save="women")
    study.cohort("sex = M", save="women", yes=True)
    assert study.status()["jobs"]["report"]["stale"] == "the cohort changed"
    study.load(save(clinic))
    assert len(study.cohort("women")) == 16


def test_a_comparison_counts_patients_and_finds_the_planted_bands(study, clinic, save):
    study.load(save(clinic))
    found = study.compare("diagnosis = disease A", band=1157)
    assert [cohort["n"] for cohort in found["cohorts"]] == [24, 24] and not found["warnings"]
    assert sorted(band["center"] for band in found["bands"][:2]) == pytest.approx([1157, 1520], abs=5)
    assert found["bands"][0]["higher_in"] == "A"
    (band,) = found["measures"]
    welch = stats.ttest_ind(*band["values"], equal_var=False)
    assert band["p"] == pytest.approx(welch.pvalue) and band["interval"] == pytest.approx(welch.confidence_interval())
    ages = [part["age"][::3] for _, part in clinic.meta.groupby("diagnosis")]
    age = next(row for row in found["characteristics"] if row["name"] == "age")
    assert age["p"] == pytest.approx(stats.mannwhitneyu(*ages).pvalue) and age["quartiles"][0][1] == ages[0].median()
    assert not any(band["discovered"] for band in study.compare("sex = F", "sex = M")["bands"])

    nested = study.compare(["sex = F", "diagnosis = healthy"], "sex = F")
    assert [cohort["n"] for cohort in nested["cohorts"]] == [16, 16] and "counted in A alone" in nested["warnings"][0]
    tiny = study.compare("patient = SIM001", band=1003)
    assert "1 patient: too few" in tiny["warnings"][0] and not tiny["bands"] and "p" not in tiny["measures"][0]
    json.dumps([found, tiny, study.compare("age > 999"), study.compare("sex = F", "sex = F")], allow_nan=False)


def test_every_named_query_answers(study, clinic, save, command):
    study.load(save(clinic))
    study.run()
    study.evaluate("diagnosis", model="linear")
    answers = {name: study.query(name) for name in library()}
    assert len(answers) >= 12 and all(answers.values())
    assert [row["patients"] for row in answers["overview"]] == [24, 24]
    assert study.query("band_by_group", shift="1157")[0]["group"] == "disease A"
    assert study.query("central_bands", value="Healthy")[0]["band"][:3] in ("145", "144", "165", "100")
    for row in answers["instrument_effects"]:
        assert row["by_chance"] == 0.5 and row["neighbours_on_it"] > 0.4
    assert study.compare("cluster = 0")["cohorts"][0]["n"] == sum(
        row["patients"] for row in answers["clusters_by_group"] if row["cluster"] == 0
    )
    done = command("query", "similar_patients", "--param", "patient=SIM002", "--param", "limit=3", "--json")
    assert [int(row["patient"][3:]) % 2 for row in json.loads(done.stdout)] == [0, 0, 0]
    with pytest.raises(RamangraphError, match="It takes column"):
        study.query("overview", colum="sex")
    study.query("MATCH (p:Patient {id: 'SIM001'}) SET p.age = 100", write=True)
    assert ids(study.cohort("age > 99")) == ["SIM001"]


def test_untidy_sheets_neither_mislead_nor_get_overwritten(study, cohort, save, tmp_path):
    sheet, ages = tmp_path / "sheet.csv", ["90+", "", *range(53, 69)]
    pd.DataFrame({"patient": cohort.meta["patient"].unique(), "age": ages, "site": ["Leeds"] + ["York"] * 17}).to_csv(
        sheet, index=False
    )
    study.load(file := save(cohort), metadata=sheet)
    found = study.compare("age > 60")
    assert [each["n"] for each in found["cohorts"]] == [8, 8] and "2 patients with no usable age" in str(
        found["warnings"]
    )
    assert len(study.cohort("age != 18")) == 17
    for out in (file, sheet):
        with pytest.raises(RamangraphError, match="files that were read"):
            study.cohort(out=out)
    with pytest.raises(RamangraphError, match="share from 0 to 1"):
        study.cohort("quality >= 90")
    study.cohort("site != Leeds", save="others")
    study.forget("SIM001")
    assert len(study.cohort("others")) == 17


def test_two_classes_keep_their_names_and_foreign_covariates_are_refused(study, clinic, save):
    study.load(save(clinic[:108]))
    clinic.meta["sex"] = clinic.meta["sex"].map({"F": "female", "M": "male"})
    options = {"model": "linear", "positive": "disease a", "test": save(clinic[108:], "test.csv")}
    assert study.evaluate("diagnosis", covariates="age", **options)["classes"] == ["disease A", "healthy"]
    with pytest.raises(RamangraphError, match="spells its values another way"):
        study.evaluate("diagnosis", covariates="sex", **options)
