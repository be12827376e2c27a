import base64
import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import ramangraph
from ramangraph import RamangraphError, Spectra
from ramangraph.loaders.layout import Layout
from ramangraph.loaders.references import read_references
from ramangraph.spectra.simulation import simulate_mixtures, simulate_references
from ramangraph.study.request import Request
from ramangraph.study.targets import is_numeric

SUGARS = ["fructose", "lactose", "ribose"]


@pytest.fixture
def tags():
    return simulate_references(3)


def test_the_sugars_from_the_command_line_with_no_java(shared, command, tmp_path):
    folder = shared / "data/sugar-mixtures"
    line = "unmix", folder / "mixtures.csv", "--references", folder / "references.csv", "--out", "amounts.csv"
    assert "21 of 21 spectra are reliable" in command(*line, "--control", "Ribose", env={"PATH": ""}).stdout
    found, truth = pd.read_csv(tmp_path / "amounts.csv"), pd.read_csv(folder / "mixtures.csv")[SUGARS]
    assert np.sqrt(np.mean((found[SUGARS] - truth) ** 2)) < 0.005
    np.testing.assert_allclose(found["lactose_ratio"], truth["lactose"] / truth["ribose"].replace(0, np.nan), atol=0.2)
    assert {path.name for path in tmp_path.iterdir()} == {"amounts.csv", "amounts-reliability.csv"}


@pytest.mark.parametrize("left_out", SUGARS)
def test_only_the_mixtures_of_a_missing_sugar_fail(shared, save, left_out):
    folder = shared / "data/sugar-mixtures"
    pure = ramangraph.read(folder / "references.csv")
    found = ramangraph.unmix(folder / "mixtures.csv", save(pure[(pure.meta["name"] != left_out).to_numpy()]))
    assert found["reliable"].tolist() == (found[left_out] == 0).tolist()


def test_rows_keep_the_order_of_the_input_across_axes_and_bad_spectra(tags, save, tmp_path):
    other = simulate_references(3, np.linspace(600, 1798.5, 500))
    amounts = np.arange(18.0).reshape(6, 3) * 5 + 30
    first, second, third = (
        simulate_mixtures(tags, amounts[:2]),
        simulate_mixtures(other, amounts[2:4]),
        simulate_mixtures(tags, amounts[4:]),
    )
    third.intensities[0, 9] = np.nan
    for number, name in enumerate(["=S420", "s421", "Ü 440"]):
        np.savetxt(tmp_path / f"{name}.txt", np.column_stack([tags.axis, tags.intensities[number]]))
    files = [save(first, "z.csv"), save(second, "a.csv"), save(third, "m.csv")]
    found = ramangraph.unmix(files, sorted(tmp_path.glob("*.txt")), out=tmp_path / "out.csv")
    assert found["file"].tolist() == ["z.csv"] * 2 + ["a.csv"] * 2 + ["m.csv"] * 2
    amounts[4] = np.nan
    np.testing.assert_allclose(found[["=S420", "s421", "Ü 440"]], amounts, rtol=0.05)
    assert pd.read_csv(tmp_path / "out.csv").columns[2] == "'=S420"
    again = ramangraph.unmix(tmp_path, sorted(tmp_path.glob("*.txt")), out=tmp_path / "out.csv")
    assert len(again) == 6 and again.attrs["summary"]["reused_table"] and not again.attrs["failures"]


