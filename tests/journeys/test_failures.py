"""A failure shows, and the page recovers by itself. The browser is made to drop the requests."""

import pytest
from playwright.sync_api import expect

from tests import reference

pytestmark = pytest.mark.browser

CALLBACKS = "**/_dash-update-component*"


@pytest.fixture
def page(analyst):
    yield analyst.page
    analyst.faults[:] = [text for text in analyst.faults if "Failed to load resource" not in text]


def test_offline_buttons_say_so_and_work_again(analyst, page):
    analyst.upload(reference.path("houses"))
    analyst.choose("target", "price")
    expect(page.locator("#run")).to_be_enabled()
    page.context.set_offline(True)
    analyst.press("Run")
    expect(page.locator("#connection")).to_contain_text("cannot be reached")
    expect(page.locator("#run")).to_be_enabled()
    page.context.set_offline(False)
    expect(page.locator("#connection")).to_have_count(0)
    analyst.run()
    analyst.settle()

    page.context.set_offline(True)
    page.get_by_role("button", name="Apply").first.click()
    expect(page.locator("#connection")).to_be_visible()
    page.locator("#navigation a", has_text="History").click()
    page.context.set_offline(False)
    expect(page.locator("h1")).to_have_text("History")


@pytest.mark.parametrize("status", [None, 503])
def test_a_job_is_followed_past_failed_polls(analyst, page, status):
    failed = []

    def fail_the_first_polls(route):
        if "job-poll" not in route.request.post_data or len(failed) == 2:
            return route.continue_()
        failed.append(route)
        if status is None:
            return route.abort()
        return route.fulfill(status=status, json={"error": "The database is not answering."})

    page.route(CALLBACKS, fail_the_first_polls)
    analyst.start_from("hmda", "deny")
    analyst.open("Imbalance")
    expect(page.locator("#main")).to_contain_text("Moving the threshold does as well")
    assert len(failed) == 2


def test_plots_are_drawn_once_their_library_loads(analyst, page):
    page.route("**/plotly.min.js", lambda route: route.abort())
    analyst.start_from("houses", "price")
    page.locator("#navigation a", has_text="Residuals").click()
    expect(page.locator("body.no-plots [role=figure]").first).to_be_visible()
    page.unroute("**/plotly.min.js")
    expect(page.locator("[role=figure] .main-svg").first).to_be_visible()


def test_a_double_click_acts_once(analyst, page):
    page.goto(analyst.address)
    page.get_by_role("button", name="Food spending").dblclick(delay=60)
    expect(page.locator("h1.verdict")).to_be_visible()
    analyst.open("Tables")
    page.get_by_role("button", name="Food spending").click()
    expect(page.locator("h1.verdict")).to_be_visible()
    analyst.open("Tables")
    expect(page.get_by_role("link", name="Food spending")).to_have_count(1)
    confirm = page.get_by_role("button", name="Delete for good")
    for _ in range(5):  # a late answer to the clicks above redraws the page, which closes it
        if not confirm.is_visible():
            page.locator(".entry", has_text="Food spending").get_by_role("button").click()
            analyst.settle()
            page.wait_for_timeout(500)
    confirm.dblclick(delay=30)
    expect(page.get_by_role("link", name="Food spending")).to_have_count(0)
    analyst.settle()
    expect(page.locator("#complaint")).to_be_hidden()
