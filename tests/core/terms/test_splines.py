import numpy as np
import pytest
from scipy.interpolate import CubicSpline

from core.terms.splines import natural_spline, spline_knots

X = np.random.default_rng(0).lognormal(size=500)


def test_basis_spans_scipys_natural_spline_and_continues_straight():
    knots = spline_knots(X, 5)
    spline = CubicSpline(knots, [1, -2, 0.5, 3, 1], bc_type="natural")
    inside = np.clip(X, knots[0], knots[-1])
    known = spline(inside) + spline(inside, 1) * (X - inside)
    basis = np.column_stack([np.ones(len(X)), X, natural_spline(X, knots)])
    assert basis.shape == (500, 5)
    assert basis @ np.linalg.lstsq(basis, known)[0] == pytest.approx(known, abs=1e-9)


def test_units_do_not_matter():
    moved = 1e9 + 1e3 * X
    assert natural_spline(moved, spline_knots(moved)) == pytest.approx(
        natural_spline(X, spline_knots(X)), abs=1e-7
    )


@pytest.mark.parametrize(
    ("x", "columns"),
    [
        ([], 0),
        ([np.nan], 0),
        ([5] * 9, 0),
        ([0, 1] * 9, 0),
        ([1, 2, 3] * 9, 1),
        ([0] * 99 + [*range(9)], 2),
    ],
)
def test_ties_give_distinct_knots(x, columns):
    x = np.array(x, dtype=float)
    knots = spline_knots(x)
    assert (np.diff(knots) > 0).all()
    assert natural_spline(x, knots).shape == (len(x), columns)
