import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy.interpolate import CubicSpline
from sklearn.linear_model import ElasticNet, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

import core
from core.crosscheck.compare import cross_check
from core.data.exclusions import suggested_exclusions
from core.reading.frames import from_frame
from tests import reference
from tests.fits import fit_of, untried_run


def table(n=240, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame({"a": rng.lognormal(size=n), "b": rng.normal(size=n)})
    frame["g"] = rng.choice(["north", "south", "east"], n)
    return frame.assign(y=np.exp(0.5 * np.log(frame.a) + 0.3 * frame.b + 0.3 * rng.normal(size=n)))


def estimates(run):
    return {c.term: c.estimate for c in run.coefficients}


def test_logs_references_and_interactions_match_a_formula():
    frame = table()
    run = core.diagnose(
        frame,
        "y",
        target_transform="log",
        transforms={"a": "log"},
        references={"g": "south"},
        interactions=[("b", "g"), ("g", "b")],
    )
    theirs = smf.ols("np.log(y) ~ np.log(a) + b * C(g, Treatment('south'))", frame).fit()
    assert list(estimates(run))[1:] == ["log(a)", "b", "g=east", "g=north", "b:g=east", "b:g=north"]
    assert sorted(estimates(run).values()) == approx(sorted(theirs.params))
    smeared = np.exp(theirs.fittedvalues) * np.exp(theirs.resid).mean()
    assert run.predict(frame).prediction.to_numpy() == approx(smeared.to_numpy())


def test_box_cox_predictions_are_means():
    frame = table()
    run = untried_run(frame, "y", box_cox=0.5)
    exact = ((1 + 0.5 * (run.rows.fitted[:, None] + run.rows.residuals)).clip(0) ** 2).mean(axis=1)
    assert run.predict(frame).prediction.to_numpy() == approx(exact, rel=5e-3)


def test_a_spline_reproduces_a_natural_cubic_spline():
    frame = table()[["b", "y"]]
    knots = untried_run(frame, "y", splines={"b": 4}).predictor.design.encoders[0].knots
    curve = CubicSpline(knots, [0, 3, -1, 2], bc_type="natural")
    inside = frame.b.clip(knots[0], knots[-1])
    frame["y"] = curve(inside) + curve(inside, 1) * (frame.b - inside)
    assert untried_run(frame, "y", splines={"b": 4}).rows.residuals == approx(0, abs=1e-9)


def test_the_second_degree_expansion_is_written_out_and_guarded():
    run = untried_run(table(), "y", quadratic=True)
    assert run.spec.powers == {"a": 2, "b": 2}
    assert len(run.coefficients) == 1 + 4 + 2 + 5
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 60))).add_prefix("x")
    with pytest.raises(core.InputError, match="1,829 terms"):
        untried_run(wide, "x0", quadratic=True)


@pytest.mark.parametrize("columns", [3, 150])
@pytest.mark.parametrize("binary", [False, True])
def test_min_max_scaling_matches_scikit_learn(binary, columns):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.lognormal(size=(60, columns))).add_prefix("x")
    y = X.x0 - X.x1 + rng.normal(size=60)
    model = ElasticNet(0.02, l1_ratio=0.5, tol=1e-12, max_iter=10**5)
    if binary:
        y, model = y > 0, LogisticRegression(C=1 / (60 * 0.02), tol=1e-10, max_iter=10**4)
    options = {"model": "ridge" if binary else "elastic_net", "penalty": 0.02, "scaling": "min_max"}
    theirs = make_pipeline(MinMaxScaler(), model).fit(X, y)
    expected = theirs.decision_function(X) if binary else theirs.predict(X)
    assert fit_of(X.assign(y=y), fold_count=2, **options).linear == approx(expected, abs=1e-4)


