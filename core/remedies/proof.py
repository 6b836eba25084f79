"""Comparing two runs fairly: the same rows, the same folds, and the target's own units."""

from dataclasses import replace

import numpy as np

from core.arrays import Floats, Ints
from core.data.cases import Cases
from core.data.folds import Folds, make_folds
from core.data.set_aside import setting_aside
from core.differences import Proof
from core.errors import InputError
from core.fitting.prepare import prepare
from core.fitting.procedure import finite_fit
from core.fitting.screening import learn_design
from core.metrics.losses import mean
from core.metrics.scoring import headline_loss, loss_change, on_one_scale, row_losses, scorer
from core.progress import Progress, part, silent
from core.run import Run
from core.search.additions import searching
from core.terms.model_data import ModelData

SCHEME = ("folds", "fold_count", "groups", "copies", "order_by", "seed")


def paired(cases: Cases, before: Floats, after: Floats) -> Proof:
    """`before` and `after` are held-out predictions for `cases`."""
    losses = row_losses(cases, after), row_losses(cases, before)
    return Proof(
        before=headline_loss(cases, before),
        after=headline_loss(cases, after),
        difference=loss_change(cases, *losses, headline=True),
        rows=len(cases),
        loss=scorer(cases.spec).loss_name,
    )


def predicted_from(training: Cases, positions: Ints) -> Floats:
    """Fit the cases' spec to them, and predict these other rows of the table."""
    predictor = finite_fit(ModelData.of(training, learn_design(training))).predictor
    matrix = predictor.design.matrix(training.dataset.frame, positions)
    return predictor.expected(predictor.linear(matrix))


def prove(first: Run, second: Run, progress: Progress = silent) -> Proof:
    return compared(first, second, *side_by_side(first, second, progress))


def compared(first: Run, second: Run, cases: Cases, before: Floats, after: Floats) -> Proof:
    """Two families of counts differ in their spread, which only the log loss can see."""
    families = first.cases.family, second.cases.family
    counted = all(run.spec.offers("counts", "log_link") for run in (first, second))
    if not counted or families[0].model == families[1].model or (cases.outcome % 1).any():
        return paired(cases, before, after)
    old, new = (
        -np.asarray(family.log_likelihoods(cases.outcome, family.link(means), np.ones(len(cases))))
        for family, means in zip(families, np.maximum([before, after], 1e-15), strict=True)
    )
    return Proof(
        before=mean(old, cases.weights),
        after=mean(new, cases.weights),
        difference=loss_change(cases, new, old),
        rows=len(cases),
        loss="log loss",
    )


def side_by_side(
    first: Run, second: Run, progress: Progress = silent
) -> tuple[Cases, Floats, Floats]:
    """Cases, with each run's held-out predictions for them.

    Rows that only one run sets aside are scored for both, so that dropping them gains nothing.
    """
    if not first.comparable(second):
        raise InputError("These runs predict different things, so their losses cannot be compared.")
    same_rows = np.array_equal(first.rows.positions, second.rows.positions)
    same_folds = all(getattr(first.spec, name) == getattr(second.spec, name) for name in SCHEME)
    if (
        same_rows
        and same_folds
        and np.array_equal(first.rows.folds, second.rows.folds)
        and first.spec.missing_values == second.spec.missing_values
    ):
        return on_one_scale(first.scored, first.rows.held_out, second.scored, second.rows.held_out)

    # Every row with a target, dealt into folds the way the second run asks.
    shared = sorted({*first.spec.set_aside} & {*second.spec.set_aside})
    spec = setting_aside(second.dataset, second.spec, shared).revise(
        missing="impute",
        weights=first.spec.weights,
        weight_kind=first.spec.weight_kind,
    )
    # Losing sight of groups or copies must not pass for a gain.
    spec = spec.revise(
        groups=spec.groups
        or (first.spec.groups if first.spec.groups in second.dataset.kinds else None),
        find_dependence=spec.find_dependence or first.spec.copies,
    )
    everyone = prepare(second.dataset, spec).cases
    folds = make_folds(everyone)
    before, after = (
        _predictions(run, everyone, folds, part(progress, side / 2, (side + 1) / 2))
        for side, run in enumerate((first, second))
    )
    # The first run's predictions are in its own terms: its classes, or shares of its trials.
    terms = spec.model_copy(update={"trials": first.spec.trials})
    earlier = replace(everyone, spec=terms, classes=first.predictor.classes)
    everyone, after, before = on_one_scale(everyone, after, earlier, before)
    both = np.flatnonzero(np.isfinite(before + after).reshape(len(everyone), -1).all(axis=1))
    if len(both) < 2:
        raise InputError("These runs have too few rows in common to be compared.")
    return everyone.take(both), before[both], after[both]


def _predictions(run: Run, everyone: Cases, folds: Folds, progress: Progress) -> Floats:
    """NaN for rows that the run's model cannot encode."""
    own = run.cases
    respecify = searching(own) if own.spec.searched else None
    expected = np.full((len(everyone), *run.rows.held_out.shape[1:]), np.nan)
    for done, (training, held_out) in enumerate(folds):
        progress(done / len(folds), "Scoring both on the same rows")
        seen = own.shared_with(everyone.take(training))
        if seen.smallest_class():
            seen = seen.under(respecify(seen)) if respecify else seen
            expected[held_out] = predicted_from(seen, everyone.positions[held_out])
    return expected
