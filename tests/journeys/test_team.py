import pytest
from playwright.sync_api import expect

from tests import reference
from tests.browser import Analyst, serving

pytestmark = pytest.mark.browser


def fill_in(page, **fields):
    for name, value in fields.items():
        page.locator(f"#{name}").fill(value)
    page.keyboard.press("Enter")
    expect(page.locator("#navigation")).to_be_visible()


def join(page, name):
    page.get_by_role("link", name="Join with").click()
    fill_in(page, code="open sesame", name=name, password="my own password")


def test_a_team_joins_shares_copies_and_signs_out(browser, tmp_path, monkeypatch):
    monkeypatch.setenv("LINLENS_PASSWORD", "open sesame")
    with serving(tmp_path / "linlens.sqlite") as printed:
        address = printed.partition("?")[0]
        owner, mate, guest = (Analyst(browser, address) for _ in range(3))
        owner.page.goto(address)
        join(owner.page, "Ada")
        owner.diagnose(reference.path("mroz"), "lfp")
        private = owner.page.url
        owner.open("Share")
        links = owner.page.get_by_label("Link", exact=True)
        owner.page.get_by_label("Include the rows").check()
        owner.press("Make a link")
        expect(links).to_have_count(1)
        owner.page.get_by_label("Anyone who has the link").check()
        owner.page.get_by_label("Include the rows").uncheck()
        owner.press("Make a link")
        expect(links).to_have_count(2)
        for_team, for_anyone = (links.nth(place).input_value() for place in range(2))

        guest.page.goto(for_anyone)
        expect(guest.page.locator("h1.verdict")).to_be_visible()
        guest.open("Residuals")
        expect(guest.page.locator("#main")).to_contain_text("without its rows")
        expect(guest.page.get_by_role("button", name="Apply")).to_have_count(0)
        assert guest.faults == []

        mate.page.goto(for_team)
        join(mate.page, "Bo")
        mate.press("Copy to my tables")
        expect(mate.page.get_by_role("link", name="Export")).to_be_visible()
        mate.page.goto(private)
        expect(mate.page.locator("#main")).to_contain_text("You have no access")

        owner.page.get_by_role("button", name="Revoke").nth(1).click()
        expect(links).to_have_count(1)
        guest.page.reload()
        expect(guest.page.get_by_role("alert")).to_contain_text("revoked")

        owner.open("Tables")
        owner.press("Sign out")
        owner.page.goto(private)
        fill_in(owner.page, name="Ada", password="my own password")
        expect(owner.page.locator("h1.verdict")).to_be_visible()
        assert owner.faults == []
        for analyst in (owner, mate, guest):
            analyst.page.close()
