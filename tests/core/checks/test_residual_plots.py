import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit

from core.checks.common.residual_plots import (
    binned_residuals,
    leverage_plot,
    quantile_quantile,
    residuals_against,
    scale_location,
)
from core.data.cases import Cases
from core.reading.frames import from_frame
from core.spec import ModelSpec

N = 2_000
X, NOISE = np.random.default_rng(0).normal(size=(2, N))
ROWS = np.arange(1, N + 1)


def cases(n):
    frame = pd.DataFrame({"y": np.zeros(n)}, index=np.arange(1, n + 1))
    return Cases(from_frame(frame), ModelSpec(target="y"), np.arange(n), np.zeros(n), None, ())


def against(x, errors, **options):
    return residuals_against(x, errors, ROWS, x_label="age", y_label="Residual", **options)


def every_plot(x, errors):
    rows, chance = np.arange(1, len(x) + 1), expit(errors)
    return [
        residuals_against(x, errors, rows, x_label="x", y_label="e"),
        residuals_against(
            1.0 * (x > 0), errors, rows, x_label="x", y_label="e", categories=("a", "b")
        ),
        scale_location(x, errors, rows, x_label="x"),
        quantile_quantile(errors, rows),
        leverage_plot(expit(x) / 2, errors, errors**2 / 100, cases(len(x)), 2),
        binned_residuals(x, 1.0 * (x > 0), chance, None, x_label="x"),
    ]


@pytest.mark.parametrize(
    ("errors", "words"),
    [
        (NOISE, "No marked pattern"),
        (NOISE + X**2 - 1, "average error changes"),
        (NOISE * np.exp(X / 2), "at the high end of age as"),
        (NOISE * (0.3 + np.abs(X)), "both ends"),
    ],
)
def test_title_says_what_the_rows_show(errors, words):
    assert words in against(X, errors).title


def test_band_holds_the_middle_of_normal_errors():
    (curve,) = against(X, NOISE).curves
    assert np.median(curve.high - curve.low) == pytest.approx(2 * 1.2816, rel=0.1)


def test_levels_are_jittered_and_named():
    codes = ROWS % 2
    plot = against(codes, NOISE * (1 + 2 * codes), categories=("a", "b"), marked=(3,))
    assert "where age is b as where it is a" in plot.title
    assert np.array_equal(np.rint(plot.cloud.x), codes)
    assert plot.cloud.marked == (3,)


@pytest.mark.parametrize(
    ("errors", "words"), [(NOISE, "close to"), (np.exp(NOISE), "skewed"), (NOISE * X, "heavier")]
)
def test_quantile_title(errors, words):
    assert words in quantile_quantile(errors, ROWS).title


def test_a_row_lies_beyond_a_contour_exactly_when_its_cook_distance_does():
    x, y = np.append(X[:15], 4), np.append(X[:15] + NOISE[:15], -3)
    known = sm.OLS(y, sm.add_constant(x)).fit().get_influence()
    h, t, cook = known.hat_matrix_diag, known.resid_studentized_external, known.cooks_distance[0]
    plot = leverage_plot(h, t, cook, cases(16), 2)
    assert plot.title.startswith("Row 16 pulls")
    contour = plot.curves[0]
    internal = 14 * contour.y**2 / (13 + contour.y**2)
    assert internal * contour.x / (1 - contour.x) / 2 == pytest.approx(0.5)
    assert 14 * t**2 / (13 + t**2) * h / (1 - h) / 2 == pytest.approx(cook)


def test_leverage_one_is_named():
    values = np.array([0.1, np.nan, 0.2])
    assert "row 2." in leverage_plot(np.array([0.3, 1, 0.3]), values, values, cases(3), 1).reading


def test_binned_residuals_see_a_missed_curve():
    truth = expit(X**2 - 1)
    y = 1.0 * (np.random.default_rng(1).random(N) < truth)
    assert "No clear" in binned_residuals(X, y, truth, None, x_label="x").title
    assert "are off" in binned_residuals(X, y, np.full(N, y.mean()), None, x_label="x").title


def test_ties_leave_no_bin_of_a_few_rows():
    x = np.concatenate([np.linspace(0, 0.9, 1060), np.ones(300), np.linspace(2, 3, 640)])
    bins = binned_residuals(x, 1.0 * (NOISE > 0), np.full(N, 0.5), None, x_label="x").curves[1]
    sizes = [int(text.split()[0]) for text in bins.hover]
    assert sum(sizes) == N
    assert min(sizes) >= 20


@pytest.mark.parametrize("size", [0, 1, 2, 3, 13, 200])
@pytest.mark.parametrize("kind", ["plain", "constant", "tied", "gaps", "undefined"])
def test_awkward_inputs_give_finite_curves(size, kind):
    x, errors = {
        "plain": (X, NOISE),
        "constant": (np.full(N, 1e9), np.zeros(N)),
        "tied": (1.0 * (X > 1), np.round(NOISE)),
        "gaps": (np.where(X > 1, np.nan, X), np.where(NOISE > 1, np.nan, NOISE)),
        "undefined": (X, np.full(N, np.nan)),
    }[kind]
    for plot in every_plot(x[:size], errors[:size]):
        assert "nan" not in plot.title
        assert all(np.isfinite(curve.y).all() for curve in plot.curves)


def test_many_rows_stay_small():
    for plot in every_plot(*np.random.default_rng(2).normal(size=(2, 100_000))):
        assert len(plot.model_dump_json()) < 100_000
