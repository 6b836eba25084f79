import pytest
from playwright.sync_api import expect

from tests import reference

pytestmark = pytest.mark.browser


def test_the_data_page_suggests_poisson_and_every_page_follows(analyst, tmp_path):
    page = analyst.page
    analyst.upload(reference.path("models/insurance"))
    analyst.choose("target", "Claims")
    expect(page.locator("#suggestion")).to_contain_text("grows with Holders")
    analyst.press("Use Poisson regression with Holders as exposure")
    expect(page.locator("#suggestion")).to_be_empty()
    page.reload()
    analyst.run()
    expect(page.locator("h1.verdict")).to_contain_text("Poisson regression explains")
    assert analyst.spec(tmp_path)["features"] == ["District", "Group", "Age"]
    for title, text in (
        ("Coefficients", "Rate ratio"),
        ("Models", "Negative binomial regression with Holders as exposure"),
        ("Residuals", "Quantile residual"),
        ("Solvers", "leave out the offset"),
        ("Calibration", "Gini"),
    ):
        analyst.open(title)
        expect(page.locator("#main")).to_contain_text(text)
    analyst.choose("calibration-column", "Age")
    expect(page.locator("#calibration-by")).to_contain_text("Across Age")


def test_a_rating_becomes_ordinal_and_can_be_compared_with_least_squares(analyst):
    page = analyst.page
    page.goto(analyst.address)
    page.get_by_text("Hotel ratings").click()
    page.get_by_role("button", name="Apply: Use ordinal regression").click()
    expect(page.locator("h1.verdict")).to_contain_text("Ordinal regression")
    for title, text in (("Coefficients", "4|5"), ("Classes", "Class"), ("History", "RMSE goes")):
        analyst.open(title)
        expect(page.locator("#main")).to_contain_text(text)
    analyst.open("Data")
    expect(page.locator("#unsaved")).to_be_hidden()
    analyst.run()
    expect(page.locator("h1.verdict")).to_contain_text("Ordinal regression")