def test_imputation_uses_training_medians_and_one_indicator_per_pattern():
    frame = table()
    frame.loc[:29, ["a", "g"]] = np.nan
    fit = fit_of(frame, missing="impute")
    assert fit.design.terms == ("a", "b", "g=north", "g=south", "a missing")
    assert len(fit.cases) == len(frame)
    for split in fit.partition:
        assert split.design.encoders[0].fill == frame.a[split.training_rows].median()


def test_missing_data_tells_random_gaps_from_selective_ones():
    frame = table(1000)
    by_chance = core.diagnose(frame.assign(a=frame.a.mask(frame.index % 4 == 0)), "y")
    selective = core.diagnose(frame.assign(a=frame.a.mask(frame.b > 0.7)), "y")
    assert core.diagnose(frame, "y").finding("missing_data").status == "ok"
    assert by_chance.finding("missing_data").status == "note"
    assert "250 of 1,000" in by_chance.finding("missing_data").headline
    finding = selective.finding("missing_data")
    assert (finding.status, finding.columns) == ("problem", ("a",))
    assert "differ in b" in finding.headline
    mended = core.diagnose(selective.dataset, **finding.remedies[0].spec.model_dump())
    assert mended.finding("missing_data").status == "ok"


def test_rare_and_unseen_levels():
    frame = table()
    frame.loc[:2, "g"] = ["west", "west", "centre"]
    merged = untried_run(frame, "y", rare_levels={"g": 5})
    assert "g=(other)" in estimates(merged)
    new = pd.DataFrame({"a": 1.0, "b": 0.0, "g": ["west", "mars", "NORTH", "north"]})
    predicted = merged.predict(new)
    assert predicted.prediction[[1, 2]].tolist() == predicted.prediction[[0, 3]].tolist()
    assert predicted.note.tolist() == ["", "g has a level unseen in training", "", ""]

    apart = untried_run(frame, "y")
    average = apart.predict(frame.assign(a=1.0, b=0.0)).prediction.mean()
    assert apart.predict(new).prediction[1] == approx(average)
    assert any("unseen in training" in note for note in apart.notes)


def test_exclusions_spare_legitimate_numbers():
    n = 40
    shuffled = np.random.default_rng(0).permutation(n)
    kept = dict.fromkeys(("year", "price_index", "paid", "NO", "humid", "x"), shuffled + 100)
    poor = {
        "CustomerID": shuffled + 1000,
        "order_no": shuffled * 7,
        "index": range(n),
        "same": 1,
        "when": pd.date_range("2020-01-01", periods=n),
        "comment": [f"a remark about row {i}" for i in range(n)],
        "sparse": [1.0, 2.0] + [np.nan] * (n - 2),
    }
    assert set(suggested_exclusions(from_frame(pd.DataFrame(kept | poor)))) == set(poor)


def test_screening_shows_its_steps_and_does_not_flatter_noise():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(80, 60))).add_prefix("x")
    frame = frame.assign(flat=1.0, twin=frame.x0 * 2 + 0.01 * frame.x1)
    options = {"features": list(frame), "screen": True, "fold_count": 4}
    run = untried_run(frame.assign(y=3 * frame.x0 + rng.normal(size=80)), "y", **options)
    constants, twins, lasso = (step.removed for step in run.screening)
    assert (list(constants), list(twins)) == (["flat"], ["twin"])
    assert len(lasso) > 40 and "x0" in estimates(run)
    noise = untried_run(frame.assign(y=rng.normal(size=80)), "y", **options)
    assert noise.validation.scores["r_squared"] < 0.02


