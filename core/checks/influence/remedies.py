"""The ways out when a few rows decide a fit."""

import numpy as np

from core.checks.influence.deletion import MIN_COOK, MIN_SHIFT, Deletion
from core.data.set_aside import setting_aside
from core.findings import Remedy
from core.fitting.fit import Fit
from core.fitting.procedure import HUBER_BEND
from core.inference.working_fit import WorkingFit

MAX_SET_ASIDE = 10_000  # a spec lists every one
WITHIN_BEND = 0.82  # the share of normal errors, which are the ones that resist a move


def row_remedies(fit: Fit, without: Deletion, working: WorkingFit | None) -> tuple[Remedy, ...]:
    spec, numbers = fit.spec, fit.cases.row_numbers[without.rows].tolist()
    remedies = []
    if len(numbers) <= MAX_SET_ASIDE and _classes_remain(fit, without):
        few = len(numbers) <= 4
        named = fit.cases.name_rows(without.rows) if few else f"these {len(numbers):,} rows"
        aside = setting_aside(fit.cases.dataset, spec, [*spec.set_aside, *numbers])
        remedies.append(Remedy(label=f"Set {named} aside", spec=aside))
    if spec.reweighting is None and huber_discounts(fit, without, working):
        label = "Discount large errors with a Huber fit"
        remedies.append(Remedy(label=label, spec=spec.revise(reweighting="huber")))
    return tuple(remedies)


def huber_discounts(fit: Fit, without: Deletion, working: WorkingFit | None) -> bool:
    """Whether a Huber fit stays close to the fit without these rows.

    It caps each row's error but not its leverage, so rows far out in a column still count. One
    step from the fit without them, with their errors capped, shows how far.
    """
    if not fit.family.quadratic or working is None or not without.sigma_without:
        return False
    rows = without.rows
    root = working.root[rows] / np.sqrt(np.mean(np.delete(working.root, rows) ** 2))
    errors = root * (fit.response - without.linear)[rows] / without.sigma_without
    capped = errors.clip(-HUBER_BEND, HUBER_BEND)
    basis = working.orthonormal(rows)
    others = np.eye(basis.shape[1]) - basis.T @ basis
    step = np.linalg.lstsq(others, capped @ basis / WITHIN_BEND)[0]
    moves = float(step @ others @ step)
    pulled = moves >= max(MIN_SHIFT**2 * len(fit.cases), MIN_COOK * working.parameters)
    return not pulled and bool(((errors - basis @ step) * np.sign(errors) > 2 * HUBER_BEND).all())


def _classes_remain(fit: Fit, without: Deletion) -> bool:
    """A fit needs two rows of each class."""
    return all(len(np.setdiff1d(rows, without.rows)) >= 2 for rows in fit.cases.strata)
