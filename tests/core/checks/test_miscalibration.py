import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from benchmarks.planted import make
from core.checks.miscalibration.verdict import CHECK
from tests.fits import fit_of


def judge(table, target="y", **options):
    return CHECK.run(fit_of(table, target, **options))


def table_of(n, risk, columns=2):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(n, columns))
    return pd.DataFrame(x).add_prefix("x").assign(y=(rng.random(n) < risk(x[:, 0])).astype(int))


@pytest.mark.parametrize("name", ["logit_wrong_link", "logit_missed_u"])
def test_a_wrong_shape_is_a_problem(name):
    found = judge(make(name, 1_000, 0)[0])
    assert found.status == "problem"
    assert "where the model says" in found.headline


@pytest.mark.parametrize("name", ["logit_clean", "logit_strong", "logit_categorical"])
def test_a_right_model_is_ok_and_still_has_evidence(name):
    found = judge(make(name, 1_000, 0)[0])
    assert found.status == "ok"
    assert [item.shape for item in found.evidence] == ["metric"] * 4 + ["plot"] * 2


def test_a_real_but_tiny_gap_is_ok():
    assert judge(make("logit_probit_truth", 50_000, 0)[0]).status == "ok"


def test_the_floor_shrinks_for_a_rare_outcome():
    found = judge(table_of(20_000, lambda x: 0.04 * expit(8 * x)))
    assert found.status == "problem"
    assert float(found.evidence[0].value.split()[0]) < 2


def test_few_rows_are_inconclusive():
    assert judge(table_of(60, expit)).status == "inconclusive"


def test_overfitting_is_a_note_that_offers_a_penalty():
    found = judge(table_of(400, expit, columns=60))
    assert found.status == "note"
    assert found.remedies[0].spec.model == "ridge"


@pytest.mark.parametrize("options", [{"intercept": False}, {"model": "ridge", "penalty": 3}])
def test_remedies_remove_a_bias_that_the_options_caused(options):
    table = table_of(1_500, lambda x: expit(1.5 * x - 1))
    found = judge(table, **options)
    assert found.status == "problem"
    assert judge(table, **found.remedies[0].spec.model_dump()).status == "ok"


def test_a_separated_model_is_not_judged():
    assert judge(table_of(80, lambda x: x > 0), model="logistic").status == "inconclusive"


def test_it_applies_only_to_two_classes():
    assert "probability" in CHECK.needs
