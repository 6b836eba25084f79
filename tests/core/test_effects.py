import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx
from scipy.optimize import approx_fprime
from statsmodels.miscmodels.ordinal_model import OrderedModel

import core
from core.checks.common.panel import panel
from core.effects.curves import effect_plot, ranked_columns
from core.effects.what_if import what_if
from core.pipeline import run_spec
from core.reading.frames import from_frame
from dashboard.figures.plot import plot_figure
from tests import reference, snapshots


def run_of(frame, target="y", **options):
    return run_spec(from_frame(frame), core.ModelSpec(target=target, **options))


@pytest.mark.parametrize("name", ["labour", "house_prices", "school_absence"])
def test_effects_and_column_tests_are_those_of_r(name):
    table = core.read_table(reference.path(f"models/{name}"))
    [fit] = [fit for fit in reference.values(f"models/{name}")["fits"] if "effects" in fit]
    found = run_spec(table, core.ModelSpec(**fit["options"])).to_dict()
    effects = {each["term"]: each for each in found["effects"]}
    assert effects.keys() == fit["effects"].keys()
    for term, known in fit["effects"].items():
        assert {key: effects[term][key] for key in known} == approx(known, rel=1e-5)
    chances = {each["column"]: each["p_value"] for each in found["column_tests"]}
    for column, known in fit.get("column_tests", {}).items():
        assert chances[column] == approx(known, rel=1e-3, abs=0)


@pytest.fixture(scope="module")
def frame():
    rng = np.random.default_rng(0)
    n = 400
    frame = pd.DataFrame(
        {"x": rng.normal(5, 1, n), "z": rng.normal(size=n), "noise": rng.normal(size=n)}
    )
    frame["g"] = rng.choice(["a", "b", "c"], n)
    signal = (
        frame.z * 2 + (frame.x - 5) * (frame.g == "b") + rng.normal(size=n) * np.exp(frame.z / 3)
    )
    return frame.assign(y=signal)


@pytest.mark.parametrize(("errors", "kind"), [("classical", "nonrobust"), ("hc3", "HC3")])
def test_a_column_is_tested_with_its_interactions_and_drawn_with_its_band(frame, errors, kind):
    run = run_of(frame, interactions=[("x", "g")], errors=errors)
    peer = smf.ols("y ~ x * g + z + noise", frame).fit(cov_type=kind, use_t=True)
    known = peer.f_test([f"{term} = 0" for term in peer.params.index if "x" in term])
    [test] = [each for each in run.column_tests if each.column == "x"]
    assert (test.statistic, test.df, test.p_value) == approx((known.fvalue, 3, known.pvalue))

    plot = effect_plot(run, "x")
    assert [curve.name for curve in plot.curves] == ["g = a", "g = b", "g = c"]
    line = plot.curves[1]
    rows = pd.DataFrame({"x": line.x, "g": "b", "z": frame.z.mean(), "noise": frame.noise.mean()})
    known = peer.get_prediction(rows)
    assert line.y == approx(known.predicted_mean)
    assert np.column_stack([line.low, line.high]) == approx(known.conf_int())


def test_columns_are_ranked_by_held_out_loss(frame):
    run = run_of(frame, interactions=[("x", "g")])
    assert ranked_columns(run)[0] == "z" and ranked_columns(run)[-1] == "noise"
    assert run.importance[-1].rise.low < 0 < run.importance[0].rise.low


def test_probabilities_have_the_intervals_of_statsmodels_after_saving(frame, tmp_path):
    frame = frame.assign(y=1 * (frame.y > 0))
    run_of(frame).save(tmp_path / "model.json")
    found = core.load_model(tmp_path / "model.json").predict(frame)
    known = smf.logit("y ~ x + z + noise + g", frame).fit(disp=0).get_prediction(frame).conf_int()
    assert found[["lower", "upper"]].to_numpy() == approx(known, abs=1e-6)


def test_a_straight_columns_effect_is_exact_on_a_table_that_is_sampled():
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(30_000, 2)), columns=["a", "b"])
    frame["y"] = rng.poisson(np.exp(frame.a + 0.2 * frame.b))
    run = run_of(frame, model="poisson", errors="classical")
    known = smf.poisson("y ~ a + b", frame).fit(disp=0).get_margeff()
    assert [effect.estimate for effect in run.effects] == approx(known.margeff, rel=1e-6)
    assert [effect.se for effect in run.effects] == approx(known.margeff_se, rel=0.05)


