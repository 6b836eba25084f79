import numpy as np
import pytest

from core.metrics.calibration_plots import probability_histogram, reliability_plot


def test_the_title_gives_the_gap_unless_one_is_given():
    y, p = np.array([1.0] * 2 + [0.0] * 8), np.full(10, 0.7)
    plot = reliability_plot(y, p, None, positive="yes")
    assert "50 percentage points" in plot.title
    assert plot.curves[-1].hover == ("10 rows: predicted 70%, observed 20%",)
    assert reliability_plot(y, p, None, positive="yes", title="Mine").title == "Mine"


def test_the_histogram_gives_weighted_shares_of_each_class():
    y, p = np.array([0.0, 0, 1, 1]), np.array([0.0, 0.51, 0.51, 1.0])
    plot = probability_histogram(y, p, np.array([3.0, 1, 1, 4]), classes=("no", "yes"))
    negative, positive = (curve.y[:-1] for curve in plot.curves)
    assert (negative[0], negative[20], positive[-1]) == pytest.approx((0.75, 0.25, 0.8))
    assert "90% for rows that are yes" in plot.title


def test_plots_stay_small_with_many_rows():
    rng = np.random.default_rng(0)
    p = rng.beta(1, 200, 200_000)
    y = (rng.random(len(p)) < p).astype(float)
    histogram = probability_histogram(y, p, None, classes=("no", "yes"))
    assert histogram.curves[0].x[-1] <= 0.1
    assert len(reliability_plot(y, p, None, positive="yes").model_dump_json()) < 20_000
