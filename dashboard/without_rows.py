"""A run for readers who may see its results, and not the values of its rows."""

import re
from dataclasses import replace
from typing import TypeVar

import numpy as np
import pandas as pd

from core.arrays import Floats
from core.errors import InputError
from core.evidence import Cloud, Density, Evidence, Picture, Plot
from core.findings import Finding, Remedy
from core.run import Run
from core.terms.encoders import CategoryEncoder
from core.wording import count, listing

P = TypeVar("P", bound=Picture)

CELLS = (20, 12)  # of the density that stands in for points
STEPS = 200  # across its range, to which a curve is rounded, since its ends can be one row's
_NAMES_A_ROW = re.compile(r"\b[Rr]ows? \d")
_SENTENCES = re.compile(r"(?<=[.?!])\s+")


def without_rows(run: Run) -> Run:
    """Its table stays, for the plots, so draw them through `without_points`."""
    table, used = run.dataset, list(run.spec.columns)
    kinds, frame = {name: table.kinds[name] for name in used}, table.frame[used]
    if (name := run.spec.groups) and name not in (run.spec.features or ()):
        frame, kinds[name] = frame.assign(**{name: pd.factorize(frame[name])[0]}), "numeric"
    return run.replacing(
        dataset=replace(table, frame=frame, kinds=kinds, notes=(), bounds={}),
        notes=tuple(filter(None, map(general, run.notes))),
        verdict=general(run.verdict),
        findings=tuple(map(_finding, run.findings)),
    )


def check_hides_rows(run: Run) -> None:
    """The estimate for a level of one row is that row's own outcome."""
    for encoder in run.predictor.design.encoders:
        if isinstance(encoder, CategoryEncoder) and min(encoder.shares) * len(run.cases) < 1.5:
            raise InputError(
                f"A level of {encoder.column} has a single row, whose value the model itself gives "
                "away. Merge the rare levels or set that row aside, or include the rows' values."
            )


def general(text: str) -> str:
    """Without the sentences on particular rows, which may quote their cells."""
    return " ".join(each for each in _SENTENCES.split(text) if not _NAMES_A_ROW.search(each))


def _finding(finding: Finding) -> Finding:
    hidden = "The details name rows, and are left out."
    if finding.rows:
        where = f" in {listing(finding.columns)}" * bool(finding.columns)
        hidden = f"It concerns {count(len(finding.rows), 'row')}{where}. The values are left out."

    def kept(evidence: tuple[Evidence, ...]) -> tuple[Evidence, ...]:
        """Tables and bars list the rows of a finding that has any."""
        return tuple(
            item
            for item in evidence
            if isinstance(item, Plot)
            or not (finding.rows or _NAMES_A_ROW.search(item.model_dump_json()))
        )

    return finding.replacing(
        headline=hidden if finding.rows else general(finding.headline) or hidden,
        meaning="" if finding.rows else general(finding.meaning),
        rows=(),
        evidence=tuple(
            item.replacing(title=finding.title, reading="", guides=()) if finding.rows else item
            for item in kept(finding.evidence)
        ),
        details=kept(finding.details),
        remedies=() if finding.rows else tuple(map(_remedy, finding.remedies)),
        rejected=tuple(filter(None, map(general, finding.rejected))) * (not finding.rows),
    )


def _remedy(remedy: Remedy) -> Remedy:
    trial = remedy.trial and remedy.trial.replacing(summary=general(remedy.trial.summary))
    return remedy.replacing(trial=trial)


def without_points(picture: P) -> P:
    """Rows become counts in coarse cells."""
    if not isinstance(picture, Plot):
        return picture
    curves = [
        curve
        if picture.x_categories
        else curve.replacing(x=_rounded(curve.x, picture.log_x), hover=())
        for curve in picture.curves
    ]
    return picture.replacing(
        title=general(picture.title) or picture.y_label,
        reading=general(picture.reading),
        cloud=picture.cloud and _density(picture.cloud, picture),
        curves=curves,
        rug=None,
    )


def _rounded(values: Floats, log: bool) -> Floats:
    known = values[np.isfinite(values)]
    if log or not len(known) or not np.ptp(known):
        return np.array([float(f"{value:.3g}") for value in values])
    return np.asarray(values.round(-int(np.floor(np.log10(np.ptp(known) / STEPS)))))


def _density(cloud: Cloud, plot: Plot) -> Cloud:
    density, logs = cloud.density, (plot.log_x, plot.log_y)
    if density is None and len(cloud.x):
        places = [
            np.log(np.maximum(v, 1e-300)) if log else v
            for v, log in zip((cloud.x, cloud.y), logs, strict=True)
        ]
        counts, *edges = np.histogram2d(places[0], places[1], CELLS)
        middles = [(each[1:] + each[:-1]) / 2 for each in edges]
        x, y = (np.exp(v) if log else v for v, log in zip(middles, logs, strict=True))
        density = Density(x=x, y=y, counts=counts.T)
    if density is not None:  # exact cells would give the extreme rows away
        density = density.replacing(x=_rounded(density.x, logs[0]), y=_rounded(density.y, logs[1]))
    return Cloud(x=np.empty(0), y=np.empty(0), rows=np.empty(0, np.int64), density=density)
