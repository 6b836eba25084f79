"""The families that suit a target, beside the run's own, with the same terms and on its folds."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from core.arrays import Floats
from core.checks.common.remedies import with_model
from core.checks.target_type.kinds import Kind
from core.data.cases import Cases
from core.data.sampling import sample_rows
from core.differences import Difference
from core.errors import InputError
from core.evidence import Table
from core.fitting.fit import Fit
from core.fitting.fitter import with_nuisance
from core.fitting.prepare import prepare
from core.fitting.screening import learn_design
from core.fitting.validation import cross_validate
from core.metrics.losses import mean
from core.metrics.means import mean_gap
from core.metrics.scoring import (
    as_numbers,
    headline_loss,
    loss_change,
    on_one_scale,
    row_losses,
    scorer,
)
from core.spec import ModelSpec
from core.terms.model_data import ModelData, Partition
from core.titles import TITLES
from core.wording import change_with_interval, number, percent

MAX_CELLS, MIN_ROWS, ROWS_PER_TERM = 300_000, 3_000, 4
MAX_FOLDS = 10


@dataclass(frozen=True, eq=False)
class Rival:
    spec: ModelSpec
    cases: Cases  # those that are scored
    expected: Floats

    def against(self, other: "Rival") -> tuple[Difference, float]:
        """The change in loss from `other`, and its loss."""
        cases, theirs, own = on_one_scale(other.cases, other.expected, self.cases, self.expected)
        change = loss_change(
            cases, row_losses(cases, own), row_losses(cases, theirs), headline=True
        )
        return change, headline_loss(cases, theirs)


def title_of(spec: ModelSpec) -> str:
    title = TITLES[spec.method.unpenalised]
    if name := spec.exposure:
        title += (
            f" with its {name}" if name.casefold() == "exposure" else f" with {name} as exposure"
        )
    return (
        title
        + f" out of {spec.trials}" * bool(spec.trials)
        + " on a transformed scale" * spec.transformed
    )


def suited_specs(fit: Fit, kind: Kind) -> list[ModelSpec]:
    """Those that the run's other settings leave possible."""
    spec, found = fit.spec, []
    for options in kind.models:
        sizes: dict[str, Any] = {"exposure": None, "trials": None}
        if (
            kind.size is None
            and spec.exposure
            and options["model"] not in ("ordinal", "softmax", "fractional_logit")
        ):
            sizes["exposure"] = spec.exposure
        try:
            found.append(with_model(spec, **sizes | options))
        except InputError:
            continue
    return [each for each in found if each.focus == spec.focus and each.features]


def rivals(fit: Fit, specs: list[ModelSpec]) -> list[Rival]:
    """The run's own family first. None has a penalty, so a table of few rows a term gets none."""
    partition, terms = fit.partition, len(fit.design.terms)
    base = partition.whole.cases
    if len(base) < ROWS_PER_TERM * terms:
        return []
    ids = partition.folds.ids if partition.folds.forward else partition.folds.ids % MAX_FOLDS
    rows = sample_rows(
        len(base), max(MAX_CELLS // terms, MIN_ROWS, 5 * ROWS_PER_TERM * terms), fit.spec.seed
    )
    prepared = [(fit.spec, base)]
    for spec in specs:
        try:
            prepared.append((spec, prepare(base.dataset, spec).cases))
        except InputError:
            continue
        rows = rows[np.isin(base.positions[rows], prepared[-1][1].positions)]
    folds, sample, found = replace(partition.folds, ids=ids[rows]), base.take(rows), []
    for spec, cases in prepared:
        if (
            cases is base
            and len(rows) == len(base)
            and spec.method.plain
            and not spec.searched
            and len(folds) == len(partition.folds)
        ):
            found.append(Rival(spec, fit.held_out.cases, fit.held_out.expected))
            continue
        try:
            data = with_nuisance(ModelData.of(own := cases.shared_with(sample), learn_design(own)))
            held_out = cross_validate(Partition(data, folds, learn_design), None, plain=True)
        except (InputError, ArithmeticError):
            if cases is base:
                return []
            continue
        found.append(Rival(spec, held_out.cases, held_out.expected))
    return found


def impossible(rival: Rival, kind: Kind) -> Floats:
    """1 for each prediction that the target could never average."""
    if rival.cases.classes:
        return np.zeros(len(rival.cases))
    cases, expected = as_numbers(rival.cases, rival.expected)
    out_of = kind.models[0].get("trials")
    high = cases.column(out_of).to_numpy() if out_of else kind.high
    return np.asarray(1.0 * ((expected < kind.low) | (expected > high)))


def rival_table(found: list[Rival], kind: Kind, title: str) -> Table:
    own = found[0]
    numeric = own.cases.dataset.kinds[own.spec.target] == "numeric"
    reference = Rival(own.spec, *as_numbers(own.cases, own.expected)) if numeric else own
    loss, lines = scorer(reference.cases.spec).loss_name, []
    for rival in found:
        change, before = rival.against(reference)
        line = [title_of(rival.spec), number(before + change.change, 4)]
        line.append(
            "Yours"
            if rival is own
            else change_with_interval(change.change, change.low, change.high)
        )
        if numeric:
            cases, expected = as_numbers(rival.cases, rival.expected)
            line.append(number(mean(np.abs(cases.outcome - expected), cases.weights), 4))
            line += [number(mean_gap(cases, expected)), percent(mean(impossible(rival, kind)))]
        lines.append(tuple(line))
    more = ("Mean absolute error", "Gap by decile", "Impossible") * numeric
    return Table(
        title=title,
        reading="Each has the same terms and no penalty, and is scored on the same "
        f"{len(own.cases):,} "
        "held-out rows."
        + " The gap is between observed and predicted means, in tenths of the rows."
        * numeric,
        headers=("Family", loss[0].upper() + loss[1:], "Against yours", *more),
        rows=tuple(lines),
    )
