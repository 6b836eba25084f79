"""Every remedy of every check is applied to a table with that fault, and the fault must clear."""

import inspect
import re
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

from benchmarks.planted import make
from core.checks.registry import CHECKS
from core.fitting.prepare import prepare
from tests.fits import fit_cases, fit_of

HANDLED = re.compile("handle|already tuned")


@cache
def planted(name, rows=400, **options):
    return fit_of(make(name, rows, 0)[0], **options)


def skewed_errors():
    table = make("gaussian", 400, 0)[0]
    return fit_of(table.assign(y=np.exp(0.7 * table.y / table.y.std())))


def drowned_signal():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(100, 61))).add_prefix("x")
    return fit_of(table.assign(y=0.9 * table.x0 + table.x60).drop(columns="x60"))


def coded():
    table = make("gaussian", 400, 0)[0]
    return fit_of(table.assign(x1=(table.x1 / table.x1.std()).mask(table.index < 20, -999)))


def stopped_short():
    fit = planted("logit_clean")
    solution = replace(fit.trained.solution, stop="iteration_limit", gap=0.1)
    return replace(fit, trained=replace(fit.trained, solution=solution))


def against_expectation():
    fit = planted("gaussian")
    wrong = "negative" if fit.trained.solution.coefficients[0] > 0 else "positive"
    return applied(fit, fit.spec.revise(expected_signs={"x1": wrong}))


def judged(check, fit):
    """None where the model no longer makes the assumption."""
    own = [c for c in CHECKS if c.id == check and fit.spec.offers(*c.needs)]
    return own[-1].run(fit) if own else None


def applied(fit, spec):
    return fit_cases(prepare(fit.cases.dataset, spec).cases)


# The check, a fit with its fault, and words that its remedies must include.
FAULTS = [
    (
        "funnel",
        lambda: fit_of("houses", "price", errors="classical"),
        ["log(price)", "Box-Cox", "Weight", "HC3"],
    ),
    ("funnel", lambda: fit_of("salaries", "salary"), ["with robust standard errors"]),
    ("funnel", lambda: planted("bow_tie", errors="classical"), ["Weight", "HC3"]),
    ("funnel", lambda: planted("spread_by_level", model="ridge"), ["Weight"]),
    ("curvature", lambda: planted("u_shape"), ["^2", "spline"]),
    ("curvature", lambda: planted("wave"), ["spline"]),
    ("curvature", lambda: planted("multiplicative"), ["log(y)"]),
    ("curvature", lambda: fit_of("salaries", "salary"), [""]),
    ("curvature", lambda: planted("logit_missed_u", 1_000), ["spline"]),
    ("curvature", lambda: planted("logit_wrong_link", 1_000), ["Recalibrate"]),
    ("interaction", lambda: planted("pair"), [":"]),
    ("interaction", lambda: planted("slope_by_level"), [":"]),
    ("interaction", lambda: planted("logit_pair", 1_000), [":"]),
    ("interaction", lambda: planted("real_two_curves", 1_000), ["smooth surface"]),
    ("interaction", lambda: planted("real_curve_by_level", 1_000), ["smooth surface"]),
    ("missing_codes", coded, ["−999 in x1 as missing"]),
    ("influence", lambda: planted("mistyped_target"), ["aside", "Huber"]),
    ("influence", lambda: planted("masked_rows", 100), ["aside"]),
    ("influence", lambda: planted("logit_wrong_row", 1_000), ["aside"]),
    ("influence", lambda: fit_of("davis", "weight"), ["row 13"]),
    ("influence", lambda: fit_of("duncan", "prestige"), ["rows 7 and 17"]),
    ("heavy_tails", skewed_errors, ["log"]),
    ("autocorrelation", lambda: planted("drifting_noise"), ["Newey-West errors and out-of-time"]),
    (
        "autocorrelation",
        lambda: planted("drifting_noise", folds="out_of_time", errors="hc3"),
        ["Newey-West"],
    ),
    ("autocorrelation", lambda: planted("drifting_noise", model="ridge"), ["out-of-time"]),
    ("collinearity", lambda: planted("three_way"), ["Drop", "ridge"]),
    ("collinearity", lambda: planted("interchangeable"), ["Drop", "ridge"]),
    ("sign_flip", lambda: planted("twins_flip"), ["Drop"]),
    ("sign_flip", against_expectation, ["Drop"]),
    ("unstable_selection", lambda: planted("interchangeable", model="lasso"), ["elastic net"]),
    ("unstable_selection", lambda: planted("interchangeable"), ["elastic net", "Drop"]),
    ("overfitting", lambda: planted("too_many_columns", 100), ["Lasso"]),
    ("weak_signal", drowned_signal, ["penalty"]),
    ("leakage", lambda: planted("leak"), ["Drop"]),
    ("separation", lambda: planted("logit_quasi_separated"), ["Firth", "ridge", "Leave out"]),
    ("miscalibration", lambda: planted("logit_wrong_link", 1_000), ["Recalibrate"]),
    ("miscalibration", lambda: planted("logit_missed_u", 1_000), ["Recalibrate"]),
    ("clustering", lambda: planted("groups"), ["as groups"]),
    ("clustering", lambda: fit_of("models/petersen", "y", groups="firm"), ["fixed effects"]),
    ("duplicates", lambda: planted("copies"), ["one of each"]),
    ("missing_data", lambda: planted("selective_gaps"), ["Fill in"]),
    ("imbalance", lambda: planted("logit_rare", 1_000), ["threshold"]),
    ("dispersion", lambda: planted("poisson_overdispersed", exposure="exposure"), ["negative"]),
    ("dispersion", lambda: planted("binomial_overdispersed", trials="trials"), ["robust"]),
    ("proportional_odds", lambda: planted("ordinal_tilted", 1_000, model="ordinal"), ["softmax"]),
    ("target_type", lambda: planted("poisson_ignored"), ["Poisson", "negative binomial"]),
    ("target_type", lambda: planted("tweedie_ignored"), ["Tweedie"]),
    ("curvature", lambda: planted("softmax_curve", 1_000, model="softmax"), ["spline"]),
    ("convergence", stopped_short, ["ridge"]),
]


