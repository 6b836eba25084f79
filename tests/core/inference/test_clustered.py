"""Clustered errors and absorbed effects, against R, statsmodels and their definitions."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from pytest import approx
from scipy.linalg import fractional_matrix_power
from sklearn.linear_model import Ridge

import core
from core.crosscheck.compare import cross_check
from core.solvers.linalg.fixed_effects import FixedEffects
from tests import reference


def column(run, name):
    return {c.term: getattr(c, name) for c in run.coefficients}


@pytest.mark.parametrize("name", ["petersen", "road_deaths", "sleep"])
def test_every_fit_with_groups_agrees_with_r(name):
    path = reference.path(f"models/{name}")
    table = core.read_table(path)
    for fit in json.loads(path.with_suffix(".json").read_text())["fits"]:
        run = core.diagnose(table, **fit["options"], errors="cr2")
        for field in fit.keys() & {"estimate", "se", "se_cluster"}:
            assert column(run, field) == approx(fit[field], rel=1e-8)
        for field, known in fit.get("cr2", {}).items():
            assert column(run, field.replace("se", "se_cr2")) == approx(known, rel=1e-6)
        assert cross_check(run).passed


def panel(units=14, seed=0):
    rng = np.random.default_rng(seed)
    unit = np.arange(units).repeat(rng.integers(1, 16, units))
    x, z = rng.normal(size=(2, len(unit))) + rng.normal(size=(2, units))[:, unit]
    y = x - z + rng.normal(size=units)[unit] + rng.normal(size=len(unit))
    more = {"wave": rng.integers(4, size=len(y)), "w": rng.uniform(0.5, 2, len(y))}
    return pd.DataFrame({"unit": unit, "x": x, "z": z, "y": y, **more})


def by_definition(X, errors, groups):
    """CR2's errors and degrees of freedom, from the whole hat matrix."""
    maps = np.linalg.pinv(X)
    left, blocks = np.eye(len(X)) - X @ maps, [groups == each for each in np.unique(groups)]
    roots = [fractional_matrix_power(left[own][:, own], -0.5).real for own in blocks]
    parts = np.array([maps[:, b] @ a @ left[b] for a, b in zip(roots, blocks, strict=True)])
    grams = np.einsum("gpi,hpi->pgh", parts, parts)
    df = np.trace(grams, axis1=1, axis2=2) ** 2 / np.square(grams).sum(axis=(1, 2))
    return np.sqrt(np.square(parts @ errors).sum(axis=0)), df


@pytest.mark.parametrize("binary", [False, True])
def test_cr2_of_a_weighted_or_logistic_fit_follows_its_definition(binary):
    frame = panel().assign(y=lambda f: 1 * (f.y > 0) if binary else f.y)
    run = core.diagnose(
        frame, "y", features=["x", "z"], groups="unit", weights="w", weight_kind="precision"
    )
    family = sm.families.Binomial() if binary else sm.families.Gaussian()
    X = sm.add_constant(frame[["x", "z"]]).to_numpy()
    known = sm.GLM(frame.y.to_numpy(), X, family, var_weights=frame.w.to_numpy()).fit(tol=1e-13)
    root = np.sqrt(frame.w.to_numpy() * family.variance(known.mu))
    se, df = by_definition(X * root[:, None], known.resid_pearson, frame.unit.to_numpy())
    assert run.errors.kind == "cr2"
    assert [c.se_cr2 for c in run.coefficients] == approx(se, rel=1e-6)
    assert [c.df for c in run.coefficients] == approx(df, rel=1e-6)
    assert cross_check(run).passed


def test_softmax_has_clustered_errors():
    frame = panel(40).assign(y=lambda f: pd.qcut(f.y, 3, list("abc")))
    run = core.diagnose(frame, "y", features=["x", "z"], groups="unit")
    model = sm.MNLogit(frame.y.cat.codes, sm.add_constant(frame[["x", "z"]]))
    known = model.fit(disp=0, tol=1e-12)
    sums = (
        pd.DataFrame(model.score_obs(known.params.to_numpy().ravel("F"))).groupby(frame.unit).sum()
    )
    bread = known.cov_params().to_numpy()
    se = np.sqrt(np.diag(bread @ sums.T.to_numpy() @ sums.to_numpy() @ bread) * 40 / 39)
    assert [c.se_cluster for c in run.coefficients] == approx(se, rel=1e-6)
    assert all(1 < c.se_cr2 / c.se_cluster < 1.15 and 5 < c.df < 39 for c in run.coefficients)


@pytest.mark.parametrize("absorb", [["unit"], ["unit", "wave"]])
def test_absorbed_effects_give_what_dummies_give(absorb, tmp_path):
    frame = panel().assign(size=lambda f: f.unit**2 / 7)
    run = core.diagnose(
        frame, "y", features=["x", "size", "z"], absorb=absorb, weights="w", errors="classical"
    )
    dummies = " + ".join(f"C({name})" for name in absorb)
    known = smf.wls(f"y ~ x + z + {dummies}", frame, weights=frame.w).fit()
    x, size, z = run.coefficients
    assert [x.estimate, z.estimate, x.se, z.se] == approx([*known.params[-2:], *known.bse[-2:]])
    assert (size.flag, run.statistics.df_residual) == ("aliased", known.df_resid)
    run.save(tmp_path / "model.json")
    predicted = core.load_model(tmp_path / "model.json").predict(frame)
    assert predicted.prediction.to_numpy() == approx(known.fittedvalues.to_numpy())
    assert "not a level seen" in run.predict(frame.assign(unit=99)).note[0]
    assert [f.check for f in run.findings if f.status == "error"] == []
    assert cross_check(run).passed


def test_a_penalty_spares_the_absorbed_effects():
    frame = panel()
    run = core.diagnose(
        frame, "y", features=["x", "z"], absorb=["unit"], model="ridge", penalty=0.3
    )
    within = (frame - frame.groupby("unit").transform("mean"))[["x", "z", "y"]]
    scale = within.std(ddof=0)[:2]
    known = Ridge(alpha=0.3 * len(frame)).fit(within[["x", "z"]] / scale, within.y)
    assert [c.estimate for c in run.coefficients] == approx(known.coef_ / scale.to_numpy())
    assert cross_check(run).passed


def test_the_rank_of_two_factors_counts_their_unlinked_parts():
    rng = np.random.default_rng(0)
    first = rng.integers(30, size=200)
    fixed = FixedEffects(
        np.column_stack([first, 30 + first // 10 * 3 + rng.integers(3, size=200)]), np.ones(200)
    )
    assert fixed.rank == np.linalg.matrix_rank(fixed.indicators.toarray()) == 30 + 9 - 3


def test_absorbing_needs_a_numeric_target_and_something_left_to_fit():
    with pytest.raises(core.InputError, match="absorb needs least squares"):
        core.diagnose(panel().eval("y = y > 0"), "y", absorb=["unit"])
    with pytest.raises(core.InputError, match="No feature varies within unit"):
        core.diagnose(panel().eval("x = unit / 3"), "y", features=["x"], absorb=["unit"])
