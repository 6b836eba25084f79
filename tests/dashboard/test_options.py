"""An option is declared once, in the spec. Everything else that offers it must agree."""

import inspect
import json
from pathlib import Path

import core
from core.diagnosis import Options
from dashboard.model_form import KEPT, OWN_CONTROLS
from dashboard.options import SPEC_FIELDS, options_table
from tests import reference


def test_the_manual_has_the_table_of_options():
    manual = Path(__file__).parents[2] / "docs" / "interface.md"
    assert options_table() in manual.read_text(encoding="utf-8")


def test_every_option_is_a_typed_keyword_and_has_a_place_on_the_form():
    assert list(Options.__annotations__) == list(SPEC_FIELDS)
    assert list(inspect.signature(core.diagnose).parameters) == [
        "table",
        "target",
        "estimator",
        *SPEC_FIELDS,
    ]
    assert {*KEPT, *OWN_CONTROLS} == set(SPEC_FIELDS)


def test_every_option_has_a_flag(linlens):
    flags = "--target-transform log --held-level lotsize,bedrooms --ceiling 1e6 --no-intercept"
    _, printed, _ = linlens(
        "check", reference.path("houses"), "--target", "price", "--json", *flags.split()
    )
    spec = json.loads(printed)["spec"]
    assert (spec["held_level"], spec["ceiling"]) == (["lotsize", "bedrooms"], 1e6)
