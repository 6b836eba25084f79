"""Remedies that several checks offer: fewer columns, or a penalty."""

from core.findings import Remedy
from core.fitting.fit import Fit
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
