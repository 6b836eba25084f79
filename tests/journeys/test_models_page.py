import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def use_penalty(analyst):
    analyst.press("Use this penalty")
    expect(analyst.page.locator("h1.verdict")).to_contain_text("Elastic net")
    analyst.open("Models")


def test_the_controls_show_the_mix_and_the_penalty_in_use(analyst):
    page, label = analyst.page, analyst.page.locator("#penalty-label")
    analyst.start_from("houses", "price")
    analyst.open("Models")
    page.locator("#family").get_by_text("Elastic net").click()
    expect(page.locator("#mix")).to_have_value("0.5")
    page.fill("#mix", "0.2")
    use_penalty(analyst)
    expect(page.locator("tr", has_text="In use")).to_contain_text("Elastic net, α = 0.2")

    page.get_by_role("slider").press("End")
    for _ in range(12):
        page.get_by_role("slider").press("ArrowLeft")
    page.keyboard.press("Tab")
    expect(label).not_to_contain_text("in use")
    page.wait_for_load_state("networkidle")
    analyst.settle()
    step = page.get_by_role("slider").get_attribute("aria-valuenow")
    use_penalty(analyst)
    expect(page.get_by_role("slider")).to_have_attribute("aria-valuenow", step)
    expect(label).to_contain_text("(in use)")
    expect(page.locator("#mix")).to_have_value("0.2")
    penalty = label.inner_text().split(", ")[0]
    expect(page.locator("#penalty-plots")).to_contain_text(f"At {penalty} the model keeps")


def test_rebalancing_has_its_own_row_and_a_way_back(analyst):
    page = analyst.page
    analyst.start_from("womenlf", "partic")
    analyst.open("Classes")
    analyst.press("SMOTE")
    expect(page.locator("#main")).to_contain_text("Trained with SMOTE")
    analyst.open("Models")
    expect(page.locator("tr", has_text="In use")).to_contain_text("Rebalancing: SMOTE")
    analyst.open("Classes")
    analyst.press("No rebalancing")
    expect(page.locator("#main")).to_contain_text("Last step: Classifier: No rebalancing")
    expect(page.locator("#main")).not_to_contain_text("Trained with SMOTE")
