"""Groups that the run finds are shown, can be undone, and can be absorbed."""

import pytest
from playwright.sync_api import expect

from tests import reference

pytestmark = pytest.mark.browser


def test_found_groups_are_shown_and_can_be_undone(analyst, tmp_path):
    page = analyst.page
    analyst.diagnose(reference.path("models/petersen"), "y")
    expect(page.get_by_role("note")).to_contain_text("firm labels 500 groups")
    analyst.open("Coefficients")
    expect(page.locator("#coefficients")).to_contain_text("0.0506")
    page.check("#classical")
    expect(page.locator("#coefficients")).to_contain_text("0.0285")
    analyst.open("Overview")
    analyst.press("Treat the rows as independent")
    expect(page.locator("h1.verdict")).to_contain_text("grouped rows")
    expect(page.get_by_role("link", name="Undo")).to_be_visible()
    spec = analyst.spec(tmp_path)
    assert (spec["groups"], spec["find_dependence"], spec["features"][0]) == (None, False, "firm")


def test_effects_are_absorbed_from_the_form_and_survive_a_reload(analyst, tmp_path):
    page = analyst.page
    analyst.upload(reference.path("models/road_deaths"))
    analyst.choose("target", "deaths")
    page.get_by_text("Model and validation options").click()
    analyst.choose("groups", "state")
    analyst.choose("absorb", "state")
    page.get_by_role("option", name="year", exact=True).click()
    page.keyboard.press("Escape")
    expect(analyst.cell("columns", "year", "use").locator("input")).not_to_be_checked()
    page.reload()
    analyst.run()
    analyst.open("Coefficients")
    expect(page.locator("#coefficients")).to_contain_text("0.3512")
    for title in ("Models", "Residuals", "Collinearity", "Solvers", "Cross-check", "Data"):
        analyst.open(title)
    expect(page.locator("#unsaved")).to_be_hidden()
    assert analyst.spec(tmp_path)["absorb"] == ["state", "year"]
