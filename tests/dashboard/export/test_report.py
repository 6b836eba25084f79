import re

import numpy as np
import pandas as pd
import pytest

import core
from core.progress import silent
from dashboard.export.report import Step, report_html

RNG = np.random.default_rng(0)
X, NOISE = RNG.normal(size=(2, 300))
SIDE = RNG.choice(["left", "right"], 300)


@pytest.mark.parametrize(
    ("y", "options", "expected"),
    [
        (X + NOISE, {}, "Levels are measured from side=left."),
        (X + NOISE, {"model": "ridge"}, "A penalty shrinks the estimates on purpose"),
        (X + np.exp(X) * NOISE, {"errors": "classical"}, "p-values assume an even spread"),
        (X + np.exp(X) * NOISE, {}, "use HC3 standard errors, since the spread"),
        (np.array(["a", "b", "c"])[np.digitize(X + NOISE, [-1, 1])], {}, "is compared with a."),
        ((SIDE == "left") & (NOISE > 0), {"model": "logistic"}, "No finite estimate"),
    ],
    ids=["levels", "penalty", "funnel", "hc3", "classes", "separation"],
)
def test_the_coefficients_come_with_what_is_needed_to_read_them(y, options, expected):
    run = core.diagnose(pd.DataFrame({"x": X, "side": SIDE, "y": y}), target="y", **options)
    _, _, section = report_html(run, [], silent).partition("<h2>Coefficients</h2>")
    assert expected in section.partition("</section>")[0]


def test_a_repair_that_changed_nothing_is_no_remedy():
    run = core.diagnose(pd.DataFrame({"x": X, "y": X + NOISE}), target="y")
    left_alone = core.repair(run)
    assert left_alone.repair.steps == ()
    report = report_html(left_alone, [Step("Repair", run, left_alone)], silent)
    assert report.partition("<h2>Remedies applied</h2>")[2].strip().startswith("<p>None.</p>")


def test_given_scores_are_never_said_to_be_held_out():
    frame = pd.DataFrame({"p": 1 / (1 + np.exp(2 - 3 * X)), "y": X + NOISE > 1.2})
    first, second = (core.diagnose(frame, "y", scores="p", threshold=t) for t in (0.5, 0.3))
    report = report_html(second, [Step("Threshold", first, second)], silent)
    text = report.partition("</main>")[0].lower()
    assert "as given" in text and not re.search("held.out|out.of.fold|unseen", text)
