"""How much memory a job will take, worked out before it starts."""

from bisect import bisect_right
from dataclasses import dataclass

from core.data.cases import Cases
from core.data.dataset import Dataset
from core.data.generated import COLUMNS, Recipe
from core.families.family import Task
from core.fitting.prepare import prepare
from core.run import Run
from core.spec import ModelSpec
from core.terms.design import Design
from dashboard.store import Workspace
from dashboard.store.records import Json

FLOAT_BYTES = 8
# Measured with benchmarks.dyno_memory, and rounded up. At its peak a fit holds the table and its
# matrix, and more copies where folds cannot share that matrix.
FIT_COPIES, UNSHARED_COPIES = 2, 4
STUDY_COPIES = 6
CROSS_CHECK_COPIES: dict[Task, int] = {"regression": 14, "binary": 22, "multiclass": 14}
# Repair tries splines and products of the terms, and rebalancing adds rows.
LARGER_JOBS = {"repair": 28, "imbalance": 16}
VECTORS, VECTORS_PER_CLASS = 28, 8  # outcomes, folds, residuals and the like
# The checks work on samples: at most this many bytes, and this many for a cell of a small table.
CHECK_BYTES, CHECK_BYTES_PER_CELL = 45 * 2**20, 200
SQUARE_COPIES, CORRELATION_COPIES = 12, 5  # of the Hessian, and of a terms-by-terms matrix
TABLE_COPIES = 4  # to write a table out
NEW_ROWS_COPIES = 5  # to predict for one, which also holds its cells as text


@dataclass(frozen=True)
class Demand:
    rows: int
    terms: int
    copies: int
    classes: int = 0

    @property
    def bytes(self) -> int:
        return self._bytes(self.rows)

    def rows_within(self, room: int) -> int:
        return max(bisect_right(range(self.rows + 1), room, key=self._bytes) - 1, 0)

    def _bytes(self, rows: int) -> int:
        width = self.copies * self.terms + VECTORS + VECTORS_PER_CLASS * max(0, self.classes - 2)
        unknowns = min(self.terms * max(1, self.classes - 1), rows)
        squares = SQUARE_COPIES * unknowns**2 + CORRELATION_COPIES * self.terms**2
        checks = min(CHECK_BYTES, CHECK_BYTES_PER_CELL * rows * self.terms)
        return FLOAT_BYTES * (rows * width + squares) + checks


def demand_of(workspace: Workspace, kind: str, arguments: Json) -> Demand | None:
    """None for a job whose size is known only once it has read its table."""
    if kind == "fit":
        return _fitting(workspace.table(arguments["table"]), ModelSpec.of(arguments["spec"]))
    if kind == "generate":
        return Demand(Recipe.of(arguments["recipe"]).rows, COLUMNS, UNSHARED_COPIES)
    if (run_id := arguments.get("run") or arguments.get("parent")) is None or kind == "read":
        return None
    run = workspace.run(run_id)
    if kind in LARGER_JOBS:
        return _refitting(run, LARGER_JOBS[kind])
    if kind in ("export", "new_rows") and not str(arguments.get("name")).startswith("report"):
        table = workspace.table(arguments["table"]) if arguments.get("table") else run.dataset
        rows, columns = table.frame.shape
        width = max(columns, len(run.predictor.design.terms))
        return Demand(rows, width, NEW_ROWS_COPIES if arguments.get("table") else TABLE_COPIES)
    sampled = kind in ("advice", "export")  # remedies are tried on a sample
    return _refitting(run, FIT_COPIES if sampled else STUDY_COPIES)


def cross_checks(kind: str, arguments: Json) -> bool:
    return kind == "cross_check" or (kind == "export" and arguments["name"] == "report.html")


def cross_check_demand(run: Run) -> Demand:
    return _refitting(run, CROSS_CHECK_COPIES[_task(run.cases)])


def _fitting(dataset: Dataset, spec: ModelSpec) -> Demand:
    cases = prepare(dataset, spec).cases
    design, spec = Design.learn(cases), cases.spec
    learned = design.imputed or spec.splines or spec.smooths or spec.absorb or spec.screen
    refitted = spec.reweighting or spec.imbalance != "none" or spec.recalibration or spec.penalty
    copies = UNSHARED_COPIES if learned or refitted else FIT_COPIES
    terms = max(len(design.terms), len(dataset.kinds) // copies)  # unused columns are held too
    return Demand(len(cases), terms, copies, len(cases.classes))


def _refitting(run: Run, copies: int) -> Demand:
    terms, classes = len(run.predictor.design.terms), len(run.predictor.classes)
    return Demand(len(run.rows.positions), terms, copies, classes)


def _task(cases: Cases) -> Task:
    return cases.spec.task or "regression"
