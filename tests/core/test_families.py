"""Counts, amounts, shares and ratings, against R, statsmodels and their own definitions."""

import io
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy
import statsmodels.api as sm
from pytest import approx

import core
from benchmarks.planted import SCENARIOS, make
from benchmarks.planted.families import FAMILIES
from core.archive import pack, unpack
from core.crosscheck.compare import cross_check
from core.families.distributions import Amounts, Counts, Successes
from core.families.tweedie import log_density
from core.pipeline import run_spec
from core.reading.frames import from_frame
from dashboard.export.script import script_text
from tests import reference

TABLES = "insurance cattle doctor_visits hours_worked house_prices satisfaction school_absence"


def fitted(frame, **options):
    return run_spec(from_frame(frame), core.ModelSpec.of({"target": "y", **options}))


def healthy(model, rows=400, seed=0):
    name = f"{model}_healthy"
    return make(name, rows, seed)[0], SCENARIOS[name].options


def slopes(run, field="estimate"):
    return [getattr(c, field) for c in run.coefficients if c.column]


@pytest.mark.parametrize("name", TABLES.split())
def test_fits_agree_with_r(name):
    table = core.read_table(reference.path(f"models/{name}"))
    for known in (fit for fit in reference.values(f"models/{name}")["fits"] if "estimate" in fit):
        result = run_spec(table, core.ModelSpec.of(known["options"])).to_dict()
        for field in ("estimate", "se"):
            ours = {c["term"]: c[field] for c in result["coefficients"]}
            assert ours == approx(known[field], rel=1e-6)
        assert {k: result["statistics"][k] for k in known["statistics"]} == approx(
            known["statistics"], rel=1e-6
        )


@pytest.mark.parametrize(
    "penalty", [{}, {"penalty": 0.02}, {"penalty": 0.02, "l1_ratio": 1}], ids=str
)
@pytest.mark.parametrize("model", FAMILIES)
def test_a_family_is_checked_saved_and_cross_checked(model, penalty, tmp_path):
    frame, options = healthy(model)
    run = fitted(frame, **options | penalty)
    assert [f.check for f in run.findings if f.status in ("error", "problem")] == []
    assert cross_check(run).passed
    run.save(tmp_path / "model.json")
    for again in (unpack(pack(run), run.dataset), core.load_model(tmp_path / "model.json")):
        pd.testing.assert_frame_equal(again.predict(frame), run.predict(frame))
    ratios = [c["ratio"] for c in run.to_dict()["coefficients"] if c["term"].startswith("x")]
    assert ratios == approx(np.exp(slopes(run)))


@pytest.mark.parametrize("model", [name for name in FAMILIES if name != "ordinal"])
def test_prediction_intervals_hold_new_rows(model):
    frame, options = healthy(model, 5_000)
    new = frame[1_000:]
    predicted = fitted(frame[:1_000], **options).predict(new)
    assert 0.93 < new.y.between(predicted.lower, predicted.upper).mean() < 0.995
    assert predicted.prediction.mean() == approx(new.y.mean(), rel=0.1)


def test_overdispersed_counts_get_intervals_that_hold():
    frame = make("poisson_overdispersed", 4_000, 0)[0]
    run = fitted(frame[:1_000], model="poisson", exposure="exposure")
    assert run.errors.kind == "hc3"
    assert min(np.divide(slopes(run, "se_hc3"), slopes(run, "se"))) > 1.5
    predicted = run.predict(frame[1_000:])
    assert frame.y[1_000:].between(predicted.lower, predicted.upper).mean() > 0.94


