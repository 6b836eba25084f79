"""The equation is read back here as a person would read it, and must give the predictions."""

import re

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from core.effects.equation import equation
from tests.fits import untried_run

NUMBER = r"-?\d[\d.]*(?:e[-+]?\d+)?"


def table(n=400):
    rng = np.random.default_rng(1)
    frame = pd.DataFrame(rng.normal(size=(n, 40))).add_prefix("x").assign(a=rng.uniform(1, 9, n))
    score = np.sin(frame.a) + frame.x0 / 3 + rng.normal(0, 0.4, n)
    return frame.assign(y=np.exp(score), sold=(score > 0.3) * 1)


def numbers_after(text, words):
    line = next(line for line in text.splitlines() if words in line)
    return [float(each) for each in re.findall(NUMBER, line.partition(words)[2])]


def linear_part(text, frame):
    def d(t, j):
        cubes = np.maximum(frame.a - t[j - 1], 0) ** 3 - np.maximum(frame.a - t[-1], 0) ** 3
        return cubes / ((t[-1] - t[j - 1]) * (t[-1] - t[0]) ** 2)

    total = 0
    for line in text.partition("\n\n")[0].rpartition(" = ")[2].splitlines():
        size, _, term = line.partition(" × ")
        value = frame.get(term, 1)
        if term.startswith("[spline(a)"):
            knots = numbers_after(text, "spline(a) has the knots")
            value = d(knots, int(term[-2])) - d(knots, len(knots) - 1)
        total = total + float(re.sub("[ ,]", "", size)) * value
    return total


@pytest.mark.parametrize("options", [{}, {"target_transform": "log"}, {"box_cox": 0.5}])
def test_knots_every_term_and_the_way_back(options):
    frame = table().drop(columns="sold")
    run = untried_run(frame, "y", splines={"a": 5}, **options)
    text = equation(run).replace("−", "-")
    worked_out = linear_part(text, frame)
    if "target_transform" in options:
        worked_out = numbers_after(text, "Predicted y =")[0] * np.exp(worked_out)
    elif options:
        assert "max(1 + 0.5 × (Box-Cox(y, 0.5) + e), 0)^(1 / 0.5)" in text
        errors = numbers_after(text, "over e =")
        worked_out = np.mean([np.maximum(1 + 0.5 * (worked_out + e), 0) ** 2 for e in errors], 0)
    assert np.asarray(worked_out) == approx(run.predict(frame).prediction.to_numpy(), abs=1e-3)


@pytest.mark.parametrize("method", ["platt", "isotonic"])
def test_recalibration_and_the_rate_in_production(method):
    frame = table()[["a", "x0", "sold"]]
    run = untried_run(frame, "sold", recalibration=method, production_rate=0.1)
    text = equation(run).replace("−", "-")
    log_odds = linear_part(text, frame)
    if method == "platt":
        start, slope = numbers_after(text, "exp(-(")[:2]
        p = 1 / (1 + np.exp(-(start + slope * log_odds)))
    else:
        p = np.interp(log_odds, *np.reshape(numbers_after(text, "    ("), (-1, 2)).T)
    odds = numbers_after(text, "q =")[0]
    q = np.asarray(odds * p / (1 - p + odds * p))
    assert q == approx(run.predict(frame).probability.to_numpy(), abs=1e-4)