def test_grouped_folds_keep_groups_whole():
    frame = table().assign(patient=np.arange(240) // 7)
    fit = fit_of(frame, groups="patient")
    assert "patient" not in fit.cases.features
    for training, held_out in fit.partition.folds:
        assert set(frame.patient[training]).isdisjoint(frame.patient[held_out])


def test_out_of_time_folds_never_look_ahead():
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(np.arange(240) * 37 % 60, unit="D")
    frame = table().assign(day=days)
    fit = fit_of(frame, order_by="day")
    assert len(fit.partition.folds) == 5 and len(fit.held_out.expected) == 200
    for training, held_out in fit.partition.folds:
        assert frame.day[training].max() < frame.day[held_out].min()


def test_leave_one_out_matches_the_press_formula():
    run = untried_run(table(40), "y", folds="leave_one_out")
    press = run.rows.residuals / (1 - run.rows.leverage)
    assert run.rows.outcome - run.rows.held_out == approx(press)


def test_houses_gain_from_logs():
    houses = core.read_table(reference.path("houses"))
    run = untried_run(houses, "price", target_transform="log", transforms={"lotsize": "log"})
    assert run.validation.scores["rmse"] == approx(15_100, abs=200)
    assert {run.finding(check).status for check in ("funnel", "curvature")} <= {"ok", "note"}


AWKWARD = {
    "more columns than rows": lambda f: (
        f.head(20)
        .join(table(20, 1).y.rename("z"))
        .join(pd.DataFrame(np.random.default_rng(1).normal(size=(20, 40))).add_prefix("x"))
    ),
    "one column in two units": lambda f: f.assign(fahrenheit=f.b * 1.8 + 32),
    "a row alone in its category": lambda f: f.assign(g=["alone", *f.g[1:]]),
    "near 1e9": lambda f: f.assign(b=f.b + 1e9),
    "infinities": lambda f: f.assign(b=[np.inf, -np.inf, *f.b[2:]]),
    "a perfect fit": lambda f: f.assign(y=2 * f.a - f.b),
    "three positives": lambda f: f.assign(y=f.index < 3),
    "sorted by the target": lambda f: f.sort_values("y"),
}


@pytest.mark.parametrize("case", AWKWARD)
def test_awkward_tables_give_a_sound_run(case):
    run = untried_run(AWKWARD[case](table()), "y")
    assert np.isfinite(list(run.validation.scores.values())).all()
    assert [f.check for f in run.findings if f.status == "error"] == []


@pytest.mark.parametrize(
    "options",
    [
        {"target_transform": "log", "splines": {"a": 4}, "missing": "impute"},
        {"box_cox": 0.5, "order_by": "b", "interactions": [("a", "g")]},
        {"model": "lasso", "penalty": 0.01, "scaling": "min_max", "groups": "g"},
        {"screen": True},
    ],
)
def test_prepared_columns_pass_every_check_and_the_cross_check(options):
    frame = table()
    frame.loc[:19, "a"] = np.nan
    run = untried_run(frame, "y", **options)
    assert [f.check for f in run.findings if f.status == "error"] == []
    assert cross_check(run).passed


def test_powers_of_years_are_centred():
    year = np.resize(np.arange(2000.0, 2021), 240)
    frame = pd.DataFrame({"year": year, "y": ((year - 2010) / 5) ** 5})
    run = untried_run(frame, "y", powers={"year": 5})
    assert estimates(run)["(year − 2010)^5"] == approx(5.0**-5)


def test_new_rows_match_levels_by_value():
    frame = table().assign(g=np.resize(["1.0", "2.50", "base"], 240))
    run = untried_run(frame, "y")
    new = frame.head(2).assign(g=[1, 2.5])
    assert run.predict(new).prediction.to_numpy() == approx(run.rows.fitted[:2])


def test_a_category_keeps_the_intercept_as_in_r():
    frame = table()
    theirs = smf.ols("y ~ 0 + a + b + g", frame).fit().fittedvalues
    assert core.diagnose(frame, "y", intercept=False).rows.fitted == approx(theirs.to_numpy())


def test_folds_with_different_base_rates_do_not_drag_the_auc_down():
    frame = table(60).assign(y=np.arange(60) % 3 == 0)
    run = untried_run(frame, "y", folds="leave_one_out", model="lasso", penalty=1)
    assert run.validation.scores["auc"] == 0.5
