import pytest
from playwright.sync_api import expect

import core
from core.metrics.ranking import confusion
from tests import reference

pytestmark = pytest.mark.browser


def test_one_threshold_drives_every_panel(analyst):
    page = analyst.page
    rows = core.diagnose(core.read_table(reference.path("hmda")), "deny").rows
    analyst.start_from("hmda", "deny")
    analyst.open("Thresholds")

    def assert_counts_follow(previous):
        expect(page.locator("#threshold")).not_to_have_value(previous)
        typed = page.input_value("#threshold")
        counts = confusion(rows.outcome, rows.held_out >= float(typed))
        expect(page.locator(".live-hits")).to_have_text(f"{counts.hits:,.0f}")
        expect(page.locator(".live-alarms")).to_have_text(f"{counts.false_alarms:,.0f}")
        return typed

    expect(page.locator(".live-hits")).not_to_be_empty()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    thumb = page.get_by_role("slider").bounding_box()
    page.mouse.move(thumb["x"] + 5, thumb["y"] + 5)
    page.mouse.down()
    page.mouse.move(thumb["x"] - 150, thumb["y"] + 5, steps=4)
    page.mouse.up()
    page.wait_for_timeout(500)
    dragged = assert_counts_follow("0.5")

    x, y = page.locator("[role=figure] .js-line").first.evaluate(
        """line => {
            line.scrollIntoView({block: "center"});
            const at = line.getPointAtLength(line.getTotalLength() / 2);
            const {x, y} = at.matrixTransform(line.getScreenCTM());
            return [x, y];
        }"""
    )
    page.mouse.move(x, y)
    expect(page.locator(".hovertext")).to_be_visible()
    page.mouse.click(x, y)
    clicked = assert_counts_follow(dragged)
    assert requests == []

    page.fill("#miss-cost", "5")
    analyst.choose("goal", "Least cost")
    expect(page.locator("#advice")).to_contain_text("a miss being 5 false alarms")
    assert 0.1 < float(assert_counts_follow(clicked)) < 0.3
    analyst.press("Save with the model")
    expect(page.locator("#main")).to_contain_text("chosen for the least cost")


def test_a_method_from_a_study_becomes_part_of_the_model(analyst):
    page = analyst.page
    analyst.start_from("hmda", "deny")
    analyst.open("Imbalance")
    expect(page.locator("#main")).to_contain_text("Moving the threshold does as well")
    analyst.press("SMOTE")
    expect(page.locator("#main")).to_contain_text("Trained with SMOTE")
    analyst.open("Calibration")
    analyst.choose("calibration-column", "single")
    expect(page.locator("#calibration-by")).to_contain_text("Observed")
    analyst.press("Platt")
    expect(page.locator("#main")).to_contain_text("recalibrated (Platt)")
