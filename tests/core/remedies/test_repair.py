import json
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd
import pytest

import core
from core.diagnosis import repair
from core.evidence import Plot
from core.pipeline import run_spec
from core.remedies import repair as module
from core.search import additions
from core.search.search import search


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


def search_by(monkeypatch, search):
    monkeypatch.setattr(additions, "_found", cache(lambda _: {}))
    for user in (module, additions):
        monkeypatch.setattr(user, "search", search)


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
    assert json.loads(json.dumps(better.to_dict()))["repair"]["steps"] == list(better.repair.steps)


def test_the_scores_are_those_of_the_proof_in_every_place(mended, tmp_path):
    run, better = mended
    honest = pytest.approx(better.repair.proof.after)
    assert better.validation.scores["rmse"] == better.to_dict()["validation"]["rmse"] == honest
    later = core.diagnose(run.dataset, **better.spec.revise(errors="hc3").model_dump())
    assert later.validation.scores["rmse"] == honest
    assert "flatter" not in json.dumps(later.to_dict())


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
    search_by(monkeypatch, lambda c, *rest: seen.append(c) or search(c, *rest))
    assert module.repaired(run).repair.proof.rows == len(run.rows.scored)
    assert len(seen) == 6
    for fold, cases in enumerate(seen[1:]):
        scored = run.scored.column("block")[run.rows.folds == fold]
        assert not set(scored) & set(cases.column("block"))
        assert option == "groups" or cases.column("block").max() < scored.min()


def test_a_search_that_does_harm_is_not_applied(monkeypatch):
    frame, rng = table(60)
    run = core.diagnose(frame.assign(y=frame.x0 + rng.normal(size=60)), "y")
    wiggly = dict.fromkeys(run.spec.features, 8)
    search_by(monkeypatch, lambda cases, *_: cases.spec.revise(splines=wiggly))
    same = repair(run)
    assert (same.spec, same.repair.steps) == (run.spec, ())
    assert "no gain" in same.repair.headline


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


def surfaces(rows, seed=0):
    frame, rng = table(rows, seed)
    frame["kind"] = rng.choice(["a", "b"], rows)
    by_level = np.where(frame.kind == "a", 1.5, -1) * np.cos(2 * frame.x0)
    truth = by_level + 1.5 * np.abs(frame.x1) * np.tanh(2 * frame.x2)
    return frame.assign(y=truth + rng.normal(0, 0.5, rows))


def test_curves_by_level_and_products_of_curves_are_learned_saved_and_checked(tmp_path):
    better = repair(core.diagnose(surfaces(1_000), "y"))
    assert {("x0", "kind"), ("x1", "x2")} <= set(better.spec.smooths)
    fresh = surfaces(5_000, seed=1)
    predicted = better.predict(fresh).prediction
    error = np.sqrt(np.mean((predicted - fresh.y) ** 2))
    assert error < 0.6
    assert better.validation.scores["rmse"] == pytest.approx(error, rel=0.1)
    [plain] = [each for each in better.comparison.candidates if each.model == "ols"]
    assert plain.loss == pytest.approx(better.validation.scores["rmse"])
    better.save(tmp_path / "model.json")
    again = core.load_model(tmp_path / "model.json").predict(fresh).prediction
    np.testing.assert_allclose(again, predicted)


def test_a_searched_score_shows_no_skill_on_noise(monkeypatch):
    def luckiest(cases, *_):
        frame = cases.dataset.frame.iloc[cases.positions]
        pairs = combinations(cases.features, 2)
        best = sorted(pairs, key=lambda p: -abs(frame.y.corr(frame[p[0]] * frame[p[1]])))
        return cases.spec.revise(interactions=best[:8])

    search_by(monkeypatch, luckiest)
    frame, rng = table(200, columns=20)
    run = core.diagnose(frame.assign(y=rng.normal(size=200)), "y")
    chosen = luckiest(run.cases)
    searched = chosen.revise(searched=additions.additions(run.spec, chosen))
    flattered, honest = (run_spec(run.dataset, s).validation.scores for s in (chosen, searched))
    assert flattered["rmse"] < run.validation.scores["rmse"] < honest["rmse"]


def test_it_mends_what_it_can_and_says_what_remains():
    frame, rng = table(600)
    frame["y"] = frame.x0 + frame.x2 + np.exp(0.6 * frame.x1) * rng.normal(size=600)
    frame["twin"] = frame.x2 + rng.normal(0, 0.01, 600)
    run = core.diagnose(frame, "y", focus="x0")
    assert run.finding("funnel").status == "problem"
    better = repair(run)
    assert better.spec.reweighting == "spread"
    assert "funnel" not in better.repair.remaining
    assert "collinearity" in better.repair.remaining  # a penalty would shrink the focus
    assert "Still a problem: collinearity" in better.repair.headline