@pytest.mark.parametrize(("check", "faulty", "offers"), FAULTS, ids=[f[0] for f in FAULTS])
def test_every_remedy_clears_its_fault(check, faulty, offers):
    fit = faulty()
    before = judged(check, fit)
    labels = [remedy.label for remedy in before.remedies]
    assert before.status in ("problem", "note")
    assert [word for word in offers if not any(word in label for label in labels)] == []
    for remedy in before.remedies:
        after = judged(check, applied(fit, remedy.spec))
        if after is None:
            assert check == "proportional_odds"
            continue
        handled = HANDLED.search(after.headline + after.meaning)
        eased = after.status == "note" and (handled or before.status == "problem")
        # Few rows cannot rule a fault out, but a check that could tell before must still tell.
        unseen = after.status == "inconclusive" and len(fit.cases) < 250
        assert after.status == "ok" or eased or unseen, (remedy.label, after.headline)


def test_every_check_with_a_remedy_is_covered():
    offering = {
        check.id
        for check in CHECKS
        if "remedies=" in inspect.getsource(inspect.getmodule(check.run))
    }
    assert offering == {check for check, *_ in FAULTS}


def test_huber_is_not_offered_against_leverage_and_does_not_hide_it():
    labels = [remedy.label for remedy in judged("influence", planted("masked_rows", 100)).remedies]
    assert not any("Huber" in label for label in labels)
    assert judged("influence", planted("masked_rows", 100, reweighting="huber")).status == "problem"


@pytest.mark.parametrize("check", ["funnel", "curvature", "heavy_tails", "leakage"])
@pytest.mark.parametrize("scenario", ["very_heavy_tails", "u_shape"])
def test_hubers_weights_are_not_read_as_a_shape(check, scenario):
    plain, huber = planted(scenario), planted(scenario, reweighting="huber")
    assert judged(check, huber).status == judged(check, plain).status


@pytest.mark.parametrize("reweighting", ["spread", "huber"])
def test_learned_weights_do_not_look_like_overfitting(reweighting):
    fit = planted("bow_tie", reweighting=reweighting)
    assert [judged(check, fit).status for check in ("overfitting", "weak_signal")] == ["ok", "ok"]


def test_rows_set_aside_are_not_missing_data():
    table = make("gaussian", 100, 0)[0]
    table.loc[:4, "x1"] = np.nan
    assert judged("missing_data", fit_of(table, set_aside=range(1, 31))).status == "ok"
    found = judged("missing_data", fit_of(table, set_aside=[1, 2, 50]))
    assert (found.rows, found.headline.startswith("3 of 97 rows")) == ((3, 4, 5), True)
