"""The ways out when columns repeat each other."""

import numpy as np

from core.analysis.marginals import marginals
from core.data.design import TermGroup
from core.findings import Remedy
from core.fitting.fit import Fit
from core.wording import listing, number


def drop_remedy(fit: Fit, groups: list[TermGroup]) -> tuple[Remedy, ...]:
    names = list(dict.fromkeys(g.columns[0] for g in groups if len(g.columns) == 1))
    kept = tuple(name for name in fit.cases.features if name not in names)
    if not names or not kept:
        return ()
    spec = fit.spec.revise(model=None) if fit.spec.fallback else fit.spec
    return (Remedy(label=f"Drop {listing(names)}", spec=spec.keeping(kept)),)


def elastic_net_remedy(fit: Fit) -> Remedy:
    spec = fit.spec.revise(model="elastic_net", penalty="cv")
    return Remedy(label="Share the effect with an elastic net", spec=spec)


def sign_remedy(fit: Fit, terms: list[int]) -> tuple[Remedy, ...]:
    """The tuned ridge if it gives these terms the signs they have alone, or the next that does."""
    tuned, alone = fit.tuned["ridge"], fit.once(marginals).correlation[terms]
    restored = (tuned.path.coefficients[: tuned.best + 1, terms] * alone).min(axis=1) > 0
    if restored[-1] and fit.spec.penalty_kind is None:
        return penalty_remedy(fit)
    if not restored.any():
        return ()
    penalty = float(tuned.path.penalties[np.flatnonzero(restored)[-1]])  # penalties fall
    label = f"Restore the sign with a ridge penalty of {number(penalty, 2)}"
    return (Remedy(label=label, spec=fit.spec.revise(model="ridge", penalty=penalty)),)


def penalty_remedy(fit: Fit) -> tuple[Remedy, ...]:
    if fit.spec.penalty_kind == "lasso":
        return (elastic_net_remedy(fit),)
    if fit.spec.penalty_kind is not None:
        return ()
    spec = fit.spec.revise(model="ridge", penalty="cv")
    return (Remedy(label="Steady the coefficients with ridge", spec=spec),)
