"""What the Data page shows is what is fitted, whatever happens on the way."""

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests import reference

pytestmark = pytest.mark.browser

OPTIONS, TERMS = "Model and validation options", "Logs, curves, levels"


def tick(analyst, name):
    return analyst.cell("columns", name, "use").locator("input")


def set_kind(analyst, name, kind):
    analyst.read_again(lambda: analyst.pick("columns", name, "kind", kind))


def refusal(analyst, control):
    wrapper = analyst.page.locator(f".mantine-InputWrapper-root:has(#{control})").last
    return wrapper.get_by_role("alert")


def test_reading_again_keeps_every_choice(analyst, tmp_path):
    page = analyst.page
    analyst.upload(reference.case("shop.csv"))
    set_kind(analyst, "store", "categorical")
    analyst.choose("target", "sales")
    tick(analyst, "junk").click()
    page.get_by_text(OPTIONS).click()
    analyst.choose("model", "Ridge")
    page.get_by_text("How it was read").click()
    page.fill("#header_row", "1")
    analyst.press("Run")
    expect(refusal(analyst, "read-again")).to_contain_text("Press Read again")
    for row, column in (("0", "column_1"), ("1", "store")):  # by way of a wrong header row
        page.fill("#header_row", row)
        analyst.read_again(lambda: analyst.press("Read again"))
        expect(page.locator("#preview")).to_contain_text(column)
    expect(page.locator("#model")).to_have_value("Ridge")
    expect(analyst.cell("columns", "store", "kind")).to_have_text("categorical")
    expect(tick(analyst, "junk")).not_to_be_checked()
    analyst.run()
    spec = analyst.spec(tmp_path)
    assert (spec["target"], spec["model"]) == ("sales", "ridge")
    assert spec["features"] == ["store", "region", "ads", "price", "temp"]
    assert spec["reading"]["kinds"] == {"store": "categorical"}


def test_choices_made_during_a_reading_are_shown_and_fitted(analyst, tmp_path):
    page, held = analyst.page, []
    analyst.upload(reference.case("shop.csv"))
    expect(tick(analyst, "junk")).to_be_checked()

    def hold_the_first_page(route):
        if held or "page.children" not in route.request.post_data:
            return route.continue_()
        return held.append(route)

    page.route("**/_dash-update-component*", hold_the_first_page)
    with page.expect_request(lambda request: "page.children" in (request.post_data or "")):
        analyst.pick("columns", "store", "kind", "categorical")
    analyst.choose("target", "sales")
    tick(analyst, "junk").click()
    with page.expect_response(
        lambda response: "page.children" in (response.request.post_data or "")
    ):
        held[0].continue_()
    page.wait_for_load_state("networkidle")
    expect(analyst.cell("columns", "store", "relation")).to_have_text("0.45")
    expect(page.locator("#target")).to_have_value("sales")
    expect(tick(analyst, "junk")).not_to_be_checked()
    analyst.run()
    assert analyst.spec(tmp_path)["features"] == ["store", "region", "ads", "price", "temp"]


def test_the_positive_class_outlasts_a_kind_a_reload_and_back(analyst):
    page = analyst.page
    analyst.upload(reference.path("mroz"))
    analyst.choose("target", "lfp")
    analyst.choose("positive", "no")
    set_kind(analyst, "k618", "categorical")
    page.reload()
    expect(page.locator("#positive")).to_have_value("no")
    analyst.run()
    expect(page.locator("h1.verdict")).to_contain_text("lfp = no")

    analyst.open("Data")
    analyst.choose("positive", "yes")
    analyst.run()
    expect(page.locator("h1.verdict")).to_contain_text("lfp = yes")
    page.go_back()
    expect(page.locator("#positive")).to_have_value("yes")
    analyst.press("Discard the changes")
    expect(page.locator("#positive")).to_have_value("no")


def test_cancel_returns_to_the_same_form(analyst, tmp_path):
    page, rng = analyst.page, np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(480, 30))).add_prefix("x")
    frame.assign(sold=rng.choice(["yes", "no"], 480)).to_csv(tmp_path / "slow.csv", index=False)
    analyst.upload(tmp_path / "slow.csv")
    analyst.choose("target", "sold")
    analyst.choose("positive", "no")
    page.get_by_text(OPTIONS).click()
    analyst.choose("model", "Lasso")
    analyst.choose("folds", "Leave one out")
    page.get_by_label("Fit an intercept").uncheck()
    analyst.press("Run")
    analyst.press("Cancel")
    page.get_by_role("link", name="Back to the data").click()
    expect(page.locator("#positive")).to_have_value("no")
    page.get_by_text(OPTIONS).click()
    expect(page.locator("#folds")).to_have_value("Leave one out")
    expect(page.get_by_label("Fit an intercept")).not_to_be_checked()


