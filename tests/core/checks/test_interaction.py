import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from core.checks.funnel import verdict as funnel
from core.checks.shape import curvature, interaction
from core.wording import signed
from tests.fits import fit_of

N = 1_000
RNG = np.random.default_rng(0)
A, B, C, NOISE = RNG.normal(size=(4, N))
COIN, KIND, SIDE = RNG.random(N), RNG.choice(["p", "q", "r"], N), RNG.choice(["l", "m"], N)


def table(y, **columns):
    return pd.DataFrame({"a": A, "b": B, "c": C, "kind": KIND, "side": SIDE, "y": y} | columns)


def judged(frame, **options):
    return interaction.CHECK.run(fit_of(frame, **options))


@pytest.mark.parametrize(
    ("y", "pair"),
    [
        (C + A * B + NOISE, {"a", "b"}),
        (C + 2 * A * (KIND == "q") + NOISE, {"a", "kind"}),
        (C + 2 * (SIDE == "l") * (KIND == "q") + NOISE, {"side", "kind"}),
        (3 * C**2 + 0.5 * A * B + NOISE, {"a", "b"}),
        (1 * (expit(C + 1.5 * A * B) > COIN), {"a", "b"}),
        (A * B, {"a", "b"}),
    ],
)
def test_the_pair_is_named_and_its_remedy_clears_it(y, pair):
    found = judged(table(y))
    assert (found.status, set(found.columns)) == ("problem", pair)
    assert len(found.evidence[0].curves) > 1
    after = judged(table(y), **found.remedies[0].spec.model_dump())
    assert after.status in ("ok", "not_applicable")


def test_the_quoted_slopes_are_those_of_the_fit_with_the_pair():
    frame = table(A * np.where(SIDE == "l", 2, -1) + NOISE, a=100 * A + 7)
    fit = fit_of(frame, interactions=[("a", "side")])
    slopes = dict(zip(fit.design.terms, fit.trained.predictor.coefficients, strict=True))
    headline = judged(frame).headline
    assert f"{signed(slopes['a'])} where side is l" in headline
    assert f"{signed(slopes['a'] + slopes['a:side=m'])} where it is m" in headline


def test_the_plotted_lines_are_as_far_apart_as_the_fit_with_the_pair_has_them():
    frame = table(5 * (SIDE == "m") + A * np.where(SIDE == "l", 2, 1) + NOISE)
    fit = fit_of(frame, interactions=[("a", "side")])
    slopes = dict(zip(fit.design.terms, fit.trained.predictor.coefficients, strict=True))
    lines = {line.name: line for line in judged(frame).evidence[0].curves}
    left, middle = lines["side = l"], lines["side = m"]
    assert middle.y - left.y == pytest.approx(slopes["side=m"] + slopes["a:side=m"] * left.x)


@pytest.mark.parametrize(
    "frame",
    [
        table(A + B + NOISE),
        table(A + B + NOISE)[:300],
        table(A + np.exp((A + B) / 2) * NOISE),
        table(np.exp(A) + np.exp(B) + NOISE, a=np.exp(A), b=np.exp(B)),
        table(A + NOISE, c=A + B, kind=[f"k{i % 200}" for i in range(N)]),
        table(1 * (expit(A + B) > COIN)),
    ],
)
def test_no_pair_passes_with_evidence(frame):
    found = judged(frame)
    assert (found.status, found.remedies) == ("ok", ())
    assert found.evidence


@pytest.mark.parametrize(
    ("frame", "cause"),
    [
        (table(A**2 + NOISE, b=A + B / 2), "a curve in a"),
        (table(np.exp((A + B) / 2 + NOISE / 4)), "effects that multiply"),
    ],
)
def test_a_pair_that_something_else_explains_is_a_note(frame, cause):
    found = judged(frame)
    assert found.status == "note"
    assert cause in found.headline


def test_a_pair_is_neither_curve_nor_funnel():
    a, b = np.exp(A / 2), np.exp(B / 2)
    fit = fit_of(table(2 * a * b + NOISE, a=a, b=b))
    assert interaction.CHECK.run(fit).status == "problem"
    curve, spread = curvature.CHECK.run(fit), funnel.CHECK.run(fit)
    assert (curve.status, spread.status) == ("note", "ok")
    assert "interaction of a and b" in curve.headline
    assert "interaction of a and b" in spread.meaning


def test_one_pair_among_a_hundred_columns():
    wide = pd.DataFrame(np.random.default_rng(1).normal(size=(N, 100))).add_prefix("x")
    assert judged(wide.assign(y=0.5 * wide.x7 * wide.x81 + NOISE)).columns == ("x7", "x81")


def test_units_and_row_order_do_not_matter():
    frame = table(A * B + NOISE)
    moved = judged(frame.assign(a=1e9 + 1e3 * A).iloc[::-1])
    assert moved.details[0].rows[0] == judged(frame).details[0].rows[0]


@pytest.mark.parametrize(
    ("frame", "status"),
    [
        (table(A + NOISE)[["a", "y"]], "not_applicable"),
        (table(A + B), "not_applicable"),
        (table(A + NOISE)[:100], "inconclusive"),
        (table(1 * (A > 0)), "inconclusive"),
    ],
)
def test_nothing_to_judge(frame, status):
    assert judged(frame).status == status
