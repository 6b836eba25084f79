"""The three checks of the Collinearity page."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.signal import lfilter

from benchmarks.planted import make
from core.checks import conditioning
from core.checks.collinearity import verdict as collinearity
from core.checks.common.marginals import marginals
from core.checks.sign_flip import verdict as sign_flip
from tests import reference
from tests.fits import coefficients_of, fit_of

overlap, rounding, flip = (module.CHECK.run for module in (collinearity, conditioning, sign_flip))


def noise(rows=300, columns="abcdef", seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, len(columns) + 1))
    return pd.DataFrame(values, columns=[*columns, "y"])


def twins():
    table = noise()
    table["b"] = table.a + 0.15 * table.b
    table["y"] += 4 * table.a - 2.5 * table.b
    return table


def test_cement_is_collinear_and_x3_flips():
    fit = fit_of("cement", reference.values("cement")["target"])
    assert overlap(fit).status == "problem"
    assert set(overlap(fit).columns) == {"x1", "x2", "x3", "x4"}
    assert (flip(fit).status, flip(fit).columns[0]) == ("note", "x3")
    assert "−1.26 alone but +0.102" in flip(fit).headline


def test_salaries_match_r():
    fit = fit_of("salaries", "salary")
    known = reference.values("salaries")["reference"]["vif"]
    for name, df, gvif, adjusted in overlap(fit).details[0].rows:
        expected = [known[name][key] for key in ("df", "gvif", "gvif_adjusted")]
        assert [df, gvif, adjusted] == pytest.approx(expected)
    assert flip(fit).columns[:2] == ("yrs.service", "yrs.since.phd")
    assert "+780 alone but −490" in flip(fit).headline


def test_attitude_and_houses_have_no_problem():
    attitude, houses = fit_of("attitude", "rating"), fit_of("houses", "price")
    assert overlap(attitude).status == overlap(houses).status == "ok"
    assert rounding(attitude).status == "ok"
    assert flip(attitude).status != "problem"
    raw, _, standardised = rounding(houses).evidence
    assert (raw.value, standardised.value) == ("30,743", "2.4")


def test_hmda_names_the_partner_and_labels_both_gvifs():
    frame = pd.read_csv(reference.path("hmda"))
    grades = {name: "grade " + frame[name].astype(str) for name in ("chist", "mhist")}
    fit = fit_of(frame.assign(**grades), "deny")
    found = flip(fit)
    assert (found.status, found.columns[:2]) == ("note", ("hirat", "pirat"))
    term = fit.design.terms.index("hirat")
    alone = sm.Logit(fit.response, sm.add_constant(fit.matrix[:, term])).fit(disp=0)
    series = found.evidence[0].series[0]
    shown = np.array([series.values[0], series.low[0], series.high[0]]) / fit.spreads[term]
    assert shown == pytest.approx([alone.params[1], *alone.conf_int()[1]])
    table = overlap(fit).details[0]
    assert "logistic" in table.headers[-1]
    assert {row[0]: row[-1] for row in table.rows}["hirat"] == pytest.approx(1.9, abs=0.1)


def test_separation_shows_no_diverging_estimate():
    target = reference.values("wdbc")["target"]
    assert overlap(fit_of("wdbc", target)).status == "problem"
    found = flip(fit_of("wdbc", target, model="logistic"))
    assert found.status == "inconclusive"
    assert np.isnan(found.evidence[0].series[1].values).all()


def test_units_are_not_dependence():
    table = pd.DataFrame({"a": [10, 10, 12, 12], "b": [20, 22, 20, 22], "y": [1, 2.5, 3, 7]})
    assert overlap(fit_of(table)).evidence[0].series[0].values == pytest.approx([1, 1])
    fit = fit_of(table.assign(a=[-1, -1, 1, 1], b=[-1e5, 1e5, -1e5, 1e5]))
    assert overlap(fit).status == "ok"
    assert (rounding(fit).status, rounding(fit).columns) == ("note", ("b",))
    assert "units" in rounding(fit).headline


def test_separate_dependences_get_separate_groups():
    table = noise()
    table["c"] = table.a + table.b + 0.1 * table.c
    table["e"] = table.d + 0.1 * table.e
    found = overlap(fit_of(table))
    groups = {frozenset(row[0].replace(" and", ",").split(", ")) for row in found.evidence[1].rows}
    assert found.status == "problem"
    assert groups == {frozenset("abc"), frozenset("de")}


@pytest.mark.parametrize(
    ("column", "degree", "status"), [("a + 20", 2, "note"), ("exp(0.8 * a)", 12, "problem")]
)
def test_own_powers_cost_digits_but_are_not_collinear(column, degree, status):
    fit = fit_of(noise().eval(f"a = {column}"), powers={"a": degree})
    assert overlap(fit).status == "ok"
    assert (rounding(fit).status, rounding(fit).columns) == (status, ("a",))
    assert "a" not in flip(fit).evidence[0].labels


def test_an_alias_is_written_out_and_its_remedy_cures_it():
    table = noise().eval("c = 3 + a - 2 * b")
    found = overlap(fit_of(table))
    assert (found.status, found.headline) == ("problem", "In every row c = 3 + a − 2 × b.")
    cured = fit_of(table, **found.remedies[0].spec.model_dump(exclude={"target"}))
    assert (cured.spec.model, overlap(cured).status) == ("ols", "ok")


@pytest.mark.parametrize("model", ["ridge", "elastic_net"])
def test_only_a_penalty_that_steadies_the_twins_clears_them(model):
    assert overlap(fit_of(twins())).status == flip(fit_of(twins())).status == "problem"
    fit = fit_of(twins(), model=model, penalty=0.5)
    assert (overlap(fit).status, flip(fit).status) == ("ok", "ok")
    assert overlap(fit_of(twins(), model=model, penalty=1e-7)).status == "problem"


def test_weighted_slopes_alone_match_statsmodels():
    table = twins().assign(w=np.random.default_rng(1).uniform(0.2, 5, 300))
    fit = fit_of(table, weights="w")
    alone = sm.WLS(table.y, sm.add_constant(table.b), table.w).fit()
    series = flip(fit).evidence[0].series[0]
    shown = np.array([series.values[0], series.low[0]]) / fit.spreads[1]
    assert shown == pytest.approx([alone.params.b, alone.conf_int()[0].b])


def test_a_reversed_slope_uses_every_row_of_a_long_table():
    table = noise(30_000, "ab").eval("b = a + 0.5 * b").eval("y = y + 4 * a - 2 * b")
    plot = flip(fit_of(table)).evidence[0]
    assert "sample of 20,000 rows" in plot.reading
    assert plot.series[0].values[0] == pytest.approx(table.y.corr(table.b) * table.y.std(ddof=0))


def test_a_category_can_be_the_partner():
    table = noise(columns="a")
    level = np.arange(300) % 3
    table = table.assign(a=table.a + 2 * level, y=table.y + 4 * level - table.a)
    found = flip(fit_of(table.assign(site=np.array(list("pqr"))[level])))
    assert (found.status, found.columns[:2]) == ("note", ("a", "site"))
    assert "confounding" in found.meaning and not found.remedies
    assert "−0.9" in found.evidence[0].title or "−1.0" in found.evidence[0].title


@pytest.mark.parametrize("name", ["gaussian", "correlated_no_flip", "logit_categorical"])
def test_healthy_tables_stay_quiet(name):
    fit = fit_of(make(name, 1_000, 0)[0])
    assert overlap(fit).status == flip(fit).status == "ok"


def test_a_curve_has_no_sign_to_judge():
    assert flip(fit_of(noise(columns="a"), powers={"a": 2})).status == "not_applicable"


LEVELS = [f"level {row % 200}" for row in range(1_000)]


@pytest.mark.parametrize(
    ("table", "options", "status"),
    [
        (pd.DataFrame({"a": [1, 2], "y": [1.0, 3.0]}), {"task": "regression"}, "ok"),
        (noise(30, [f"x{j}" for j in range(80)]), {}, "problem"),
        (noise().eval("y = a + b"), {}, "ok"),
        (noise() + 1e9, {}, "ok"),
        (noise().eval("c = 1 - a - b"), {"intercept": False}, "note"),
        (noise().eval("c = a"), {"model": "ols"}, "problem"),
        (noise().eval("c = a").eval("y = y > 0"), {"model": "logistic"}, "problem"),
        (noise().assign(c=5.0), {"features": ("a", "c")}, "problem"),
        (noise(1_000, "").assign(g=LEVELS, h=list("pqr") * 333 + ["p"]), {}, "ok"),
    ],
)
def test_awkward_tables_still_give_evidence(table, options, status):
    fit = fit_of(table, **options)
    assert overlap(fit).status == status
    assert len(overlap(fit).evidence[-1].row_labels) <= 25
    assert len(rounding(fit).evidence) == 3
    assert flip(fit).status != "problem"
    assert len(flip(fit).evidence[0].labels) <= 25


def test_a_stated_sign_is_held_against_the_fit():
    table = noise().eval("y = y + a").assign(g=["no", "yes"] * 150)
    table["y"] -= table.g == "yes"
    assert flip(fit_of(table, expected_signs={"a": "positive", "g": "negative"})).status == "ok"
    for name, sign in (("a", "negative"), ("g", "positive")):
        found = flip(fit_of(table, expected_signs={name: sign}))
        assert (found.status, found.columns) == ("problem", (name,))
    by_chance = "negative" if fit_of(table).trained.solution.coefficients[1] > 0 else "positive"
    assert flip(fit_of(table, expected_signs={"b": by_chance})).status == "note"
    curved = flip(fit_of(table, powers={"a": 2}, expected_signs={"a": "negative"}))
    assert "a cannot be held to a sign" in curved.meaning


def test_sign_stability_on_a_long_table_matches_the_normal_limit():
    table = noise(30_000, "ab").eval("b = a + 0.01 * b")
    X = sm.add_constant(table[["a", "b"]])
    noise_only = sm.OLS(table.y, X).fit()
    table["y"] = noise_only.resid + 2 * table.a - noise_only.bse.b * table.b
    kept = flip(fit_of(table)).evidence[1].value  # one standard error from zero: 84%
    assert float(kept.rstrip("%")) == pytest.approx(84, abs=8)


def test_derived_terms_are_not_collinear_with_their_columns():
    table = (noise() + 20).assign(g=list("pqr") * 100)
    table.loc[::7, "e"] = np.nan
    pairs = [("a", "b"), ("a", "c"), ("a", "g"), ("b", "g")]
    options = {"powers": {"a": 2}, "splines": {"b": 4}, "missing": "impute"}
    assert overlap(fit_of(table, interactions=pairs, **options)).status == "ok"


def test_signs_are_judged_by_the_standard_errors_that_were_chosen():
    drifting = lfilter([1], [1, -0.95], np.random.default_rng(1).normal(size=(2, 400)))
    table = pd.DataFrame(drifting.T, columns=["x", "y"])
    stated = {"expected_signs": {"x": "positive"}}
    assert flip(fit_of(table, errors="classical", **stated)).status == "problem"
    fit = fit_of(table, errors="newey_west", **stated)
    slope, judgement = coefficients_of(fit)[1], flip(fit)
    assert slope.p_value > 0.4 and judgement.status == "note"
    assert judgement.evidence[0].series[1].low == pytest.approx([slope.low * slope.spread])


def test_correlations_with_the_target_follow_learned_weights():
    table = noise(columns="ab").eval("a = exp(a)").eval("y = a + a * y / 2")
    fit = fit_of(table, reweighting="spread")
    known = sm.stats.DescrStatsW(table.to_numpy(), fit.cases.weights).corrcoef[-1, :-1]
    assert marginals(fit).correlation == pytest.approx(known)
