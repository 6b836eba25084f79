"""Large single faults among normal columns, and healthy tables that tempt a false alarm."""

import numpy as np

from benchmarks.planted.draft import BIG, HUGE, SMALL, Array, Draft, add


def _skewed_features(d: Draft) -> Array:
    d.x[:] = np.exp(d.x) / 2.16  # lognormal(0, 1) with unit variance
    return d.mean() + d.e


def _correlated(d: Draft) -> Array:
    d.x[:] = (d.x + d.rng.normal(size=(d.n, 1))) / 2**0.5  # every r = 0.5, VIF < 2
    d.beta = np.abs(d.beta) / len(d.beta) ** 0.5
    return d.mean() + d.e


def _twins(d: Draft, gap: float, *first: float) -> Array:
    d.z[:] = (1 - gap**2) ** 0.5 * d.x[:, 1] + gap * d.z  # VIF = 1 / gap**2
    return d.mean(*first)


def _flip_by_noise(d: Draft) -> Array:
    """Both twins truly help; keep a sample whose fitted sign says otherwise."""
    mean = _twins(d, 0.5 / d.n**0.5, 0.8, 0.8)
    row = np.linalg.pinv(np.column_stack([d.x, np.ones(d.n)]))[0]
    while row @ (y := mean + d.rng.normal(size=d.n)) > -0.2:
        pass
    return y


def _three_way(d: Draft) -> Array:
    d.z[:] = (d.x[:, 1] + d.x[:, 2]) / 2**0.5 + 0.12 * d.z  # pairwise r 0.7, VIF 70
    return d.mean() + d.e


def _far_row(d: Draft, *, wrong: bool) -> Array:
    y, row = d.mean(1.5) + d.e, int(d.rng.integers(d.n))
    d.z[row] = d.rng.choice([-1, 1]) * d.rng.uniform(0.6, 1.0) * d.n**0.5  # leverage 0.26-0.5
    if not wrong:
        y[row] = d.mean()[row]
    return y


def _quasi(d: Draft) -> Array:
    return d.coin(0.7 * d.levels([0.3, 0.3, 0.25, 0.15], [0, 0.5, -0.5, -100]))


def _leak(d: Draft, y: Array, low: float, high: float) -> Array:
    d.z[:] = y / y.std() + d.rng.uniform(low, high) * d.rng.normal(size=d.n)
    return y


# Healthy regressions. Wild noise or features can yield a truly influential row by chance.
add("gaussian", lambda d: d.mean() + d.e)
add(
    "heavy_tails_small",
    lambda d: d.mean() + d.rng.standard_t(4, d.n),
    "?influence ?heavy_tails",
    SMALL,
)
add("heavy_tails", lambda d: d.mean() + d.rng.standard_t(4, d.n), "~heavy_tails", BIG)
add("skewed_noise", lambda d: d.mean() + d.rng.exponential(size=d.n), "?heavy_tails")
add("skewed_features", _skewed_features, "?influence")
add("categorical", lambda d: d.levels([0.4, 0.3, 0.2, 0.1], [0, 1, -1, 2]) + d.e)
add("rare_first_level", lambda d: d.levels([0.015, 0.5, 0.485], [0, 1, -1]) + d.e, "", BIG)
add("correlated_no_flip", _correlated)
add("zero_coefficients", lambda d: d.mean(*[0] * (len(d.beta) - 1)) + d.e)
add("harmless_far_row", lambda d: _far_row(d, wrong=False))
add("strong_honest_feature", lambda d: d.mean(7) + d.e)  # r with y about 0.97
# Real but immaterial: SD grows 11% from 10th to 90th centile; a bend is 0.2% of the error.
add("negligible_funnel", lambda d: d.mean() + np.exp(0.04 * d.index()) * d.e, "", HUGE)
add("negligible_curve", lambda d: d.mean(2) + 0.03 * d.z**2 + d.e, "", HUGE)