def test_an_ordinal_effect_has_the_delta_methods_error(frame):
    frame = frame[["z"]].assign(y=np.digitize(frame.y, [-1, 0, 2]))
    [effect] = run_of(frame, model="ordinal", errors="classical").effects
    peer = OrderedModel(frame.y, frame[["z"]], distr="logit").fit(method="newton", disp=0)

    def average(parameters):
        below, above = (
            peer.model.predict(parameters, frame[["z"]].to_numpy() + step) for step in (-1e-4, 1e-4)
        )
        return ((above - below) @ np.arange(4)).mean() / 2e-4

    gradient = approx_fprime(peer.params.to_numpy(), average, 1e-5)
    assert effect.estimate == approx(average(peer.params.to_numpy()), rel=1e-5)
    assert effect.se == approx(np.sqrt(gradient @ peer.cov_params() @ gradient), rel=1e-3)


def test_an_effect_is_said_in_one_sentence():
    table = core.read_table(reference.path("models/labour"))
    run = run_spec(table, core.ModelSpec(target="lfp", features=["k5", "age", "wc", "inc"]))
    said = {effect.term: effect for effect in run.effects}
    assert said["age"].sentence == (
        "A rise of 10 in age lowers the chance of lfp = yes by 12 points (7.7 to 16)."
    )
    assert said["wc=yes"].ratio.startswith("Odds ratio 2.")


def test_what_if_gives_the_prediction_and_contributions_that_add_up(frame):
    run = run_of(frame)
    metrics, bars = what_if(run, 3, {"z": 2.5, "g": "c"})
    known = run.predict(frame.iloc[[3]].assign(z=2.5, g="c")).prediction.iloc[0]
    assert float(metrics[0].value) == approx(known, abs=1e-3)
    assert bars.series[0].values.sum() == approx(known - frame.y.mean())


@pytest.mark.parametrize(("task", "options"), snapshots.MODELS)
def test_every_model_has_its_pictures(task, options):
    run = run_of(snapshots.table(task), fold_count=3, **options)
    assert set(ranked_columns(run)[:2]) == {"a", "b"} and len(panel(run)) >= 4
    for name in ("a", "g"):
        assert np.isfinite(effect_plot(run, name, "b", residuals=True).curves[0].y).all()
    assert what_if(run, 0, {"a": 1.0})[1].labels
    json.dumps(run.to_dict(), allow_nan=False)


def test_a_finding_goes_by_its_id_its_title_or_its_term(frame):
    run = run_of(frame)
    assert (
        run.finding("Heteroscedasticity") is run.finding("uneven spread") is run.finding("funnel")
    )


def test_a_harmless_note_stays_out_of_the_verdict():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=500) * 1e7})
    run = run_of(frame.assign(y=frame.x / 1e7 + rng.normal(size=500)))
    assert run.finding("conditioning").status == "note" and "conditioning" not in run.verdict


def test_a_sentence_gives_the_change_over_its_step_and_not_the_slope():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.lognormal(size=400), "on": rng.integers(2, size=400)})
    frame["y"] = rng.poisson(20 * frame.x**0.5 / 4**frame.on)
    spec = core.ModelSpec(target="y", model="poisson", transforms={"x": "log"})
    run = run_spec(from_frame(frame), spec)

    def mean(**changes):
        return run.predict(frame.assign(**changes)).prediction.mean()

    x, on = (effect.sentence for effect in run.effects)
    assert x.startswith(f"A rise of 10% in x raises y by {mean(x=frame.x * 1.1) - mean():.2f} (")
    assert on.startswith(f"Having on = 1, not 0, lowers y by {mean(on=0) - mean(on=1):.0f} (")


def test_a_few_hours_of_timestamps_get_an_axis_of_times():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"at": pd.date_range("2024-03-01 09:00", periods=180, freq="min")})
    frame["y"] = np.arange(180) / 50 + rng.normal(size=180)
    figure = plot_figure(effect_plot(core.diagnose(frame, "y", features=["at"]), "at"))
    assert figure["layout"]["xaxis"]["type"] == "date"
    assert {x[:13] for x in figure["data"][0]["x"]} == {f"2024-03-01 {h:02}" for h in (9, 10, 11)}


def test_a_date_past_the_range_of_nanoseconds_is_fitted_and_drawn():
    days = np.datetime64("2024-01-01", "us") + np.arange(60).astype("timedelta64[D]")
    days[-1] = np.datetime64("9999-12-31")
    frame = pd.DataFrame({"end": days, "y": np.random.default_rng(0).normal(size=60)})
    run = core.diagnose(frame, "y", features=["end"])
    assert "error" not in {finding.status for finding in run.findings}
    assert "end 1 month later" in run.effects[0].sentence
    assert plot_figure(effect_plot(run, "end"))["data"][0]["x"][0] < "2025"
