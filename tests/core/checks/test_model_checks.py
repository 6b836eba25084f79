"""Leakage, overfitting, weak signal, unstable selection and convergence."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.linear_model import Lasso
from sklearn.metrics import roc_auc_score

from core.checks import convergence
from core.checks.leakage import verdict as leakage
from core.checks.overfitting import verdict as overfitting
from core.checks.unstable_selection import verdict as unstable_selection
from core.checks.weak_signal import verdict as weak_signal
from tests.fits import fit_of

CHECKS = [m.CHECK.run for m in (leakage, overfitting, weak_signal, unstable_selection, convergence)]
leak, overfit, weak, unstable, solver = CHECKS


def noise(rows=300, columns="abcd", seed=0):
    values = np.random.default_rng(seed).normal(size=(rows, len(columns) + 1))
    return pd.DataFrame(values, columns=[*columns, "y"])


def healthy(rows=300):
    return noise(rows).eval("y = y + a - b")


def binary(table):
    return table.assign(y=table.y > 0)


def copies():
    return noise().eval("b = a + 0.02 * b").eval("c = a + 0.02 * c").eval("y = y + a + b + d")


def crowded():
    return noise(100, [f"x{j}" for j in range(60)]).eval("y = y + x0 + x1")


def under(table, remedy):
    return fit_of(table, **remedy.spec.model_dump(exclude={"target"}))


@pytest.mark.parametrize("table", [healthy(), binary(healthy())])
def test_a_healthy_table_passes_with_evidence(table):
    fit = fit_of(table)
    assert [(run(fit).status, bool(run(fit).evidence)) for run in CHECKS] == [("ok", True)] * 5


def test_attitude_has_no_problem():
    fit = fit_of("attitude", "rating")
    assert "problem" not in [run(fit).status for run in CHECKS]


@pytest.mark.parametrize(
    "giveaway",
    [
        lambda t: 3 * t.y + 0.2 * t.d,
        lambda t: np.exp(-2 * t.y),
        lambda t: pd.qcut(t.y, 4, labels=list("qspr")).astype(str),
    ],
)
def test_a_giveaway_is_asked_about_and_its_remedy_clears_it(giveaway):
    table = healthy().assign(d=giveaway)
    found = leak(fit_of(table))
    assert (found.status, found.columns, found.headline[-1]) == ("problem", ("d",), "?")
    assert leak(under(table, found.remedies[0])).status == "ok"


def test_a_category_can_give_a_class_away():
    table = binary(healthy())
    table["d"] = np.where(table.y, "lost", np.where(table.d > 0, "active", "new"))
    assert (leak(fit_of(table)).status, leak(fit_of(table)).columns) == ("problem", ("d",))


def test_scores_alone_match_scipy_and_scikit_learn():
    table = healthy().assign(d=lambda t: np.exp(2 * t.y + t.d))
    shown = leak(fit_of(table)).evidence[0].series[0].values[0]
    assert shown == pytest.approx(spearmanr(table.d, table.y).statistic ** 2)
    shown = leak(fit_of(binary(table))).evidence[0].series[0].values[0]
    assert shown == pytest.approx(roc_auc_score(table.y > 0, table.d))


def test_a_sum_and_a_strong_honest_column_are_notes():
    found = leak(fit_of(noise().eval("y = 20 * a + b + c")))
    assert (found.status, set(found.columns)) == ("note", set("abc"))
    assert leak(fit_of(noise().eval("y = 20 * a + 2 * b + y"))).status == "note"


def test_many_small_levels_are_no_leak():
    table = noise(600, "a").assign(g=[f"g{row % 150}" for row in range(600)])
    assert leak(fit_of(table.assign(y=table.y > 2), model="ridge", penalty=1)).status == "ok"


def test_overfitting_ends_at_the_validated_losses_and_a_penalty_cures_it():
    fit = fit_of(crowded())
    found = overfit(fit)
    training, unseen = found.evidence[0].curves
    assert found.status == "problem"
    assert training.y[-1] == pytest.approx(np.sqrt(np.mean(fit.residuals**2)))
    assert unseen.y[-1] == pytest.approx(np.std(fit.response - fit.held_out.expected), rel=0.02)
    assert overfit(under(crowded(), found.remedies[0])).status in ("ok", "note")


def test_the_learning_curve_follows_least_squares_theory():
    table = noise(2_000, [f"x{j}" for j in range(40)])
    training, unseen = overfit(fit_of(table)).evidence[0].curves
    assert training.y**2 == pytest.approx(1 - 41 / training.x, rel=0.15)
    assert unseen.y**2 == pytest.approx(1 + 41 / (unseen.x - 42), rel=0.15)


def test_noise_is_a_problem_and_a_faint_signal_a_note():
    assert weak(fit_of(noise())).status == weak(fit_of(binary(noise()))).status == "problem"
    assert weak(fit_of(noise(5_000).eval("y = y + 0.12 * a"))).status == "note"
    assert weak(fit_of(noise(15))).status == "inconclusive"


def test_one_wild_row_does_not_pass_for_no_signal():
    table = healthy()
    table.loc[7, "y"] = 1e4
    assert weak(fit_of(table)).status == "note"
    assert overfit(fit_of(table)).status != "problem"


@pytest.mark.parametrize("table", [copies(), binary(copies())])
def test_swapping_is_a_problem_for_lasso_only(table):
    found = unstable(fit_of(table, model="lasso"))
    assert (found.status, set(found.columns) <= set("abc")) == ("problem", True)
    assert unstable(under(table, found.remedies[0])).status == "ok"
    assert unstable(fit_of(table)).status == "note"


def test_keep_rates_match_scikit_learn_refits():
    table = noise().eval("y = y + a + 0.15 * b")
    X = ((table - table.mean()) / table.std(ddof=0))[list("abcd")].to_numpy()
    fitted = X @ np.linalg.lstsq(X, table.y)[0]
    draws = np.random.default_rng(1).normal(0, np.std(table.y - fitted), (300, 400))
    expected = (Lasso(0.08).fit(X, fitted[:, None] + draws).coef_ != 0).mean(axis=0)
    found = unstable(fit_of(table, model="lasso", penalty=0.08))
    shown = dict(zip(found.evidence[0].labels, found.evidence[0].series[0].values, strict=True))
    assert found.status == "ok"
    assert [shown[name] for name in "abcd"] == pytest.approx(expected, abs=0.15)


def test_one_column_has_no_selection():
    assert unstable(fit_of(noise(columns="a"))).status == "not_applicable"


@pytest.mark.parametrize(("gap", "status"), [(1e-7, "note"), (0.1, "problem")])
def test_stopping_short_is_judged_by_the_gap(gap, status):
    fit = fit_of(binary(healthy()))
    solution = replace(fit.trained.solution, stop="iteration_limit", gap=gap)
    assert solver(replace(fit, trained=replace(fit.trained, solution=solution))).status == status


def test_divergence_points_to_separation():
    found = solver(fit_of(noise().eval("y = a > 0"), model="logistic"))
    assert (found.status, "Separation" in found.meaning) == ("note", True)


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (pd.DataFrame({"a": [1, 2], "y": [1.0, 3.0]}), {"task": "regression"}),
        (pd.DataFrame({"a": [1, 2, 3, 4], "b": [1, 0, 0, 2], "y": [0, 1, 0, 1]}), {}),
        (noise(30, [f"x{j}" for j in range(80)]), {}),
        (noise().eval("y = a + b"), {}),
        (healthy() + 1e9, {}),
        (healthy(), {"intercept": False}),
        (healthy().eval("c = a"), {"model": "ols"}),
        (healthy().assign(c=5.0), {"features": ("a", "c")}),
        (noise().eval("y = a > 0"), {"model": "logistic"}),
        (healthy().eval("d = exp(d)"), {"weights": "d", "model": "lasso", "scaling": "min_max"}),
        (healthy().eval("y = exp(y)"), {"target_transform": "log", "order_by": "d"}),
        (healthy().assign(d=np.arange(300) % 12), {"groups": "d", "screen": True}),
        (healthy(40), {"folds": "leave_one_out", "splines": {"a": 4}}),
        (noise(600, "").assign(g=[f"g{r % 200}" for r in range(600)], h=list("pqr") * 200), {}),
    ],
)
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_awkward_tables_give_evidence_and_no_false_alarm(table, options):
    fit = fit_of(table, **options)
    found = [run(fit) for run in CHECKS]
    assert all(each.evidence or each.status == "not_applicable" for each in found)
    assert found[4].status != "problem"
    assert len(table) > 10 or {each.status for each in found[:3]} <= {"inconclusive", "note"}
