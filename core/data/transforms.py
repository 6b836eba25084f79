"""Logs and Box-Cox powers, and the way back to the target's own units."""

import numpy as np
import pandas as pd
from scipy.special import logsumexp

from core.arrays import Floats, Ints
from core.data.cells import numbers
from core.spec import ModelSpec, Transform

# Residuals are summarised by the means of equal groups. Every prediction visits each group,
# so long tables, whose quantiles are smooth, get fewer. Short ones keep every residual.
SMEARING_POINTS = 64
MAX_UNGROUPED = 256
MAX_EXPONENT = 300.0  # exp of this can still be squared


def transformed(values: Floats, transform: Transform | None) -> Floats:
    """NaN where the log is not defined."""
    if transform is None:
        return values
    shifted = values + 1 if transform == "log1p" else values
    return np.log(np.where(shifted > 0, shifted, np.nan))


def transformed_name(name: str, transform: Transform | None) -> str:
    return {None: name, "log": f"log({name})", "log1p": f"log(1 + {name})"}[transform]


def response_of(outcome: Floats, spec: ModelSpec) -> Floats:
    if spec.box_cox is not None:
        return np.asarray((outcome**spec.box_cox - 1) / spec.box_cox)
    return transformed(outcome, spec.target_transform)


def response_name(spec: ModelSpec) -> str:
    if spec.box_cox is not None:
        return f"Box-Cox({spec.target}, {spec.box_cox:g})"
    return transformed_name(spec.target, spec.target_transform)


def outcome_of(response: Floats, spec: ModelSpec) -> Floats:
    """The inverse of `response_of`, up to the spec's ceiling."""
    if not spec.transformed:
        return response
    if spec.box_cox is not None:
        outcome = np.maximum(1 + spec.box_cox * response, 0) ** (1 / spec.box_cox)
    else:
        outcome = np.exp(np.minimum(response, MAX_EXPONENT)) - (spec.target_transform == "log1p")
    return np.asarray(outcome if spec.ceiling is None else np.minimum(outcome, spec.ceiling))


def smearing(
    residuals: Floats, weights: Floats | None, spec: ModelSpec, groups: int | None = None
) -> tuple[float, ...]:
    """Duan's smearing: offsets whose back-transforms average to the mean, not the median."""
    shares = np.ones(len(residuals)) if weights is None else weights
    if spec.box_cox is None:
        return (float(logsumexp(residuals, b=shares / shares.sum())),)
    order = np.argsort(residuals)
    mass = np.append(0, np.cumsum(shares[order])) / shares.sum()
    total = np.append(0, np.cumsum((shares * residuals)[order])) / shares.sum()
    groups = groups or (len(residuals) if len(residuals) <= MAX_UNGROUPED else SMEARING_POINTS)
    sums = np.diff(np.interp(np.linspace(0, 1, groups + 1), mass, total))
    # Averaging within groups narrows the spread, which is what the correction depends on.
    spread = np.sqrt(np.average((residuals - total[-1]) ** 2, weights=weights))
    deviations = sums - sums.mean()
    return tuple((total[-1] + deviations * spread / (deviations.std() or 1)).tolist())


def offset_of(
    frame: pd.DataFrame, positions: Ints, exposure: str | None, offset: str | None
) -> Floats | None:
    """What these rows add to η with a slope of 1. NaN where a cell is empty or has no log."""
    columns: tuple[tuple[str | None, Transform | None], ...] = (exposure, "log"), (offset, None)
    parts = [transformed(numbers(frame[k].iloc[positions]), how) for k, how in columns if k]
    return np.sum(parts, axis=0) if parts else None
