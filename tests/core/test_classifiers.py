from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from imblearn.over_sampling import SMOTE, RandomOverSampler
from pytest import approx
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit
from sklearn import metrics
from sklearn.calibration import _sigmoid_calibration
from sklearn.isotonic import IsotonicRegression
from sklearn.linear_model import LogisticRegression

import core
from core.crosscheck.compare import cross_check
from core.fitting.rebalancing import rebalanced, totals
from core.fitting.validation import held_out_under
from core.metrics.calibration_groups import calibration_by, grouping_columns
from core.metrics.isotonic import brier_parts, isotonic
from core.metrics.ranking import confusion, threshold_counts
from core.metrics.thresholds import bootstrap_interval, choose, threshold_steps
from core.models.recalibration import Platt
from core.solvers.glm.firth import firth
from core.spec import ThresholdRule
from tests import reference
from tests.fits import coefficients_of, fit_of, untried_run

METHODS = ["weights", "oversample", "undersample", "smote", "ensemble"]


def table(n=600, slope=1.5, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"])
    return frame.assign(y=(rng.random(n) < expit(slope * frame.a - 2.2)).astype(int))


@pytest.fixture(scope="module")
def hmda():
    return core.diagnose(core.read_table(reference.path("hmda")), "deny")


def test_a_reversed_ranking_has_auc_zero():
    assert threshold_counts(np.array([0, 0, 1, 1.0]), np.array([0.9, 0.8, 0.2, 0.1])).auc == 0


def test_tied_scores_at_the_threshold_are_positive():
    y, scores = np.array([0, 1, 0, 1, 1.0]), np.array([0.2, 0.3, 0.5, 0.5, 0.9])
    counts, direct = threshold_counts(y, scores), confusion(y, scores >= 0.5)
    at = counts.index(0.5)
    assert [counts.precision[at], counts.recall[at], direct.precision, direct.recall] == [2 / 3] * 4


@pytest.mark.parametrize("name", reference.BINARY)
def test_delong_and_youden_match_proc(name):
    known = reference.values(name)["reference"]
    X, y = reference.arrays(name)
    intercept, *slopes = known["coefficients"].values()
    scores = expit(intercept + X @ slopes).round(13)
    counts = threshold_counts(y, scores)
    interval = counts.auc_interval(int(y.sum()), int((1 - y).sum()))
    assert interval == approx(known["auc_ci95_delong"], rel=1e-6)
    assert counts.average_precision == approx(known["average_precision"], rel=1e-6)
    found = confusion(y, scores >= choose(counts, ThresholdRule(goal="youden")).threshold)
    best = [approx((each["sensitivity"], each["specificity"])) for each in known["youden"]]
    assert (found.recall, 1 - found.false_alarm_rate) in best


@pytest.mark.parametrize("rows", [300, 20_000])
def test_each_rule_finds_the_best_threshold(rows):
    rng = np.random.default_rng(0)
    scores = rng.beta(1, 4, rows)
    y = (rng.random(rows) < scores).astype(float)
    steps = threshold_steps(y, scores)

    def at(rule):
        return confusion(
            y, scores >= choose(steps.counts, ThresholdRule.model_validate(rule)).threshold
        )

    others = [confusion(y, scores >= t) for t in np.arange(1, 60) / 100]
    assert at("f1").f1 >= max(c.f1 for c in others)
    cost = [5 * c.misses + c.false_alarms for c in [at("cost=5"), *others]]
    assert cost[0] == min(cost)
    assert 0.9 <= at("recall=0.9").recall < 0.92
    assert at("precision=0.4").precision >= 0.4
    assert 0.095 < (at("capacity=0.1").hits + at("capacity=0.1").false_alarms) / rows <= 0.1
    low, high = bootstrap_interval(steps, ThresholdRule(goal="cost", value=5), seed=0)
    assert low < 1 / 6 < high


def test_an_unreachable_precision_is_reported():
    counts = threshold_counts(np.array([0, 1, 0, 1.0]), np.array([0.9, 0.8, 0.2, 0.1]))
    assert not choose(counts, ThresholdRule(goal="precision", value=0.9)).met


def test_a_rule_is_counted_at_its_threshold_and_estimated_on_rows_that_did_not_choose_it():
    frame = table(slope=0.3)
    run = untried_run(frame, "y", threshold_rule="f1")
    flattered = confusion(run.rows.outcome, run.rows.held_out >= run.predictor.threshold)
    assert run.decisions().outcome == flattered
    assert run.decisions().cross_fitted.f1 < flattered.f1
    assert any("cross-fitted estimate" in note for note in run.notes)
    predicted = run.predict(frame)
    assert (predicted.prediction == (predicted.probability >= run.predictor.threshold)).all()
    assert cross_check(run).passed


def test_the_production_rate_shifts_the_odds_the_right_way():
    frame = table()
    plain, shifted = (untried_run(frame, "y", production_rate=rate) for rate in (None, 0.5))
    gap = logit(shifted.predict(frame).probability) - logit(plain.predict(frame).probability)
    assert gap.to_numpy() == approx(np.log((frame.y == 0).sum() / frame.y.sum()))
    outcome = shifted.decisions().outcome
    assert outcome.positives == approx(outcome.negatives)


def test_isotonic_and_platt_match_scikit_learn():
    rng = np.random.default_rng(0)
    x, w = rng.normal(size=500).round(1), rng.uniform(0.5, 2, 500)
    y, grid = (rng.random(500) < expit(2 * x)).astype(float), np.linspace(-4, 4, 90)
    theirs = IsotonicRegression(out_of_bounds="clip").fit(x, y, w)
    assert np.interp(grid, *isotonic(x, y, w)) == approx(theirs.predict(grid))
    platt = Platt.learn(x, y, None)
    assert (-platt.slope, -platt.intercept) == approx(_sigmoid_calibration(x, y), abs=1e-4)


def test_recalibration_becomes_part_of_the_model():
    frame = table(3_000, slope=2.5)
    timid = untried_run(frame, "y", model="ridge", penalty=0.2)
    assert timid.finding("miscalibration").status == "problem"
    for method in ("platt", "isotonic"):
        run = untried_run(frame, "y", model="ridge", penalty=0.2, recalibration=method)
        assert run.finding("miscalibration").status == "ok"
        assert (
            metrics.log_loss(frame.y, run.predict(frame).probability)
            < 0.9 * timid.validation.scores["log_loss"]
        )
        assert cross_check(run).passed


def test_firth_adds_a_half_to_each_cell_of_a_two_by_two_table():
    frame = pd.DataFrame({"x": [0] * 4 + [1] * 3, "y": [0, 0, 1, 1, 1, 1, 1]})
    run = untried_run(frame, "y", model="firth")
    assert [c.estimate for c in run.coefficients] == approx([0, np.log(3.5 / 0.5)], abs=1e-7)
    assert (run.finding("separation").status, run.finding("separation").columns) == ("note", ("x",))
    assert cross_check(run).passed


@pytest.mark.parametrize("name", reference.SEPARATED)
def test_firth_maximises_its_objective(name):
    X, y = reference.arrays(name)
    Z = np.column_stack([np.ones(len(y)), (X - X.mean(axis=0)) / X.std(axis=0)])

    def loss(b):
        eta = Z @ b
        information = (Z.T * expit(eta) * expit(-eta)) @ Z
        return -log_expit((2 * y - 1) * eta).sum() - np.linalg.slogdet(information)[1] / 2

    found = firth(Z[:, 1:], y)
    ours = np.append(found.intercept, found.coefficients)
    assert found.stop == "converged"
    assert loss(ours) <= minimize(loss, ours).fun + 1e-9


def test_class_weights_match_scikit_learn_before_correction():
    frame = table()
    predictor = fit_of(frame, imbalance="weights").trained.predictor
    theirs = LogisticRegression(C=np.inf, class_weight="balanced", tol=1e-10).fit(
        frame[["a", "b"]], frame.y
    )
    assert predictor.coefficients == approx(theirs.coef_[0], abs=1e-5)
    assert predictor.intercept - predictor.prior_correction == approx(
        theirs.intercept_[0], abs=1e-5
    )


@pytest.mark.parametrize(
    ("method", "sampler"), [("smote", SMOTE), ("oversample", RandomOverSampler)]
)
def test_resampled_rows_resemble_imbalanced_learn(method, sampler):
    frame = table(4_000)
    (ours,) = rebalanced(fit_of(frame, imbalance=method).data)
    X, y = sampler(random_state=0).fit_resample(frame[["a", "b"]], frame.y)
    rare = ours.cases.outcome == 1
    assert totals(ours)[0] == approx(totals(ours)[1])
    spread = np.cov(ours.matrix[rare].T, aweights=ours.cases.weights[rare])
    assert spread == approx(np.cov(X[y == 1].T), abs=0.06)


def test_smote_keeps_levels_whole_and_powers_true():
    frame = table().assign(g=np.resize(["x", "y", "z"], 600))
    (ours,) = rebalanced(fit_of(frame, imbalance="smote", powers={"a": 2}).data)
    assert set(map(tuple, ours.matrix[:, -2:])) == {(0, 0), (1, 0), (0, 1)}
    assert ours.matrix[:, 1] == approx(ours.matrix[:, 0] ** 2)


@pytest.mark.parametrize("method", METHODS)
def test_no_method_finds_signal_in_noise(method):
    rng = np.random.default_rng(1)
    noise = pd.DataFrame(rng.normal(size=(1_500, 15))).assign(y=rng.random(1_500) < 0.1)
    run = untried_run(noise, "y", imbalance=method)
    assert run.validation.scores["auc"] == approx(0.5, abs=0.07)
    assert run.validation.scores["mean_probability"] == approx(noise.y.mean(), abs=0.02)
    assert cross_check(run).passed


@pytest.mark.parametrize("method", METHODS)
def test_three_positives_are_enough_to_finish(method):
    run = untried_run(table(100).assign(y=np.arange(100) < 3), "y", imbalance=method)
    assert "only 3 rows" in run.validation.scheme
    assert np.isfinite(run.rows.held_out).all()


def test_balanced_weights_keep_the_base_rate():
    run = untried_run(table(100).assign(y=np.arange(100) < 10), "y", imbalance="weights")
    assert run.validation.scores["mean_probability"] == approx(0.1, abs=0.015)


def test_hmda_cannot_be_corrected_twice(hmda):
    weighted = held_out_under(hmda.cases.revised(imbalance="weights"))
    y = hmda.rows.outcome
    assert weighted.uncorrected.mean() == approx(0.37, abs=0.02)
    assert weighted.expected.mean() == approx(0.12, abs=0.01)

    def cost(probability, threshold):
        counts = confusion(y, probability >= threshold)
        return 5 * counts.misses + counts.false_alarms

    assert cost(hmda.rows.held_out, 0.5) == approx(1_050, rel=0.06)
    assert cost(hmda.rows.held_out, 1 / 6) == approx(800, rel=0.06)
    assert cost(weighted.expected, 1 / 6) == approx(800, rel=0.06)


def test_the_imbalance_check(hmda):
    finding = hmda.finding("imbalance")
    assert finding.status == "note" and "would score 88%" in finding.meaning
    moved = core.diagnose(hmda.dataset, **finding.remedies[0].spec.model_dump())
    assert moved.finding("imbalance").status == "ok"
    assert (
        core.diagnose(table().assign(y=lambda f: f.a > f.b / 2 + f.y), "y")
        .finding("imbalance")
        .status
        == "ok"
    )


def test_the_brier_score_splits_into_its_parts():
    y, p = np.array([0, 0, 0, 1, 0, 1, 1, 1.0]), np.repeat([0.1, 0.8], 4)
    parts = brier_parts(y, p)
    assert (parts.uncertainty, parts.resolution) == approx((0.25, 0.25**2))
    assert parts.reliability == approx((0.15**2 + 0.05**2) / 2)
    assert parts.brier == approx(metrics.brier_score_loss(y, p))


def test_calibration_by_level_finds_the_level_left_out_of_the_model():
    frame = pd.concat(
        [table(2_000).assign(g="usual"), table(300).assign(g="risky", y=lambda f: f.a > 0)]
    )
    run = untried_run(frame.astype({"y": int}), "y", features=["a"])
    assert "risky" in calibration_by(run.scored, run.rows.held_out, "g")[0].title


def test_recalibration_leaves_the_standard_errors_alone():
    fits = (fit_of(table(), errors="newey_west", recalibration=way) for way in (None, "isotonic"))
    plain, mended = ([c.se_newey_west for c in coefficients_of(fit)] for fit in fits)
    assert mended == approx(plain)


def test_calibration_by_level_counts_every_row_and_offers_numbered_groups():
    frame = table(3_000).assign(branch=np.resize([*range(1, 30), np.nan], 3_000))
    run = untried_run(frame, "y", features=["a"])
    assert grouping_columns(run.cases) == ["branch"]
    levels = {r[0]: r[1] for r in calibration_by(run.scored, run.rows.held_out, "branch")[0].rows}
    assert (levels["1"], levels["(blank)"], levels["(9 other levels)"]) == (100, 100, 900)
    assert sum(levels.values()) == 3_000


SCALES = [
    {},
    {"production_rate": 0.005},
    {"recalibration": "platt"},
    {"recalibration": "isotonic", "production_rate": 0.6},
]


@pytest.mark.parametrize(("before", "after"), list(permutations(SCALES, 2)))
def test_a_threshold_flags_the_same_rows_on_a_new_scale(before, after):
    frame = table()
    usual = untried_run(frame, "y", fold_count=3, **before)
    threshold = float(usual.predict(frame).probability.quantile(0.8))
    first = untried_run(frame, "y", fold_count=3, threshold=threshold, **before)
    spec = first.spec.revise(**{"recalibration": None, "production_rate": None} | after)
    second = untried_run(frame, **spec.model_dump())
    assert second.predict(frame).prediction.equals(first.predict(frame).prediction)
    assert second.spec.threshold == second.predictor.threshold == second.decisions().threshold
    assert any("is carried over as" in note for note in second.notes)
    assert untried_run(frame, **second.spec.model_dump()).spec == second.spec


def test_given_scores_that_tie_with_a_threshold_stay_flagged_on_a_new_scale():
    frame = table().assign(p=lambda f: expit(1.5 * f.a - 1).round(1))
    first = untried_run(frame, "y", scores="p", threshold=0.3)
    spec = first.spec.revise(recalibration="platt", production_rate=0.02)
    second = untried_run(frame, **spec.model_dump())
    assert (second.predict(frame).prediction == (frame.p >= 0.3)).all()


def test_a_chosen_threshold_is_counted_exactly_among_many_scores():
    frame = table(8_000)
    decisions = untried_run(frame, "y", threshold=0.123456).decisions()
    counts = decisions.steps.counts
    assert not decisions.steps.exact
    assert counts.false_positives[counts.thresholds == 0.123456] == decisions.outcome.false_alarms


@pytest.mark.parametrize("method", METHODS)
def test_rebalanced_probabilities_average_the_true_rate_with_many_columns(method):
    rng = np.random.default_rng(3)
    X = rng.normal(size=(24_000, 25))
    y = rng.random(len(X)) < expit(X[:, :3].sum(axis=1) * 0.6 - 4.5)
    frame = pd.DataFrame(X).add_prefix("x").assign(y=y.astype(int))
    training, new = frame[:4_000], frame[4_000:]
    run = untried_run(training, "y", imbalance=method)
    rate = training.y.mean()
    assert run.predict(training).probability.mean() == approx(rate, rel=1e-6)
    assert run.validation.scores["mean_probability"] == approx(rate, rel=0.2)
    assert run.predict(new).probability.mean() == approx(rate, rel=0.2)


def test_undersampled_classes_return_to_their_true_rates():
    frame = table(900).assign(y=lambda f: np.digitize(f.a + f.b.to_numpy()[::-1], [1, 2]))
    run = untried_run(frame, "y", task="multiclass", imbalance="undersample")
    means = run.predict(frame).filter(like="probability").mean()
    assert means.tolist() == approx(np.bincount(frame.y) / 900, rel=1e-6)
