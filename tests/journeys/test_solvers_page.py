import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.browser


def test_the_controls_break_gradient_descent_but_not_the_page(analyst):
    page = analyst.page
    analyst.start_from("houses", "price")
    analyst.open("Solvers")
    descent = page.get_by_role("row").filter(has_text="Gradient descent")
    expect(descent).to_contain_text("Converged")
    assert "fitted by pivoted QR" in analyst.text()

    rate = page.inner_text("#learning-rate-label").partition(":")[0]
    for outcome in ("Try standardising", "Converged"):
        page.get_by_label("Standardise the columns").press("Space")
        expect(descent).to_contain_text(outcome)
        expect(page.locator("#learning-rate-label")).to_contain_text(f"{rate}:")
    page.get_by_role("slider", name="Learning rate").press("End")
    expect(descent).to_contain_text("Overflow (NaN)")
    analyst.settle()
    expect(page.get_by_role("figure")).to_have_count(5)
    assert analyst.faults == []
