"""A fit seen without the weights that it learned or drew."""

from dataclasses import replace

from core.fitting.fit import Fit
from core.models.estimator import train_like, train_plain


def with_given_weights(fit: Fit) -> Fit:
    """The spec stays as it is, so that remedies build on it."""
    learned = fit.spec.reweighting is not None and fit.data is not fit.partition.whole
    return fit.once(_refitted) if learned else fit


def without_huber(fit: Fit) -> Fit:
    """Huber's weights follow the errors themselves, so they would hide or invent a shape."""
    return with_given_weights(fit) if fit.spec.reweighting == "huber" else fit


def without_rebalancing(fit: Fit) -> Fit:
    """Another draw of rows moves the fit by itself, which would be blamed on a row left out."""
    return fit if fit.spec.imbalance == "none" else fit.once(_unbalanced)


def _unbalanced(fit: Fit) -> Fit:
    return replace(fit, trained=train_like(fit.data, fit.trained), _shared={})


def _refitted(fit: Fit) -> Fit:
    data = fit.partition.whole
    plain = train_plain(data)
    trained = fit.trained if fit.method.penalty else plain
    return replace(fit, data=data, plain=plain, trained=trained, _shared={})
