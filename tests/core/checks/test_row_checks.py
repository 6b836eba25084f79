import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.signal import lfilter
from scipy.special import expit

from core.checks import heavy_tails
from core.checks.autocorrelation import verdict as autocorrelation
from core.checks.autocorrelation.measure import carry_over, neighbours
from core.checks.common.textbook import textbook_details
from core.checks.influence import verdict as influence
from core.checks.influence.deletion import deletion
from core.checks.influence.measure import wrong_rows
from tests.fits import fit_cases, fit_of


def table(rows=400, noise=None, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, 3)), columns=["a", "b", "c"])
    errors = rng.normal(size=rows) if noise is None else noise(rng, rows)
    return frame.assign(y=2 * frame.a - frame.b + errors)


def classes(frame, seed=1):
    return frame.assign(y=(np.random.default_rng(seed).random(len(frame)) < expit(frame.y)) * 1)


def drift(rng, rows, rho=0.8):
    return lfilter([1], [1, -rho], rng.normal(size=rows))


def judge(module, frame, *target, **options):
    return module.CHECK.run(fit_of(frame, *target, **options))


def test_davis_has_a_swapped_row():
    found = judge(influence, "davis", "weight")
    assert (found.status, found.rows, found.columns[0]) == ("problem", (12,), "height")


def test_duncan_has_two_rows_that_pull_together():
    found = judge(influence, "duncan", "prestige")
    assert found.status in ("note", "problem")
    assert {6, 16} <= set(found.rows)


@pytest.mark.parametrize("module", [influence, heavy_tails, autocorrelation])
def test_healthy_tables_pass(module):
    assert judge(module, table()).status == "ok"
    assert judge(module, "attitude", "rating").status != "problem"


@pytest.mark.parametrize(("rows", "wrong"), [(100, 2), (400, 10), (20_000, 600)])
@pytest.mark.parametrize("model", ["ols", "lasso"])
def test_rows_that_mask_each_other(rows, wrong, model):
    frame = table(rows, seed=1)  # seed 0 has a real 4.4 SD error among its first 100 rows
    frame.loc[: wrong - 1, "a"] = 7.0
    found = judge(influence, frame, model=model)
    assert (found.status, found.columns[0]) == ("problem", "a")
    assert set(found.rows) == set(range(1, wrong + 1))


def test_the_weighted_fit_without_the_rows_matches_statsmodels():
    frame = table().assign(w=np.linspace(1, 3, 400))
    frame.loc[7, "a"] = 60.0
    found = judge(influence, frame, weights="w")
    rest = frame.drop(index=7)
    known = sm.WLS(rest.y, sm.add_constant(rest[["a", "b", "c"]]), rest.w).fit().params
    shown = {term: without for term, _, without in found.evidence[1].rows}
    assert [shown[name] for name in "abc"] == pytest.approx(known.iloc[1:].tolist())


def test_one_mistyped_target_is_found_outside_any_sample():
    frame = table(60_000)
    frame.loc[41_234, "y"] = 1e4
    fit = fit_of(frame)
    found = influence.run(fit)
    assert (found.status, found.rows, found.columns[0]) == ("problem", (41_235,), "y")
    assert wrong_rows(fit).tolist() == [41_234]


def test_a_value_so_wild_that_its_leverage_rounds_to_one():
    frame = table()
    frame.loc[3, "a"] = 1e9
    found = judge(influence, frame)
    assert (found.status, found.rows, found.columns[0]) == ("problem", (4,), "a")


def test_a_wrong_row_among_classes():
    frame = classes(table(1_000))
    assert judge(influence, frame).status == "ok"
    frame.loc[5, ["a", "y"]] = 300.0, 0
    found = judge(influence, frame)
    assert (found.status, found.rows, found.columns[0]) == ("problem", (6,), "a")


def test_a_far_row_that_agrees_is_no_problem():
    frame = table()
    frame.loc[0] = 25.0, 0.0, 0.0, 50.0
    assert judge(influence, frame).status == "ok"


def test_the_tail_of_a_curve_is_not_wrong():
    frame = table(1_000)
    fit = fit_of(frame.assign(a=np.exp(frame.a)))
    assert influence.run(fit).status != "problem"
    assert not len(wrong_rows(fit))


def test_leverage_one_is_named():
    found = judge(influence, table(60).assign(kind=["lone"] + ["p", "q"] * 29 + ["p"]))
    assert (found.status, found.rows) == ("note", (1,))


def test_heavy_tails_are_a_note():
    found = judge(heavy_tails, table(2_000, lambda rng, n: rng.standard_t(4, n)))
    assert found.status == "note"
    assert "heavy tails" in found.headline


def test_the_log_clears_skewed_errors():
    frame = table(1_000)
    fit = fit_of(frame.assign(y=np.exp(frame.y - 1.9 * frame.a + frame.b)))
    found = heavy_tails.run(fit)
    assert "skewed towards high" in found.headline
    assert heavy_tails.run(fit_cases(fit.cases.under(found.remedies[0].spec))).status == "ok"


def test_a_funnel_explains_heavy_tails():
    frame = table(2_000)
    found = judge(heavy_tails, frame.assign(y=(frame.y - 2 * frame.a + frame.b) * np.exp(frame.c)))
    assert found.status == "note"
    assert "uneven spread along c" in found.headline


