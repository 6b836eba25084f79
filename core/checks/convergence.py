"""Did the solver reach the best fit?

Reads why the solver stopped, and its optimality gap: the largest violation of the optimality (KKT)
conditions, in standardised units.

Stopping short with a gap above 0.0001, or diverging with no separation found, is a `problem`. A
smaller gap is a `note`, as is a ridge, Lasso or elastic net path with a fit that stopped short,
since the comparison of models rests on those. Divergence under separation is a note that points to
`separation`.

Blind spots: a converged fit can still be sensitive to rounding, which `conditioning` covers. The
refits behind the out-of-fold scores are not inspected.
"""

import numpy as np

from core.checks.check import Check
from core.checks.common.remedies import penalty_remedy
from core.evidence import Curve, Evidence, Plot, Table
from core.findings import Judgement, Status
from core.fitting.fit import Fit
from core.wording import count, listing, number

MATERIAL_GAP = 1e-4  # in standardised units; more can reach the digits that are shown
STOPS = {
    "exact": "solved directly",
    "converged": "met its tolerance",
    "iteration_limit": "ran out of steps",
    "stalled": "could not improve",
    "diverged": "found no finite answer",
}


def _run(fit: Fit) -> Judgement:
    solution = fit.trained.solution
    short = [f.replace("_", " ") for f, tuned in fit.tuned.items() if not tuned.path.converged]
    status: Status = "note"
    if solution.stop == "diverged" and (fit.separation or solution.intercepts is not None):
        headline = "The solver has no finite answer to reach, because the classes are separated"
        meaning = "More steps would not help: see Separation."
    elif solution.stop == "diverged" or (
        solution.stop in ("iteration_limit", "stalled") and not solution.gap <= MATERIAL_GAP
    ):
        status, headline = "problem", f"The solver {STOPS[solution.stop]} before the best fit"
        if solution.stop == "diverged":
            headline = "The solver found no finite answer"
        meaning = "The coefficients and predictions may be off. Look for extreme values or overlap."
    elif solution.stop in ("iteration_limit", "stalled"):
        headline = "The solver stopped just short of its tolerance"
        meaning = "Only the last digits of the coefficients are uncertain."
    elif short:
        headline = f"This model is solved, but some {listing(short)} fits stopped short"
        meaning = "Their scores in the comparison of models may be slightly off."
    else:
        steps = f" in {count(solution.iterations, 'step')}" if solution.trace else ""
        status, headline, meaning = "ok", f"The solver reached the best fit{steps}", ""
    unsolved = solution.stop not in ("exact", "converged")
    return Judgement(
        status=status,
        headline=f"{headline}.",
        meaning=meaning,
        importance={"problem": 0.85, "note": 0.05}.get(status, 0.0),
        evidence=(_stops(fit, headline), *_descent(fit)),
        remedies=penalty_remedy(fit) if unsolved else (),
    )


def _stops(fit: Fit, title: str) -> Table:
    solution = fit.trained.solution
    gap = number(None if solution.stop == "diverged" else solution.gap, 2)
    paths = [
        (
            f"The {kind.replace('_', ' ')} path",
            STOPS["converged"] if tuned.path.converged else "stopped short",
            number(float(np.fmax.reduce(tuned.path.gaps)), 2),
        )
        for kind, tuned in fit.tuned.items()
    ]
    return Table(
        title=title,
        reading="The gap is the slope left in the objective, in standardised units: 0 at the best.",
        headers=("Fit", "Outcome", "Optimality gap"),
        rows=((f"This model, by {solution.solver}", STOPS[solution.stop], gap), *paths),
    )


def _descent(fit: Fit) -> tuple[Evidence, ...]:
    trace = np.array(fit.trained.solution.trace)
    if len(trace) < 2:
        return ()
    first, last = number(trace[0]), number(trace[-1])
    return (
        Plot(
            title=f"The loss went from {first} to {last}"
            if first != last
            else f"The loss began and ended near {last}",
            reading="A solver that has arrived leaves a flat line at the right.",
            x_label="Step",
            y_label="Training loss",
            curves=(Curve(name="Loss", x=np.arange(1.0, len(trace) + 1), y=trace),),
        ),
    )


CHECK = Check(
    id="convergence",
    title="Solver trouble",
    topic="models",
    needs=("refit",),
    explanation="Did the solver reach the best fit?",
    run=_run,
)
