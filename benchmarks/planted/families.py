"""Counts, amounts, shares and ratings: each healthy, with each fault, and under least squares."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import expit, softmax

from benchmarks.planted.draft import ALL, BIG, Array, Draft, add

Draw = Callable[[Draft, Array], Array]  # outcomes, from a linear predictor of about unit spread
SLOPE = 0.6  # a log link makes more of a linear predictor


def _exposed(d: Draft, eta: Array) -> Array:
    d.extra["exposure"] = d.rng.uniform(0.2, 4, d.n).round(2)
    return d.extra["exposure"] * np.exp(d.rng.uniform(-0.5, 1.5) + SLOPE * eta)


def poisson(d: Draft, eta: Array) -> Array:
    return d.rng.poisson(_exposed(d, eta)).astype(float)


def negative_binomial(d: Draft, eta: Array) -> Array:
    theta = d.rng.uniform(1, 3)
    return d.rng.poisson(2 * _exposed(d, eta) * d.rng.gamma(theta, 1 / theta, d.n)).astype(float)


def gamma(d: Draft, eta: Array) -> Array:
    shape = d.rng.uniform(2, 8)
    return d.rng.gamma(shape, 10 ** d.rng.uniform(0, 4) * np.exp(SLOPE * eta) / shape)


def tweedie(d: Draft, eta: Array) -> Array:
    mean, power = np.exp(SLOPE * eta), d.rng.uniform(1.3, 1.6)
    dispersion = d.rng.uniform(0.8, 1.5)
    claims = d.rng.poisson(mean ** (2 - power) / dispersion / (2 - power))
    scale = dispersion * (power - 1) * mean ** (power - 1)
    return 100 * d.rng.gamma(claims * (2 - power) / (power - 1), scale)


def binomial(d: Draft, eta: Array) -> Array:
    d.extra["trials"] = d.rng.integers(2, 40, d.n)
    return d.rng.binomial(d.extra["trials"], expit(d.rng.uniform(-1.5, 0.5) + eta)).astype(float)


def fraction(d: Draft, eta: Array) -> Array:
    mean, precision = expit(d.rng.uniform(-1, 1) + eta), d.rng.uniform(4, 20)
    return d.rng.beta(mean * precision, (1 - mean) * precision).round(3)


def rating(d: Draft, eta: Array, tilt: Array | float = 0.0) -> Array:
    """`tilt` raises the odds of the upper classes, and lowers those of the lowest."""
    classes = int(d.rng.integers(3, 7))
    places = np.linspace(-1, 1, classes - 1)[:, None]
    return 1.0 + (1.5 * eta + d.rng.logistic(size=d.n) > 2 * places * (1 - tilt)).sum(axis=0)


def codes(d: Draft, eta: Array) -> Array:
    """The middle code goes with the high end, so the numbers have no order."""
    chances = softmax(np.column_stack([0 * eta, 2 * eta, d.x[:, 1]]), axis=1)
    return 1.0 + (d.rng.random(d.n)[:, None] > chances.cumsum(axis=1)[:, :-1]).sum(axis=1)


def _wrong_row(draw: Draw, d: Draft) -> Array:
    y = draw(d, eta := d.index())
    y[np.argsort(eta)[d.n // 2]] = 200 * y.max()
    return y


def _empty_level(d: Draft) -> Array:
    y = poisson(d, d.levels([0.45, 0.3, 0.2, 0.05], [0, 0.4, -0.4, 0]) / 2)
    return y * (d.text != "west")


def _overdispersed_shares(d: Draft) -> Array:
    return binomial(d, d.index() + 0.9 * d.e)


def _underdispersed(d: Draft) -> Array:
    mean = 4 * _exposed(d, d.index())
    return np.rint(np.maximum(mean + 0.5 * np.sqrt(mean) * d.e, 0))


def _inflated(d: Draft) -> Array:
    return d.rng.poisson(4 * _exposed(d, d.index() / 2)) * (d.rng.random(d.n) > 0.3) * 1.0


COUNTS = {"exposure": "exposure"}
FAMILIES: dict[str, tuple[Draw, dict[str, str]]] = {
    "poisson": (poisson, COUNTS),
    "negative_binomial": (negative_binomial, COUNTS),
    "gamma": (gamma, {}),
    "tweedie": (tweedie, {}),
    "binomial": (binomial, {"trials": "trials"}),
    "fractional_logit": (fraction, {}),
    "ordinal": (rating, {}),
}
OF_SHAPE = "?curvature ?interaction ?funnel ?heavy_tails ?influence ?overfitting ?weak_signal"
for model, (draw, sizes) in FAMILIES.items():
    planted = partial(add, model=model, **sizes)
    planted(f"{model}_healthy", lambda d, draw=draw: draw(d, d.index()))
    planted(
        f"{model}_curve",
        lambda d, draw=draw: draw(d, d.index() + 1.5 * np.abs(d.z) - 1.2),
        "+curvature @ ?weak_signal",
        BIG,
    )
    planted(
        f"{model}_pair",
        lambda d, draw=draw: draw(d, d.index() + 1.5 * np.tanh(d.z) * np.tanh(d.x[:, 1])),
        "+interaction @",
        BIG,
    )
    if model != "ordinal":
        add(
            f"{model}_ignored",
            lambda d, draw=draw: draw(d, 2 * d.index()),
            f"+target_type {OF_SHAPE}",
            ALL,
            model="ols",
        )
    if model in ("poisson", "negative_binomial", "gamma", "tweedie"):
        planted(
            f"{model}_wrong_row",
            partial(_wrong_row, draw),
            "+influence ?weak_signal ?overfitting",
            (100, 1_000),
        )

add(
    "codes_ignored",
    lambda d: codes(d, d.mean(2, 0) / 2),
    f"+target_type {OF_SHAPE}",
    BIG,
    model="ols",
)
add(
    "poisson_overdispersed",
    lambda d: negative_binomial(d, d.index()),
    "+dispersion",
    model="poisson",
    **COUNTS,
)
add("poisson_underdispersed", _underdispersed, "+dispersion", model="poisson", **COUNTS)
add(
    "poisson_inflated",
    _inflated,
    "+excess_zeros ?dispersion ?weak_signal",
    model="poisson",
    **COUNTS,
)
add(
    "negative_binomial_inflated",
    _inflated,
    "+excess_zeros ?dispersion ?weak_signal",
    model="negative_binomial",
    **COUNTS,
)
add("poisson_empty_level", _empty_level, "+separation @", BIG, model="poisson", **COUNTS)
add("binomial_overdispersed", _overdispersed_shares, "+dispersion", trials="trials")
add(
    "ordinal_tilted",
    lambda d: rating(d, d.index(), 0.6 * np.tanh(d.z)),
    "+proportional_odds @",
    BIG,
    model="ordinal",
)
add("softmax_healthy", lambda d: codes(d, d.index()), model="softmax")
add(
    "softmax_curve",
    lambda d: codes(d, d.index() + 1.5 * np.abs(d.z) - 1.2),
    "+curvature @",
    BIG,
    model="softmax",
)
