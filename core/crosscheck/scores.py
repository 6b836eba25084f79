"""Scores and out-of-fold predictions, which every kind of model has."""

import numpy as np

from core.arrays import Floats
from core.crosscheck.ledger import ITERATIVE, NEAR_ZERO, Kind, Ledger
from core.crosscheck.matrix import independent_data, model_matrix
from core.data.folds import make_folds
from core.data.transforms import outcome_of, smearing
from core.fitting.screening import learn_design
from core.metrics.losses import SMALLEST_PROBABILITY
from core.progress import Progress
from core.terms.model_data import ModelData, Partition
from core.wording import count

NAMES = {
    "rmse": "RMSE",
    "mae": "MAE",
    "r_squared": "R²",
    "log_loss": "log loss",
    "auc": "AUC",
    "average_precision": "average precision",
    "brier": "Brier score",
    "macro_f1": "macro F1",
}


def check_scores(ledger: Ledger, data: ModelData) -> None:
    """Recompute the stored scores from the stored predictions."""
    from sklearn import metrics

    run = ledger.run
    y, held_out, weighted = (
        run.scored.outcome,
        run.rows.held_out,
        {"sample_weight": run.scored.weights},
    )
    if held_out.ndim == 2:
        given = held_out[np.arange(len(y)), y.astype(int)].clip(SMALLEST_PROBABILITY)
        theirs = {
            "log_loss": metrics.log_loss(np.ones(len(y)), given, labels=[0, 1], **weighted),
            "macro_f1": metrics.f1_score(y, held_out.argmax(axis=1), average="macro", **weighted),
        }
    elif run.spec.offers("probability"):
        fitted, stored = run.predictor.expected(run.rows.fitted), run.statistics
        auc = metrics.roc_auc_score(run.rows.outcome, fitted, sample_weight=run.rows.weights)
        ledger.compare("AUC", "scikit-learn", stored.auc, auc)
        brier = metrics.brier_score_loss(run.rows.outcome, fitted, sample_weight=run.rows.weights)
        ledger.compare("Brier score", "scikit-learn", stored.brier, brier, floor=NEAR_ZERO)
        ranking = held_out if run.rows.ranking is None else run.rows.ranking
        # Both cap the loss of a certain and wrong prediction, but at different values.
        capped = np.where(y == 1, held_out, 1 - held_out).clip(SMALLEST_PROBABILITY)
        theirs = {
            "log_loss": metrics.log_loss(np.ones(len(y)), capped, labels=[0, 1], **weighted),
            "auc": metrics.roc_auc_score(y, ranking, **weighted),
            "average_precision": metrics.average_precision_score(y, ranking, **weighted),
            "brier": metrics.brier_score_loss(y, held_out, **weighted),
            "macro_f1": metrics.f1_score(y, run.decisions().flagged, average="macro", **weighted),
        }
    else:
        if run.spec.trials:
            trials = run.scored.column(run.spec.trials).to_numpy()
            y, held_out = run.scored.column(run.spec.target).to_numpy(), held_out * trials
            weighted = {"sample_weight": run.scored.weights_or_ones / trials}
        theirs = {
            "rmse": metrics.root_mean_squared_error(y, held_out, **weighted),
            "mae": metrics.mean_absolute_error(y, held_out, **weighted),
            "r_squared": metrics.r2_score(y, held_out, **weighted),
        }
    for score, value in theirs.items():
        floor = 0.0 if score in ("rmse", "mae") else NEAR_ZERO
        ours = run.validation.scores[score]
        ledger.compare(f"Out-of-fold {NAMES[score]}", "scikit-learn", ours, value, floor=floor)


def check_held_out(ledger: Ledger, data: ModelData, kind: Kind, progress: Progress) -> None:
    """Refit on the run's own folds, and compare each row's prediction."""
    if data.spec.penalty == "cv":
        ledger.notes.append(
            "The folds were not refitted, because each chose its own penalty. The out-of-fold "
            "scores are recomputed from the stored predictions."
        )
        return
    if kind.refit is None or data.spec.recalibration or data.spec.reweighting or data.spec.searched:
        ledger.notes.append(
            "The libraries have no such procedure to repeat on the folds. The out-of-fold scores "
            "are recomputed from the stored predictions."
        )
        return
    partition = Partition(data, make_folds(data.cases), learn_design)
    theirs: Floats = np.full(len(data.cases), np.nan)
    skipped = 0
    for done, split in enumerate(partition):
        progress(done / len(partition.folds), "Refitting the folds")
        training = independent_data(data.cases.take(split.training_rows), split.design)
        held_out = model_matrix(
            training.cases, split.design, data.cases.positions[split.held_out_rows]
        )
        linear = kind.refit(training, np.vstack([training.matrix[:], held_out]))
        if linear is None:
            skipped += 1
        else:
            theirs[split.held_out_rows] = _expected(
                training, *np.split(linear, [len(training.cases)])
            )
    if skipped:
        ledger.notes.append(
            f"The predictions of {count(skipped, 'fold')} were not compared: scikit-learn did "
            "not converge there."
        )
    ours = np.full(len(theirs), np.nan)
    ours[ledger.run.rows.scored] = ledger.run.rows.held_out
    ledger.compare(
        "Out-of-fold predictions",
        "scikit-learn",
        ours,
        theirs,
        ledger.row,
        floor=data.cases.family.dispersion or float(data.cases.outcome.std()),
        tolerance=ITERATIVE if data.spec.method.penalty else 0.0,
    )


def _expected(training: ModelData, fitted: Floats, linear: Floats) -> Floats:
    cases = training.cases
    if not cases.spec.transformed:
        return cases.family.mean(linear)
    offsets = smearing(cases.response - fitted, cases.weights, cases.spec)
    return np.asarray(np.mean([outcome_of(linear + e, cases.spec) for e in offsets], axis=0))
