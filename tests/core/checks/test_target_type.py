"""The kind of target is seen, and the checks of counts and of ordered or several classes."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx

import core
from benchmarks.planted import make
from core.metrics.means import lorenz_curve, observed_and_predicted
from core.pipeline import run_spec
from core.reading.frames import from_frame
from tests import reference


def of_reference(name, target, **options):
    return core.diagnose(core.read_table(reference.path(name)), target, **options)


@pytest.mark.parametrize(
    ("name", "target", "wanted"),
    [
        ("models/insurance", "Claims", {"model": "poisson", "exposure": "Holders"}),
        ("models/cattle", "incidence", {"model": "binomial", "trials": "size"}),
        ("traps/pension_plans", "prate", {"model": "fractional_logit"}),
        ("models/hours_worked", "hours", {"model": "tweedie"}),
        ("airquality", "Ozone", {"model": "gamma"}),
    ],
)
def test_impossible_predictions_are_a_problem_that_the_fitting_family_clears(name, target, wanted):
    run = of_reference(name, target)
    finding = run.finding("target_type")
    assert (finding.status, run.finding("leakage").status) == ("problem", "ok")
    remedy = finding.remedies[0]
    assert remedy.spec.model_dump(include=set(wanted)) == wanted
    assert remedy.trial.advised
    after = run_spec(run.dataset, remedy.spec)
    assert after.finding("target_type").status == "ok"
    assert after.rows.held_out.min() > 0
    assert remedy.trial.proof.after == approx(after.validation.scores["rmse"], rel=0.2)


def test_a_price_that_is_a_whole_number_is_left_alone():
    assert of_reference("houses", "price").finding("target_type").status == "ok"


def test_censored_times_are_said_to_need_a_survival_model():
    finding = of_reference("traps/lung", "time").findings[0]
    assert (finding.check, finding.columns, finding.remedies) == ("target_type", ("status",), ())
    assert "survival model" in finding.headline


def test_ratings_are_offered_an_order_and_codes_are_offered_classes():
    rated = core.diagnose(core.read_built_in("ratings"), "stars").finding("target_type")
    coded = core.diagnose(make("codes_ignored", 1_000, 0)[0], "y").finding("target_type")
    assert [r.spec.model for r in rated.remedies] == ["ordinal", "softmax"]
    assert (coded.status, coded.remedies[0].spec.model) == ("problem", "softmax")
    assert rated.remedies[0].trial.proof.loss == "RMSE"


def test_overdispersion_is_mended_by_the_negative_binomial_and_is_no_excess_of_zeros():
    run = core.diagnose(make("poisson_overdispersed", 1_000, 0)[0], "y", exposure="exposure")
    finding = run.finding("dispersion")
    assert (finding.status, run.finding("excess_zeros").status) == ("problem", "ok")
    assert (finding.remedies[0].spec.model, finding.remedies[0].trial.clears) == (
        "negative_binomial",
        True,
    )
    bars = finding.evidence[1].curves[0]
    assert (bars.y - bars.low)[0] ** 2 == approx(np.sum(run.rows.outcome <= bars.x[0] * 2))


def test_the_slopes_at_each_cut_point_are_those_of_separate_logistic_fits():
    frame, column = make("ordinal_tilted", 3_000, 0)
    finding = core.diagnose(frame, "y", model="ordinal").finding("proportional_odds")
    assert (finding.status, finding.columns[0]) == ("problem", column)
    X = sm.add_constant(frame.drop(columns="y"))
    known = [
        sm.Logit(frame.y > k, X).fit(disp=False).params[column] for k in (1, frame.y.max() - 1)
    ]
    assert np.ptp(finding.evidence[0].series[0].values) == approx(np.ptp(known), rel=0.25)
    assert finding.remedies[0].spec.model == "softmax"


def test_a_column_that_gives_away_several_classes_is_a_leak():
    frame = make("softmax_healthy", 300, 0)[0]
    frame["y"] = frame.y.map({1: "b", 2: "c", 3: "a"})
    noise = np.random.default_rng(0).random(len(frame))
    for column in (frame.y.map({"a": 5, "b": 1, "c": 9}) + noise, frame.y + "_code"):
        spec = core.ModelSpec(target="y", penalty=0.1, fold_count=2)
        finding = run_spec(from_frame(frame.assign(later=column)), spec).finding("leakage")
        assert (finding.status, finding.columns) == ("problem", ("later",))


def test_the_pictures_of_a_mean_are_per_unit_of_exposure():
    frame = pd.DataFrame({"years": [1.0, 2, 4] * 20, "city": ["no", "yes"] * 30})
    frame["y"] = frame.years * np.where(frame.city == "yes", 3, 1)
    run = core.diagnose(frame, "y", exposure="years", find_dependence=False)
    predicted, observed = observed_and_predicted(run.scored, run.rows.held_out, "city").curves
    assert [*predicted.y, *observed.y] == approx([1, 3, 1, 3])
    assert np.interp(
        0.5, *(getattr(lorenz_curve(run.scored, run.rows.held_out).curves[0], k) for k in "xy")
    ) == approx(0.25)


def _counts(power, theta, n=600):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=n), "years": rng.uniform(0.5, 4, n)})
    means = frame.years**power * np.exp(0.4 * frame.x) * rng.gamma(theta, 1 / theta, n)
    return frame.assign(claims=rng.poisson(means))


def test_an_exposure_that_is_out_of_proportion_is_freed():
    found = core.diagnose(_counts(2, 1e6), "claims", exposure="years").finding("target_type")
    assert found.status == "problem" and found.remedies[0].trial.advised
    assert found.remedies[0].spec.transforms == {"years": "log"}


def test_the_negative_binomial_is_proved_by_log_loss():
    found = core.diagnose(_counts(1, 0.5), "claims", exposure="years").finding("dispersion")
    proof = found.remedies[0].trial.proof
    assert proof.loss == "log loss" and proof.difference.high < 0


def test_counts_that_cannot_be_zero_are_noted():
    run = core.diagnose(_counts(1, 1e6).query("claims > 0"), "claims", exposure="years")
    assert run.finding("excess_zeros").status == "note"
