import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx
from sklearn import metrics
from sklearn.linear_model import LinearRegression

import core
from core.archive import pack, unpack
from tests import reference
from tests.fits import fit_of


def diagnose(name, **options):
    known = reference.values(name)
    table = core.read_table(reference.path(name))
    return core.diagnose(table, known["target"], positive=known["positive_class"], **options), known


def by_term(result, field):
    return {row["term"]: row[field] for row in result["coefficients"]}


def table(n=120, seed=0):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])
    frame["group"] = rng.choice(["north", "south", "east"], n)
    return frame.assign(y=frame.a - 2 * frame.b + (frame.group == "east") + rng.normal(size=n))


@pytest.mark.parametrize("name", reference.REGRESSION)
def test_least_squares_matches_r(name):
    run, known = diagnose(name)
    result, r = run.to_dict(), known["reference"]
    assert result["rows"] == {"read": known["n_rows"], "used": known["n_complete"]}
    assert by_term(result, "estimate") == approx(r["coefficients"], rel=1e-6)
    assert by_term(result, "se") == approx(r["standard_errors"], rel=1e-6)
    assert by_term(result, "se_hc3") == approx(r["hc3_standard_errors"], rel=1e-6)
    statistics = result["statistics"]
    for key in ("r_squared", "sigma", "durbin_watson", "condition_number"):
        assert statistics[key] == approx(r[key], rel=1e-6)
    for key in ("breusch_pagan", "reset"):
        assert statistics[key] == approx({k: r[key][k] for k in ("statistic", "p_value")}, rel=1e-6)
    assert statistics["gvif"] == approx({k: v["gvif"] for k, v in r["vif"].items()}, rel=1e-6)


@pytest.mark.parametrize("name", [*reference.BINARY, "murder_rates"])
def test_logistic_matches_r(name):
    run, known = diagnose(name, model="logistic")
    result, r = run.to_dict(), known["reference"]
    for field, key in (("estimate", "coefficients"), ("se", "standard_errors")):
        expected = {term: value and approx(value, rel=1e-6) for term, value in r[key].items()}
        assert by_term(result, field) == expected
    for key in ("log_likelihood", "auc", "brier"):
        assert result["statistics"][key] == approx(r[key], rel=1e-6)
    if r["vif"]:
        gvif = {column: vif["gvif"] for column, vif in r["vif"].items()}
        assert result["statistics"]["gvif"] == approx(gvif, rel=1e-6)


@pytest.mark.parametrize("name", ["salaries", "cement", "mroz"])
def test_penalised_fits_match_glmnet(name):
    known = reference.values(name)["reference"]["penalised"]
    for model in {"ridge", "lasso", "elastic_net"} & set(known):
        entry = known[model][-1]
        run, _ = diagnose(name, model=model, penalty=entry["lambda"], l1_ratio=entry["alpha"])
        result = run.to_dict()
        assert by_term(result, "estimate") == approx(entry["coefficients"], rel=1e-4)
        assert "se" not in result["coefficients"][0]


@pytest.mark.parametrize(
    "path", sorted((reference.FOLDER / "nist").glob("*.json")), ids=lambda p: p.stem
)
def test_nist_sets_keep_thirteen_digits(path):
    known = reference.values(f"nist/{path.stem}")
    model = known["model"]
    run = core.diagnose(
        core.read_table(path.with_suffix(".csv")),
        "y",
        intercept=model["intercept"],
        powers={"x": model["degree"]} if model["degree"] > 1 else {},
    )
    estimates = [c.estimate for c in run.coefficients]
    assert estimates == approx(known["certified"]["coefficients"], rel=1e-13, abs=0)


def test_out_of_fold_scores_match_scikit_learn():
    frame = table()
    fit, run = fit_of(frame), core.diagnose(frame, "y")
    expected = np.empty(len(frame))
    for training, held_out in fit.partition.folds:
        model = LinearRegression().fit(fit.matrix[training], frame.y[training])
        expected[held_out] = model.predict(fit.matrix[held_out])
    assert run.rows.held_out == approx(expected)
    assert run.validation.scores["rmse"] == approx(
        metrics.root_mean_squared_error(frame.y, expected)
    )
    assert run.validation.scores["r_squared"] == approx(metrics.r2_score(frame.y, expected))


def test_classification_scores_match_scikit_learn():
    frame = table(300).assign(y=lambda f: f.y > 1, w=np.arange(300) % 3 + 0.5)
    run = core.diagnose(frame, "y", weights="w")
    y, p, weighted = frame.y, run.rows.held_out, {"sample_weight": frame.w}
    assert run.validation.scores == approx(
        {
            "log_loss": metrics.log_loss(y, p, **weighted),
            "auc": metrics.roc_auc_score(y, p, **weighted),
            "average_precision": metrics.average_precision_score(y, p, **weighted),
            "brier": metrics.brier_score_loss(y, p, **weighted),
            "mean_probability": np.average(p, weights=frame.w),
            "macro_f1": metrics.f1_score(y, p >= 0.5, average="macro", **weighted),
        }
    )


