"""How much memory a job will take, worked out before it starts."""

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
# Copies of the design matrix alive at a job's peak: measured at 50,000 x 30, and rounded up.
FIT_COPIES: dict[Task, int] = {"regression": 8, "binary": 10, "multiclass": 6}
CROSS_CHECK_COPIES: dict[Task, int] = {"regression": 14, "binary": 22, "multiclass": 14}
# Repair tries splines and products of the terms, and rebalancing adds rows.
LARGER_JOBS = {"repair": 28, "imbalance": 16}
# Outcomes, folds, residuals and the like weigh as much as a few more terms.
VECTORS, VECTORS_PER_CLASS = 4, 2
SQUARE_COPIES = 12  # of a terms-by-terms matrix, which matters in wide tables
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
        return self._fixed + self.rows * self._per_row

    def rows_within(self, room: int) -> int:
        return max(0, (room - self._fixed) // self._per_row)

    @property
    def _per_row(self) -> int:
        width = self.terms + VECTORS + VECTORS_PER_CLASS * max(0, self.classes - 2)
        return FLOAT_BYTES * self.copies * width

    @property
    def _fixed(self) -> int:
        unknowns = self.terms * max(1, self.classes - 1)
        return FLOAT_BYTES * SQUARE_COPIES * min(unknowns, self.rows) ** 2


def demand_of(workspace: Workspace, kind: str, arguments: Json) -> Demand | None:
    """None for a job whose size is known only once it has read its table."""
    if kind == "fit":
        return _fitting(workspace.table(arguments["table"]), ModelSpec.of(arguments["spec"]))
    if kind == "generate":
        return Demand(Recipe.of(arguments["recipe"]).rows, COLUMNS, max(FIT_COPIES.values()))
    if (run_id := arguments.get("run") or arguments.get("parent")) is None or kind == "read":
        return None
    run = workspace.run(run_id)
    if kind in LARGER_JOBS:
        return _refitting(run, LARGER_JOBS[kind])
    if kind in ("export", "new_rows") and not cross_checks(kind, arguments):
        table = workspace.table(arguments["table"]) if arguments.get("table") else run.dataset
        rows, columns = table.frame.shape
        width = max(columns, len(run.predictor.design.terms))
        return Demand(rows, width, NEW_ROWS_COPIES if arguments.get("table") else TABLE_COPIES)
    return _refitting(run, FIT_COPIES[_task(run.cases)])


def cross_checks(kind: str, arguments: Json) -> bool:
    return kind == "cross_check" or (kind == "export" and arguments["name"] == "report.html")


def cross_check_demand(run: Run) -> Demand:
    return _refitting(run, CROSS_CHECK_COPIES[_task(run.cases)])


def _fitting(dataset: Dataset, spec: ModelSpec) -> Demand:
    cases = prepare(dataset, spec).cases
    terms = len(Design.learn(cases).terms)
    return Demand(len(cases), terms, FIT_COPIES[_task(cases)], len(cases.classes))


def _refitting(run: Run, copies: int) -> Demand:
    terms, classes = len(run.predictor.design.terms), len(run.predictor.classes)
    return Demand(len(run.rows.positions), terms, copies, classes)


def _task(cases: Cases) -> Task:
    return cases.spec.task or "regression"