def test_a_saved_table_is_reused_only_where_it_holds(tags, save, tmp_path):
    amounts, table = np.random.default_rng(0).uniform(5, 200, (80, 3)), tmp_path / "table.csv"

    def reused(spectra, references=tags, **options):
        found = ramangraph.unmix(save(spectra), save(references, "tags.csv"), table=table, **options)
        return found.attrs["summary"]["reused_table"]

    assert not reused(simulate_mixtures(tags, amounts))
    saved = table.read_text()
    assert reused(simulate_mixtures(tags, amounts, noise=3, seed=1))
    for spectra, references, options in (
        (simulate_mixtures(tags, amounts, shot=5, glow=1), tags, {}),
        (simulate_mixtures(tags, amounts), tags, {"error": 5}),
        (simulate_mixtures(tags, amounts), tags.with_values(tags.intensities[::-1]), {}),
    ):
        table.write_text(saved)
        assert not reused(spectra, references, **options)
    table.write_text("patient,age\nA,3\n")
    with pytest.raises(RamangraphError, match="not a look-up table"):
        reused(simulate_mixtures(tags, amounts))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"control": "tag9"}, "none of the references"),
        ({"confidence": 0.8}, "give 80"),
        ({"error": 0.1}, "give 10"),
        ({"crop": (2000, 3000)}, "share only 0 points"),
        ({"out": "tags.csv"}, "files that were read"),
        ({"out": "amounts.xlsx"}, "must end in"),
        ({"polynomal": 2}, "no such setting"),
    ],
)
def test_bad_options_are_refused_by_name(tags, save, options, cause, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(RamangraphError, match=cause):
        ramangraph.unmix(save(simulate_mixtures(tags, np.ones((2, 3)))), save(tags, "tags.csv"), **options)


def test_a_study_stores_amounts_learns_from_them_and_masks_its_maps(study, tags, save, page, last_write, tmp_path):
    patient, y, x = (places.ravel() for places in np.indices((8, 7, 7)))
    amounts = np.column_stack([20 + 40 * (patient % 2), 30 + 0 * x, 40 + x]) * (x > 1)[:, None]
    spectra = simulate_mixtures(tags, amounts)
    spectra.meta = spectra.meta.assign(patient=patient, x=x, y=y, tumour=np.where(patient % 2, "yes", "no"))
    study.load(file := save(spectra))
    found = study.unmix(save(tags, "tags.csv"), control="tag2")
    bare = ramangraph.unmix(file, tmp_path / "tags.csv", control="tag2")
    pd.testing.assert_frame_equal(found.iloc[:, :14], bare.iloc[:, :14], check_dtype=False)
    rows = study.query(
        "MATCH (p:Patient)-->()-->(:Spectrum)-[c:CONTAINS {reliable: true}]->(:Reference {name: 'tag1'}) "
        "RETURN p.tumour AS tumour, round(avg(c.ratio), 1) AS ratio ORDER BY tumour"
    )
    assert rows == [{"tumour": "no", "ratio": 0.7}, {"tumour": "yes", "ratio": 2.0}]

    before = last_write()
    study.unmix(tmp_path / "tags.csv")
    with pytest.raises(RamangraphError, match="control 'tag2' is none"):
        study.unmix(save(tags[:1], "one.csv"))
    assert last_write() == before and not study.status()["jobs"]["amounts"]["stale"]

    study.train("tumour", tmp_path / "model", model="amounts")
    assert ramangraph.predict(tmp_path / "model", file, abstain=False)["predicted"].tolist() == ["no", "yes"] * 4
    assert study.evaluate("tumour", model="amounts")["models"]["amounts"]["patient"]["balanced_accuracy"] == 1
    for name in ("report.html", "amounts.html"):
        page.goto(study.report.with_name(name).as_uri())
        assert (
            page.locator("#amounts .main-svg >> text=Residual").count() and page.get_by_text("Composite error").count()
        )
        source = page.get_by_alt_text("tag1 of map 1").get_attribute("src")
        colours = np.array(Image.open(io.BytesIO(base64.b64decode(source.split(",")[1]))))
        assert ((colours[..., 0] == 215) == ~found["reliable"].to_numpy()[:49].reshape(7, 7)).all()
    assert not page.problems and not found["reliable"][x < 2].any()


def test_the_catecholamines_by_sample_match_the_known_pls(study, shared, page):
    results = study.analyze(shared / "data/catecholamine-mixtures", "norepinephrine_uM", group="sample")
    assert results["beats_chance"] and results["models"]["pls"]["spectrum"]["rmse"] < 5.48 * 1.1
    table = pd.read_csv(study.report.with_name("predictions.csv")).sort_values("row")
    sample = ramangraph.read(shared / "data/catecholamine-mixtures/spectra.csv.gz").meta["sample"].to_numpy()
    assert (table.groupby(sample)["fold"].nunique() == 1).all()
    assert np.sqrt(np.mean((table["pls"] - table["true"]) ** 2)) == pytest.approx(
        results["models"]["pls"]["spectrum"]["rmse"]
    )
    page.goto(study.report.as_uri())
    assert page.locator(".plot .main-svg").count() >= 4 and not page.problems


def test_the_sensors_give_limits_and_the_spread_of_each(study, shared):
    results = study.analyze(shared / "data/sensor-workbooks", "concentration cfu/ml", group="file")
    assert (
        results["folds"] == 3
        and results["models"]["pls"]["spectrum"]["rmse_log10"] < results["models"]["mean"]["spectrum"]["rmse_log10"]
    )
    assert 0 < results["models"]["band_log"]["lod"] < results["models"]["band_log"]["loq"]
    assert [row["value"] for row in results["replicates"]["sensor id"]["within"]] == ["Model C-AM1"]
    assert results["replicates"]["date"]["between"]["n"] == 4


def test_a_saved_calibration_predicts_amounts_and_says_where_it_cannot(study, tags, save, tmp_path):
    def measured(amounts, seed):
        spectra = simulate_mixtures(tags, np.column_stack([amounts, np.full((len(amounts), 2), 50)]), seed=seed)
        return Spectra(
            spectra.intensities, spectra.axis, spectra.meta.assign(dose=amounts, day=np.arange(len(amounts)) // 5)
        )

    study.load(save(measured(np.tile([0, 5, 10, 20, 40], 6), 0)), independent=True)
    study.unmix(save(tags, "tags.csv"))
    for model in ("pls", "unmixing"):
        assert study.train("dose", tmp_path / "model", group="day", model=model)["chosen"] == model
        found = ramangraph.predict(tmp_path / "model", save(measured([0, 15, 50], 1), "new.csv"), independent=True)
        np.testing.assert_allclose(found["predicted"].astype(float), [0, 15, 50], atol=1.5)
        assert found["range"].tolist() == [
            "below the limit of detection",
            "calibrated",
            "at or above the highest standard",
        ]


def test_classes_keep_a_group_in_one_fold(study, cohort, save):
    cohort.meta = cohort.meta.rename(columns={"patient": "dish"})
    study.load(save(cohort), independent=True)
    results = study.evaluate("diagnosis", group="Dish", model="linear")
    assert results["models"]["linear"]["patient"]["n"] == 18 and "18 groups (by dish)" in results["headline"]


@pytest.mark.parametrize(
    ("name", "values", "options", "numeric"),
    [
        ("grade", [1, 2, 3, 4], {}, False),
        ("sick", [0, 1], {}, False),
        ("hba1c", [5.1, 6.0, 7.2], {}, True),
        ("level", [0, 5, 10], {}, True),
        ("level", [0, 5, 10], {"positive": "5"}, False),
        ("level", [0, 5, 10], {"numeric": False}, False),
        ("glucose_mm", [0, 1, 2, 3], {}, True),
        ("grade", [1, 2, 3], {"model": "pls"}, True),
        ("dose", ["low", "high"], {}, False),
        ("dose", ["0", "5", "10", "<0.1"], {}, "also '<0.1'"),
        ("sick", [0, 1], {"numeric": True}, "needs three"),
    ],
)
def test_what_counts_as_a_numeric_target(name, values, options, numeric):
    meta, request = pd.DataFrame({name: values}), Request(name, **options)
    if isinstance(numeric, str):
        with pytest.raises(RamangraphError, match=numeric):
            is_numeric(meta, request)
    else:
        assert is_numeric(meta, request) is numeric


def test_references_with_an_empty_name_column_are_not_averaged_into_one(cohort, save):
    pure = Spectra(cohort.intensities[:3], cohort.axis, pd.DataFrame({"Name": [None] * 3}))
    with pytest.raises(RamangraphError, match="the column 'name' is empty"):
        read_references([save(pure, "pure.csv")], [], [], Layout())
    assert read_references([save(pure[0], "tag.csv")], [], [], Layout())[0].names == ["tag"]
