import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from pytest import approx

import core
from core.errors import InputError


@pytest.fixture(scope="module")
def frame():
    rng, n = np.random.default_rng(0), 150
    frame = pd.DataFrame(rng.uniform(1, 5, (n, 4)), columns=["y", "a", "b.c", "net size"])
    return frame.assign(
        g=rng.choice([*"uvw"], n), k=rng.choice([2, 10, 30], n), n=rng.poisson(3, n)
    )


@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        ("np.log(y) ~ np.log(a) * g + C(k)", None),
        ("y ~ a + I(a**2) + I(a**3) + Q('net size') - 1", None),
        ("y ~ C(g, Treatment('v')) + a + n + a:n", None),
        (
            "log(y + 1) ~ b.c + I(b.c^2) + log(`net size`)",
            "np.log1p(y) ~ Q('b.c') + I(Q('b.c')**2) + np.log(Q('net size'))",
        ),
        ("y ~ poly(a, 2, raw=TRUE) + as.factor(k)", "y ~ a + I(a**2) + C(k)"),
        ("y ~ . - n - k - b.c - `net size`", "y ~ a + g"),
        ("y ~ (a + n + g)^2", "y ~ (a + n + g)**2"),
    ],
)
def test_a_formula_gives_the_coefficients_of_statsmodels_and_can_be_written_back(
    frame, ours, theirs
):
    model = core.fit(frame, formula=ours)
    known = smf.ols(theirs or ours, frame).fit().params
    assert sorted(c.estimate for c in model.coefficients) == approx(sorted(known))
    again = core.fit(frame, formula=model.formula)
    assert again.predict(frame).prediction.tolist() == approx(
        model.predict(frame).prediction.tolist()
    )


@pytest.mark.parametrize(
    ("formula", "options"),
    [
        ("y ~ a | g + k", {"absorb": ("g", "k"), "features": ("a",)}),
        ("n ~ g + offset(log(a))", {"exposure": "a", "model": "poisson"}),
        ("y ~ g + offset(a)", {"offset": "a"}),
        ("y ~ splines::ns(a, df=3) + cr(b.c, df=5)", {"splines": {"a": 4, "b.c": 5}}),
        ("log(y) ~ . + log(a) | g", {"features": ("a", "b.c", "net size", "k", "n")}),
    ],
)
def test_what_becomes_of_the_other_terms(frame, formula, options):
    model = core.fit(frame, formula=formula)
    assert {name: getattr(model.spec, name) for name in options} == options
    assert core.fit(frame, formula=model.formula).spec == model.spec


@pytest.mark.parametrize(
    ("formula", "named"),
    [
        ("y ~ sqrt(a)", r"sqrt\(a\)"),
        ("y ~ a * g * k", "three or more"),
        ("y ~ (.)^9", "three or more"),
        ("y ~ a:g", "a and g takes no curve"),
        ("y ~ I(a**2)", "a is absent"),
        ("y ~ a + log(a)", "one form only"),
        ("y ~ nett", "no column named nett"),
        ("y ~ bs(a, df=4)", r"bs\(a"),
        ("y ~ a +", "target ~ terms"),
        ("a + g", "target ~ terms"),
        ("y ~ a + (1 | g)", "formula"),
    ],
)
def test_what_a_spec_cannot_say_is_refused_by_name(frame, formula, named):
    with pytest.raises(InputError, match=named):
        core.fit(frame, formula=formula)


@pytest.mark.parametrize(
    "term", ["open({}, 'w')", "I(open({}, 'w'))", "{{open({}, 'w')}}", "poly(a, open({}, 'w'))"]
)
def test_nothing_is_evaluated(frame, tmp_path, term):
    with pytest.raises(InputError):
        core.fit(frame, formula="y ~ " + term.format(repr(str(tmp_path / "made"))))
    assert not (tmp_path / "made").exists()
