"""The rows and the model on which the shape of the errors is judged.

The model is always refitted without a penalty and with a constant: shrinkage leaves a slope in the
residuals that is neither a curve nor a funnel.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TypeVar

import numpy as np
from scipy.special import chdtrc

from core.arrays import Floats, Ints
from core.checks.autocorrelation.measure import carry_over
from core.checks.clustering.measure import crossing
from core.checks.common.spread import rank_shares
from core.checks.influence.measure import wrong_rows
from core.checks.missing_codes import coded_rows
from core.data.sampling import sample_rows
from core.evidence import Table
from core.findings import Status
from core.fitting.fit import Fit
from core.inference.score_test import ScoreTest
from core.inference.working_fit import WorkingFit
from core.solvers.linalg.matrix import Matrix
from core.terms.design import TermGroup
from core.wording import count, listing, p_value, percent

G = TypeVar("G", bound=ScoreTest)

MIN_SHARE = 0.02  # of the squared error; a smaller gain changes no decision
# Spare rows, or deviance. From the first, a moderate fault (a tenth of the loss) nearly always
# shows; from the second, it nearly always leaves a hint, which is a corrected p-value below HINT.
AMPLE_ROWS, FAIR_ROWS, HINT = 250, 140, 0.2
MODERATE_SHARE = 0.1
# At these sizes the effect floors decide, not the tests.
MAX_ROWS, MAX_CELLS, MIN_SAMPLE = 50_000, 500_000, 10_000
ROWS_PER_TERM, MIN_LEVELS = 5, 200
MAX_TERMS = 2_000  # past this, the refits outweigh the whole diagnosis
MIN_SPARE_ROWS = 10  # beyond one for each coefficient
MIN_SPARE_SHARE = 0.25  # with less, each residual is mostly a blend of other rows' errors
MIN_EVENTS = 10
SAMPLED_EVENTS = 2_000  # a sample keeps this many of a rare class, if the table has them


@dataclass(frozen=True, eq=False)
class Axis:
    """Something to look along: a column as the model sees it, or the model's predictions."""

    label: str
    values: Floats  # level codes, if there are categories
    group: TermGroup | None = None  # None for the predictions
    categories: tuple[str, ...] = ()

    @cached_property
    def ranks(self) -> Floats:
        return rank_shares(self.values)

    @property
    def columns(self) -> tuple[str, ...]:
        return self.group.columns if self.group else ()

    @property
    def indices(self) -> tuple[int, ...]:
        return self.group.indices if self.group else ()

    def effect(self, model: WorkingFit) -> Floats:
        """Its column's part of each row's η."""
        assert self.group is not None
        return self.group.effect(model.matrix, model.coefficients[list(self.indices)])


@dataclass(frozen=True)
class Unjudged:
    status: Status
    reason: str