def test_drifting_errors_in_file_order_and_in_time_order():
    frame = table(1_000, drift).assign(day=np.arange(1_000))
    assert judge(autocorrelation, frame.drop(columns="day")).status == "problem"
    shuffled = frame.sample(frac=1, random_state=0).reset_index(drop=True)
    assert judge(autocorrelation, shuffled.drop(columns="day")).status == "ok"
    serial = neighbours(fit_of(shuffled, order_by="day"))
    assert serial.lag.rho == pytest.approx(0.8, abs=0.06)
    assert shuffled.day[serial.order].is_monotonic_increasing


def test_drift_behind_classes():
    assert judge(autocorrelation, classes(table(2_000, drift))).status == "problem"


def test_a_growing_series_is_still_a_series():
    frame = table(300, drift)
    trend = 20.0 * np.arange(300)
    assert judge(autocorrelation, frame.assign(t=trend, y=frame.y + trend)).status == "problem"


def sorted_tables():
    frame = table(600).assign(kind=np.repeat(list("pqrstu"), 100))
    plain = frame.drop(columns="kind")
    return {
        "target": (plain.sort_values("y"), {}),
        "target in groups": (frame.sort_values(["kind", "y"], ascending=False), {}),
        "target in unseen groups": (frame.sort_values(["kind", "y"]).drop(columns="kind"), {}),
        "classes": (classes(plain).sort_values("y"), {}),
        "classes in groups": (classes(frame).sort_values(["kind", "y"]), {}),
        "curve": (plain.assign(y=plain.y + plain.c**2).sort_values("c"), {}),
        "blocks": (
            frame.assign(y=frame.y + np.repeat([0, 3, -2, 1, 4, 0], 100)),
            {"features": ["a", "b"]},
        ),
    }


@pytest.mark.parametrize("name", sorted_tables())
def test_sorting_is_not_time(name):
    frame, options = sorted_tables()[name]
    fit = fit_of(frame.reset_index(drop=True), **options)
    assert autocorrelation.run(fit).status in ("note", "not_applicable")
    assert not carry_over(fit)


def test_textbook_tests_say_when_they_disagree():
    fit = fit_of(table(noise=drift))
    assert "Durbin-Watson objects" in textbook_details(fit, "autocorrelation", "ok")[0].reading
    (shown,) = textbook_details(fit, "funnel", "problem")
    assert [row[0] for row in shown.rows] == ["Breusch-Pagan", "White"]
    assert ("misses" in shown.reading) == any(float(row[2]) >= 0.05 for row in shown.rows)
    assert textbook_details(fit_of(classes(table())), "curvature", "ok") == ()


def awkward_tables():
    frame, rng = table(), np.random.default_rng(3)
    wide = pd.DataFrame(rng.normal(size=(40, 200))).add_prefix("x").assign(y=frame.y[:40])
    levels = pd.DataFrame({"g": [f"g{i % 200}" for i in range(400)], "y": frame.y})
    return {
        "two rows": (pd.DataFrame({"a": [1.0, 2.0], "y": [1.0, 3.0]}), {"task": "regression"}),
        "exact": (frame.assign(y=frame.a), {}),
        "aliased": (frame.assign(d=frame.a + frame.b), {"model": "ols", "features": list("abcd")}),
        "no intercept": (frame, {"intercept": False}),
        "wide": (wide, {}),
        "wide classes": (classes(wide), {}),
        "separated": (frame.assign(y=(frame.a > 0) * 1), {"model": "logistic"}),
        "levels": (levels, {"features": ["g"], "rare_levels": {"g": 0}}),
        "huge": (frame + 1e9, {}),
        "ridge classes": (classes(frame), {"model": "ridge"}),
    }


@pytest.mark.parametrize("name", awkward_tables())
def test_awkward_tables_raise_no_alarm(name):
    frame, options = awkward_tables()[name]
    fit = fit_of(frame, **options)
    checks = (module.CHECK for module in (influence, heavy_tails, autocorrelation))
    for found in (check.run(fit) for check in checks if fit.spec.offers(*check.needs)):
        assert found.status != "problem"
        assert "nan" not in found.headline


def one_unlikely_event():
    frame = table(1000).eval("b = exp(b)").eval("y = 2 * a + b / 2 - 3").pipe(classes)
    frame.loc[0, ["a", "b", "y"]] = -4.5, 0.1, 1
    return frame


@pytest.mark.parametrize("model", ["lda", "firth"])
def test_rows_are_left_out_of_the_model_that_was_fitted(model):
    frame = one_unlikely_event()
    without = deletion(fit_of(frame, model=model), np.array([0])).solution
    refitted = fit_of(frame[1:], model=model).trained.solution
    assert without.coefficients == pytest.approx(refitted.coefficients)


@pytest.mark.parametrize("method", ["undersample", "smote"])
def test_the_luck_of_resampling_is_not_blamed_on_a_row(method):
    frame = one_unlikely_event()
    assert judge(influence, frame, imbalance=method).headline == judge(influence, frame).headline


def rare_claims(level, rows=20_000):
    frame, rng = table(rows), np.random.default_rng(1)
    counts = rng.poisson(np.exp(frame.a / 2 + level))
    return frame.assign(y=rng.gamma(2 * counts, 500))


@pytest.mark.parametrize("level", [-1, -3, -5])
def test_rare_amounts_are_no_outliers_and_a_slip_among_them_is(level):
    frame = rare_claims(level)
    assert judge(influence, frame, model="tweedie").status == "ok"
    frame.loc[row := frame.y.idxmax(), "y"] *= 100
    found = judge(influence, frame, model="tweedie")
    assert (found.status, found.rows) == ("problem", (row + 1,))
