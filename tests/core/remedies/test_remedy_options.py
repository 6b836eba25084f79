import numpy as np
import pandas as pd
import statsmodels.api as sm
from pytest import approx
from scipy.signal import lfilter

import core
from core.crosscheck.compare import cross_check
from core.remedies.proof import prove


def table(noise, n=400):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n, 2)), columns=["a", "b"])
    return frame.assign(y=1 + 2 * frame.a - frame.b + noise(rng, frame))


def exog(frame):
    return sm.add_constant(frame[["a", "b"]])


def test_huber_matches_statsmodels():
    frame = table(lambda rng, f: rng.standard_t(2, len(f)))
    run = core.diagnose(frame, "y", reweighting="huber")
    theirs = sm.RLM(frame.y, exog(frame)).fit(tol=1e-12, conv="coefs", maxiter=200)
    assert [c.estimate for c in run.coefficients] == approx(theirs.params.tolist(), rel=1e-6)
    assert cross_check(run).passed


def test_estimated_weights_recover_the_true_ones():
    frame = table(lambda rng, f: np.exp(0.6 * f.b) * rng.normal(size=len(f)), 3_000)
    run = core.diagnose(frame, "y", reweighting="spread")
    assert np.corrcoef(np.log(run.rows.learned_weights), -frame.b)[0, 1] > 0.97
    ideal = sm.WLS(frame.y, exog(frame), np.exp(-1.2 * frame.b)).fit()
    assert [c.se for c in run.coefficients] == approx(ideal.bse.tolist(), rel=0.1)


def test_newey_west_is_statsmodels_with_a_correction_that_fades_in_a_long_series():
    def ratios(rows):
        rng = np.random.default_rng(0)
        x, errors = lfilter([1], [1, -0.7], rng.normal(size=(2, rows)))
        run = core.diagnose(pd.DataFrame({"x": x, "y": x + errors}), "y", errors="newey_west")
        assert cross_check(run).passed
        plain = sm.OLS(x + errors, sm.add_constant(x)).fit()
        rho = plain.resid[1:] @ plain.resid[:-1] / plain.ssr
        lags = int(1.1447 * (rows * (2 * rho / (1 - rho**2)) ** 2) ** (1 / 3))
        theirs = plain.get_robustcov_results("HAC", maxlags=lags).bse
        return np.array([c.se_newey_west for c in run.coefficients]) / theirs

    short, long = ratios(80), ratios(1_000)
    assert (long >= 1).all() and (long < 1.12).all() and (short > long).all()


def test_robust_errors_change_intervals_and_not_predictions():
    frame = table(lambda rng, f: np.exp(f.b) * rng.normal(size=len(f)))
    plain, robust = core.diagnose(frame, "y"), core.diagnose(frame, "y", errors="hc3")
    theirs = sm.OLS(frame.y, exog(frame)).fit(cov_type="HC3", use_t=True)
    assert [c.p_value for c in robust.coefficients] == approx(theirs.pvalues.tolist())
    assert prove(plain, robust).difference.change == 0
    assert cross_check(robust).passed


def test_setting_hard_rows_aside_is_no_gain():
    frame = table(lambda rng, f: rng.standard_t(4, len(f)))
    plain = core.diagnose(frame, "y")
    hardest = np.argsort(-np.abs(plain.rows.residuals))[:20] + 1
    trimmed = core.diagnose(frame, "y", set_aside=hardest.tolist())
    assert trimmed.validation.scores["rmse"] < 0.85 * plain.validation.scores["rmse"]
    proof = prove(plain, trimmed)
    assert proof.rows == len(frame)
    assert proof.after == approx(proof.before, rel=0.01)


def test_imputing_is_scored_on_the_rows_that_both_predict():
    frame = table(lambda rng, f: rng.normal(size=len(f)))
    frame.loc[:99, "a"] = np.nan
    proof = prove(core.diagnose(frame, "y"), core.diagnose(frame, "y", missing="impute"))
    assert proof.rows == 300
    assert proof.after == approx(proof.before, rel=0.02)
