"""A remedy is tried before it is offered, and serves the analyst's question."""

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import core
from benchmarks.planted import make
from core.data.samples import SAMPLES
from core.pipeline import run_spec
from core.remedies import trials
from tests import reference


def of_reference(name, target, **options):
    return core.diagnose(core.read_table(reference.path(name)), target, **options)


def applied(run, remedy):
    return run_spec(run.dataset, remedy.spec)


def offered(run):
    return [(finding, remedy) for finding in run.findings for remedy in finding.remedies]


def twins(rows=200):
    rng = np.random.default_rng(3)
    area, age = rng.normal(120, 35, rows), rng.normal(size=rows)
    feet = area * 10.76 + rng.normal(0, 5, rows)
    y = 2 * area - 10 * age + rng.normal(0, 30, rows)
    return pd.DataFrame({"metres": area, "feet": feet, "age": age, "y": y})


@pytest.mark.parametrize(
    ("name", "target"), [("airquality", "Ozone"), ("houses", "price"), ("hmda", "deny")]
)
def test_every_trial_tells_what_applying_its_remedy_does(name, target):
    run = of_reference(name, target)
    assert offered(run)
    for finding, remedy in offered(run):
        after, trial = applied(run, remedy), remedy.trial
        assert trial.clears == (after.finding(finding.check).status == "ok")
        assert trial.clears == trial.summary.startswith("Clears this")
        fresh = {f.check for f in after.findings if f.status == "problem"}
        fresh -= {f.check for f in run.findings if f.status == "problem"}
        assert {new.check for new in trial.new_findings if new.status == "problem"} == fresh
        assert trial.proof.after < 1.1 * trial.proof.before
    for finding in run.to_dict()["findings"]:
        advised = [remedy["trial"]["advised"] for remedy in finding["remedies"]]
        assert advised == sorted(advised, reverse=True)


def test_the_houses_funnel_is_mended_with_a_proven_gain():
    trial = of_reference("houses", "price").finding("funnel").remedies[0].trial
    assert trial.summary.startswith("Clears this, and predicts clearly better")
    assert (trial.proof.before, trial.proof.after) == approx((15_600, 15_100), abs=150)


def test_a_remedy_that_multiplies_the_error_is_not_offered_however_wide_its_interval():
    funnel = core.diagnose(SAMPLES["engel"].load(), "foodexp").finding("funnel")
    assert "Model log(foodexp)" not in [remedy.label for remedy in funnel.remedies]
    assert any(why.startswith("Model log(foodexp): the error rises") for why in funnel.rejected)


def test_a_large_table_is_tried_on_a_sample(monkeypatch):
    monkeypatch.setattr(trials, "SAMPLE_ROWS", 400)
    trial = core.diagnose(make("u_shape", 1_000, 0)[0], "y").finding("curvature").remedies[0].trial
    assert trial.advised
    assert trial.proof.rows < 500


def test_ridge_offered_for_twins_steadies_them():
    table = twins()
    run = core.diagnose(table, "y")
    [ridge] = [r for r in run.finding("collinearity").remedies if r.spec.model == "ridge"]
    Z = ((table - table.mean()) / table.std(ddof=0)).drop(columns="y").to_numpy()
    draws = np.random.default_rng(0).integers(len(Z), size=(200, len(Z)))

    def swing(penalty):
        systems = ((Z[d].T @ Z[d] / len(Z), Z[d].T @ table.y.iloc[d] / len(Z)) for d in draws)
        return np.std([np.linalg.solve(g + penalty * np.eye(3), b)[0] for g, b in systems])

    assert ridge.trial.clears
    assert swing(ridge.spec.penalty) < swing(0) / 5


def test_no_remedy_drops_or_shrinks_the_focus_and_each_says_how_it_moves():
    run = core.diagnose(twins().eval("y = y + 30 * age**2"), "y", focus="feet")
    assert run.verdict.startswith("A rise of")
    assert offered(run)
    for _, remedy in offered(run):
        assert "feet" in remedy.spec.features
        assert not remedy.spec.penalty
        assert "The effect of feet goes from" in remedy.trial.summary


def test_counts_are_not_wrong_rows_but_a_slip_among_them_is():
    stays = of_reference("traps/hospital_stays", "hospital")
    assert stays.finding("influence").status != "problem"
    assert not any(r.spec.set_aside or r.spec.reweighting == "huber" for _, r in offered(stays))
    frame = stays.dataset.frame.copy()
    frame.loc[9, "hospital"] = 60
    found = core.diagnose(frame, "hospital").finding("influence")
    assert (found.status, found.rows) == ("problem", (10,))


