import re

import pytest
from playwright.sync_api import expect

import core
from tests import reference

pytestmark = pytest.mark.browser


@pytest.fixture
def page(analyst):
    analyst.start_from("mroz", "lfp")
    analyst.open("Thresholds")
    expect(analyst.page.locator(".live-hits")).not_to_be_empty()
    return analyst.page


def save(analyst):
    analyst.press("Save with the model")
    expect(analyst.page.locator("h1.verdict")).to_be_visible()


def test_save_takes_the_last_keystroke(analyst, page, tmp_path):
    analyst.choose("goal", "A least recall")
    page.fill("#goal-value", "0.93")
    page.fill("#production-rate", "0.2")
    page.dispatch_event("#save-threshold", "click")
    expect(page.locator("h1.verdict")).to_be_visible()
    spec = analyst.spec(tmp_path)
    assert spec["threshold_rule"] == {"goal": "recall", "value": 0.93}
    assert spec["production_rate"] == 0.2


def test_costs_come_back_as_typed_and_the_report_counts_as_the_page_does(analyst, page, tmp_path):
    page.fill("#miss-cost", "200")
    page.fill("#alarm-cost", "100")
    analyst.choose("goal", "Least cost")
    page.reload()
    expect(page.locator("#advice")).to_contain_text("a miss being 2 false alarms")
    save(analyst)
    analyst.open("Thresholds")
    expect(page.locator("#miss-cost")).to_have_value("200")
    expect(page.locator("#alarm-cost")).to_have_value("100")
    expect(page.locator(".live-alarms")).to_have_text("180")
    cost = page.inner_text(".live-cost")
    analyst.open("Export")
    report = analyst.download("Download the report", tmp_path).read_text(encoding="utf-8")
    assert re.search("<td>Actually no</td><td>180</td>", report)
    assert f"the total cost is {cost}." in report and "cross-fitted estimate" in report


def test_a_cost_leaves_a_threshold_set_by_hand_alone(analyst, page, tmp_path):
    analyst.choose("goal", "Least cost")
    expect(page.locator("#advice")).to_contain_text("least cost")
    page.get_by_role("slider").press("Home")
    page.get_by_role("slider").press("ArrowRight")
    expect(page.locator("#goal")).to_have_value("")
    page.fill("#miss-cost", "7")
    page.fill("#alarm-cost", "2")
    expect(page.locator(".live-cost")).to_have_text("650")  # all 325 negative rows are flagged
    expect(page.locator("#threshold")).to_have_value("0.005")
    save(analyst)
    assert analyst.spec(tmp_path)["threshold"] == 0.005


def test_a_rate_carries_the_threshold_over_and_a_bad_one_is_refused(analyst, page):
    rows = core.diagnose(core.read_table(reference.path("mroz")), "lfp").rows
    page.fill("#threshold", "0.6")
    expect(page.locator(".live-hits")).to_have_text(
        f"{rows.outcome[rows.held_out >= 0.6].sum():.0f}"
    )
    recall = page.inner_text(".live-recall")
    page.fill("#production-rate", "5")
    analyst.press("Save with the model")
    expect(page.locator("#production-rate-error")).to_contain_text("between 0 and 1")
    page.fill("#production-rate", "0.05")
    expect(page.locator("#advice")).to_contain_text("0.600 is carried over as 0.0566")
    expect(page.locator("#threshold")).to_have_value(re.compile(r"^0\.0565"))
    expect(page.locator(".live-recall")).to_have_text(recall)
    save(analyst)
    expect(page.locator("#main")).to_contain_text("0.600 is carried over as 0.0566")
    analyst.open("Thresholds")
    expect(page.locator(".live-recall")).to_have_text(recall)
