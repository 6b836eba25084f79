"""Options that are each right alone, taken together."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.signal import lfilter
from scipy.special import expit
from statsmodels.api import OLS, add_constant
from statsmodels.stats.stattools import durbin_watson

import core
from core.crosscheck.compare import cross_check
from core.effects.equation import equation
from core.errors import InputError
from core.models.recalibration import Isotonic
from core.studies.imbalance import imbalance_study
from core.studies.projection.study import projection_study

N = 400
RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(2, N))
DRIFT = lfilter([1], [1, -0.9], NOISE)
EVENTS = pd.DataFrame({"x": X, "y": RNG.random(N) < expit(X - 1.5)})


def test_the_printed_equation_predicts_although_its_terms_cancel():
    year = RNG.integers(2010, 2025, N)
    table = pd.DataFrame({"year": year, "y": (year - 2017) ** 2 / 6 + NOISE})
    run = core.diagnose(table, "y", powers={"year": 2})
    lines = equation(run).removeprefix("y = ").replace("−", "-").splitlines()
    printed = [float(line.partition("×")[0].replace(" ", "").replace(",", "")) for line in lines]
    assert np.polyval(printed[::-1], year) == approx(run.predict(table).prediction, abs=0.01)


@pytest.mark.parametrize("options", [{}, {"model": "ridge", "penalty": 1e-9}])
def test_durbin_watson_follows_the_time_order(options):
    table = pd.DataFrame({"t": np.arange(N), "x": X, "y": X + DRIFT})
    run = core.diagnose(table.sample(frac=1, random_state=0), "y", order_by="t", **options)
    errors = OLS(table.y, add_constant(X)).fit().resid
    assert run.statistics.durbin_watson == approx(durbin_watson(errors))
    assert cross_check(run).passed


def test_r_squared_through_the_origin_is_uncentred_under_a_penalty_too():
    table = pd.DataFrame({"x": X + 2, "y": 5 + X + NOISE})
    run = core.diagnose(table, "y", intercept=False, model="ridge", penalty=1e-9)
    assert run.statistics.r_squared == approx(OLS(table.y, table.x).fit().rsquared)
    assert cross_check(run).passed


def test_firths_intervals_are_offered_newey_west_errors():
    table = pd.DataFrame({"t": np.arange(N), "x": X, "y": X + DRIFT > 0})
    found = core.diagnose(table, "y", order_by="t", model="firth", errors="classical").finding(
        "autocorrelation"
    )
    assert (found.status, found.remedies[0].spec.errors) == ("problem", "newey_west")
    after = core.diagnose(table, **found.remedies[0].spec.model_dump())
    assert "handled by Newey-West" in after.finding("autocorrelation").headline


@pytest.mark.parametrize("seed", range(8))
def test_isotonic_recalibration_ignores_the_unit_of_the_weights(seed):
    y = 1.0 * (np.random.default_rng(seed).random(N) < expit(X))
    ones, tenths = (Isotonic.learn(X, y, np.full(N, weight)) for weight in (1.0, 0.1))
    assert tenths.probability(X) == approx(ones.probability(X))


def test_a_rate_in_production_is_not_taken_for_the_tables_own():
    run = core.diagnose(EVENTS, "y", production_rate=0.02)
    assert run.finding("imbalance").headline.startswith("In production, 2.0% of rows")
    assert "leaves out your own rate in production" in imbalance_study(run).evidence[0].reading


def test_rebalancing_separated_rows_says_that_it_took_a_penalty():
    table = EVENTS.assign(y=X > 1)
    run = core.diagnose(table, "y", model="logistic", imbalance="weights")
    assert any("the rebalanced fit is a light ridge" in note for note in run.notes)


def test_lda_is_not_offered_to_a_model_without_an_intercept():
    assert not projection_study(core.diagnose(EVENTS, "y", intercept=False)).choices


def test_given_scores_are_not_cross_checked_as_a_fit():
    run = core.diagnose(EVENTS.assign(chance=expit(X)), "y", scores="chance")
    with pytest.raises(InputError, match="no fit"):
        cross_check(run)


def test_a_rebalanced_firth_fit_is_not_said_to_have_standard_errors():
    run = core.diagnose(EVENTS, "y", model="firth", imbalance="weights", errors="newey_west")
    assert run.coefficients[0].se is None
    assert any("has no standard errors" in note for note in run.notes)
