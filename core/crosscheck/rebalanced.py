"""Fits to rebalanced classes: scikit-learn fits the same resampled rows."""

import numpy as np

from core.crosscheck import logistic, penalised
from core.crosscheck.ledger import ITERATIVE, Kind, Ledger
from core.fitting.rebalancing import prior_correction, rebalanced
from core.terms.model_data import ModelData


def _check(ledger: Ledger, data: ModelData) -> None:
    predictor = ledger.run.predictor
    refit = penalised.refit if predictor.penalty else logistic.refit
    data = data.under(data.spec.revise(penalty=predictor.penalty, l1_ratio=predictor.l1_ratio))
    log_odds = []
    for balanced in rebalanced(data):
        linear = refit(balanced, data.matrix[:]) if data.spec.method.name == "logistic" else None
        if linear is None:
            ledger.notes.append("scikit-learn cannot repeat this fit, so only scores are compared.")
            return
        log_odds.append(linear)
    ledger.notes.append("linlens does the resampling; scikit-learn fits the rows that it draws.")
    ours, theirs = ledger.run.rows.fitted, np.mean(log_odds, axis=0)
    theirs += prior_correction(data.cases, theirs)
    ledger.compare(
        "Fitted log-odds", "scikit-learn", ours, theirs, ledger.row, floor=1.0, tolerance=ITERATIVE
    )


KIND = Kind(_check, None)
