"""Remedies that several checks offer: fewer columns, a penalty, or another family."""

from typing import Any

from core.findings import Remedy
from core.fitting.fit import Fit
from core.methods import L1_RATIOS
from core.spec import SCALE, ModelSpec
from core.terms.design import TermGroup
from core.wording import listing


def drop_remedy(fit: Fit, groups: list[TermGroup]) -> tuple[Remedy, ...]:
    names = list(dict.fromkeys(g.columns[0] for g in groups if len(g.columns) == 1))
    kept = tuple(name for name in fit.cases.features if name not in names)
    if not names or not kept:
        return ()
    spec = fit.spec.revise(model=None) if fit.spec.fallback else fit.spec
    return (Remedy(label=f"Drop {listing(names)}", spec=spec.keeping(kept)),)


def penalty_remedy(fit: Fit) -> tuple[Remedy, ...]:
    if fit.method.penalty is not None:
        return ()
    spec = fit.spec.revise(model="ridge", penalty="cv")
    return (Remedy(label="Steady the coefficients with ridge", spec=spec),)


def with_model(spec: ModelSpec, model: str, **changes: Any) -> ModelSpec:
    """Another family with the same terms. Any penalty is tuned again."""
    own: dict[str, Any] = {"task": None, "positive": None, "reweighting": None, "imbalance": "none"}
    own |= dict.fromkeys(SCALE)
    if spec.method.penalty:
        own |= {"penalty": "cv", "l1_ratio": L1_RATIOS[spec.method.penalty]}
        model = spec.method.penalty if model == "ols" else model
    spec = spec.model_copy(update={"model": None}).revise(model=model, **own | changes)
    return spec.keeping(tuple(name for name in spec.features or () if name not in spec.sizes))
