"""Permutation importance (Breiman 2001), on rows that the model had not seen."""

from collections.abc import Sequence

import numpy as np

from core.data.sampling import sample_rows
from core.effects.counterfactual import Counterfactual
from core.fitting.coefficients import Importance
from core.fitting.fit import Fit
from core.metrics.scoring import loss_change, row_losses

MAX_ROWS, MAX_FOLDS = 10_000, 40
SHUFFLED_ROWS = 2_000  # a short table is shuffled several times over


def importance(fit: Fit, columns: Sequence[str]) -> tuple[Importance, ...]:
    """The largest first."""
    held_out, seed = fit.held_out, fit.spec.seed
    folds = np.flatnonzero(np.bincount(held_out.folds))
    chosen = np.flatnonzero(
        np.isin(held_out.folds, folds[sample_rows(len(folds), MAX_FOLDS, seed)])
    )
    chosen = chosen[sample_rows(len(chosen), MAX_ROWS, seed)]
    cases, ids = held_out.cases.take(chosen), held_out.folds[chosen]
    repeats, table = -(-SHUFFLED_ROWS // len(cases)), cases.dataset.frame
    donors = np.random.default_rng(seed).choice(fit.cases.positions, (len(cases), repeats))
    own = held_out.expected[chosen]
    shuffled = {name: np.repeat(own[None], repeats, axis=0) for name in columns}
    for fold in np.unique(ids):
        rows, predictor = np.flatnonzero(ids == fold), held_out.predictors[fold]
        frame = table[list(predictor.kinds)].iloc[np.tile(cases.positions[rows], repeats)]
        model = Counterfactual(predictor, frame, np.ones(len(frame)))
        for name in (name for name in columns if name in predictor.design.by_column):
            linear = model.linear_at({name: table[name].array.take(donors[rows].T.ravel())})
            shuffled[name][:, rows] = predictor.expected(linear).reshape(
                repeats, -1, *own.shape[1:]
            )
    before, found = row_losses(cases, own), []
    for name, predictions in shuffled.items():
        after = np.mean([row_losses(cases, each) for each in predictions], axis=0)
        found.append(Importance(column=name, rise=loss_change(cases, after, before, headline=True)))
    return tuple(sorted(found, key=lambda each: -np.nan_to_num(each.rise.change)))
