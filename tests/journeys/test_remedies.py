import pytest
from playwright.sync_api import expect

from tests import reference

pytestmark = pytest.mark.browser


def test_one_click_mends_the_houses_funnel_and_undo_restores_it(analyst):
    page = analyst.page
    analyst.diagnose(reference.path("houses"), "price")
    first = page.url
    funnel = page.locator(".finding.problem", has_text="Uneven spread")
    remedy = funnel.locator(".remedy").first
    expect(remedy).to_contain_text("Clears this, and predicts clearly better")
    expect(remedy).to_contain_text("Before: RMSE 15,681")
    remedy.get_by_role("button").click()
    expect(page.locator("#main")).to_contain_text("Last step")
    expect(page.locator(".finding.problem")).to_have_count(0)

    analyst.open("History")
    expect(page.locator("#main")).to_contain_text("Added log of lotsize")
    expect(page.locator("#main")).to_contain_text("On the same 546 held-out rows")
    page.get_by_role("link", name="Undo").click()
    expect(funnel).to_be_visible()
    assert page.url == first

    analyst.press("Repair")
    expect(page.locator("#main ol")).to_contain_text("price")
    headline = page.get_by_text("The repair cuts the error").inner_text()
    figures = headline[headline.index("RMSE") : headline.index(")")]
    analyst.open("History")
    expect(page.locator("#main")).to_contain_text(figures)