def test_intervals_and_p_values_match_statsmodels():
    frame = table().drop(columns="group")
    theirs = sm.OLS(frame.y, sm.add_constant(frame[["a", "b", "c"]])).fit()
    ours = core.diagnose(frame, "y", errors="classical").coefficients
    assert [c.p_value for c in ours] == approx(theirs.pvalues.tolist())
    assert np.array([[c.low, c.high] for c in ours]) == approx(theirs.conf_int().to_numpy())


@pytest.mark.parametrize("model", ["ols", "ridge", "lasso", "elastic_net"])
def test_units_change_nothing(model):
    frame = table()
    rescaled = frame.assign(a=frame.a * 1e6 + 1e9, b=frame.b * 1e-5, y=frame.y * 1000)
    first, second = (core.diagnose(f, "y", model=model) for f in (frame, rescaled))
    assert second.rows.held_out / 1000 == approx(first.rows.held_out, abs=1e-4)
    assert second.predict(rescaled).prediction.to_numpy() / 1000 == approx(
        first.rows.fitted, abs=1e-4
    )


def test_row_order_does_not_change_the_coefficients():
    frame = table()
    first, second = (
        core.diagnose(f, "y").to_dict() for f in (frame, frame.sample(frac=1, random_state=1))
    )
    assert by_term(second, "estimate") == approx(by_term(first, "estimate"))


@pytest.mark.parametrize("model", ["ols", "lasso"])
def test_a_held_out_row_cannot_change_its_own_fold(model):
    frame = table()
    before = fit_of(frame, model=model)
    frame.loc[0, ["a", "y"]] = 1e9
    after = fit_of(frame, model=model)
    companions = np.flatnonzero(before.partition.folds.ids == before.partition.folds.ids[0])[1:]
    assert after.held_out.expected[companions] == approx(before.held_out.expected[companions])


def test_two_points_give_a_line_without_standard_errors():
    result = core.diagnose(pd.DataFrame({"x": [1, 2], "y": [1, 3]}), "y").to_dict()
    assert by_term(result, "estimate") == approx({"(Intercept)": -1, "x": 2})
    assert by_term(result, "se") == {"(Intercept)": None, "x": None}
    assert "error" not in {finding["status"] for finding in result["findings"]}


@pytest.mark.parametrize("model", [None, "ols"])
def test_an_aliased_column_is_left_out_and_named(model):
    run = core.diagnose(table().assign(double=lambda f: 2 * f.a), "y", model=model)
    *others, double = run.coefficients
    assert (run.spec.model, double.flag, np.isnan(double.estimate)) == ("ols", "aliased", True)
    assert any("Left out" in note and "double" in note for note in run.notes)
    without = core.diagnose(table(), "y").coefficients
    assert np.array([(c.estimate, c.se) for c in others]) == approx(
        np.array([(c.estimate, c.se) for c in without])
    )


@pytest.mark.parametrize("name", ["airquality", "murder_rates"])
def test_a_run_repeats_from_its_spec_and_survives_storage(name):
    run, _ = diagnose(name)
    result = json.loads(json.dumps(run.to_dict(), allow_nan=False))
    assert core.diagnose(run.dataset, **result["spec"]).to_dict() == result
    assert unpack(pack(run), run.dataset).to_dict() == result


def test_predictions_keep_every_row_in_order():
    frame = table()
    run = core.diagnose(frame, "y")
    new = frame.iloc[[5, 3, 4], ::-1].copy()
    new.loc[3, "a"] = np.nan
    predicted = run.predict(new).prediction
    assert predicted.index.tolist() == [5, 3, 4]
    assert predicted.to_numpy() == approx(
        [run.rows.fitted[5], np.nan, run.rows.fitted[4]], nan_ok=True
    )
    with pytest.raises(core.InputError, match="needs b"):
        run.predict(new.drop(columns="b"))


@pytest.mark.parametrize(
    ("labels", "positive"),
    [(["no", "yes", "yes"], "yes"), ([0, 1, 1], "1"), (["bad", "good", "good"], "bad")],
)
def test_the_positive_class(labels, positive):
    frame = table().assign(y=labels * 40)
    run = core.diagnose(frame, "y")
    predicted = run.predict(frame)
    assert run.spec.positive == positive
    assert predicted.probability.mean() == approx((frame.y.astype(str) == positive).mean())
    assert set(predicted.prediction) <= set(labels)


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (table(), {"target": "yy"}, "no column named yy. Did you mean y"),
        (table().assign(y=3.0), {}, "y is constant"),
        (table().assign(y=np.nan), {}, "y has no values"),
        (table().head(3), {}, "Too few rows"),
        (table().assign(y=[1] + [0] * 119), {}, "only one has y = 1"),
        (table()[["y"]], {}, "no column to predict y from"),
        (table(), {"model": "forest"}, "Option model"),
        (table(), {"colour": "red"}, "no such option"),
        (table(), {"model": "logistic"}, "two classes"),
        (table(), {"features": ["a", "y"]}, "cannot also be a feature"),
    ],
)
def test_bad_input_names_its_cause(frame, options, message):
    with pytest.raises(core.InputError, match=message):
        core.diagnose(frame, **{"target": "y"} | options)
