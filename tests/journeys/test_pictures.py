import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


@pytest.fixture
def page(analyst):
    analyst.page.set_viewport_size({"width": 1280, "height": 800})
    analyst.start_from("houses", "price")
    analyst.settle()
    return analyst.page


def test_the_overview_shows_its_panel_without_scrolling_and_leads_to_the_evidence(analyst, page):
    tiles = page.locator(".panel .card")
    expect(tiles).to_have_count(6)
    expect(tiles.last).to_be_in_viewport(ratio=1)
    funnel = page.locator(".finding.problem", has_text="heteroscedasticity")
    expect(funnel.get_by_role("button")).to_have_count(1)
    expect(funnel.locator("[role=figure]:visible")).to_have_count(2)
    tiles.filter(has_text="Spread").click()
    expect(page.locator("#funnel")).to_be_in_viewport()
    page.go_back()
    page.fill("#find-check", "multicoll")
    page.get_by_role("option").click()
    expect(page.locator("#collinearity")).to_be_in_viewport()


def test_effects_and_what_if(analyst, page):
    analyst.open("Coefficients")
    expect(page.locator("#effect-plot [role=figure]")).to_be_in_viewport(ratio=1)
    expect(page.locator("#main")).to_contain_text(
        "A rise of 1,000 in lotsize raises price by 3,546"
    )
    analyst.choose("effect-by", "aircon")
    expect(page.locator("#effect-plot")).to_contain_text("aircon = yes")
    page.get_by_label("lotsize", exact=True).fill("6850")
    expect(page.locator("#what-if")).to_contain_text("69,584As the row stands: 66,038")
    page.fill("#what-if-row", "9999")
    expect(page.locator("#main")).to_contain_text("no such row")
    page.fill("#what-if-row", "3")
    expect(page.get_by_label("lotsize", exact=True)).to_have_value("4000")


def test_selected_points_are_listed_and_set_aside(analyst, page):
    analyst.open("Residuals")
    analyst.choose("residual-colour", "aircon")
    expect(page.locator("#residual-plot")).to_contain_text("aircon = yes")
    box = page.locator("#residual-plot .nsewdrag").bounding_box()
    page.mouse.move(box["x"] + 5, box["y"] + 5)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"] - 5, box["y"] + box["height"] / 6, steps=5)
    page.mouse.up()
    expect(page.get_by_role("dialog")).to_contain_text("190000")
    page.get_by_role("button", name="aside and refit").click()
    expect(page.locator("#main")).to_contain_text("Last step: Set aside rows")


def test_a_run_and_its_report_fit_a_phone(analyst, page, tmp_path):
    page.set_viewport_size({"width": 375, "height": 700})
    for title in ("Coefficients", "Residuals", "Models", "Overview", "Export"):
        analyst.open(title)
        assert page.evaluate("document.documentElement.scrollWidth") <= 375, title
    expect(page.locator("#navigation a", has_text="Export")).to_be_in_viewport()
    report = analyst.download("Download the report", tmp_path)
    page = page.context.browser.new_page(viewport=page.viewport_size)
    page.goto(report.as_uri())
    expect(page.locator(".panel .main-svg").first).to_be_visible()
    assert page.locator("h1").bounding_box()["x"] >= 12
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
