"""Copies of a row within its group are no new evidence."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

from core.metrics.losses import paired_difference
from core.studies.classifiers import classifier_study
from core.studies.imbalance import _clearly_better_f1
from core.studies.recalibration import recalibration_study
from core.studies.variants import Variant
from tests.fits import untried_run


def copied(classes, **options):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(120, 2)), columns=["a", "b"])
    frame["y"] = pd.qcut(frame.a + rng.logistic(size=120), classes, list("pqr")[:classes])
    frame["person"] = np.arange(120)
    return untried_run(
        pd.concat([frame] * 16), "y", features=["a", "b"], find_dependence=False, **options
    )


def width(change):
    _, low, high = map(float, re.findall(r"[-+][\d.e-]+", change.replace("−", "-")))
    return high - low


def test_a_paired_interval_is_the_cluster_robust_one():
    rng = np.random.default_rng(0)
    groups, weights = np.arange(60) % 6, rng.uniform(1, 3, 60)
    changes = rng.normal(size=6)[groups] + rng.normal(size=60)
    known = sm.WLS(changes, np.ones(60), weights).fit(
        cov_type="cluster", cov_kwds={"groups": groups}, use_t=True
    )
    found = paired_difference(changes, np.zeros(60), weights, groups)
    assert [found.low, found.high] == pytest.approx(known.conf_int()[0])
    alone = paired_difference(changes, np.zeros(60), weights, 0 * groups)
    assert (alone.low, alone.high) == (-np.inf, np.inf)


@pytest.mark.parametrize(
    ("study", "classes", "row", "column"),
    [(classifier_study, 3, 1, 4), (recalibration_study, 2, 1, 5)],
)
def test_studies_count_groups(monkeypatch, study, classes, row, column):
    run = copied(classes, groups="person")
    by_group = width(study(run).evidence[0].rows[row][column])

    def by_row(losses, reference, weights, clusters, root):
        return paired_difference(losses, reference, weights, root=root)

    monkeypatch.setattr("core.metrics.scoring.paired_difference", by_row)
    assert by_group == pytest.approx(4 * width(study(run).evidence[0].rows[row][column]), rel=0.1)


@pytest.mark.parametrize(("groups", "clear"), [(None, True), ("person", False)])
def test_one_group_cannot_prove_a_better_f1(groups, clear):
    run = copied(2, groups=groups)
    held_out, scored = run.rows.held_out, run.scored
    before = Variant("before", run.spec, scored, held_out, held_out, held_out >= 0.5, None)
    person = scored.column("person").to_numpy()
    missed = person[(scored.outcome == 1) & ~before.flagged][0]
    after = replace(before, flagged=before.flagged | (person == missed))
    assert _clearly_better_f1(after, before, 5) == clear
    assert any("values of person" in note for note in run.notes) != clear
