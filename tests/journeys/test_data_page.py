import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect

from tests import reference

pytestmark = pytest.mark.browser


def test_kinds_logs_and_options_reach_the_model(analyst):
    page = analyst.page
    analyst.upload(reference.path("houses"))
    analyst.choose("target", "price")
    expect(analyst.cell("columns", "lotsize", "relation")).to_have_text("0.54")
    analyst.cell("columns", "bedrooms", "use").locator("input").click()
    page.reload()
    expect(page.locator("#target")).to_have_value("price")
    expect(analyst.cell("columns", "bedrooms", "use").locator("input")).not_to_be_checked()
    analyst.settle()
    analyst.read_again(lambda: analyst.pick("columns", "garage", "kind", "categorical"))

    page.get_by_text("Logs, curves, levels").click()
    analyst.pick("preparation", "lotsize", "log", "log")
    analyst.pick("preparation", "driveway", "reference", "yes")
    page.get_by_text("Model and validation options").click()
    page.get_by_role("combobox", name="Log of the target").click()
    page.get_by_role("option", name="log", exact=True).click()
    page.reload()  # the options are now in a closed section, and count all the same
    expect(analyst.cell("preparation", "lotsize", "log")).to_have_text("log")
    analyst.settle()
    analyst.run()
    analyst.open("Coefficients")
    equation = page.locator("#main code")
    for part in ("log(price) =", "log(lotsize)", "driveway=no", "garage=2"):
        expect(equation).to_contain_text(part)
    expect(equation).not_to_contain_text("bedrooms")


def test_an_ambiguous_file_is_settled_on_the_page(analyst, tmp_path):
    page = analyst.page
    (tmp_path / "t.csv").write_text("x;y\n" + "".join(f"{i};{i},250\n" for i in range(1, 30)))
    analyst.upload(tmp_path / "t.csv")
    expect(page.locator("#page [role=alert]")).to_contain_text("decimal mark")
    page.get_by_role("combobox", name="Decimal mark").click()
    page.get_by_role("option", name="Comma").click()
    analyst.press("Read again")
    expect(page.locator("#preview")).to_contain_text("1.25")


def test_another_sheet_can_be_picked(analyst, tmp_path):
    page, numbers = analyst.page, np.arange(40).reshape(20, 2) ** 2
    with pd.ExcelWriter(tmp_path / "t.xlsx", engine="openpyxl") as book:
        pd.DataFrame(numbers, columns=["a", "b"]).to_excel(book, sheet_name="一月", index=False)
        pd.DataFrame(numbers, columns=["密度", "d"]).to_excel(book, sheet_name="二月", index=False)
    analyst.upload(tmp_path / "t.xlsx")
    page.get_by_text("How it was read: sheet 一月").click()
    page.get_by_role("combobox", name="Sheet").click()
    page.get_by_role("option", name="二月").click()
    analyst.press("Read again")
    expect(page.locator("#preview")).to_contain_text("密度")


def test_codes_for_missing_cells_are_declared_on_the_page(analyst, tmp_path):
    page = analyst.page
    analyst.upload(reference.case("missing-code.csv"))
    expect(page.locator("#preview")).to_contain_text("201")
    analyst.choose("target", "ozone")
    page.get_by_text("Model and validation options").click()
    page.fill("#missing_values", "-999")
    page.press("#missing_values", "Enter")
    analyst.run()
    expect(page.locator("#main")).to_contain_text("20 of 200 rows")
    assert analyst.spec(tmp_path)["missing_values"] == ["-999"]


def test_a_formula_is_fitted_or_refused_beside_its_control(analyst):
    page = analyst.page
    analyst.upload(reference.path("houses"))
    page.fill("#formula", "price ~ sqrt(lotsize)")
    expect(page.locator("#formula-error")).to_contain_text("cannot have sqrt(lotsize)")
    page.fill("#formula", "log(price) ~ log(lotsize) + C(stories)")
    page.wait_for_function("sessionStorage.drafts.includes('C(stories)')")
    page.reload()
    analyst.run()
    expect(page.locator("#main code")).to_have_text("log(price) ~ log(lotsize) + C(stories)")
