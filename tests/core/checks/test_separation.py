import numpy as np
import pandas as pd
import pytest

from core.checks.separation.verdict import CHECK
from core.spec import ModelSpec
from tests import reference
from tests.fits import coefficients_of, fit_of

SEVEN_ROWS = pd.DataFrame({"x": [0, 0, 0, 0, 1, 1, 1], "y": [0, 1, 0, 1, 1, 1, 1]})


def judge(table, target="y", **options):
    return CHECK.run(fit_of(table, target, **options))


@pytest.mark.parametrize("options", [{}, {"model": "logistic"}])
def test_one_value_with_only_events(options):
    found = judge(SEVEN_ROWS, **options)
    assert (found.status, found.columns, found.rows) == ("problem", ("x",), (5, 6, 7))
    assert found.headline == "Quasi-complete separation: all 3 rows with x = 1 have y = 1."


def test_a_chosen_penalty_makes_it_a_note():
    found = judge(SEVEN_ROWS, model="ridge", penalty=0.1)
    assert found.status == "note"
    assert "the penalty handles it" in found.headline


def test_murder_rates_names_the_rows_that_r_finds_and_its_remedies_work():
    known = reference.values("murder_rates")
    found = judge("murder_rates", known["target"])
    assert (found.status, found.columns) == ("problem", ("southern",))
    assert list(found.rows) == known["separation"]["separated_rows"]
    after = [judge("murder_rates", **remedy.spec.model_dump()) for remedy in found.remedies]
    assert [judgement.status for judgement in after] == ["note", "note", "ok"]


def test_wdbc_is_completely_separated():
    found = judge("wdbc", reference.values("wdbc")["target"], model="logistic")
    assert found.status == "problem"
    assert found.headline.startswith("Complete separation")
    assert len(found.rows) == 569


@pytest.mark.parametrize("level", ["a", "c"])
def test_a_pure_level_is_named_even_if_it_is_the_reference(level):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"g": list("abc") * 40, "x": rng.normal(size=120)})
    table["y"] = rng.integers(2, size=120) * (table["g"] != level)
    assert f"all 40 rows with g = {level} have y = 0" in judge(table).headline


def test_a_cut_on_one_column_near_1e9():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"z": rng.normal(size=60), "x": 1e9 + 10 * rng.normal(size=60)})
    table["y"] = (table["x"] > 1e9).astype(int)
    found = judge(table, model="logistic")
    assert "x alone predicts y without error in all 60 rows" in found.headline
    assert found.evidence[-1].x_label == "x"


def test_a_wide_table_is_said_to_separate_by_chance():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(20, 40))).add_prefix("x").assign(y=[0, 1] * 10)
    assert "chance alone" in judge(table).meaning


@pytest.mark.parametrize("name", reference.BINARY)
def test_overlapping_classes_are_ok(name):
    assert judge(name, reference.values(name)["target"]).status == "ok"


def test_it_applies_only_where_an_outcome_can_be_certain():
    models = ("ols", "gamma", "poisson", "fractional_logit")
    applies = [ModelSpec(target="y", model=model).offers(*CHECK.needs) for model in models]
    assert applies == [False, False, True, True]


def test_a_penalty_of_zero_shows_no_diverging_estimate():
    fit = fit_of(SEVEN_ROWS, model="ridge", penalty=0)
    slope = coefficients_of(fit)[1]
    assert slope.flag == "diverges" and np.isnan(slope.estimate)
    assert "no finite estimate, interval or p-value" in CHECK.run(fit).meaning


def test_lda_is_not_said_to_have_a_penalty():
    found = judge(SEVEN_ROWS, model="lda")
    assert found.status == "note" and "penalty" not in found.headline + found.meaning
