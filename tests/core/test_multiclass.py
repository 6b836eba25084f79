import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier

import core
from core.checks.weak_signal.measure import has_signal
from core.data.generated import Recipe, generate
from core.metrics.classes import class_counts
from core.studies.classifiers import classifier_study
from core.studies.projection.study import projection_study
from tests import reference
from tests.fits import fit_of, untried_run


def diagnose(name, **options):
    known = reference.values(name)
    table = core.read_table(reference.path(name))
    return untried_run(table, known["target"], positive=known["positive_class"], **options), known[
        "reference"
    ]


@pytest.fixture(scope="module")
def womenlf():
    return diagnose("womenlf")


def test_softmax_matches_r(womenlf):
    run, known = womenlf
    result = json.loads(json.dumps(run.to_dict(), allow_nan=False))
    found = {}
    for row in result["coefficients"]:
        found.setdefault(row["class"], {})[row["term"]] = row["estimate"]
    assert found == {k: approx(v, rel=1e-5) for k, v in known["coefficients"].items()}
    assert result["statistics"]["log_likelihood"] == approx(known["log_likelihood"])
    assert "parttime" in run.finding("imbalance").headline


def test_separable_classes_mean_ridge_and_no_diverging_estimates():
    default, _ = diagnose("iris", fold_count=3)
    assert default.spec.fallback and "setosa" in default.finding("separation").headline
    plain, known = diagnose("iris", model="softmax", fold_count=3)
    assert np.isnan([c.estimate for c in plain.coefficients]).all()
    assert plain.statistics.log_likelihood == approx(known["log_likelihood_newton"], abs=1e-4)


@pytest.mark.parametrize("name", ["iris", "womenlf", "watermelon_3a"])
def test_lda_matches_r(name):
    run, known = diagnose(name, model="lda", fold_count=3)
    frame, lda = run.dataset.frame, known["lda"]
    assert run.statistics.proportion_of_trace == approx(lda["proportion_of_trace"])
    actual, predicted = (
        pd.Index(lda["classes"]).get_indexer(labels)
        for labels in (frame[run.spec.target], run.predict(frame).prediction)
    )
    assert class_counts(actual, predicted, len(lda["classes"])).matrix.tolist() == lda["confusion"]
    if "direction_unit" in lda:
        slopes = run.predictor.coefficients
        assert slopes / np.linalg.norm(slopes) == approx(list(lda["direction_unit"].values()))


def test_one_vs_rest_matches_scikit_learn():
    run, _ = diagnose("womenlf", model="ovr", fold_count=3)
    X, y = run.predictor.design.matrix(run.dataset.frame, run.rows.positions)[:], run.rows.outcome
    theirs = OneVsRestClassifier(LogisticRegression(C=np.inf, solver="newton-cholesky", tol=1e-10))
    ours = run.predict(run.dataset).filter(like="probability_").to_numpy()
    assert ours == approx(theirs.fit(X, y).predict_proba(X), abs=1e-6)
    assert "One-vs-rest" in run.finding("imbalance").meaning


def test_the_studies_cover_every_classifier(womenlf):
    run, _ = womenlf
    table, code = classifier_study(run).evidence
    assert [row[5] for row in table.rows[:5]] == [1, 3, 3, 3, 1]
    assert len(set(map(tuple, code.values))) == 3 and "2 places" in code.title
    assert "96% and 4.1% of the trace" in projection_study(run).headline


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([f"c{i % 200}" for i in range(600)], "200 different labels"),
        (["a", "b"] * 299 + ["a", "c"], "only one has y = c"),
    ],
)
def test_unusable_classes_are_named(labels, message):
    with pytest.raises(core.InputError, match=message):
        core.diagnose(pd.DataFrame({"x": np.sin(np.arange(600)), "y": labels}), "y")


@pytest.mark.parametrize("share", [None, 0.2])
def test_a_generated_table_has_its_stated_truth(share):
    made = generate(Recipe(rows=4_000, noise=2, class_share=share))
    for c in core.diagnose(made.frame, "y").coefficients:
        assert abs(c.estimate - made.truth[c.term]) < 3.5 * c.se
    assert share is None or made.frame.y.mean() == approx(share, abs=0.02)


@pytest.mark.parametrize(
    ("fault", "check"),
    {
        "funnel": "funnel",
        "curve": "curvature",
        "interaction": "interaction",
        "wrong_row": "influence",
        "twins": "collinearity",
        "drift": "autocorrelation",
    }.items(),
)
def test_a_planted_fault_is_found(fault, check):
    assert (
        core.diagnose(generate(Recipe(fault=fault)).frame, "y").finding(check).status == "problem"
    )


def test_noise_is_a_weak_signal_and_ridge_handles_separation():
    rng = np.random.default_rng(0)
    noise = pd.DataFrame(rng.normal(size=(600, 3))).assign(y=rng.choice(list("abc"), 600))
    assert core.diagnose(noise, "y").finding("weak_signal").status == "problem"
    run, _ = diagnose("iris", fold_count=3)
    (remedy,) = run.finding("separation").remedies
    assert (
        core.diagnose(run.dataset, **remedy.spec.model_dump()).finding("separation").status
        == "note"
    )


def graded(rows, columns):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")
    grade = np.digitize(2 * frame.iloc[:, -1] + rng.logistic(size=rows), [-1, 1])
    return frame.assign(y=np.array(list("abc"))[grade])


def test_screening_keeps_the_column_that_tells_the_classes_apart():
    terms = fit_of(graded(150, 8), screen=True, fold_count=3).design.terms
    assert "x7" in terms and len(terms) < 8


def test_classifiers_can_be_compared_without_an_intercept():
    table, _ = classifier_study(core.diagnose(graded(90, 2), "y", intercept=False)).evidence
    assert [row[0] for row in table.rows][-1] == "Output codes (ECOC)"


def test_a_sample_shows_a_signal_in_the_last_class(monkeypatch):
    frame = graded(900, 2)
    frame["y"] = frame.y.where(frame.y == "c", np.resize(["a", "b"], 900))
    for limit in ("JOINT_ROWS", "RANKED_CELLS", "MIN_RANKED_ROWS"):
        monkeypatch.setattr(f"core.checks.weak_signal.measure.{limit}", 300)
    assert has_signal(fit_of(frame))


@pytest.mark.parametrize("model", ["ovr", "ovo", "ecoc", "lda"])
def test_the_comparison_does_not_depend_on_the_classifier_in_use(womenlf, model):
    theirs, own = (
        run.comparison.candidates for run, _ in (diagnose("womenlf", model=model), womenlf)
    )
    assert [c.loss for c in theirs] == approx([c.loss for c in own])
