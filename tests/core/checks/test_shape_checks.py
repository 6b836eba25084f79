"""The funnel and curvature checks, which judge the same sample and must not confuse each other."""

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter
from scipy.special import expit

from core.checks.funnel import verdict as funnel
from core.checks.shape import curvature
from tests import reference
from tests.fits import fit_of

N = 1_000
A, B, C, NOISE = np.random.default_rng(0).normal(size=(4, N))
COIN = np.random.default_rng(1).random(N)
KIND = np.array(["p", "q", "r"])[np.arange(N) % 3]


def table(y, **columns):
    return pd.DataFrame({"a": A, "b": B, "c": C, "kind": KIND, "y": y} | columns)


def judged(frame, target="y", **options):
    fit = fit_of(frame, target, **options)
    return funnel.CHECK.run(fit), curvature.CHECK.run(fit)


@pytest.mark.parametrize(
    ("scale", "column", "words"),
    [
        (np.exp(A / 2), "a", "at the high end of a as"),
        (np.exp(-A / 2), "a", "at the low end of a as"),
        (0.3 + np.abs(A), "a", "both ends of a"),
        (1 + 1.5 * (KIND == "q"), "kind", "where kind is q as"),
    ],
)
def test_funnel_is_named_and_is_no_curve(scale, column, words):
    spread, curve = judged(table(B + scale * NOISE))
    assert (spread.status, spread.columns[0], curve.status) == ("problem", column, "ok")
    assert words in spread.headline


@pytest.mark.parametrize(
    ("x", "effect", "words"),
    [
        (A, A**2, "a U shape"),
        (A, -(A**2), "inverted U"),
        (A, 3 * np.minimum(A, 0), "levels off"),
        (np.exp(A), 2 * A, "log shape"),
        (COIN, 1.5 * np.sin(14 * COIN), "wave"),
    ],
)
def test_curve_is_named_and_is_no_funnel(x, effect, words):
    spread, curve = judged(table(B + effect + NOISE, a=x))
    assert (curve.status, curve.columns, spread.status) == ("problem", ("a",), "ok")
    assert words in curve.headline


@pytest.mark.parametrize(
    ("x", "effect", "first"),
    [
        (A, A**2, "Add a^2"),
        (np.exp(A), 2 * A, "Use log(a)"),
        (A, 3 * np.minimum(A, 0), "Give a a spline"),
        (COIN, 1.5 * np.sin(14 * COIN), "Give a a spline"),
    ],
)
def test_every_remedy_removes_its_curve(x, effect, first):
    frame = table(B + effect + NOISE, a=x)
    remedies = judged(frame)[1].remedies
    assert remedies[0].label.startswith(first)
    for remedy in remedies:
        assert judged(frame, **remedy.spec.model_dump())[1].status == "ok"


def test_a_column_with_no_bend_left_passes():
    x = np.arange(N) % 3
    frame = pd.DataFrame({"x": x, "y": x**2 + NOISE})
    assert judged(frame, powers={"x": 2})[1].status == "ok"


def test_a_squared_target_gets_its_root():
    frame = table((12 + 2 * A + B + 0.7 * NOISE) ** 2)
    assert 0.5 in [remedy.spec.box_cox for remedy in judged(frame)[1].remedies]


def test_drift_is_no_shape_but_does_not_hide_one():
    time = np.linspace(-2, 2, 300)
    for seed in range(4):
        drift = lfilter([0.44], [1, -0.9], np.random.default_rng(seed).normal(size=300))
        frame = pd.DataFrame({"time": time, "a": A[:300], "y": time + drift})
        assert "problem" not in [judgement.status for judgement in judged(frame)]
    curve = judged(frame.assign(y=frame.y + A[:300] ** 2))[1]
    assert (curve.status, curve.columns[0]) == ("problem", "a")


def test_a_few_hundred_sound_rows_pass():
    assert [judgement.status for judgement in judged(table(A + NOISE)[:300])] == ["ok"] * 2


def test_houses_has_a_funnel_that_logs_remove():
    spread, curve = judged("houses", "price")
    assert spread.status == "problem"
    assert spread.importance > curve.importance
    assert float(spread.evidence[0].value.split()[0]) == pytest.approx(2.4, abs=0.15)
    spec = spread.remedies[0].spec
    assert (spec.target_transform, spec.transforms) == ("log", {"lotsize": "log"})
    assert [judgement.status for judgement in judged("houses", **spec.model_dump())] == ["ok"] * 2


@pytest.mark.parametrize(
    "options",
    [{}, {"model": "ridge", "penalty": 5}, {"model": "lasso", "penalty": 9}, {"intercept": False}],
)
def test_a_sound_table_passes_with_evidence(options):
    for judgement in judged(table(5 + 3 * A + B + NOISE, c=np.exp(C)), **options):
        assert judgement.status == "ok"
        assert judgement.evidence


def test_the_right_weights_remove_a_funnel():
    frame = table(B + np.exp(A / 2) * NOISE, w=np.exp(-A))
    assert judged(frame, weights="w")[0].status == "ok"


def test_one_wrong_row_is_no_shape():
    frame = table(2 * A + NOISE)
    frame.loc[6, "a"] = 40
    for judgement in judged(frame):
        assert judgement.status == "ok"
        assert "outlying row 6" in judgement.meaning


def test_units_and_row_order_do_not_matter():
    frame = table(B + A**2 + np.exp(B / 2) * NOISE)
    moved = frame.assign(a=1e9 + 1e3 * A).iloc[::-1]
    assert [j.headline for j in judged(frame)] == [j.headline for j in judged(moved)]


def test_logistic_curve():
    bent = curvature.CHECK.run(fit_of(table(1 * (expit(B + A**2 - 1) > COIN))))
    assert (bent.status, bent.columns[0]) == ("problem", "a")
    assert curvature.CHECK.run(fit_of(table(1 * (expit(B + A) > COIN)))).status == "ok"
    assert curvature.CHECK.run(fit_of(table(1 * (A > 0)))).status == "inconclusive"


def test_a_three_percent_rise_in_many_rows_passes():
    rng = np.random.default_rng(2)
    x = rng.random(200_000)
    spread, _ = judged(pd.DataFrame({"x": x, "y": x + (1 + 0.03 * x) * rng.normal(size=len(x))}))
    assert spread.status == "ok"
    assert "1.0 times" in spread.headline
    assert "sample of 50,000" in spread.meaning


@pytest.mark.parametrize(
    ("frame", "statuses"),
    [
        (table(A + B), ["not_applicable"] * 2),
        (table(A + NOISE)[40:80], ["inconclusive"] * 2),
        (pd.DataFrame({"x": [1, 2], "y": [1.5, 3.5]}), ["inconclusive"] * 2),
        (pd.DataFrame(A.reshape(20, 50)).add_prefix("x").assign(y=B[:20]), ["inconclusive"] * 2),
        (table(NOISE)[["kind", "y"]], ["ok", "not_applicable"]),
        (table(A + NOISE, c=A + B), ["ok"] * 2),
        (table(A + NOISE, kind=[f"k{i % 100}" for i in range(N - 1)] + ["lone"]), ["ok"] * 2),
        (table(A + A**2), ["not_applicable", "problem"]),
    ],
)
def test_awkward_tables(frame, statuses):
    assert [judgement.status for judgement in judged(frame, task="regression")] == statuses


def test_real_tables():
    def of(name):
        return judged(name, reference.values(name)["target"])

    assert of("salaries")[0].status == "problem"
    assert of("airquality")[1].status == "problem"
    assert "problem" not in [judgement.status for judgement in of("attitude")]