@pytest.mark.parametrize("penalty", [{}, {"penalty": 0.01, "l1_ratio": 1}], ids=str)
def test_absorbed_poisson_effects_are_those_of_dummies(penalty):
    rng, rows = np.random.default_rng(0), 600
    shop, week = rng.integers(30, size=rows), rng.integers(6, size=rows)
    x = rng.normal(size=rows) + shop / 15
    y = rng.poisson(np.exp(0.4 * x - shop / 20 + week / 10)) * (shop != 3)
    frame = pd.DataFrame({"x": x, "shop": shop, "week": week, "y": y})
    run = fitted(frame, model="poisson", absorb=["shop", "week"], **penalty)
    assert cross_check(run).passed
    kept = frame[frame.shop != 3]
    known = sm.GLM.from_formula(
        "y ~ x + C(shop) + C(week)", kept, family=sm.families.Poisson()
    ).fit()
    if penalty:
        assert 0 < slopes(run)[0] < known.params["x"]
        return
    assert (*slopes(run), *slopes(run, "se")) == approx(
        (known.params["x"], known.bse["x"]), rel=1e-6
    )
    assert run.predict(kept).prediction.to_numpy() == approx(known.fittedvalues, rel=1e-5)


def test_trials_are_the_same_as_one_row_a_trial():
    frame, options = healthy("binomial", 60)
    long = frame.loc[frame.index.repeat(frame.trials)]
    long = long.assign(y=long.groupby(level=0).cumcount() < long.y).drop(columns="trials")
    run, each = fitted(frame, **options), fitted(long, find_dependence=False)
    assert slopes(run) == approx(slopes(each), rel=1e-7)
    assert slopes(run, "se") == approx(slopes(each, "se"), rel=1e-7)
    errors = frame.y - frame.trials * run.rows.held_out
    assert run.validation.scores["rmse"] == approx(np.sqrt(np.mean(errors**2)))
    assert run.comparison.candidates[1].loss == approx(run.validation.scores["rmse"])


def test_percentages_are_fitted_as_shares_with_robust_errors():
    frame, options = healthy("fractional_logit")
    share, percent = fitted(frame, **options), fitted(frame.eval("y = 100 * y"), **options)
    assert slopes(percent) + slopes(percent, "low") == approx(slopes(share) + slopes(share, "low"))
    assert percent.errors.kind == "hc3"
    assert percent.predict(frame).upper.max() <= 100


def test_clustered_ordinal_errors_are_the_sandwich_of_its_scores():
    from statsmodels.miscmodels.ordinal_model import OrderedModel

    frame, options = healthy("ordinal", 3_000)
    X = frame.drop(columns="y")
    X, groups = (X - X.mean()) / X.std(), np.arange(len(frame)) // 10
    run = fitted(X.assign(y=frame.y, unit=groups), **options, groups="unit")
    model = OrderedModel(frame.y, X, distr="logit")
    known = model.fit(method="bfgs", gtol=1e-8, disp=False)
    sums = pd.DataFrame(model.score_obs(known.params.to_numpy())).groupby(groups).sum().to_numpy()
    bread = known.cov_params().to_numpy()
    se = np.sqrt(np.diag(bread @ sums.T @ sums @ bread))[: X.shape[1]]
    assert slopes(run, "se_cluster") == approx(se, rel=0.05)  # ours has the expected information


def test_classes_take_their_order_from_the_table_or_are_asked_for_it():
    frame, options = healthy("ordinal")
    words = frame.assign(y=frame.y.clip(1, 3).map({1: "tin", 2: "silver", 3: "gold"}))
    with pytest.raises(core.InputError, match="Give the order of the classes of y"):
        fitted(words, **options)
    order = ["tin", "silver", "gold"]
    ordered = fitted(words.astype({"y": pd.CategoricalDtype(order, ordered=True)}), **options)
    assert [c.term for c in ordered.coefficients[-2:]] == ["tin|silver", "silver|gold"]
    backwards = fitted(words, **options, class_order=order[::-1])
    assert slopes(backwards) == approx(-np.array(slopes(ordered)))