def test_what_cannot_be_honoured_is_refused_beside_its_control(analyst, tmp_path):
    page = analyst.page
    analyst.upload(reference.case("shop.csv"))
    analyst.choose("target", "sales")
    page.get_by_text(TERMS).click()
    analyst.pick("preparation", "sales", "log", "log")
    page.get_by_text(TERMS).click()
    analyst.press("Run")
    expect(refusal(analyst, "preparation")).to_contain_text("sales is the target")
    expect(refusal(analyst, "preparation")).to_be_in_viewport()
    analyst.pick("preparation", "sales", "log", "–")

    page.get_by_text(OPTIONS).click()
    tick(analyst, "junk").click()
    page.fill("#interactions", "ads:junk")
    analyst.press("Run")
    expect(refusal(analyst, "interactions")).to_contain_text("junk is not among the features")
    page.fill("#interactions", "nonsense")
    page.keyboard.press("Enter")
    set_kind(analyst, "store", "categorical")
    expect(refusal(analyst, "interactions")).to_contain_text("not as nonsense")
    expect(page.locator("#target")).to_have_value("sales")

    analyst.pick("columns", "region", "kind", "numeric")
    expect(refusal(analyst, "columns")).to_contain_text("holds no numbers")
    expect(analyst.cell("columns", "region", "kind")).to_have_text("categorical")
    assert "--" not in analyst.text() and "`" not in analyst.text()

    page.locator("#interactions").press("Backspace")
    tick(analyst, "junk").click()
    analyst.run()
    assert analyst.spec(tmp_path)["interactions"] == [["ads", "junk"]]


def test_a_corrected_table_has_one_history_and_reopens_where_it_was_left(analyst, tmp_path):
    page, rng = analyst.page, np.random.default_rng(0)
    x, size = rng.normal(size=200), rng.integers(1, 5_000, 200)
    sizes = [f"{value:05d}" for value in size]
    frame = pd.DataFrame({"x": x, "size": sizes, "y": x + size / 500 + rng.normal(size=200)})
    frame.to_csv(tmp_path / "padded.csv", index=False)
    analyst.diagnose(tmp_path / "padded.csv", "y")
    first = page.inner_text("h1.verdict")
    analyst.open("Data")
    expect(tick(analyst, "size")).not_to_be_checked()
    set_kind(analyst, "size", "numeric")
    analyst.open("Coefficients")
    analyst.open("Data")
    expect(tick(analyst, "size")).to_be_checked()
    analyst.run()
    analyst.open("History")
    expect(page.locator("#main")).to_contain_text("From run 1: Read size as numeric; Added size")
    expect(page.locator("#main")).to_contain_text("On the same 200 held-out rows")

    page.get_by_role("link", name="Undo").click()
    expect(page.locator("h1.verdict")).to_have_text(first)
    analyst.open("Data")
    expect(analyst.cell("columns", "size", "kind")).to_have_text("text")
    analyst.open("Tables")
    page.get_by_role("link", name="padded.csv").click()  # which fails if there are two
    expect(page.locator("h1.verdict")).to_have_text(first)


def test_the_form_follows_the_target_and_lists_what_else_is_in_the_model(analyst, tmp_path):
    page = analyst.page

    def models():
        page.click("#model")
        names = page.get_by_role("option").all_inner_texts()
        page.keyboard.press("Escape")
        return names

    analyst.diagnose(reference.path("davis"), "weight")
    analyst.press("Apply: Set row 13 aside")
    expect(page.locator("#main")).to_contain_text("Last step")
    analyst.open("Data")
    expect(page.get_by_label("Set aside: row 13")).to_be_checked()
    page.get_by_text(OPTIONS).click()
    assert {"Least squares", "Gamma regression", "Ridge", "Lasso", "Elastic net"} <= set(
        listed := models()
    )
    assert {"Logistic regression", "Fractional logit", "Ordinal regression"}.isdisjoint(listed)
    page.get_by_label("Set aside: row 13").uncheck()
    analyst.run()
    assert analyst.spec(tmp_path)["set_aside"] == []

    analyst.open("Data")
    analyst.choose("target", "sex")
    expect(page.locator("#positive")).to_be_visible()
    page.get_by_text(OPTIONS).click()
    expect(page.locator("#model")).to_have_value("")
    assert {"Least squares", "Softmax regression"}.isdisjoint(models())
    analyst.choose("weights", "height")
    expect(tick(analyst, "height")).not_to_be_checked()
    analyst.run()
    spec = analyst.spec(tmp_path)
    assert (spec["model"], spec["weights"]) == ("logistic", "height")
    assert "weight" in spec["features"] and "height" not in spec["features"]
