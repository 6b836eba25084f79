import json

import numpy as np
import pandas as pd
import pytest

import core
from core.diagnosis import repair
from core.evidence import Plot
from core.remedies import repair as module
from core.wording import number


def table(rows, seed=0, columns=4):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(rng.normal(size=(rows, columns))).rename(columns=lambda j: f"x{j}")
    return frame, rng


def curved(rows=400, seed=0):
    frame, rng = table(rows, seed)
    signal = frame.x0**2 + frame.x1 * frame.x2 + frame.x3
    return frame.assign(y=signal + rng.normal(0, 0.5, rows))


def multiplicative(rows=500, seed=0):
    frame, rng = table(rows, seed)
    frame["x0"] = np.exp(frame.x0)
    signal = 3 + 0.5 * np.log(frame.x0) + 0.5 * frame.x1 + 0.4 * frame.x2
    return frame.assign(y=np.exp(signal + rng.normal(0, 0.2, rows)))


@pytest.fixture(scope="module")
def mended():
    run = core.diagnose(curved(), "y")
    return run, repair(run)


@pytest.fixture(scope="module")
def rescaled():
    return repair(core.diagnose(multiplicative(), "y"))


def test_finds_the_planted_curve_and_product_and_nothing_else(mended):
    run, better = mended
    assert (set(better.spec.splines), better.spec.interactions) == ({"x0"}, (("x1", "x2"),))
    assert (better.spec.features, better.spec.model) == (run.spec.features, "ols")
    assert np.array_equal(better.rows.positions, run.rows.positions)
    assert [plot.x_label for plot in better.repair.evidence] == ["x0", "x1", "x2"]
    assert "flattered" in better.notes[-1]
    assert json.loads(json.dumps(better.to_dict()))["repair"]["steps"] == list(better.repair.steps)


def test_no_verdict_passes_off_a_searched_score_as_unseen(mended):
    run, better = mended
    assert f"RMSE {number(better.repair.proof.after, 4)}," in better.verdict
    later = core.diagnose(run.dataset, **better.spec.revise(errors="hc3").model_dump())
    assert "An earlier repair flatters that figure" in as_child_of(later, better).verdict
    assert as_child_of(later, run) is later


def test_the_proof_agrees_with_fresh_rows(mended):
    run, better = mended
    fresh = curved(5000, seed=1)
    error = np.sqrt(np.mean((better.predict(fresh).prediction - fresh.y) ** 2))
    assert better.repair.proof.after == pytest.approx(error, rel=0.15)
    assert better.repair.proof.before == pytest.approx(run.validation.scores["rmse"])


def test_the_effect_plot_follows_the_true_curve(mended):
    before, after = mended[1].repair.evidence[0].curves
    assert np.std(after.y - after.x**2) < 0.2 < np.std(before.y - before.x**2)


def test_a_multiplicative_table_takes_logs(rescaled):
    assert (rescaled.spec.target_transform, rescaled.spec.transforms) == ("log", {"x0": "log"})


@pytest.mark.parametrize("times", [3, 10, -10, 0])
def test_predictions_far_outside_the_range_stay_sane(mended, rescaled, times):
    frame = curved()
    plain, far = (run.predict(frame * times).prediction.to_numpy() for run in mended)
    assert np.abs(far).max() < np.abs(plain).max() + 5 * frame.y.max()
    frame = multiplicative()
    far = rescaled.predict(frame * times).prediction.to_numpy()
    assert ((far > 0) & (far < 4 * frame.y.max())).all()


def test_changed_columns_are_held_level(mended):
    rows = pd.DataFrame({"x0": [10, 30], "x1": [-10, -30], "x2": [10, 30], "x3": 0})
    near, far = mended[1].predict(rows).prediction
    assert near == pytest.approx(far)


def test_a_ceiling_below_the_target_is_refused():
    with pytest.raises(core.InputError, match="ceiling"):
        core.diagnose(multiplicative(), "y", target_transform="log", ceiling=1)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("binary", [False, True])
def test_a_healthy_model_is_left_alone(seed, binary):
    frame, rng = table(300, seed, columns=6)
    signal = frame.to_numpy() @ np.linspace(1, 0.3, 6)
    y = signal + rng.logistic(size=300) > 0 if binary else 20 + signal + rng.normal(size=300)
    run = core.diagnose(frame.assign(y=y), "y")
    same = repair(run)
    assert (same.spec, same.repair.steps, same.notes) == (run.spec, (), run.notes)
    assert "left as it is" in same.repair.headline


