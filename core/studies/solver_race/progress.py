"""Plots of the solvers' progress, against iterations and against time."""

from collections.abc import Callable, Sequence

import numpy as np

from core.arrays import Floats
from core.evidence import Curve, Plot
from core.studies.solver_race.problem import Problem
from core.studies.solver_race.race import Trace
from core.wording import count, listing, number

# Curves are drawn within these multiples of their start, so one runaway cannot flatten the rest.
LOWEST, HIGHEST = 1e-16, 1e6
# A gradient this share of its start is as good as gone.
FLAT_GRADIENT = 1e-4
# Three digits of the coefficients.
NEAR = 1e-3


def progress_plots(problem: Problem, traces: Sequence[Trace]) -> tuple[Plot, ...]:
    if not any(trace.iterations for trace in traces):
        return ()
    arrivals = [(t, t.iterations) for t in traces if t.outcome == "converged"]
    flat = [t.gradient_norms <= FLAT_GRADIENT * t.gradient_norms[0] for t in traces]
    flattenings = [(t, int(f.argmax())) for t, f in zip(traces, flat, strict=True) if f[-1]]
    plots = [
        _plot(
            _winner(arrivals, "reach the minimum", timed),
            f"The gap is the {problem.objective.name} above the least possible. Lower is better.",
            "Loss gap",
            _curves(traces, lambda trace: trace.gaps, timed),
            timed,
        )
        for timed in (False, True)
    ] + [
        _plot(
            _winner(flattenings, f"cut the gradient {1 / FLAT_GRADIENT:,.0f}-fold", timed),
            "A solver cannot see the gap, so it stops on this. A flat loss can fool it.",
            "Gradient norm",
            _curves(traces, lambda trace: trace.gradient_norms, timed),
            timed,
        )
        for timed in (False, True)
    ]
    plots.append(_distance_plot(problem, traces))
    if gone := [t.method.name for t in traces if not t.gaps[-1] <= HIGHEST * (t.gaps[0] or 1.0)]:
        verb = "runs" if len(gone) == 1 else "run"
        away = f" {listing(gone)} {verb} off the top, past a million times the start."
        plots = [plot.replacing(reading=plot.reading + away) for plot in plots]
    return tuple(plots)


def _distance_plot(problem: Problem, traces: Sequence[Trace]) -> Plot:
    curves = _curves(traces, lambda trace: trace.distances, False)
    if problem.answer is None:
        title = "With no finite answer, the weights depend on the solver and on when it stops"
        reading = "The length of the standardised coefficients. None of these is an estimate."
        return _plot(title, reading, "Length of weights", curves, False)
    near = sum(bool(trace.distances[-1] <= NEAR) for trace in traces)
    title = f"{near} of {len(traces)} solvers end within {NEAR:.1%} of the exact coefficients"
    reading = "The error in the standardised coefficients, as a share of their length."
    if problem.aliased:
        reading += " Many answers fit equally well here, so it is measured to the nearest."
    return _plot(title, reading, "Distance from the exact answer", curves, False)


def _winner(finishes: list[tuple[Trace, int]], feat: str, timed: bool) -> str:
    """`finishes` holds the solvers that managed the feat, each with the iteration when it did."""
    if not finishes:
        return f"No solver could {feat} in the {'time' if timed else 'iterations'} it had"
    if timed:
        seconds, name = min((float(t.seconds[at]), t.method.name) for t, at in finishes)
        return f"{name} was quickest to {feat}, in {number(1000 * seconds, 2)} ms"
    fewest = min(at for _, at in finishes)
    names = listing([t.method.name for t, at in finishes if at == fewest])
    return f"{names} took only {count(fewest, 'iteration')} to {feat}"


def _curves(
    traces: Sequence[Trace], measure: Callable[[Trace], Floats], timed: bool
) -> tuple[Curve, ...]:
    curves = []
    for trace in traces:
        values = measure(trace)
        x = 1000 * trace.seconds if timed else np.arange(len(values), dtype=np.float64)
        unit = values[0] or 1.0
        # Logarithmic axes show one iteration beside hundreds, but have no place for the start.
        shown = (values <= HIGHEST * unit) & (x > 0)
        y = np.maximum(values[shown], LOWEST * unit)
        name = trace.method.name
        curves.append(Curve(name=name, x=x[shown], y=y))
        curves.append(Curve(name=name, x=x[shown][-1:], y=y[-1:], style="dots"))
    return tuple(curves)


def _plot(title: str, reading: str, label: str, curves: tuple[Curve, ...], timed: bool) -> Plot:
    return Plot(
        title=title,
        reading="Times are from one run, and vary with the machine's load." if timed else reading,
        x_label="Time, ms" if timed else "Iteration",
        y_label=label,
        curves=curves,
        log_x=True,
        log_y=True,
    )
