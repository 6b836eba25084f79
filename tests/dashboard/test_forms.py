"""The forms' specs, without a browser."""

from pytest import approx

import core
from dashboard.model_form import KEPT, ModelForm
from dashboard.threshold_form import ThresholdForm
from tests import reference


def run_of(name, target, **options):
    return core.diagnose(core.read_table(reference.path(name)), target, **options)


def test_the_mix_keeps_its_meaning_when_the_penalty_is_tuned_again():
    tuned = run_of("houses", "price", model="elastic_net", l1_ratio=0.2).predictor
    run = run_of("houses", "price", model="elastic_net", penalty=5.0, l1_ratio=tuned.l1_ratio)
    draft = {"kept": [name for name in KEPT if name != "penalty"]}
    assert ModelForm("", run.dataset, run, draft).spec().l1_ratio == approx(0.2)


def test_settings_that_end_with_their_positive_class_are_named():
    run = run_of("mroz", "lfp", threshold=0.3, costs=(5, 1))
    assert ModelForm("", run.dataset, run, {}).ended == []
    assert ModelForm("", run.dataset, run, {"positive": "no"}).ended == ["threshold", "costs"]


def test_the_default_threshold_is_carried_over_to_a_rate_in_production():
    run = run_of("mroz", "lfp")
    moved = ThresholdForm(run, {"production-rate": 0.05}).decisions()
    assert moved.outcome.recall == approx(run.decisions().outcome.recall)
