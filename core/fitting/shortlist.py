"""Running the model comparison, on a sample where all the rows would take too long."""

from dataclasses import dataclass

from core.arrays import Floats
from core.data.encoded import ModelData, Partition
from core.data.folds import make_folds
from core.errors import InputError
from core.fitting.comparison import Comparison, compare
from core.fitting.training import Trained
from core.fitting.tuning import Tuned, standard_mix, tune
from core.fitting.validation import baseline_predictions, cross_validate
from core.progress import Progress
from core.spec import L1_RATIOS, PenaltyKind
from core.stats.smoothing import sample_rows

# Penalised fits of classes pass over the rows hundreds of times. Squared error needs one pass.
MAX_CELLS = {"binary": 1_500_000, "multiclass": 300_000}
MIN_ROWS, ROWS_PER_TERM, MIN_CLASS_ROWS = 5_000, 20, 300


@dataclass(frozen=True)
class Shortlist:
    """The three penalties, tuned on `partition`: the run's own, or a sample of it."""

    partition: Partition
    tuned: dict[PenaltyKind, Tuned]

    def comparison(
        self, plain: Trained, held_out: Floats | None, spreads: Floats, progress: Progress
    ) -> Comparison:
        """`held_out` is the plain model's on this partition, if that is already known."""
        if held_out is None and plain.solution.stop != "diverged":
            held_out = cross_validate(self.partition, plain, progress, plain=True).expected
        baseline = baseline_predictions(self.partition)
        return compare(self.partition, baseline, held_out, self.tuned, spreads)


def shortlist(partition: Partition, progress: Progress) -> Shortlist:
    cases, sample, mix = partition.whole.cases, _sampled(partition), L1_RATIOS["elastic_net"]
    if cases.spec.penalty_kind == "elastic_net" and (own := cases.spec.l1_ratio):
        mix = own if cases.spec.penalty == "cv" else standard_mix(own, cases)
    return Shortlist(sample, tune(sample, tuple(L1_RATIOS), mix, progress))


def _sampled(partition: Partition) -> Partition:
    data = partition.whole
    cases, (rows, terms) = data.cases, data.matrix.shape
    if cases.spec.task not in MAX_CELLS:
        return partition
    rare_enough = MIN_CLASS_ROWS * rows // cases.smallest_class()
    most = max(MAX_CELLS[cases.spec.task] // terms, MIN_ROWS, ROWS_PER_TERM * terms, rare_enough)
    if rows <= 1.5 * most:  # not worth the difference between the pages
        return partition
    kept = sample_rows(rows, most, cases.spec.seed)
    sample = ModelData(cases.take(kept), data.design, data.matrix[kept])
    try:
        return Partition(sample, make_folds(sample.cases), partition.learn)
    except InputError:  # a class is left in one group or period
        return partition
