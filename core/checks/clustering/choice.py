"""Which column to take as the groups, and what then becomes of the features."""

import numpy as np

from core.arrays import GLANCE
from core.checks.autocorrelation.measure import Neighbours, neighbours
from core.checks.clustering.labels import MANY_GROUPS, MIN_GROUPS, Label, labels, measurements
from core.checks.clustering.measure import groupings, has_slope, measure
from core.data.cases import Cases
from core.data.cells import numbers
from core.data.exclusions import named_as_id, suggested_exclusions
from core.data.folds import make_folds
from core.errors import InputError
from core.fitting.fit import InSample
from core.spec import ModelSpec

MAX_FEATURES = 200


def clear_label(fit: InSample) -> Label | None:
    drift = fit.once(neighbours) if fit.spec.offers("working_fit") and not fit.lacks_rows else None
    for label in fit.once(labels):
        if _hides_the_rest(label) and not _is_era(label, drift):
            return label
    clear = [g.label for g in fit.once(groupings) if g.clear and not _is_era(g.label, drift)]
    # Where groups lie within larger ones that share errors too, only the larger are independent.
    for other in clear[1:]:
        nested = len(other.sizes) < len(clear[0].sizes) and clear[0].is_constant(other.column)
        if nested and measure(fit, other, clear[0].codes).clear:
            return other
    return clear[0] if clear else None


def _is_era(label: Label, drift: Neighbours | None) -> bool:
    """Whether its groups are only stretches of one series, such as the years of a monthly one."""
    if drift is None or drift.groups or not drift.drifts or not (drift.time or label.is_time):
        return False
    if drift.time and label.is_constant(drift.time):
        return False
    return bool(np.count_nonzero(np.diff(label.codes[drift.order])) < len(label.sizes))


def _hides_the_rest(label: Label) -> bool:
    """A category that is a feature by default, and would leave the target or a measurement of
    its groups nothing to say. Its own terms hide the groups from the errors.
    """
    if not _is_default_category(label):
        return False
    if not (label.named or label.arranged or len(label.sizes) >= MANY_GROUPS):
        return False
    cases = label.cases
    measured = [
        name
        for name in cases.features[:MAX_FEATURES]
        if cases.dataset.kinds[name] == "numeric"
        or ((label.named or label.arranged) and _has_two_values(cases, name))
    ]
    return label.is_constant(cases.spec.target) or any(
        label.is_constant(name) and not _renumbers(label, name) for name in measured
    )


def _renumbers(label: Label, name: str) -> bool:
    """Whether a column only gives each group a number."""
    other = Label(label.cases, name, label.cases.codes(name))
    return len(other.sizes) == len(label.sizes) and other.counts_groups


def _is_default_category(label: Label) -> bool:
    cases = label.cases
    if label.numeric or label.column not in cases.features or label.column in cases.spec.references:
        return False
    left_out = {*suggested_exclusions(cases.dataset), *cases.spec.roles}
    return set(cases.features) == set(cases.dataset.kinds) - left_out


def _has_two_values(cases: Cases, name: str) -> bool:
    column = cases.column(name)
    return column.iloc[:GLANCE].nunique() <= 2 and column.nunique() == 2


def grouped_by(fit: InSample, label: Label) -> ModelSpec | None:
    """None if the folds could not then be made."""
    spec, features = fit.spec, fit.cases.features
    shared = [name for name in features[:MAX_FEATURES] if label.is_constant(name)]
    # Other codes are no better as slopes, whether they cross these groups or number them again.
    crossing = [
        g.label
        for g in fit.once(groupings)
        if g.clear
        and g.label.numeric
        and (g.label.named or g.label.counts_groups)
        and g.column not in shared
    ]
    idle = {
        each.column
        for each in (label, *crossing)
        if each.column in features and _only_labels(fit, each)
    }
    idle |= {
        name for name in shared if name != label.column and _renumbers(label, name)
    } - measurements(spec)
    if kept := tuple(name for name in features if name not in idle):
        spec = spec.keeping(kept)
    codes = [
        name
        for name in shared
        if name in kept and name != label.column and _numbers_arms(label, name)
    ]
    spec = spec.revise(groups=label.column, categorical=(*spec.categorical, *codes))
    try:
        make_folds(fit.cases.under(spec))
    except InputError:
        return None
    return spec


def _only_labels(fit: InSample, label: Label) -> bool:
    """Whether a feature that labels the groups has nothing else to say."""
    if not label.numeric:
        mostly_merged = not label.is_category_term and _is_default_category(label)
        return mostly_merged or _hides_the_rest(label)
    if label.is_time or not label.like_a_code:
        return False
    many = len(label.sizes) >= MANY_GROUPS
    certain = (
        label.is_id or (label.named and many) or (label.counts_groups and (label.arranged or many))
    )
    return certain or not has_slope(fit, label)


def _numbers_arms(label: Label, name: str) -> bool:
    """Whether a feature numbers a few sets of consecutive groups, as the arms of a trial do."""
    if not (label.numeric and _is_small_code(label.cases, name)):
        return False
    arms = np.empty(len(label.sizes), np.int64)
    arms[label.codes] = label.cases.codes(name)
    return bool((np.diff(arms) >= 0).all())


def _is_small_code(cases: Cases, name: str) -> bool:
    if cases.dataset.kinds[name] != "numeric" or name in measurements(cases.spec):
        return False
    values = cases.column(name)
    return 2 < values.max() < MIN_GROUPS and set(values.dropna().unique()) == set(
        range(1, int(values.max()) + 1)
    )


def named_codes(cases: Cases) -> list[str]:
    """Numeric features whose names say that they are labels."""
    return [
        name
        for name in cases.features
        if named_as_id(name)
        and cases.dataset.kinds[name] == "numeric"
        and name not in measurements(cases.spec)
        and 2 < cases.column(name).nunique() < min(MANY_GROUPS, len(cases) / 2)
        and not (numbers(cases.column(name)) % 1 > 0).any()
    ]
