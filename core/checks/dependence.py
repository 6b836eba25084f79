"""What a run takes from the table by itself, before its folds are made."""

from core.checks.autocorrelation.measure import neighbours
from core.checks.clustering.choice import clear_label, grouped_by, named_codes
from core.data.folds import make_folds
from core.errors import InputError
from core.fitting.fit import InSample
from core.spec import ModelSpec
from core.wording import listing

# The order of a file is only a guess at time, so it takes this much drift to be trusted.
FILE_ORDER_RHO = 0.6
MIN_PERIODS = 15  # a shorter panel is more often repeated measures than a set of series


def with_dependence(fit: InSample) -> tuple[ModelSpec, tuple[str, ...]]:
    """The spec with any clear groups or time order written in, and a sentence on each decision."""
    spec, said = fit.spec, []
    if not spec.find_dependence:
        return spec, ()
    if spec.copies:
        counted = "The rows are too detailed to repeat by nature, so a row's counts share a fold."
        copied = "Copies of a row share a fold, and count as one piece of evidence."
        said.append(counted if spec.weight_kind == "frequency" else copied)
    label = None if spec.groups else clear_label(fit)
    if label and (grouped := grouped_by(fit, label)):
        dropped = [name for name in fit.cases.features if name not in (grouped.features or ())]
        spec = grouped
        said.append(
            f"{label.column} labels {len(label.sizes):,} groups of rows that depend on each other, "
            "so it is taken as the groups."
            + f" A label is no feature, so the model leaves out {listing(dropped)}."
            * bool(dropped)
        )
    elif timed := _out_of_time(fit):
        spec, order = timed, f"order of {timed.order_by}" if timed.order_by else "file order"
        said.append(f"The errors drift in {order}, so later rows are predicted from earlier ones.")
    spec = spec.revise(
        categorical=list(dict.fromkeys([*spec.categorical, *named_codes(fit.cases.under(spec))]))
    )
    if codes := [name for name in spec.categorical if name not in fit.spec.categorical]:
        said.append(f"The numbers in {listing(codes)} are taken as labels, and not as amounts.")
    return spec, tuple(said)


def _out_of_time(fit: InSample) -> ModelSpec | None:
    spec = fit.spec
    if spec.groups or spec.order_by or spec.folds or not spec.offers("working_fit", "refit"):
        return None
    found = None if fit.lacks_rows else fit.once(neighbours)
    if found is None or not (found.drifts and found.in_time):
        return None
    if found.time is None and not (found.lag.rho >= FILE_ORDER_RHO and found.slow_column):
        return None
    if found.groups and len(found.order) < MIN_PERIODS * fit.cases.column(found.groups).nunique():
        return None
    spec = spec.revise(order_by=found.time, folds=None if found.time else "out_of_time")
    try:
        make_folds(fit.cases.under(spec))
    except InputError:  # a class appears only late
        return None
    return spec
