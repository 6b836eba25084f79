"""Missed curves with three or more classes.

Under softmax, any two classes follow a logistic model of their own rows (Begg and Gray 1984). So
each class is set against the commonest, and searched as two classes are.
"""

from dataclasses import replace

import numpy as np

from core.checks.shape import curvature
from core.checks.shape.curve_search import MissedCurve, search_curves
from core.checks.shape.sample import (
    MIN_EVENTS,
    MIN_SAMPLE,
    ROWS_PER_TERM,
    Axis,
    ShapeSample,
    column_axes,
    importance,
)
from core.families.binomial import BINOMIAL
from core.findings import Judgement, Remedy
from core.fitting.fit import Fit
from core.inference.working_fit import WorkingFit
from core.wording import listing, percent

MAX_PAIRS = 8


def _pair(fit: Fit, label: int, common: int) -> ShapeSample | None:
    cases = fit.cases
    rows = np.intersect1d(cases.sample(MIN_SAMPLE), cases.distinct)
    rows = rows[np.isin(cases.outcome[rows], (label, common))]
    y, weights = 1.0 * (cases.outcome[rows] == label), cases.weights_or_ones[rows]
    if y.sum() < MIN_EVENTS or len(rows) < ROWS_PER_TERM * len(fit.design.terms):
        return None
    model = WorkingFit.of(BINOMIAL, fit.matrix.take(rows), y, weights / weights.mean())
    if model.solution.stop != "converged":
        return None
    if fit.spec.groups:
        model = replace(model, clusters=(cases.take(rows).codes(fit.spec.groups),))
    predictions, axes = Axis("the predicted log-odds", model.linear), column_axes(fit, model.terms)
    return ShapeSample(
        cases.row_numbers[rows], model, predictions, axes, np.ones(len(rows)), 0, False, ()
    )


def _run(fit: Fit) -> Judgement:
    sizes = [len(members) for members in fit.cases.strata]
    common, *others = np.argsort(sizes, stable=True)[::-1][: 1 + MAX_PAIRS].tolist()
    samples = {label: own for label in others if (own := _pair(fit, label, common))}
    if not samples:
        reason = "Too few rows to tell: the classes are small, or separated."
        return Judgement(status="inconclusive", headline=reason)
    curves: list[tuple[int, MissedCurve]] = []
    for label, sample in samples.items():
        searched = search_curves(sample, sample.model)
        for curve in filter(None, searched.found or [searched.strongest]):
            curves.append((label, replace(curve, tried=curve.tried * len(samples))))
    if not curves:
        return Judgement(
            status="not_applicable", headline="No numeric column has room for a curve."
        )
    curves.sort(key=lambda each: (not each[1].sure, not each[1].visible, -each[1].bend.share))
    (label, shown), names = curves[0], fit.cases.classes
    sample, gain = samples[label], f"{percent(shown.bend.share)} of their log loss"
    odds = f"log-odds of {names[label]} against {names[common]}"
    if not shown.visible:
        status = sample.unproven_status(shown.p_value, shown.bend.share)
        title = (
            "No curve that matters is missed"
            if status == "ok"
            else "Too few rows to tell whether a curve is missed"
        )
        headline = (
            f"{title}: the best, along {shown.axis.label} in the {odds}, would remove {gain}."
        )
        plot = curvature.curve_plot(shown, sample, title, odds)
        return Judgement(status=status, headline=headline, evidence=(plot,))
    title = f"The {odds} {curvature.SHAPES[shown.shape]} {shown.axis.label}"
    knots = {
        name: len(curve.bend.knots)
        for _, curve in reversed(curves)
        if curve.sure or curve is shown
        for name in curve.axis.columns
        if name not in fit.spec.powers
    }
    spec = fit.spec.revise(splines=fit.spec.splines | knots)
    return Judgement(
        status="problem" if shown.sure else "note",
        headline=f"{title}: a curve would remove "
        f"{gain}{'' if shown.sure else ', though this may be chance'}.",
        meaning="The chance of that class is too high over part of the range, and too "
        "low over another.",
        importance=importance(shown.bend.share),
        columns=tuple(reversed(knots)),
        evidence=(curvature.curve_plot(shown, sample, title, odds),),
        remedies=(Remedy(label=f"Give {listing(list(knots))} a spline", spec=spec),)
        * (spec != fit.spec),
    )


CHECK = replace(curvature.CHECK, topic="classes", needs=("class_probabilities", "refit"), run=_run)
