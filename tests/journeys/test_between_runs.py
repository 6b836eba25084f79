"""What a page keeps, and what it lets go, from one run or page to the next."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_no_figure_is_left_behind_on_the_next_page(analyst):
    analyst.start_from("womenlf", "partic")
    analyst.open("Classes")
    analyst.open("Overview")
    expect(analyst.page.locator(".tile").first).to_be_visible()
    expect(analyst.page.locator(".main-svg:not(.panel *, .pair *)")).to_have_count(0)


def test_after_undo_the_form_shows_that_runs_own_settings(analyst):
    page = analyst.page
    model = page.get_by_role("combobox", name="Model", exact=True)
    analyst.start_from("womenlf", "partic")
    analyst.open("Data")
    page.get_by_text("Model and validation options").click()
    model.click()
    page.get_by_role("option", name="LDA").click()
    analyst.run()
    analyst.open("Models")
    expect(page.locator("tr", has_text="In use")).to_contain_text("LDA")

    analyst.open("Overview")
    page.get_by_role("link", name="Undo").click()
    expect(page.locator("h1.verdict")).to_contain_text("Softmax")
    analyst.open("Data")
    page.get_by_text("Model and validation options").click()
    expect(model).to_have_value("Softmax regression")


def test_costs_outlast_a_saved_threshold_which_ends_with_its_positive_class(analyst):
    page, cost = analyst.page, analyst.page.locator(".live-cost")
    analyst.start_from("hmda", "deny")
    analyst.open("Thresholds")
    page.fill("#threshold", "1")
    expect(cost).to_have_text("285")  # every refusal is missed
    page.fill("#miss-cost", "10")
    expect(cost).to_have_text("2,850")
    analyst.press("Save with the model")
    expect(page.locator("#main")).to_contain_text("Last step")
    analyst.open("Thresholds")
    expect(cost).to_have_text("2,850")

    analyst.open("Data")
    analyst.choose("positive", "no")
    analyst.run()
    analyst.open("Thresholds")
    expect(page.locator("#threshold")).to_have_value("0.5")
