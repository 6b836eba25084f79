import re
from urllib.parse import urlsplit

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

import core
from tests import reference
from tests.browser import Analyst, serving

pytestmark = pytest.mark.browser


def test_houses_from_upload_to_lasso(analyst):
    page = analyst.page
    analyst.diagnose(reference.path("houses"), "price")
    expect(page.locator(".finding.problem", has_text="Uneven spread")).to_be_visible()
    for title, shown in [
        ("Coefficients", "3.546"),
        ("Residuals", "Leverage"),
        ("Collinearity", "30,743"),
        ("Models", "Elastic net"),
    ]:
        analyst.open(title)
        expect(page.locator("#main")).to_contain_text(shown)
    expect(page.locator("#navigation")).not_to_contain_text("Thresholds")

    page.get_by_role("slider").press("End")
    expect(page.locator("#penalty-plots")).to_contain_text("keeps 0 terms")
    page.locator("tr", has_text="Lasso").get_by_role("button").click()
    expect(page.locator("h1.verdict")).to_contain_text("Lasso explains")
    page.reload()
    expect(page.locator("#context")).to_contain_text("Lasso")

    analyst.open("Cross-check")
    analyst.press("Run the cross-check")
    expect(page.locator(".finding.ok")).to_contain_text("Pass")


def test_coefficients_lead_to_the_problems_that_bear_on_them(analyst):
    page = analyst.page
    analyst.start_from("houses", "price")
    analyst.open("Coefficients")
    expect(page.locator("#estimates")).to_contain_text("measured from driveway=no")
    expect(page.locator(".caution")).not_to_contain_text("assume an even spread")  # HC3 holds
    page.locator(".caution li", has_text="an effect that bends").get_by_role("link").click()
    expect(page.locator("#curvature [role=figure]").first).to_be_in_viewport()
    page.locator(".contents a", has_text="Influential rows").click()
    expect(page.locator("#influence")).to_be_in_viewport()
    page.go_back()
    expect(page.locator("#curvature")).to_be_in_viewport()


def test_hmda_from_upload_to_threshold(analyst):
    page = analyst.page
    analyst.diagnose(reference.path("hmda"), "deny")
    expect(page.locator("#context")).to_contain_text("yes")
    expect(page.locator(".finding.note", has_text="Sign flip")).to_contain_text("pirat")
    analyst.open("Coefficients")
    expect(page.locator("#main")).to_contain_text("Odds ratio")
    analyst.open("Calibration")
    expect(page.locator("[role=figure]").first).to_be_visible()

    analyst.open("Thresholds")
    rows = core.diagnose(core.read_table(reference.path("hmda")), "deny").rows
    page.fill("#threshold", "0.2")
    hits = int(rows.outcome[rows.held_out >= 0.2].sum())
    expect(page.locator(".live-hits")).to_have_text(str(hits))


def test_a_sample_is_one_click_from_its_verdict(analyst):
    analyst.page.goto(analyst.address)
    analyst.page.get_by_role("button", name="Breast cancer").click()
    expect(analyst.page.locator(".finding.problem", has_text="Separation")).to_be_visible()


def test_bad_input_is_named_and_earlier_work_stays(analyst, tmp_path):
    page = analyst.page
    (tmp_path / "flat.csv").write_text("x,y\n" + "".join(f"{i},5\n" for i in range(30)))
    (tmp_path / "picture.csv").write_bytes(b"\x89PNG\r\n\x1a\n" + bytes(range(256)))
    analyst.upload(tmp_path / "flat.csv")
    analyst.choose("target", "y")
    expect(page.locator("#main")).to_contain_text("y is constant")
    analyst.upload(tmp_path / "picture.csv")
    expect(page.locator("#page [role=alert]")).to_contain_text("not a table")
    page.goto(analyst.address)
    expect(page.get_by_role("link", name="flat.csv")).to_be_visible()


def test_names_stay_text_on_every_page(analyst, tmp_path):
    name, target = "<img src=x onerror=alert(1)>", "<b>a.b</b> $y$"
    rng = np.random.default_rng(0)
    x = rng.normal(size=200)
    labels = rng.choice(["<i>one</i>", "**two**"], 200)
    frame = pd.DataFrame({name: x, "%{x}": labels, target: x + x**2 + rng.normal(size=200)})
    frame.to_csv(tmp_path / "names.csv", index=False)
    analyst.diagnose(tmp_path / "names.csv", target)
    for title in ("Data", "Models", "Coefficients", "Residuals", "Collinearity"):
        analyst.open(title)
        expect(analyst.page.locator("#main")).to_contain_text("<img src=x")
        assert analyst.page.locator("#main :is(img, b, i, tspan[style*=bold])").count() == 0


def test_a_restart_loses_nothing(browser, tmp_path):
    database = tmp_path / "linlens.sqlite"
    with serving(database, reference.path("duncan"), "--target", "prestige") as printed:
        port = urlsplit(printed).port
    with serving(database, port=port) as address:
        analyst = Analyst(browser, address)
        analyst.page.goto(printed)
        expect(analyst.page.locator("h1.verdict")).to_contain_text(re.compile("in prestige"))
        analyst.page.close()
    assert analyst.faults == []


def test_a_clicked_point_shows_its_row(analyst):
    page = analyst.page
    analyst.start_from("davis", "weight")
    analyst.open("Residuals")
    point = (
        page.locator("[role=figure]", has_text="Leverage")
        .last.locator(".point")
        .evaluate_all(
            """points => {
            points[0].scrollIntoView({block: "center"});
            const boxes = points.map(point => point.getBoundingClientRect());
            return boxes.reduce((a, b) => (a.x > b.x ? a : b)).toJSON();
        }"""
        )
    )
    page.mouse.click(point["x"] + point["width"] / 2, point["y"] + point["height"] / 2, delay=100)
    expect(page.get_by_role("dialog")).to_contain_text("Row 13")
    expect(page.get_by_role("dialog")).to_contain_text("166")
    expect(page.get_by_role("dialog")).to_contain_text("Studentised residual, as plotted")
