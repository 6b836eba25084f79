import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests import reference

pytestmark = pytest.mark.browser


def serious_violations(analyst):
    analyst.page.locator("details").evaluate_all("all => all.forEach(each => each.open = true)")
    analyst.settle()
    found = Axe().run(analyst.page, options={"resultTypes": ["violations"]}).response["violations"]
    return [
        f"{analyst.page.url} {rule['id']}: {node['html'][:200]} {node['failureSummary'][:200]}"
        for rule in found
        if rule["impact"] in ("serious", "critical")
        for node in rule["nodes"][:2]
    ]


@pytest.mark.parametrize(
    ("name", "target", "scheme", "only"),
    [
        ("houses", "price", "light", None),
        (
            "mroz",
            "lfp",
            "dark",
            ["Overview", "Data", "Calibration", "Thresholds", "Imbalance", "LDA"],
        ),
        ("womenlf", "partic", "light", ["Classes"]),
    ],
)
def test_no_page_has_a_serious_violation(analyst, name, target, scheme, only):
    analyst.page.emulate_media(color_scheme=scheme)
    analyst.start_from(name, target)
    violations = []
    for title in (
        only or analyst.page.locator("#navigation a > span:first-child").all_inner_texts()[::-1]
    ):
        analyst.open(title)
        violations += serious_violations(analyst)
    assert not violations, "\n".join(violations)


def test_the_keyboard_alone_reaches_a_verdict_and_back_returns(analyst):
    page = analyst.page

    def tab_to(selector):
        expect(page.locator(selector)).to_be_visible()
        for _ in range(25):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                return
        raise AssertionError(f"Tab never reached {selector}")

    duncan = reference.path("duncan")
    page.on("filechooser", lambda chooser: chooser.set_files(duncan))
    page.goto(analyst.address)
    tab_to("#drop-zone")
    page.keyboard.press("Enter")
    tab_to("#target")
    page.keyboard.type("prestige")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    tab_to("#run:enabled")
    page.keyboard.press("Enter")
    expect(page.locator("h1.verdict")).to_contain_text("prestige")
    page.go_back()
    expect(page.locator("#target")).to_have_value("prestige")
    page.go_forward()
    expect(page.locator("h1.verdict")).to_be_visible()