@pytest.mark.parametrize("scale", [None, "log"])
def test_three_partial_sales_are_found_inside_a_long_tail(scale):
    table = core.read_table(reference.path("traps/ames"))
    run = run_spec(table, core.ModelSpec(target="price", target_transform=scale))
    found = run.finding("influence")
    assert (found.status, sorted(found.rows)) == ("problem", [1499, 2181, 2182])
    assert run.finding("interaction").columns[:2] != ("area", "Neighborhood")


def test_wrong_rows_that_mask_each_other_may_be_set_aside():
    found = core.diagnose(make("masked_rows", 100, 0)[0], "y").finding("influence")
    assert found.remedies[0].spec.set_aside == tuple(sorted(found.rows))
    assert found.remedies[0].trial.advised


def test_a_penalty_is_tuned_again_on_a_new_scale():
    run = of_reference("airquality", "Ozone", model="lasso", penalty=1.19)
    log = next(remedy for _, remedy in offered(run) if remedy.spec.target_transform)
    assert all(each.estimate for each in applied(run, log).coefficients)


@pytest.mark.parametrize("code", [-999, 9999, -1, 99])
def test_a_missing_value_code_is_named_and_never_bent_through(code):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.uniform(5, 30, 200).round(1), "z": rng.normal(size=200)})
    frame["y"] = 2 * frame.x + frame.z + rng.normal(0, 3, 200)
    frame.loc[:19, "x"] = code
    run = core.diagnose(frame, "y")
    assert [f.check for f in run.findings if f.status == "problem"] == ["missing_codes"]
    declared = applied(run, run.finding("missing_codes").remedies[0])
    assert (declared.rows.used, declared.coefficients[1].estimate) == (180, approx(2, abs=0.1))
    repaired = core.repair(run).spec
    assert repaired.missing_in("x") == (str(code),)
    assert not repaired.splines
    assert not repaired.smooths


def test_eight_cylinders_are_no_code():
    rng = np.random.default_rng(0)
    cylinders = rng.choice([3, 4, 5, 6, 8], 300)
    frame = pd.DataFrame({"cylinders": cylinders, "y": 100 / cylinders + rng.normal(size=300)})
    assert core.diagnose(frame, "y").finding("missing_codes").status == "ok"


def test_a_column_that_varies_only_by_rounding_is_constant():
    table = twins().drop(columns="feet")
    parts = np.random.default_rng(0).dirichlet(np.ones(5), len(table))
    run = core.diagnose(table.assign(total=parts.sum(axis=1)), "y")
    assert np.ptp(parts.sum(axis=1)) > 0
    assert "Not used (constant): total." in run.notes


def dosed(effect, rows=300):
    rng = np.random.default_rng(0)
    severity = rng.normal(size=rows)
    dose, age = severity + 0.25 * rng.normal(size=rows), rng.normal(size=rows)
    y = effect * dose + (0.55 - effect) * severity + 0.5 * age + rng.normal(size=rows)
    return pd.DataFrame({"severity": severity, "dose": dose, "age": age, "y": y})


def test_the_confounder_of_the_effect_of_interest_is_not_dropped():
    run = core.diagnose(dosed(0), "y", focus="dose")
    assert all("severity" in remedy.spec.features for _, remedy in offered(run))
    assert "must allow for severity" in " ".join(run.finding("collinearity").rejected)


def test_no_remedy_wipes_out_a_firm_estimate():
    finding = core.diagnose(dosed(-1.2), "y").finding("collinearity")
    assert finding.rejected
    assert not finding.remedies


def test_an_effect_that_other_columns_determine_is_not_given_as_zero():
    frame = dosed(0).assign(ward=np.arange(300) % 30, treated=np.arange(300) % 2)
    run = core.diagnose(frame, "y", absorb="ward", focus="treated")
    assert run.verdict.startswith("The effect of treated cannot be estimated")


def test_intervals_beside_a_smooth_allow_for_not_knowing_it():
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, 300)
    t, y = 2 * np.sin(x) + rng.normal(0, 0.5, 300), 3 * np.sin(x) + rng.normal(size=300)
    run = core.diagnose(pd.DataFrame({"x": x, "t": t, "y": y}), "y", smooths=["x"], focus="t")
    # With the curve taken out, t has an SD of 0.5 and the errors one of 1.
    assert run.effects[0].se == approx(1 / (0.5 * np.sqrt(300)), rel=0.25)


def test_a_few_named_wards_do_not_hide_their_treatment():
    ward = np.arange(6).repeat(50)
    frame = dosed(0)[["age", "y"]].assign(ward=[f"w{k}" for k in ward], treated=ward % 2)
    run = core.diagnose(frame.eval("y = y + 2 * treated"), "y", focus="treated")
    assert (run.spec.groups, run.errors.kind) == ("ward", "cr2")
    assert run.effects[0].low < 2 < run.effects[0].high