@dataclass(frozen=True, eq=False)
class ShapeSample:
    row_numbers: Ints
    model: WorkingFit
    predictions: Axis
    columns: tuple[Axis, ...]
    stands_for: Floats  # (n,) the table's rows per sampled row
    log_odds_shift: float  # what keeping extra rows of a rare class added to the constant
    without_outliers: bool
    steps: tuple[str, ...]  # clauses on how its rows and model differ from the fit's own

    def basis(self, *added: str) -> str:
        """One sentence on what was done first. `added` are the terms that the model was given."""
        steps = [*self.steps, *[f"adds {listing(added)} to the model"] * bool(added)]
        return f"This check {listing(steps, len(steps))}." if steps else ""

    @property
    def min_share(self) -> float:
        return MIN_SHARE * self.model.family.attenuation

    @property
    def loss_name(self) -> str:
        return self.model.family.words.loss

    def quiet_status(self, p_value: float) -> Status:
        """The verdict when nothing is visible and the best pattern has this corrected p-value."""
        enough = information(self.model) >= (FAIR_ROWS if p_value > HINT else AMPLE_ROWS)
        return "ok" if enough else "inconclusive"

    def unproven_status(self, p_value: float, share: float) -> Status:
        """Likewise for a curve or pair that would remove this share of the loss."""
        if share >= MODERATE_SHARE:
            return "inconclusive"
        return self.quiet_status(p_value if share >= self.min_share else 1.0)

    def by_likelihood(self, gain: G, model: WorkingFit, wider: WorkingFit) -> G:
        """Replace the score approximation by the refit's own gain, at the table's class balance."""
        fall = max(model.deviance - wider.deviance, 0.0)
        weights, deviance = model.prior_weights * self.stands_for, model.family.unit_deviance
        before, after = (
            float(weights @ deviance(model.response, each.linear - self.log_odds_shift))
            for each in (model, wider)
        )
        share = max(1 - after / before - gain.df / model.deviance, 0.0)
        chance = float(chdtrc(gain.df, fall)) if not model.clusters else gain.p_classical
        return replace(gain, gain=fall, share=share, p_classical=chance)

    def test_table(
        self,
        title: str,
        reading: str,
        headers: tuple[str, str],
        rows: Iterable[tuple[str, int, ScoreTest, float]],
    ) -> Table:
        """Each row is what was added, its size, its test and its corrected p-value."""
        tests = ("Score", "Robust score") if self.model.family.dispersion else ("F", "HC3 Wald")
        return Table(
            title=title,
            reading=reading,
            headers=(
                *headers,
                f"Share of {self.loss_name}",
                *(f"{t} p" for t in tests),
                "Corrected p",
            ),
            rows=tuple(
                (
                    name,
                    size,
                    percent(t.share),
                    *map(p_value, (t.p_classical, t.p_robust, corrected)),
                )
                for name, size, t, corrected in rows
            ),
        )


def information(model: WorkingFit) -> float:
    """In spare rows of a numeric target. Classes and rare counts say less than as many numbers."""
    if model.family.dispersion:
        return model.deviance
    return model.df if model.family.quadratic else min(model.df, model.deviance / model.dispersion)


def importance(share: float) -> float:
    """One scale for all faults of shape: the share of the loss that mending one would remove."""
    return min(0.25 + 0.8 * float(np.sqrt(share)), 0.9)


def shape_sample(fit: Fit) -> ShapeSample | Unjudged:
    if (refusal := _refusal(fit)) is not None:
        return refusal
    rows, stands_for, shift = _choose_rows(fit)
    if len(rows) - _parameters(fit) < MIN_SPARE_ROWS:
        return Unjudged("inconclusive", f"Too few rows to tell: {len(rows):,} can be used.")
    sampled = "a sample of " * bool(stands_for.max() > 1 or fit.spec.absorb)
    notes = [f"uses {sampled}{len(rows):,} rows"] if len(rows) < len(fit.cases) else []
    wrong, but_for = fit.once(wrong_rows), ""
    kept = ~np.isin(rows, wrong)
    if len(wrong) and kept.sum() - _parameters(fit) >= MIN_SPARE_ROWS:
        rows, stands_for = rows[kept], stands_for[kept]
        notes.append(f"leaves out the outlying {fit.cases.name_rows(wrong)}")
        but_for = f" but for {count(len(wrong), 'row')}"
    model = _refit(fit, rows)
    if model.perfect:
        reason = f"The fit is exact{but_for}, so there are no errors to examine."
        return Unjudged("not_applicable", reason)
    if fit.spec.groups:
        names = [fit.spec.groups, *([second.column] if (second := fit.once(crossing)) else [])]
        model = replace(model, clusters=tuple(fit.cases.take(rows).codes(name) for name in names))
        notes.append(f"allows for the groups of {listing(names)}")
    elif drift := carry_over(fit):
        model = replace(model, order=np.searchsorted(rows, drift.order[np.isin(drift.order, rows)]))
        notes.append("allows for autocorrelation")
    if fit.method.penalty is not None:
        notes.append("removes the penalty")
    return ShapeSample(
        fit.cases.row_numbers[rows],
        model,
        Axis(fit.cases.words.fitted, _without_rounding(model.linear - shift)),
        column_axes(fit, model.terms),
        stands_for,
        shift,
        bool(but_for),
        tuple(notes),
    )


def _parameters(fit: Fit) -> int:
    return len(fit.design.terms) - len(fit.aliased) + 1


