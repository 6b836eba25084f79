"""Whether outlying rows only continue a curve, interaction or funnel that the other rows show."""

from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.checks.common.tails import tails
from core.checks.influence.deletion import Deletion
from core.checks.influence.outliers import (
    TAIL_SPACINGS,
    error_sd,
    excess_p_value,
    standing_apart,
    studentized_residuals,
)
from core.fitting.fit import Fit
from core.inference.working_fit import WorkingFit

Pattern = Literal["curve", "interaction", "funnel"]

SHOWN = 3.5  # standard errors by which the other rows must show a pattern
HINTED = 2.8  # enough in a column where the outlying rows are far out
MAX_REACH = 10.0  # times the farthest other row; no pattern is trusted beyond
LEFT_OVER = 0.25  # of a row's error; a curve carried past its rows is only roughly right
ROUGHNESS = 2.0  # how far short a straight-line spread may fall once a curve is there too
LOG_OFFSETS = (0.05, 0.5)  # in SDs
MAX_PARTNERS, ADDED_TERMS = 60, 2
HEAVY = 1e-6  # the chance of the other rows' largest errors, were they normal
APART = 0.01
MIN_SKEW, SKEW_ROWS = 0.1, 50_000  # L-skewness; too few rows show a skew before a heavy tail


@dataclass(frozen=True, eq=False)
class Continued:
    rows: Bools  # of the suspects
    pattern: Pattern
    term: int | None  # None for the predictions
    share: float  # of the suspects' squared studentized residual that those rows hold


def continued(table: WorkingFit, suspects: Ints, others: Ints, limit: float) -> Continued | None:
    """`limit` is the studentized residual up to which a row agrees with the fit."""
    both = np.append(suspects, others)
    suspect, rest = slice(len(suspects)), slice(len(suspects), None)
    arrays = table.matrix.take(both), table.response[both], table.prior_weights[both]
    rows = WorkingFit(table.family, *arrays, table.solution)
    trial = rows.on_rows(rest)
    before = studentized_residuals(trial, rows, suspect)
    axes = np.column_stack([rows.matrix[:], trial.predict(rows.matrix)])
    spread = axes[rest].std(axis=0)
    Z = (axes - axes[rest].mean(axis=0)) / np.where(spread, spread, np.inf)
    reach = (np.abs(Z[suspect]) / np.maximum(np.abs(Z[rest]).max(axis=0), 1.0)).max(axis=1)
    near = reach <= MAX_REACH
    if not near.any():
        return None
    last = Z.shape[1] - 1
    far = np.argsort(-(before[near] @ Z[suspect][near, :last] ** 2))[:2].tolist()
    causes: list[tuple[Pattern, int]] = []
    names, added = _extra_terms(axes, Z, [*far, last])
    # The further a pattern must be carried to meet the nearest suspect, the clearer it must be.
    needed, after = SHOWN + np.log(max(reach.min(), 1.0)), before
    for _ in range(ADDED_TERMS):
        centred = added[rest] - added[rest].mean(axis=0)
        scores = np.sqrt(trial.score_statistics(list(centred.T[:, :, None]))) / error_sd(trial)
        if scores.max() < needed:
            break
        causes.append(names[int(scores.argmax())])
        rows = replace(rows, matrix=rows.matrix.adding(added[:, scores.argmax()]))
        trial = rows.on_rows(rest)
        after = np.minimum(after, studentized_residuals(trial, rows, suspect))
    agree = after < np.maximum(limit, LEFT_OVER * before if causes else 0)
    if table.family.dispersion is None and not (causes and agree.all()):
        widening, term = _widening(
            studentized_residuals(trial, rows, rest), Z[rest], Z[suspect], far
        )
        if term is not None:
            agree |= after / widening < limit * np.where(after < before, ROUGHNESS, 1)
            causes.append(("funnel", term))
    if not causes or not (agree & near).any():
        return None
    pattern, term = causes[0]
    share = float((before[agree & near] ** 2).sum() / (before @ before))
    return Continued(agree & near, pattern, None if term == last else term, share)


def _extra_terms(
    axes: Floats, Z: Floats, far: list[int]
) -> tuple[list[tuple[Pattern, int]], Floats]:
    names, columns = list[tuple[Pattern, int]](), []
    for j in far:
        x, z = axes[:, j], Z[:, j]
        curves = [z * z, z * z * z, np.arcsinh(2 * z)]
        # A log whose zero lies just past the short end, wherever the column's own zero is.
        inward = z - z.min() if z.max() > -z.min() else z.max() - z
        curves += [np.log(inward + offset) for offset in LOG_OFFSETS]
        if x.min() >= 0 and x.max() > 0:
            curves += [np.sqrt(x), np.log(x + (x.min() == 0) * x[x > 0].min())]
        partners = [k for k in range(Z.shape[1] - 1) if k != j and j != far[-1]][:MAX_PARTNERS]
        names += [("curve", j) for _ in curves]
        names += [("interaction", j) for _ in partners]
        columns += curves + [z * Z[:, k] for k in partners]
    return names, np.array(columns).T


def _widening(sizes: Floats, Z: Floats, at: Floats, far: list[int]) -> tuple[Floats, int | None]:
    """The error SD at the suspects over the usual one, along the axis that shows it best."""
    Z, at = np.hstack([Z, np.abs(Z)]), np.hstack([at, np.abs(at)])
    center, spread = Z.mean(axis=0), Z.std(axis=0)
    Z, at = ((each - center) / np.where(spread, spread, np.inf) for each in (Z, at))
    slopes = (sizes - sizes.mean()) @ Z / len(sizes)
    evidence = np.abs(slopes) * len(sizes) ** 0.5 / (sizes.std() or np.inf)
    terms = np.arange(len(slopes)) % (len(slopes) // 2)
    shown = evidence > np.where(np.isin(terms, far), HINTED, SHOWN)
    if not shown.any():
        return np.ones(len(at)), None
    # The rest lack their largest errors, so the slope is taken at the top of its interval.
    slopes = slopes * (1 + 1.5 / np.maximum(evidence, HINTED))
    widths = np.maximum((sizes.mean() + at * slopes) * np.sqrt(np.pi / 2), 1.0)
    best = int(np.where(shown, widths.mean(axis=0), 0).argmax())
    return widths[:, best], int(terms[best])


def in_long_tail(fit: Fit, without: Deletion) -> bool:
    """A power-law tail is exponential in the log of the sizes, so gaps are judged there."""
    if fit.family.dispersion is not None:
        return False
    errors = fit.family.pearson_residuals(fit.response, without.linear)
    errors *= np.sqrt(fit.cases.weights_or_ones)
    sizes = np.abs(errors)
    rest = np.sort(np.delete(sizes, without.rows))[::-1]
    largest = rest[: 2 * TAIL_SPACINGS]
    if not largest.all():
        return False
    heavy = excess_p_value(largest / np.sqrt(np.mean(rest**2)), len(rest), len(rest)) < HEAVY
    ordered = np.sort(np.append(np.maximum(sizes[without.rows], largest[-1]), largest))[::-1]
    shape = tails(np.delete(errors, without.rows)[:SKEW_ROWS])
    towards = shape.skew * np.sign(errors[without.rows]) >= MIN_SKEW
    skewed = bool(towards.all()) and shape.skew_p_value < APART
    return (heavy or skewed) and not standing_apart(np.log(ordered), len(without.rows), APART)
