"""Separation among several classes."""

from core.checks.check import Check
from core.findings import Judgement, Remedy
from core.fitting.fit import Fit
from core.solvers.multinomial.separation import separable_classes
from core.wording import listing


def _run(fit: Fit) -> Judgement:
    if not fit.separated:
        headline = "The classes overlap, so every coefficient has a finite estimate."
        return Judgement(status="ok", headline=headline)
    spec, classes = fit.spec, fit.cases.classes
    found = separable_classes(fit.matrix, fit.response, len(classes), intercept=spec.intercept)
    groups = [fit.design.term_groups[term] for each in found.values() for term in each.culprits]
    columns = tuple(dict.fromkeys(name for group in groups for name in group.columns))
    headline = "Some pairs of classes can be told apart perfectly"
    if whole := [classes[label] for label, each in found.items() if each.complete]:
        headline = (
            f"{listing(whole)} can be told from the other classes perfectly, by {listing(columns)}"
        )
    elif found:
        headline = (
            f"{listing(columns)} can rule {listing([classes[k] for k in found])} in or out for "
            "some rows"
        )
    handled = fit.chose_penalty or not fit.method.model.maximum_likelihood
    ridge = Remedy(
        label="Keep the ridge penalty" if spec.fallback else "Add a ridge penalty",
        spec=spec.revise(model="ridge"),
    )
    return Judgement(
        status="note" if handled else "problem",
        headline=headline + ("; this model handles it." if handled else "."),
        meaning="Plain softmax regression then has no finite coefficients. That is no fault if the "
        "classes really are distinct, but check that no column is recorded after the outcome.",
        importance=0.3 if handled else 0.9,
        columns=columns,
        remedies=() if handled else (ridge,),
    )


CHECK = Check(
    id="separation",
    title="Separation",
    topic="coefficients",
    needs=("class_probabilities", "refit"),
    explanation="Do the columns predict some class perfectly, leaving no finite coefficients?",
    run=_run,
)