def _refusal(fit: Fit) -> Unjudged | None:
    rows, terms = fit.matrix.shape
    if rows - _parameters(fit) < max(MIN_SPARE_ROWS, MIN_SPARE_SHARE * rows):
        size = f"{count(rows, 'row')} for {count(terms, 'term')}"
        return Unjudged("inconclusive", f"Too few rows to tell: {size}.")
    if terms > MAX_TERMS:
        return Unjudged("inconclusive", f"Not examined: the model has over {MAX_TERMS:,} terms.")
    if fit.separation is not None and not fit.side_separation:
        return Unjudged("inconclusive", "The rows are separated, so no shape can be estimated.")
    if (drift := carry_over(fit)) and drift.wanders:
        return Unjudged("not_applicable", "The series wander together, so any shape may be chance.")
    if (events := fit.cases.smallest_class()) < MIN_EVENTS:
        return Unjudged("inconclusive", f"Too few rows to tell: {events} in the rarer class.")
    if not fit.family.quadratic and (events := int(np.count_nonzero(fit.response))) < MIN_EVENTS:
        return Unjudged("inconclusive", f"Too few rows to tell: {events} are above zero.")
    return None


def _choose_rows(fit: Fit) -> tuple[Ints, Floats, float]:
    """Sampling by class changes only the constant of a logistic model."""
    total, terms = fit.matrix.shape
    most = max(min(MAX_ROWS, MAX_CELLS // terms), MIN_SAMPLE, ROWS_PER_TERM * terms)
    stands_for, shares = np.zeros(total), []
    usable = np.zeros(total, dtype=np.bool_)
    usable[fit.cases.distinct] = True
    if (coded := coded_rows(fit)) is not None:
        usable &= ~coded
    if fit.separation is not None:
        usable &= ~fit.separation.rows
    if (levels := fit.matrix.levels) is not None and usable.sum() > most:
        # Whole levels are drawn, since a level's lone row would be fitted exactly.
        finest = max(levels.T, key=lambda own: np.ptp(own))
        draws = np.random.default_rng(fit.spec.seed).random(finest.max() + 1)[finest]
        usable &= draws <= np.quantile(
            draws, min(max(most / total, MIN_LEVELS / (np.ptp(finest) + 1)), 1)
        )
    for members in (each[usable[each]] for each in fit.cases.strata):
        if not len(members):
            return np.empty(0, np.int64), np.empty(0), 0.0
        size = max(most * len(members) // int(usable.sum()), SAMPLED_EVENTS)
        taken = members[sample_rows(len(members), size, fit.spec.seed)]
        shares.append(len(members) / len(taken))
        stands_for[taken] = shares[-1]
    rows = np.flatnonzero(stands_for)
    return rows, stands_for[rows], float(np.log(shares[0] / shares[-1]))


def _refit(fit: Fit, rows: Ints) -> WorkingFit:
    # Only a precision says how large a row's error should be.
    own = (
        fit.cases.weights if fit.spec.reweighting or fit.family.dispersion else fit.cases.precisions
    )
    weights = None if own is None else own[rows] / own[rows].mean()
    matrix = fit.matrix.take(rows)
    if fit.method.model.external:  # given probabilities are straight in their log-odds
        matrix = Matrix(fit.linear[rows, None])
    return WorkingFit.of(fit.family, matrix, fit.response[rows], weights)


def column_axes(fit: Fit, matrix: Matrix) -> tuple[Axis, ...]:
    axes = []
    for group in fit.design.groups:
        if len(group.columns) > 1:
            continue
        if group.categorical:
            codes = np.rint(group.codes(matrix))
            axes.append(Axis(group.name, codes, group, group.levels))
        else:
            first = group.indices[0]
            label = fit.design.terms[first]
            if fit.method.model.external and not fit.family.quadratic:
                label = f"the {fit.cases.words.unit} of {label}"
            axes.append(Axis(label, matrix[:, first].copy(), group))
    return tuple(axes)


def _without_rounding(values: Floats) -> Floats:
    """Equal rows must get equal predictions, or their ranks would follow the order of the file."""
    step = 1e-9 * np.ptp(values)
    return np.rint((values - values.min()) / step) * step + values.min() if step else values
