"""A new family is one file and one line: here the gamma family is listed, and all else follows."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx

import core
from core.archive import pack, unpack
from core.families.gamma import GAMMA
from core.methods import MODELS, Model
from core.titles import TITLES


@pytest.fixture(autouse=True)
def listed(monkeypatch):
    monkeypatch.setitem(MODELS, "gamma", Model.of(GAMMA))
    monkeypatch.setitem(TITLES, "gamma", GAMMA.title)


def amounts(bend=0.0, n=1_500):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(n, 3)), columns=["a", "b", "c"])
    return frame.assign(y=rng.gamma(4, np.exp(1 + 0.5 * frame.a + bend * frame.b**2) / 4))


def test_it_is_fitted_validated_and_checked():
    frame = amounts()
    run = core.diagnose(frame, "y", model="gamma")
    family = sm.families.Gamma(sm.families.links.Log())
    known = sm.GLM(frame.y, sm.add_constant(frame.drop(columns="y")), family).fit(tol=1e-13)
    assert [c.estimate for c in run.coefficients] == approx(known.params.tolist(), abs=1e-6)
    assert [c.se for c in run.coefficients] == approx(known.bse.tolist(), rel=1e-5)
    assert run.verdict.startswith("Gamma regression explains")
    assert [f.check for f in run.findings if f.status in ("error", "problem")] == []
    stored = unpack(pack(run), run.dataset)
    assert stored.predict(frame).prediction.to_numpy() == approx(known.fittedvalues, rel=1e-5)


def test_its_missed_curve_is_found_and_repaired():
    run = core.diagnose(amounts(bend=0.2), "y", model="gamma")
    assert run.finding("curvature").status == "problem"
    assert run.finding("curvature").columns[0] == "b"
    assert "b" in core.repair(run).spec.splines


def test_it_takes_a_penalty():
    run = core.diagnose(amounts(), "y", model="gamma", penalty=0.1, l1_ratio=1)
    assert [bool(c.estimate) for c in run.coefficients] == [True, True, False, False]


def test_it_refuses_a_target_outside_its_range():
    with pytest.raises(core.InputError, match="Gamma regression needs y to be above 0"):
        core.diagnose(amounts().eval("y = y - 1"), "y", model="gamma")