def test_a_level_with_no_events_spares_the_other_estimates():
    frame, column = make("poisson_empty_level", 600, 0)
    run = fitted(frame, model="poisson", exposure="exposure")
    assert f"{column} = west have y = 0" in run.finding("separation").headline
    rest = fitted(frame[frame[column] != "west"], model="poisson", exposure="exposure")
    finite = {c.term: c.estimate for c in run.coefficients if not c.flag}
    assert finite == approx({c.term: c.estimate for c in rest.coefficients})


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        ("y = y - 1", {"model": "poisson"}, "needs y to be 0 or more"),
        ("y = y", {"model": "gamma"}, "needs y to be above 0"),
        ("y = y + 200", {"model": "fractional_logit"}, "from 0 to 1, or from 0 to 100"),
        ("exposure = -exposure", {"exposure": "exposure"}, "exposure must be above 0"),
        ("y = y", {"trials": "exposure"}, "y must be a whole number from 0 to exposure"),
        ("y = y", {"model": "ols", "exposure": "exposure"}, "exposure needs Poisson"),
        ("y = y", {"model": "poisson", "variance_power": 1.5}, "needs Tweedie"),
    ],
)
def test_what_a_family_cannot_fit_is_refused(change, options, message):
    with pytest.raises(core.InputError, match=message):
        fitted(healthy("poisson")[0].eval(change), **options)


def test_a_penalty_by_name_keeps_the_family():
    frame, _ = healthy("poisson")
    assert fitted(frame, model="lasso", exposure="exposure").verdict.startswith("Lasso Poisson")
    spec = core.ModelSpec(target="y", model="gamma").revise(model="ridge")
    assert (spec.model, spec.method.penalty) == ("gamma", "ridge")


@pytest.mark.parametrize("model", ["poisson", "gamma", "ordinal"])
def test_a_missed_curve_is_repaired(model):
    frame, column = make(f"{model}_curve", 600, 0)
    run = fitted(frame, **SCENARIOS[f"{model}_curve"].options, fold_count=3)
    assert run.finding("curvature").columns[0] == column
    better = core.repair(run)
    assert better.spec.model == model
    assert better.repair.proof.after < 0.97 * better.repair.proof.before


@pytest.mark.parametrize(
    ("model", "more"), [("poisson", {"penalty": 0.1}), ("tweedie", {}), ("binomial", {})]
)
def test_the_script_predicts_as_the_run_does(model, more, tmp_path):
    frame, options = healthy(model)
    frame.to_csv(tmp_path / "table.csv", index=False)
    run = run_spec(
        core.read_table(tmp_path / "table.csv"), core.ModelSpec(target="y", **options | more)
    )
    (tmp_path / "script.py").write_text(script_text(run), encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "script.py", "table.csv"], cwd=tmp_path, capture_output=True, check=True
    )
    theirs = pd.read_csv(io.BytesIO(done.stdout)).prediction
    assert theirs.to_numpy() == approx(run.predict(frame).prediction, rel=1e-5)


def test_tweedies_density_is_whole_and_its_power_is_recovered():
    def density(y):
        return np.exp(log_density(np.array([y]), np.array([3.0]), np.array([1.2]), 1.4))[0]

    assert density(0) + scipy.integrate.quad(density, 0, 80, limit=200)[0] == approx(1, abs=1e-6)
    assert scipy.integrate.quad(lambda y: y * density(y), 0, 80, limit=200)[0] == approx(
        3, rel=1e-5
    )
    rng = np.random.default_rng(0)
    mean = np.exp(1 + 0.7 * (x := rng.normal(size=3_000)))
    y = rng.gamma(rng.poisson(mean**0.3 / 0.3) * 0.3 / 0.7, 0.7 * mean**0.7)
    assert fitted(pd.DataFrame({"x": x, "y": y}), model="tweedie").spec.variance_power == approx(
        1.7, abs=0.03
    )


@pytest.mark.parametrize(
    ("ours", "known", "size"),
    [
        (Counts(), scipy.stats.poisson(0.4), 1),
        (Counts(2.0), scipy.stats.nbinom(2, 2 / 2.4), 1),
        (Amounts(2, 0.25), scipy.stats.gamma(4, scale=0.1), 1),
        (Successes(), scipy.stats.binom(20, 0.4), 20),
    ],
)
def test_quantiles_and_residuals_follow_the_distribution(ours, known, size):
    for level in (0.025, 0.5, 0.975):
        assert size * ours.quantile(level, np.array([0.4]), size) == approx(
            known.ppf(level), rel=1e-3
        )
    y = known.rvs(100_000, random_state=0) / size
    assert scipy.stats.kstest(ours.residuals(y, np.full(len(y), 0.4), size), "norm").pvalue > 0.01
