"""What every model promises, whatever its task."""

import json

import pytest
from pytest import approx

from core.archive import pack, unpack
from core.crosscheck.compare import cross_check
from tests.fits import fit_of, untried_run
from tests.snapshots import MODELS, name_of, table


@pytest.mark.parametrize(("task", "options"), MODELS, ids=[name_of(*each) for each in MODELS])
def test_a_model_keeps_the_contract(task, options):
    frame, options = table(task), options | {"fold_count": 3}
    run = untried_run(frame, "y", **options)
    result = json.loads(json.dumps(run.to_dict(), allow_nan=False))
    assert result["task"] == task
    assert [f.check for f in run.findings if f.status == "error"] == []
    assert cross_check(run).passed

    predicted = run.predict(frame)
    assert unpack(pack(run), run.dataset).predict(frame).equals(predicted)
    loss = "rmse" if task == "regression" else "log_loss"
    assert run.validation.scores[loss] < run.validation.baseline[loss]
    if task == "multiclass":
        chances = predicted.filter(like="probability_")
        assert chances.sum(axis=1).to_numpy() == approx(1)
        assert chances.mean().to_numpy() == approx(
            frame.y.value_counts(normalize=True).sort_index().to_numpy(), abs=0.04
        )

    rescaled = fit_of(frame.assign(a=frame.a * 1e5 + 1e7, b=frame.b / 1e4), **options)
    assert rescaled.held_out.expected == approx(run.rows.held_out, abs=1e-4)
