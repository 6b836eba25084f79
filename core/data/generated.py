"""Made-up tables whose true coefficients are known."""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pandas as pd
import scipy  # which loads each of its packages on first use
from pydantic import Field
from scipy.special import expit

from core.records import Record

Fault = Literal["none", "funnel", "curve", "interaction", "wrong_row", "twins", "drift"]
FAULT_TITLES: dict[Fault, str] = {
    "none": "None",
    "funnel": "Uneven spread along x1",
    "curve": "A curve in x1",
    "interaction": "An interaction of x1 and x2",
    "wrong_row": "One wrong row",
    "twins": "x2 nearly repeats x1",
    "drift": "Errors that drift in time",
}
COLUMNS = 10


class Recipe(Record):
    rows: Annotated[int, Field(ge=20, le=200_000)] = 500
    noise: Annotated[float, Field(gt=0, le=100)] = 1.0
    correlation: Annotated[float, Field(ge=0, le=0.999)] = 0.3  # of neighbouring columns
    zeros: Annotated[int, Field(ge=0, le=COLUMNS)] = 4  # coefficients that are truly zero
    class_share: Annotated[float, Field(ge=0.01, le=0.99)] | None = None  # None for a number
    fault: Fault = "none"
    seed: Annotated[int, Field(ge=0)] = 0


@dataclass(frozen=True)
class Generated:
    frame: pd.DataFrame
    truth: dict[str, float]  # by term; for two classes, in log-odds


def generate(recipe: Recipe) -> Generated:
    rng, n, rho = np.random.default_rng(recipe.seed), recipe.rows, recipe.correlation
    X = rng.normal(size=(n, COLUMNS))
    for j in range(1, COLUMNS):
        X[:, j] = rho * X[:, j - 1] + np.sqrt(1 - rho**2) * X[:, j]
    if recipe.fault == "twins":
        X[:, 1] = X[:, 0] + 0.05 * X[:, 1]
    slopes = np.linspace(2, 0.2, COLUMNS) * (-1.0) ** np.arange(COLUMNS)
    slopes[COLUMNS - recipe.zeros :] = 0
    truth = {f"x{j + 1}": slope for j, slope in enumerate(slopes)}
    signal = X @ slopes
    if recipe.fault in ("curve", "interaction"):
        curved = recipe.fault == "curve"
        signal += X[:, 0] * X[:, 0 if curved else 1]
        truth["x1^2" if curved else "x1:x2"] = 1.0

    errors = rng.normal(size=n) if recipe.class_share is None else rng.logistic(size=n)
    if recipe.fault == "funnel":
        errors *= np.exp(0.5 * X[:, 0])
    if recipe.fault == "drift":
        from scipy.signal import lfilter  # several MB that a small server needs

        errors = lfilter([np.sqrt(1 - 0.9**2)], [1, -0.9], errors)
    if recipe.class_share is None:
        intercept, unit = 10.0, 1.0
        y = intercept + signal + recipe.noise * errors
    else:
        reach, unit = np.abs(signal).max() + 10 * recipe.noise, recipe.noise
        intercept = scipy.optimize.brentq(
            lambda a: expit((a + signal) / unit).mean() - recipe.class_share, -reach, reach
        )
        y = (intercept + signal + unit * errors > 0).astype(int)
    if recipe.fault == "wrong_row":
        X[y.argmin(), 0] = np.sqrt(n) if recipe.class_share is None else n / 2
    frame = pd.DataFrame(X.round(4), columns=list(truth)[:COLUMNS]).assign(y=y.round(4))
    return Generated(
        frame, {k: float(v / unit) for k, v in ({"(Intercept)": intercept} | truth).items()}
    )


def claims(rows: int = 4_000) -> pd.DataFrame:
    """Negative binomial, with θ = 2 and a rate for each year insured."""
    rng = np.random.default_rng(0)
    age, power = rng.integers(18, 80, rows), rng.gamma(9, 10, rows).round()
    area, exposure = rng.integers(3, size=rows), rng.uniform(0.1, 6, rows).round(2)
    rate = np.exp(-0.4 - 0.025 * age + 0.008 * power + np.array([0.5, -0.4, 0])[area])
    counts = rng.poisson(exposure * rate * rng.gamma(2, 1 / 2, rows))
    areas = np.array(["city", "country", "town"])[area]
    return pd.DataFrame(
        {"age": age, "power": power, "area": areas, "exposure": exposure, "claims": counts}
    )


def ratings(rows: int = 1_500) -> pd.DataFrame:
    """Proportional odds, with most guests giving the top rating."""
    rng = np.random.default_rng(0)
    wait, room, breakfast = (
        rng.gamma(3, 4, rows).round(),
        rng.normal(24, 5, rows).round(1),
        rng.random(rows) < 0.4,
    )
    liking = -0.12 * wait + 0.15 * room + 0.8 * breakfast + rng.logistic(size=rows)
    stars = 1 + np.searchsorted([-0.8, 0.0, 0.8, 2.6], liking)
    columns = {"wait_minutes": wait, "room_m2": room, "breakfast": np.where(breakfast, "yes", "no")}
    return pd.DataFrame(columns | {"stars": stars})


def panel(shops: int = 60, months: int = 12) -> pd.DataFrame:
    """Busier shops charge more, so the price's true effect of −8 shows only within a shop."""
    rng, rows = np.random.default_rng(0), shops * months
    shop, level = np.arange(shops).repeat(months), rng.normal(size=shops).repeat(months)
    price, adverts = (
        (10 + level + rng.normal(0, 0.7, rows)).round(2),
        rng.gamma(4, 5, rows).round(1),
    )
    sales = 300 + 25 * level - 8 * price + 0.9 * adverts + rng.normal(0, 10, rows)
    month = np.tile(np.arange(1, months + 1), shops)
    return pd.DataFrame(
        {
            "shop_id": 101 + shop,
            "month": month,
            "price": price,
            "adverts": adverts,
            "sales": sales.round(1),
        }
    )