# Funnels around a straight mean: SD changes 3.6-fold from 10th to 90th centile.
_FUNNEL = "+funnel ?influence"
add("funnel_widening", lambda d: d.mean() + np.exp(0.5 * d.index()) * d.e, _FUNNEL)
add("funnel_narrowing", lambda d: d.mean() + np.exp(-0.5 * d.index()) * d.e, _FUNNEL)
add("funnel_minor_feature", lambda d: d.mean(0.05) + np.exp(0.5 * d.z) * d.e, _FUNNEL + " @")
add(
    "multiplicative",
    lambda d: np.exp(0.6 * d.index() + 0.3 * d.e),
    _FUNNEL + " +curvature ?target_type",
)

# Curves with constant noise: the bend is about a third of the straight fit's squared error.
_CURVE = "+curvature ?influence @"
add("u_shape", lambda d: d.mean(2) + 0.55 * d.z**2 + d.e, _CURVE)
add("inverted_u", lambda d: d.mean(2) - 0.55 * d.z**2 + d.e, _CURVE)
add("u_zero_slope", lambda d: d.mean(0) + 0.55 * d.z**2 + d.e, _CURVE)
add("saturation", lambda d: d.mean(0) + 2.5 * np.minimum(d.z, 0) + d.e, _CURVE)

_TWINS = "+collinearity ?unstable_selection @"
_FLIP = _TWINS + " +sign_flip"
add("twins_flip", lambda d: _twins(d, 0.18, -2.5, 4.5) + d.e, _FLIP)
add("twins_flip_by_noise", _flip_by_noise, _FLIP)
add("twins_no_flip", lambda d: _twins(d, 0.18, 1, 1) + d.e, _TWINS, BIG)
add("three_way", _three_way, _TWINS + " ?sign_flip")
add("wrong_far_row", lambda d: _far_row(d, wrong=True), "+influence @")
# The copy makes the other coefficients meaningless, so their signs are unscored.
_LEAK = "+leakage ?sign_flip ?collinearity @"
add("leak", lambda d: _leak(d, d.mean(0) + d.e, 0.03, 0.12), _LEAK)

# Healthy logistic fits. With 100 rows a correct model is truly overconfident, and a strong
# or rare one is sometimes truly separated, so those labels start at 1,000 rows.
add(
    "logit_small",
    lambda d: d.coin(1.2 * d.index()),
    "?miscalibration ?overfitting ?weak_signal",
    SMALL,
)
add("logit_clean", lambda d: d.coin(d.mean()), "", BIG)
add("logit_rare", lambda d: d.coin(d.index() - 3.37), "", BIG)  # 5% positives
add("logit_strong", lambda d: d.coin(8 * d.index()), "", BIG)  # AUC 0.985
add("logit_categorical", lambda d: d.coin(d.levels([0.5, 0.3, 0.2], [0, 1, -1])), "", BIG)
add("logit_probit_truth", lambda d: np.heaviside(d.index() + d.e, 0), "", HUGE)  # ICI 0.006

_BROKEN = "?miscalibration ?curvature ?sign_flip ?overfitting "  # no finite fit is left to judge
add("logit_separated", lambda d: np.heaviside(d.index(), 0), _BROKEN + "+separation")
add("logit_quasi_separated", _quasi, _BROKEN + "+separation @")
_GIVEN_AWAY = _BROKEN + "?separation " + _LEAK
add("logit_leak", lambda d: _leak(d, d.coin(d.mean(0)), 0.2, 0.45), _GIVEN_AWAY)
_MISCAL, _BENT = "+miscalibration ?curvature", "+miscalibration +curvature @"
add("logit_wrong_link", lambda d: d.coin(6 * d.index(), ceiling=0.6), _MISCAL, BIG)
add("logit_missed_u", lambda d: d.coin(0.3 * d.mean(5) + 1.2 * (d.z**2 - 1)), _BENT, BIG)
# Ignoring a symmetric U costs accuracy but leaves the probabilities nearly calibrated.
_HIDDEN = "+curvature ?miscalibration @"
add("logit_u_zero_slope", lambda d: d.coin(d.mean(0) + d.z**2 - 1), _HIDDEN, BIG)