def test_two_classes_with_a_slope_for_each_level_and_empty_cells():
    frame, rng = table(600, columns=2)
    frame["kind"] = rng.choice(["a", "b", "c"], 600)
    frame["y"] = np.where(frame.kind == "a", -2, 2) * frame.x0 + rng.logistic(size=600) > 0
    frame.loc[::10, "x0"] = np.nan
    better = repair(core.diagnose(frame, "y", missing="impute"))
    assert (better.spec.interactions, better.spec.missing) == ((("x0", "kind"),), "impute")
    assert better.repair.proof.difference.high < 0
    assert better.repair.evidence[1].x_categories == ("a", "b", "c")


def test_many_idle_columns_get_a_lasso():
    frame, rng = table(80, columns=40)
    better = repair(core.diagnose(frame.assign(y=2 * frame.x0 + rng.normal(size=80)), "y"))
    assert better.spec.model == "lasso"
    assert isinstance(better.repair.evidence[0], Plot)


def test_the_analysts_settings_stay():
    options = {"powers": {"x0": 2}, "model": "ridge", "penalty": 0.01, "set_aside": (3,)}
    spec = repair(core.diagnose(curved(), "y", **options)).spec
    assert {name: getattr(spec, name) for name in options} == options
    assert (spec.splines, spec.interactions) == ({}, (("x1", "x2"),))


def test_a_curve_among_all_but_weightless_rows_is_ignored():
    frame, rng = table(600)
    heavy = np.arange(600) % 2 == 0
    frame["y"] = frame.x1 + np.where(heavy, 0, 3 * frame.x0**2) + rng.normal(size=600)
    assert repair(core.diagnose(frame, "y")).repair.steps
    frame["w"] = np.where(heavy, 1, 1e-6)
    assert not repair(core.diagnose(frame, "y", weights="w")).repair.steps


@pytest.mark.parametrize("option", ["groups", "order_by"])
def test_no_search_sees_the_groups_or_the_future_that_score_it(monkeypatch, option):
    frame = curved().assign(block=np.arange(400) // 10)
    run, seen = core.diagnose(frame, "y", **{option: "block"}), []
    search = module.search
    monkeypatch.setattr(module, "search", lambda c, *rest: seen.append(c) or search(c, *rest))
    assert repair(run).repair.proof.rows == len(run.rows.scored)
    assert len(seen) == 6
    for fold, cases in enumerate(seen[1:]):
        scored = run.scored.column("block")[run.rows.folds == fold]
        assert not set(scored) & set(cases.column("block"))
        assert option == "groups" or cases.column("block").max() < scored.min()


def test_a_search_that_does_harm_is_not_applied(monkeypatch):
    frame, rng = table(60)
    run = core.diagnose(frame.assign(y=frame.x0 + rng.normal(size=60)), "y")
    wiggly = dict.fromkeys(run.spec.features, 8)
    monkeypatch.setattr(module, "search", lambda cases, *_: cases.spec.revise(splines=wiggly))
    same = repair(run)
    assert (same.spec, same.repair.steps) == (run.spec, ())
    assert same.repair.proof.after > same.repair.proof.before


def test_a_big_table_is_proved_on_one_fold(monkeypatch, mended):
    monkeypatch.setattr(module, "BIG_TABLE", 400)
    proof = repair(mended[0]).repair.proof
    assert proof.rows == 80
    assert proof.difference.high < 0


def test_progress_is_frequent_and_can_cancel(mended):
    shares = []
    repair(mended[0], lambda share, _: shares.append(share))
    assert len(shares) > 20
    assert 0 <= min(shares) <= max(shares) <= 1
    assert np.diff(shares).max() < 0.1

    def cancel(share, step):
        raise TimeoutError

    with pytest.raises(TimeoutError):
        repair(mended[0], cancel)


def test_a_big_table_of_few_groups_is_proved_on_them_all(monkeypatch):
    monkeypatch.setattr(module, "BIG_TABLE", 400)
    run = core.diagnose(curved().assign(site=np.arange(400) % 4), "y", groups="site")
    proof = repair(run).repair.proof
    assert proof.rows == 400
    assert proof.difference.low < proof.difference.change < proof.difference.high < 0
