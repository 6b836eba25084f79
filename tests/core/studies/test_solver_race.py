from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit

import core
from core.families.binomial import BINOMIAL
from core.families.gaussian import GAUSSIAN
from core.studies.solver_race.digits import (
    NORMAL_EQUATIONS,
    QR,
    SVD,
    digits_lost,
    digits_table,
    relative_errors,
)
from core.studies.solver_race.objectives import Objective
from core.studies.solver_race.outcomes import explain, outcome_table
from core.studies.solver_race.problem import Problem
from core.studies.solver_race.progress import progress_plots
from core.studies.solver_race.race import race
from core.studies.solver_race.sample import MAX_ROWS, MAX_TERMS, Sample, sample_of
from core.studies.solver_race.stability import gradient_check, gradient_error, stability_metrics

DESCENT, SGD = "Gradient descent", "Mini-batch SGD"
FAMILY = {False: GAUSSIAN, True: BINOMIAL}


def table(binary=False, n=200, p=4):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n, p)) + 0.6 * rng.normal(size=(n, 1))
    eta = 0.5 * X @ np.linspace(1, -0.5, p) - 0.5
    y = 1.0 * (rng.random(n) < expit(eta)) if binary else eta + rng.normal(size=n)
    return Sample(X * np.geomspace(1, 1000, p) + 3, y, rng.uniform(0.5, 2, n), FAMILY[binary])


def run(problem, multiple):
    return {t.method.name: t for t in race(problem, multiple * problem.objective.safe_rate)}


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize("binary", [False, True])
def test_each_solver_finds_what_statsmodels_does(binary, intercept):
    sample = replace(table(binary), intercept=intercept)
    problem = Problem.of(sample)
    family = sm.families.Binomial() if binary else sm.families.Gaussian()
    X = sm.add_constant(sample.X) if intercept else sample.X
    known = X @ sm.GLM(sample.y, X, family, var_weights=sample.weights).fit(tol=1e-12).params
    if intercept and not binary:
        known -= np.average(sample.y, weights=sample.weights)
    traces = run(problem, 0.5)
    assert ("Closed form" in traces) is not binary
    assert traces.pop(SGD).outcome == "noisy"
    for trace in traces.values():
        assert trace.outcome == "converged"
        assert trace.distances[-1] < 1e-5
        assert_allclose(problem.objective.A @ trace.theta, known, atol=2e-5)
    assert run(problem, 0.02)[SGD].distances[-1] < 0.02


def test_the_bound_is_one_over_the_top_eigenvalue():
    sample = replace(table(), weights=np.ones(200))
    X = sm.add_constant(sample.X)
    values = np.linalg.eigvalsh(X.T @ X / 200)
    problem = Problem.of(sample, standardised=False)
    assert_allclose(problem.objective.safe_rate, 1 / values[-1])
    assert_allclose(problem.condition(problem.objective), values[-1] / values[0], rtol=1e-6)
    assert_allclose(problem.standard.safe_rate, 1 / np.linalg.eigvalsh(np.corrcoef(sample.X.T))[-1])


@pytest.mark.parametrize(
    ("multiple", "outcome", "reason"),
    [
        (0.0001, "stalled", "raise it"),
        (0.01, "slow", "more steps"),
        (0.97, "converged", "exact answer"),
        (0.99, "oscillating", "bounce"),
        (1, "oscillating", "bounce"),
        (1.01, "diverging", "1.01 times"),
        (10, "overflow", "NaN"),
    ],
)
def test_each_fate_of_gradient_descent(multiple, outcome, reason):
    problem = Problem.of(table())
    trace = run(problem, multiple)[DESCENT]
    assert trace.outcome == outcome
    assert reason in explain(problem, trace, multiple * problem.objective.safe_rate)
    assert (np.diff(trace.gaps) < 0).all() == (multiple < 1) or multiple == 1


def test_log_loss_settles_only_below_its_limit():
    problem = Problem.of(table(binary=True))
    limit = problem.settling_rate / problem.objective.safe_rate
    assert limit > 1
    assert run(problem, 0.95 * limit)[DESCENT].outcome == "converged"
    assert run(problem, 1.05 * limit)[DESCENT].outcome == "oscillating"
    assert run(problem, 100)[DESCENT].outcome == "oscillating"


