"""What a residual plot shows, as one sentence. These describe one picture; checks give verdicts."""

import numpy as np
from scipy.special import chdtrc

from core.arrays import Floats
from core.checks.common.smoothing import Smooth
from core.checks.common.spread import (
    MIN_RATIO,
    ErrorSizes,
    Spread,
    rank_shares,
    spread_along,
    spread_by_level,
)
from core.wording import times

TOO_FEW = "Too few rows to show a pattern"
NO_ERRORS = "The errors do not vary"
MIN_ROWS = 12
ROWS_TO_REASSURE = 100  # below this, a moderate pattern usually goes unseen
LEVEL = 0.01
MIN_SHARE = 0.02  # of the squared error
# Milder departures from the normal leave 95% prediction intervals about right.
MIN_SKEW, MIN_KURTOSIS = 0.5, 1.0


def spread_sentence(spread: Spread, name: str, categories: tuple[str, ...] = ()) -> str:
    size = f"Errors are {times(spread.ratio)} as wide"
    if spread.shape == "by_level":
        wide, narrow = categories[spread.wide_level], categories[spread.narrow_level]
        return f"{size} where {name} is {wide} as where it is {narrow}"
    return {
        "widening": f"{size} at the high end of {name} as at the low end",
        "narrowing": f"{size} at the low end of {name} as at the high end",
        "both_ends": f"{size} at both ends of {name} as in the middle",
        "middle": f"{size} in the middle of {name} as at the ends",
    }[spread.shape]


def pattern_title(
    x: Floats, errors: Floats, line: Smooth, name: str, categories: tuple[str, ...]
) -> str:
    if len(x) < MIN_ROWS:
        return TOO_FEW
    if not np.ptp(errors):
        return NO_ERRORS
    uneven = _uneven(x, errors - line.fitted, name, categories)
    if line.p_value < LEVEL and line.share >= MIN_SHARE:
        if uneven:
            return f"Both the average error and its spread change with {name}"
        return f"The average error changes with {name}"
    return uneven or _nothing_seen(len(x), "pattern in the errors", name)


def scale_title(x: Floats, errors: Floats, name: str) -> str:
    if len(x) < MIN_ROWS:
        return TOO_FEW
    if not np.ptp(errors):
        return NO_ERRORS
    return _uneven(x, errors, name, ()) or _nothing_seen(len(x), "change in spread", name)


def normality_title(errors: Floats) -> str:
    rows = len(errors)
    if rows < MIN_ROWS:
        return TOO_FEW
    if not np.ptp(errors):
        return NO_ERRORS
    z = (errors - errors.mean()) / errors.std()
    squares = z * z
    skew, kurtosis = float(squares @ z) / rows, float(squares @ squares) / rows - 3
    low, middle, high = np.quantile(z, [0.05, 0.5, 0.95])
    # Heavy tails alone make the skewness erratic, so the body must lean the same way.
    leans = (high + low - 2 * middle) * np.sign(skew) > 0.1 * (high - low)
    if leans and abs(skew) >= MIN_SKEW and chdtrc(1, rows * skew**2 / 6) < LEVEL:
        return (
            f"Errors are skewed: the largest are {'above' if skew > 0 else 'below'} the prediction"
        )
    if abs(kurtosis) >= MIN_KURTOSIS and chdtrc(1, rows * kurtosis**2 / 24) < LEVEL:
        return f"Errors have {'heavier' if kurtosis > 0 else 'lighter'} tails than a normal curve"
    if rows < ROWS_TO_REASSURE:
        return f"No clear departure from a normal curve in these {rows} rows"
    return "Errors are close to a normal curve"


def _uneven(x: Floats, errors: Floats, name: str, categories: tuple[str, ...]) -> str:
    if categories:
        spreads = spread_by_level(x.astype(np.int64), errors)
    else:
        spreads = spread_along(rank_shares(x), ErrorSizes.of(errors))
    clear = [s for s in spreads if s.p_value < LEVEL and s.cautious_ratio >= MIN_RATIO]
    return spread_sentence(max(clear, key=lambda s: s.statistic), name, categories) if clear else ""


def _nothing_seen(rows: int, what: str, name: str) -> str:
    if rows < ROWS_TO_REASSURE:
        return f"No clear {what} across {name} in these {rows} rows"
    return f"No marked {what} across {name}"
