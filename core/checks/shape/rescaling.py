"""Other scales for a regression's target, each refitted on the sample that shape is judged on."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.special import boxcox

from core.arrays import Floats
from core.checks.shape.sample import Axis, ShapeSample, Unjudged, shape_sample
from core.data.transforms import response_of, transformed_name
from core.findings import Remedy
from core.fitting.fit import Fit
from core.inference.working_fit import WorkingFit
from core.spec import ModelSpec, Transform
from core.wording import listing

MIN_SKEW = 1.0  # a column with less of a right tail is nearly straight in its own log
MIN_DISTINCT = 10  # small counts read better as they are
MAX_LOGGED = 3  # each costs a refit
POWER_STEP = 0.05  # finer powers are within sampling error, and harder to read
NEAR_ONE = 0.175  # such a power changes almost nothing
LIMIT = 3.0
GOLDEN, STEPS = (5**0.5 - 1) / 2, 22  # narrows the range to about 1e-4


@dataclass(frozen=True, eq=False)
class Rescaling:
    remedy: Remedy
    model: WorkingFit
    loss: float  # squared error times the Jacobian: comparable with the untransformed model's

    def sample(self, original: ShapeSample) -> ShapeSample:
        """The same rows, seen on this scale."""
        columns = tuple(
            axis if axis.categories else replace(axis, values=self.model.terms[:, axis.indices[0]])
            for axis in original.columns
        )
        predictions = replace(original.predictions, values=self.model.linear)
        return replace(original, model=self.model, columns=columns, predictions=predictions)


def logged_target(fit: Fit) -> tuple[Rescaling, ...]:
    """The log of the target, after the same with skewed columns logged too if that fits better."""
    sample = fit.once(shape_sample)
    lowest = fit.cases.outcome.min()
    if (
        isinstance(sample, Unjudged)
        or not fit.family.quadratic
        or fit.spec.transformed
        or fit.matrix.offset is not None  # smooths and offsets belong to this scale
        or lowest < 0
    ):
        return ()
    transform: Transform = "log" if lowest > 0 else "log1p"
    spec, base = fit.spec.revise(target_transform=transform), sample.model
    response = response_of(base.response, spec)
    jacobian = float(np.exp(2 * response.mean()))
    name = transformed_name(spec.target, transform)

    def offer(label: str, revised: ModelSpec, model: WorkingFit) -> Rescaling:
        return Rescaling(Remedy(label=label, spec=revised), model, model.deviance * jacobian)

    best = plain = base.refit(y=response)
    logged = []
    for axis in _skewed(fit, sample):
        matrix = replace(best.terms, dense=best.terms.dense.copy())
        matrix.dense[:, np.searchsorted(matrix.numeric, axis.indices[0])] = np.log(axis.values)
        if (trial := base.refit(matrix, response)).deviance < best.deviance:
            best = trial
            logged.append(axis.columns[0])
    alone = offer(f"Model {name}", spec, plain)
    if not logged:
        return (alone,)
    both = spec.revise(transforms=spec.transforms | dict.fromkeys(logged, "log"))
    label = f"Model {name} on {listing([transformed_name(each, 'log') for each in logged])}"
    return offer(label, both, best), alone


def rescalings(fit: Fit) -> tuple[Rescaling, ...]:
    """The logs, then the best Box-Cox power if the spec allows it."""
    logs, sample = fit.once(logged_target), fit.once(shape_sample)
    if not logs or isinstance(sample, Unjudged) or fit.cases.outcome.min() <= 0:
        return logs
    base = sample.model
    power = round(round(box_cox_power(base.response, base) / POWER_STEP) * POWER_STEP, 2)
    if not 0 < power <= 2 or abs(power - 1) < NEAR_ONE:
        return logs
    spec = fit.spec.revise(box_cox=power)
    model = base.refit(y=response_of(base.response, spec))
    jacobian = float(np.exp(2 * (1 - power) * np.log(base.response).mean()))
    remedy = Remedy(label=f"Model {spec.target} to the Box-Cox power {power:g}", spec=spec)
    return (*logs, Rescaling(remedy, model, model.deviance * jacobian))


def _skewed(fit: Fit, sample: ShapeSample) -> list[Axis]:
    skews = {}
    for axis in sample.columns:
        if axis.categories or len(axis.indices) > 1 or axis.values.min() <= 0:
            continue
        z = (axis.values - axis.values.mean()) / (axis.values.std() or 1.0)
        if (
            (skew := float((z * z) @ z) / len(z)) > MIN_SKEW
            and log_for(fit, axis) == "log"
            and len(np.unique(axis.values)) >= MIN_DISTINCT
        ):
            skews[axis] = skew
    return sorted(skews, key=lambda axis: -skews[axis])[:MAX_LOGGED]


def log_for(fit: Fit, axis: Axis) -> Transform | None:
    """The log that every row of a numeric column allows, unless it has one or is a date."""
    name = axis.columns[0]
    if name in fit.spec.transforms or fit.cases.dataset.kinds[name] != "numeric":
        return None
    lowest = fit.matrix[:, axis.indices[0]].min()
    return "log" if lowest > 0 else "log1p" if lowest == 0 else None


def scaled_loss(y: Floats, power: float, fit: WorkingFit) -> float:
    """Squared error of Box-Cox(y) on the fit's terms, in y's units, so that powers compare."""
    centre = np.exp(np.log(y).mean())
    z = fit.root * boxcox(y / centre, power) * centre
    return float(np.square(fit.residualised(z[:, None])).sum())


def box_cox_power(y: Floats, fit: WorkingFit) -> float:
    """The maximum-likelihood power, by golden-section search."""
    far, end = -LIMIT, LIMIT
    best = far + GOLDEN * (end - far)
    least = scaled_loss(y, best, fit)
    for _ in range(STEPS):
        trial = far + end - best
        if (loss := scaled_loss(y, trial, fit)) < least:
            end, best, least = best, trial, loss
        else:
            far, end = end, trial
    return best