def test_original_units_stall_descent_but_not_newton():
    traces = run(Problem.of(table(), standardised=False), 0.5)
    assert traces[DESCENT].outcome == "stalled"
    assert (traces["Newton/IRLS"].outcome, traces["Newton/IRLS"].iterations) == ("converged", 1)


@pytest.mark.parametrize("complete", [True, False])
def test_separated_classes_make_the_weights_grow(complete):
    sample = table(binary=True)
    flag = sample.y * (complete | (np.arange(200) < 60))
    problem = Problem.of(replace(sample, X=np.column_stack([sample.X, flag])))
    traces = run(problem, 0.5)
    assert (problem.least_loss == 0) == complete
    assert "converged" not in {trace.outcome for trace in traces.values()}
    for name in (DESCENT, "Coordinate descent", "L-BFGS", "Newton/IRLS"):
        assert traces[name].outcome == "growing"


def awkward_tables():
    for binary in (False, True):
        sample = table(binary, n=60)
        X = sample.X
        yield replace(sample, X=np.column_stack([X, X[:, 0] - X[:, 1], np.full(60, 0.1)]))
        yield replace(sample, X=X + 1e9)
        yield replace(sample, X=X[:, :0])
        yield table(binary, n=8, p=20)
        yield Sample(np.array([[1.0], [2.0]]), np.array([0.0, 1.0]), np.ones(2), FAMILY[binary])


@pytest.mark.parametrize(("standardised", "multiple"), [(True, 100), (False, 0.5)])
@pytest.mark.parametrize("sample", list(awkward_tables()))
def test_awkward_tables_give_finite_evidence(sample, standardised, multiple):
    problem = Problem.of(sample, standardised=standardised)
    rate = multiple * problem.objective.safe_rate
    traces = race(problem, rate)
    for plot in progress_plots(problem, traces):
        assert all(np.isfinite(np.log(curve.y)).all() for curve in plot.curves)
    for shown in (outcome_table(problem, traces, rate), digits_table(problem)):
        assert np.isfinite([c for row in shown.rows for c in row if isinstance(c, float)]).all()
    assert all(metric.value != "–" for metric in stability_metrics(problem))
    assert gradient_error(problem.objective, 0) < 1e-8
    if standardised and problem.answer is not None:
        assert all(t.distances[-1] < 1e-4 for t in traces if t.method.name == "L-BFGS")


def test_nothing_to_solve_is_refused():
    with pytest.raises(core.InputError, match="no terms"):
        Problem.of(replace(table(), X=np.empty((200, 0)), intercept=False))


def test_the_gradient_check_catches_a_lost_factor():
    class Halved(Objective):
        def slopes(self, eta, rows):
            return eta - self.y[rows]

    f = Problem.of(table()).objective
    assert gradient_check(f, 0).label.endswith("passed")
    assert gradient_check(Halved(GAUSSIAN, f.A, f.y, f.w), 0).label.endswith("failed")


def test_normal_equations_lose_twice_the_digits():
    rng = np.random.default_rng(0)
    U, V = (np.linalg.qr(rng.normal(size=(n, 6)))[0] for n in (100, 6))
    A = U * np.geomspace(1, 1e-6, 6) @ V
    lost = {name: digits_lost(e) for name, e in relative_errors(A, A @ np.ones(6)).items()}
    assert 10 < lost[NORMAL_EQUATIONS] < 13
    assert max(lost[QR], lost[SVD]) < 7


def test_a_large_table_is_cut_down_and_keeps_its_rare_class():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(3000, 32))).add_prefix("x")
    fitted = core.diagnose(frame.assign(y=1 * (np.arange(3000) % 20 == 0)), target="y")
    sample = sample_of(fitted)
    assert sample.X.shape == (MAX_ROWS, MAX_TERMS)
    assert_allclose(sample.X[sample.y == 1], frame.to_numpy()[::20, :MAX_TERMS])
    assert_allclose(np.average(sample.y, weights=sample.weights), 0.05)
    assert "2,000 of the 3,000 rows" in sample.notes[0]
    assert "30 of the 32 terms" in sample.notes[1]

    cases = replace(fitted.cases, outcome=np.arange(3000.0).clip(max=2), classes=("a", "b", "c"))
    three = SimpleNamespace(fitted_cases=cases, predictor=fitted.predictor, spec=fitted.spec)
    assert "c, is set against the rest" in sample_of(three).notes[0]
    assert (sample_of(three).y == 0).sum() == 2
