"""The search's last step: a penalty, where one clearly helps."""

from core.fitting.comparison import at_best_penalties
from core.fitting.validation import cross_validate
from core.methods import L1_RATIOS, PenaltyKind
from core.metrics.losses import mean
from core.metrics.scoring import loss_change, row_losses
from core.models.estimator import train_plain
from core.models.tuning import inner_partition, tune
from core.progress import Progress, part
from core.spec import ModelSpec
from core.terms.model_data import ModelData

MANY_COLUMNS = 15  # with fewer, a Lasso on curves and products is slow and does no more than ridge
LEAST_GAIN = 0.05  # of the held-out loss: a penalty costs the analyst p-values and intervals


def shrunk(data: ModelData, progress: Progress, *, reshaped: bool) -> ModelSpec:
    """The analyst's own penalty stays, as does a model whose intervals were asked for."""
    spec = data.spec
    if (spec.method.penalty and not spec.fallback) or (
        spec.method.standard_errors and not spec.method.plain
    ):
        return spec
    plain, deviance = not spec.fallback, float(len(data.cases))
    if plain and data.cases.family.dispersion:
        trained = train_plain(data)
        if reshaped and trained.solution.stop == "diverged":
            return spec.revise(model="ridge", penalty="cv", l1_ratio=0.0)
        fitted = trained.predictor.expected(trained.predictor.linear(data.matrix))
        deviance *= 2 * mean(row_losses(data.cases, fitted), data.cases.weights)
    # Estimating a term costs one unit of deviance, and a penalty wins back no more than that.
    ample = len(data.design.terms) < LEAST_GAIN * deviance
    if ample or spec.robust or (partition := inner_partition(data)) is None:
        return spec
    few = reshaped and len(data.design.encoders) < MANY_COLUMNS
    if few and not plain:
        return spec
    kinds: tuple[PenaltyKind, ...] = ("ridge",) if few else ("ridge", "lasso")
    tuned = tune(partition, kinds, L1_RATIOS["elastic_net"], part(progress, 0, 0.8))
    scored = partition.scored
    losses = {k: row_losses(scored, v) for k, v in at_best_penalties(partition, tuned).items()}
    reference = losses["ridge"]
    if plain:
        unpenalised = cross_validate(partition, None, part(progress, 0.8, 1), plain=True)
        reference = row_losses(scored, unpenalised.expected)
    kind = min(losses, key=lambda name: mean(losses[name], scored.weights))
    gap = loss_change(scored, losses[kind], reference)
    if gap.high < 0 and -gap.change > LEAST_GAIN * mean(reference, scored.weights):
        return spec.revise(model=kind, penalty="cv", l1_ratio=L1_RATIOS[kind])
    return spec
