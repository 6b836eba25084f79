"""By default, a run allows for groups, copies, time and weights, and says so."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from pytest import approx

import core
from benchmarks import coverage, planted
from core.archive import pack, unpack
from core.crosscheck.compare import cross_check
from core.effects.coefficients import with_classical_errors
from core.pipeline import run_spec
from core.remedies.proof import prove
from tests import reference
from tests.fits import untried_run


def table(name):
    return core.read_table(reference.path(name))


def given(name):
    return core.read_table(reference.case(f"{name}.csv"))


def term(run, name):
    return next(c for c in run.coefficients if c.term == name)


def labels(run):
    return " ".join(r.label for f in run.findings for r in f.remedies)


def test_a_code_in_a_panel_becomes_the_groups_and_that_can_be_undone():
    run = core.diagnose(table("models/petersen").frame.sort_values("year"), "y")
    assert (run.spec.groups, run.spec.features, run.errors.kind) == (
        "firm",
        ("year", "x"),
        "cluster",
    )
    assert term(run, "x").se_cluster == approx(0.0506, abs=5e-5)
    assert run.finding("clustering").columns == ("firm",)
    assert run.to_dict()["errors"]["kind"] == unpack(pack(run), run.dataset).errors.kind
    assert term(with_classical_errors(run), "x").high == approx(1.0351 + 1.96 * 0.0286, abs=1e-3)
    assert (
        run_spec(run.dataset, run.spec).to_dict()["coefficients"] == run.to_dict()["coefficients"]
    )

    undone = run_spec(run.dataset, run.dependence.without)
    assert (undone.spec.groups, undone.dependence) == (None, None)
    assert "firm" in undone.spec.features and undone.finding("clustering").status == "problem"


def test_a_reversal_between_states_is_explained_and_not_undone():
    run = core.diagnose(table("models/road_deaths"), "deaths", features=["beertax", "state"])
    assert term(run, "beertax").p_value == approx(0.0611, abs=1e-4)
    flip = run.finding("sign_flip")
    assert (flip.status, flip.remedies) == (
        "note",
        (),
    ) and "between values of state" in flip.meaning
    assert "Drop beertax" not in labels(run) and "within state" in run.validation.scheme
    assert np.isnan(run.coefficients[-1].p_value)
    assert [r.spec.order_by for r in run.finding("autocorrelation").remedies] == ["year"]


def test_days_are_time_within_subjects():
    run = untried_run(table("models/sleep"), "Reaction")
    assert run.spec.groups == "Subject" and "out-of-time" not in labels(run)
    assert "order of Days within Subject" in run.finding("autocorrelation").headline


def test_groups_and_a_time_order_work_together():
    run = untried_run(table("models/petersen"), "y", groups="firm", order_by="year")
    assert run.errors.kind == "cluster" and "out of time by year" in run.validation.scheme
    assert any("later rows of known values of firm" in note for note in run.notes)
    assert run.finding("autocorrelation").status == "ok"


def test_codes_are_not_slopes():
    run = untried_run(table("traps/chicks"), "weight")
    assert [c.term for c in run.coefficients[1:]] == ["Time", "Diet=2", "Diet=3", "Diet=4"]
    assert run.predict(run.dataset.frame).prediction.to_numpy() == approx(run.rows.fitted)
    assert cross_check(run).passed


@pytest.mark.parametrize("as_text", [False, True])
def test_a_measurement_of_the_groups_stays_a_feature(as_text):
    rng = np.random.default_rng(0)
    code, size = rng.permutation(np.arange(30).repeat(12)), rng.integers(100, 900, 30)
    y = size[code] / 200 + rng.normal(size=30)[code] + rng.normal(size=360)
    frame = pd.DataFrame({"size": size[code], "k": code + 1, "y": y})
    run = untried_run(frame.assign(k="u" + frame.k.astype(str)) if as_text else frame, "y")
    assert (run.spec.groups, run.spec.features) == ("k", ("size",))


def test_a_curve_in_whole_numbers_is_no_grouping():
    rng = np.random.default_rng(0)
    age = rng.integers(18, 80, 3_000)
    run = untried_run(pd.DataFrame({"a": age, "y": np.sin(age / 9) + rng.normal(size=3_000)}), "y")
    assert (run.spec.groups, run.finding("curvature").status) == (None, "problem")


def test_rows_without_a_group_are_kept():
    frame = planted.make("gaussian", 200, 0)[0].assign(
        g=np.where(np.arange(200) % 9, np.arange(200) // 5, np.nan)
    )
    assert untried_run(frame, "y", groups="g").rows.used == 200


@pytest.mark.parametrize("as_text", [False, True])
def test_repeated_patients_show_no_skill_and_get_no_repair(as_text):
    frame = given("repeat-patients").frame
    if as_text:
        frame = frame.assign(patient_id="p" + frame.patient_id.astype(str)).rename(
            columns={"patient_id": "who"}
        )
    run = core.diagnose(frame, "sick")
    assert run.validation.scores["auc"] < 0.55
    assert core.repair(run).repair.steps == ()


def test_copies_are_named_and_share_a_fold():
    frame = given("duplicate-rows").frame.assign(id=np.arange(160))
    run = core.diagnose(frame, "y")
    found = run.finding("duplicates")
    assert (found.status, len(found.rows)) == ("problem", 120)
    assert pd.Series(run.rows.folds).groupby(frame.v0 + frame.y).nunique().max() == 1
    assert run.validation.scores["r_squared"] < 0.05 and core.repair(run).repair.steps == ()
    once = run_spec(run.dataset, found.remedies[0].spec)
    assert term(run, "v0").se_cr2 == approx(term(once, "v0").se, rel=0.35)


@pytest.mark.parametrize(("name", "target"), [("models/satisfaction", "Sat"), ("biopsy", "class")])
def test_rows_that_repeat_by_nature_are_left_alone(name, target):
    run = untried_run(table(name), target)
    assert run.dataset.frame.duplicated().sum() > 100
    assert (run.finding("duplicates").status, run.dependence) == ("ok", None)


def test_a_date_orders_shuffled_rows():
    run = untried_run(table("traps/economy_shuffled"), "unemploy")
    assert (run.spec.order_by, run.errors.kind) == ("date", "newey_west")
    assert run.validation.scores["r_squared"] == approx(-0.46, abs=0.01)
    drift = run.finding("autocorrelation")
    assert drift.status == "problem" and "already allow" in drift.meaning


def test_two_trends_are_a_problem_that_no_curve_explains():
    run = untried_run(table("traps/prices_population"), "cpi")
    assert [f.check for f in run.findings if f.status == "problem"] == ["autocorrelation"]
    assert "wander" in run.finding("autocorrelation").headline and "wander" in run.errors.text


def test_series_stacked_by_unit_are_not_validated_down_the_file():
    x, errors = np.random.default_rng(0).normal(size=(2, 3, 80)).cumsum(axis=2).reshape(2, -1)
    frame = pd.DataFrame({"land": np.repeat(list("abc"), 80), "x": x, "y": x + errors})
    run = untried_run(frame, "y")
    assert not run.spec.out_of_time and "out-of-time" not in labels(run)
    assert run.errors.kind == "newey_west"


def test_a_funnel_gets_hc3_and_stays_a_problem():
    run = untried_run(planted.make("bow_tie", 400, 0)[0], "y")
    funnel = run.finding("funnel")
    assert (run.errors.kind, funnel.status) == (
        "hc3",
        "problem",
    ) and "already allow" in funnel.meaning
    assert untried_run(planted.make("gaussian", 400, 0)[0], "y").errors.kind == "classical"


@pytest.mark.slow
@pytest.mark.parametrize("kind", list(coverage.KINDS)[1:6:2])
def test_default_intervals_hold_where_classical_ones_do_not(kind):
    held = pd.DataFrame(coverage.judge(kind, seed, False) for seed in range(40)).mean(
        numeric_only=True
    )
    assert held.held >= 0.85 and held.held > held.classical


def test_frequencies_give_what_the_expanded_rows_give():
    counts = table("traps/titanic_counts").frame
    run = core.diagnose(counts, "Survived", weights="Freq")
    people = core.diagnose(
        counts.loc[counts.index.repeat(counts.Freq)].drop(columns="Freq"),
        "Survived",
        errors="classical",
    )
    assert run.spec.weight_kind == "frequency" and run.to_dict()["rows"] == {"read": 32, "used": 24}
    assert run.validation.scores == approx(people.validation.scores)
    assert [c.p_value for c in run.coefficients] == approx([c.p_value for c in people.coefficients])
    other = run_spec(run.dataset, run.spec.revise(seed=1))
    assert prove(run, other).after == approx(other.validation.scores["log_loss"])


def test_frequencies_too_large_to_write_out_still_count_as_rows(monkeypatch):
    frame = planted.make("bow_tie", 100, 0)[0].assign(n=np.arange(100) % 7 + 1)
    options = {"weights": "n", "weight_kind": "frequency", "errors": "hc3"}
    expanded = untried_run(frame, "y", **options)
    monkeypatch.setattr("core.data.weights.MAX_ROWS", 150)
    pieces = untried_run(frame, "y", **options)
    assert len(pieces.rows.positions) < 250 < len(expanded.rows.positions)
    for field in ("se", "se_hc3", "p_value"):
        assert [getattr(c, field) for c in pieces.coefficients] == approx(
            [getattr(c, field) for c in expanded.coefficients]
        )
    assert pieces.statistics.log_likelihood == approx(expanded.statistics.log_likelihood)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_scale_of_survey_weights_does_not_matter(classes):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=500), "y": rng.choice(list("abc")[:classes], 500)})
    weights = np.append(1, rng.integers(800, 9_000, 499))
    large, small = (
        untried_run(frame.assign(w=w), "y", weights="w") for w in (weights, weights / 4_321)
    )
    assert (large.spec.weight_kind, large.errors.kind) == ("sampling", "hc3")
    assert (
        term(large, "x").p_value == approx(term(small, "x").p_value)
        and term(large, "x").p_value > 0.01
    )
    assert 1.05 < term(large, "x").se_hc3 / term(large, "x").se < 1.25


def test_side_columns_leave_the_treatment_alone():
    run = core.diagnose(table("traps/trial"), "outcome")
    treatment = run.coefficients[-1]
    assert (treatment.estimate, treatment.se) == approx((-0.88, 0.28), abs=0.005)
    doubted = run.predict(run.dataset.frame).note.str.contains("separated")
    assert set(np.flatnonzero(doubted) + 1) == set(run.finding("separation").rows)
    assert cross_check(run).passed


def test_a_rare_level_leaves_the_rest_of_a_softmax_alone():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"x": rng.normal(size=300), "g": ["u"] * 297 + ["v"] * 3})
    frame["y"] = np.where(
        frame.g == "v",
        "b",
        np.array(list("abc"))[np.digitize(frame.x + rng.logistic(size=300), [-1, 1])],
    )
    run, rest = untried_run(frame, "y"), untried_run(frame[:297], "y")
    assert (term(run, "x").estimate, term(run, "x").se) == approx(
        (term(rest, "x").estimate, term(rest, "x").se), rel=1e-4
    )
    assert term(run, "g=v").flag == "diverges"


def test_a_wide_table_gets_the_best_penalty_and_selection_frequencies():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(100, 400))).add_prefix("x")
    run = untried_run(frame.assign(y=2 * frame.iloc[:, :5].sum(axis=1) + rng.normal(size=100)), "y")
    assert run.spec.model != "ridge" and run.validation.scores["r_squared"] > 0.85
    assert set(run.finding("unstable_selection").columns) == set(frame.columns[:5])
    assert max(c.selection_frequency for c in run.coefficients[6:]) < 0.5


def test_a_sum_of_more_columns_than_rows_is_no_leak():
    assert (
        untried_run(table("traps/spectra"), "fat", penalty=0.01).finding("leakage").status == "ok"
    )


def test_terms_chosen_on_these_rows_have_no_p_values():
    frame = planted.make("u_shape", 400, 0)[0]
    screened = core.diagnose(
        frame.join(pd.DataFrame(np.random.default_rng(0).normal(size=(400, 30))).add_prefix("n")),
        "y",
        screen=True,
    )
    assert all(c.flag == "selected" and np.isnan(c.p_value) for c in screened.coefficients[1:])
    repaired = core.repair(core.diagnose(frame, "y"))
    untested = {c.column for c in repaired.coefficients if np.isnan(c.p_value)}
    assert untested == set(repaired.spec.splines) and cross_check(repaired).passed


@pytest.mark.parametrize(
    ("column", "fault"), [("noise", "unrelated"), ("high", "too high"), ("reversed", "wrong way")]
)
def test_bad_numeric_scores_are_problems(column, fault):
    found = untried_run(given("bad-scores"), "y", scores=column).finding("miscalibration")
    assert found.status == "problem" and fault in found.headline


@pytest.mark.parametrize("seed", range(4))
def test_exact_scores_are_no_problem(seed):
    rng = np.random.default_rng(seed)
    eta = rng.normal(-2, 1.5, 10_000)
    p = 1 / (1 + np.exp(-eta))
    for frame in (
        {"y": rng.random(len(p)) < p, "p": p},
        {"y": eta + rng.normal(size=len(p)), "p": eta},
    ):
        run = untried_run(pd.DataFrame(frame), "y", scores="p")
        assert [f.check for f in run.findings if f.status in ("problem", "error")] == []


def patients(rng, visits=6):
    frame = (
        pd.DataFrame(rng.normal(size=(50, 8)).round(3))
        .add_prefix("v")
        .assign(y=rng.random(50) < 0.5)
    )
    return (
        frame.loc[frame.index.repeat(visits)]
        .assign(visit=np.arange(50 * visits) % visits)
        .sample(frac=1, random_state=0)
    )


def test_patients_without_an_id_are_found_by_their_measurements():
    run = core.diagnose(patients(np.random.default_rng(0)), "y")
    assert run.spec.groups in run.spec.features and core.repair(run).repair.steps == ()


def test_a_whole_number_measurement_stays_beside_an_id():
    rng = np.random.default_rng(3)
    code, age = np.arange(40).repeat(10), rng.integers(20, 80, 40)
    y = (age / 20 + rng.logistic(size=40) > 2.5)[code]
    run = untried_run(
        pd.DataFrame({"patient_id": code, "age": age[code], "x": rng.normal(size=400), "y": y}), "y"
    )
    assert (run.spec.features, run.errors.kind) == (("age", "x"), "cr2")


def test_a_few_series_sorted_by_time_are_judged_within_each():
    run = untried_run(coverage.make("Four drifting series", 0, binary=False)[0], "y")
    assert "order of t within land" in run.finding("autocorrelation").headline
    assert run.errors.kind == "newey_west"


def test_shocks_by_firm_and_by_year_get_two_way_errors():
    frame = coverage.make("Shocks by firm and by year", 1, binary=False)[0]
    x = term(run := core.diagnose(frame, "y"), "x")
    X, both = sm.add_constant(frame[list(run.spec.features)]), frame[["firm", "year"]].to_numpy()
    known = sm.OLS(frame.y, X).fit(cov_type="cluster", cov_kwds={"groups": both})
    assert run.errors.kind == "two_way" and x.se_two_way == approx(known.bse.x, rel=0.15)
    assert run.finding("curvature").status != "problem" and cross_check(run).passed


@pytest.mark.parametrize("nested", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_of_two_crossing_groupings_the_one_that_covers_the_other_is_taken(seed, nested):
    """`x` has the same design effect by batch and by block, and `z` a far larger one by block."""
    rng = np.random.default_rng(seed)
    firm, batch = np.divmod(np.arange(40 * 240), 240)
    x, e = (rng.normal(size=240)[batch] + rng.normal(size=len(batch)) for _ in range(2))
    block = np.where(nested or rng.random(len(batch)) > 0.01, batch, batch[::-1]) // 10
    z, shock = (rng.normal(size=24)[block] for _ in range(2))
    y = x + z + e + shock + rng.normal(size=40)[firm]
    frame = pd.DataFrame({"firm": firm, "batch_id": batch, "block_id": block, "x": x, "z": z})
    run = untried_run(frame.assign(y=y), "y", groups="firm", features=["x", "z"])
    assert run.errors.crossed == "block_id"
    assert not nested or run.finding("clustering").status == "note"


def test_shocks_by_date_are_groups_and_periods_are_time():
    rng = np.random.default_rng(0)
    day = np.arange(40).repeat(10)
    x, y = rng.normal(size=(2, 40))[:, day] + rng.normal(size=(2, 400))
    run = untried_run(pd.DataFrame({"date": pd.to_datetime(day, unit="D"), "x": x, "y": y}), "y")
    assert (run.spec.groups, run.spec.order_by) == ("date", None)
    x, y = rng.normal(size=(2, 120)).cumsum(axis=1)
    months = [f"{1990 + k // 12}M{k % 12 + 1}" for k in range(120)]
    run = untried_run(
        pd.DataFrame({"when": months, "x": x, "y": y}).sample(frac=1, random_state=0), "y"
    )
    assert run.spec.order_by == "when"
