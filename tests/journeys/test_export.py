import json
import re

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import core
from tests import reference
from tests.browser import Analyst

pytestmark = pytest.mark.browser


def test_a_mended_model_is_handed_over(analyst, browser, tmp_path):
    page, houses = analyst.page, reference.path("houses")
    analyst.diagnose(houses, "price")
    analyst.settle()
    page.locator(".finding", has_text="Uneven spread").get_by_role("button").first.click()
    expect(page.locator("#main")).to_contain_text("Last step")
    analyst.open("Export")

    report = analyst.download("Download the report", tmp_path)
    reader = Analyst(browser, report.as_uri(), offline=True)
    reader.page.goto(report.as_uri())
    reader.settle()
    for shown in ("546 read", "goes from 15,681", "Cross-check: pass", "log(lotsize)", "reveals"):
        expect(reader.page.locator("main")).to_contain_text(shown)
    reader.page.close()
    assert reader.faults == []

    model = core.load_model(analyst.download("Download the model", tmp_path))
    spec = json.loads(analyst.download("Download the spec", tmp_path).read_text())
    assert core.diagnose(core.read_table(houses), **spec).validation.scores == pytest.approx(
        model.scores
    )

    new = pd.read_csv(houses).tail(30)
    new.to_csv(tmp_path / "new.csv", index=False)
    analyst.send(tmp_path / "new.csv")
    expect(page.locator("#main")).to_contain_text("Predicted 30 of 30 rows")
    predicted = pd.read_excel(analyst.download("Predictions as Excel", tmp_path), engine="calamine")
    assert predicted.lotsize.tolist() == new.lotsize.tolist()
    assert predicted.prediction.tolist() == pytest.approx(model.predict(new).prediction.tolist())


def test_scores_from_another_model_need_no_fit(analyst, tmp_path):
    page = analyst.page
    (tmp_path / "scores.csv").write_text("label,score\n0,.2\n1,.3\n0,.5\n1,.5\n1,.9\n")
    analyst.upload(tmp_path / "scores.csv")
    analyst.choose("target", "label")
    page.get_by_text("Model and validation options").click()
    page.get_by_role("combobox", name="Or judge these predictions").click()
    page.get_by_role("option", name="score").click()
    analyst.run()
    expect(page.locator("#navigation")).not_to_contain_text("Coefficients")
    for title in ("Calibration", "Residuals", "Thresholds"):
        analyst.open(title)
    expect(page.locator(".live-precision")).to_have_text("66.7%")
    expect(page.locator(".live-recall")).to_have_text("66.7%")


def test_recalibrated_scores_are_exported(analyst, tmp_path):
    rng = np.random.default_rng(0)
    chance = rng.random(800)
    frame = pd.DataFrame({"label": (rng.random(800) < chance) * 1, "score": chance**3})
    frame.to_csv(tmp_path / "scores.csv", index=False)
    analyst.upload(tmp_path / "scores.csv")
    analyst.choose("target", "label")
    analyst.page.get_by_text("Model and validation options").click()
    analyst.choose("scores", "score")
    analyst.run()
    for title in ("Overview", "Calibration", "Thresholds", "Export"):
        analyst.open(title)
        assert not re.search("held.out|out.of.fold", analyst.text().lower()), title
    analyst.open("Calibration")
    analyst.press("Platt")
    expect(analyst.page.locator("#main")).to_contain_text("recalibrated (Platt)")
    analyst.open("Export")
    model = core.load_model(analyst.download("Download the model", tmp_path))
    assert model.predict(frame).probability.mean() == pytest.approx(frame.label.mean(), abs=0.01)


def test_a_dropped_file_keeps_the_run_and_its_result_is_in_view(analyst, tmp_path):
    page = analyst.page
    analyst.start_from("houses", "price")
    analyst.open("Export")
    (tmp_path / "bad.csv").write_text("lotsize;bedrooms\n1,200;2\n")
    analyst.send(tmp_path / "bad.csv")
    expect(page.locator("#page [role=alert]")).to_contain_text("set the decimal mark.")
    expect(page.locator("#navigation")).to_contain_text("Coefficients")
    analyst.send(reference.path("houses"))
    expect(page.get_by_text("Predicted 546 of 546 rows")).to_be_in_viewport()
