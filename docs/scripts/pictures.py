"""Makes the manual's pictures and outputs: python -m docs.scripts.pictures"""

import io
import json
import shutil
import tempfile
from dataclasses import replace
from functools import cache
from html import escape
from pathlib import Path

import numpy as np
from PIL import Image
from playwright.sync_api import sync_playwright
from plotly.offline import get_plotlyjs

from benchmarks.planted import SCENARIOS, make
from core.checks import convergence
from core.evidence import Bars, Heatmap, Plot
from core.fitting.fitter import fit_plain, validated
from core.fitting.prepare import prepare
from core.pipeline import run_spec
from core.reading.frames import from_frame
from core.spec import ModelSpec
from dashboard.figures.draw import draw
from dashboard.locations import ASSETS
from dashboard.status import SIGNS, WORDS
from docs.scripts.examples import PAGE, worked
from tests.browser import Analyst, serving

FOLDER = Path(__file__).parents[1] / "pictures"
# For each check, a healthy scenario and a faulty one.
PAIRS = {
    "funnel": ("gaussian", "funnel_widening"),
    "curvature": ("gaussian", "u_shape"),
    "interaction": ("gaussian", "pair"),
    "influence": ("gaussian", "wrong_far_row"),
    "heavy_tails": ("gaussian", "very_heavy_tails"),
    "autocorrelation": ("gaussian", "drifting_noise"),
    "dispersion": ("poisson_healthy", "poisson_overdispersed"),
    "excess_zeros": ("poisson_healthy", "poisson_inflated"),
    "collinearity": ("gaussian", "three_way"),
    "conditioning": ("gaussian", "large_units"),
    "sign_flip": ("gaussian", "twins_flip"),
    "unstable_selection": ("gaussian", "interchangeable"),
    "separation": ("logit_clean", "logit_separated"),
    "proportional_odds": ("ordinal_healthy", "ordinal_tilted"),
    "target_type": ("poisson_healthy", "poisson_ignored"),
    "overfitting": ("gaussian", "too_many_columns"),
    "weak_signal": ("gaussian", "pure_noise"),
    "miscalibration": ("logit_clean", "logit_wrong_link"),
    "imbalance": ("logit_clean", "logit_rare"),
    "convergence": ("logit_clean", "stopped_short"),
    "leakage": ("gaussian", "leak"),
    "clustering": ("idle_label", "groups"),
    "duplicates": ("gaussian", "copies"),
    "missing_data": ("gaussian", "selective_gaps"),
    "missing_codes": ("gaussian", "codes"),
}
CHANGED = {
    "large_units": lambda column: 1e6 + 1e4 * column,
    "codes": lambda column: column.mask(np.arange(len(column)) % 20 == 0, -999),
}


@cache
def run_of(name, seed=1):
    scenario = name if name in SCENARIOS else "gaussian"
    table = make(scenario, 100 if name == "too_many_columns" else 1_000, seed)[0]
    if name in CHANGED:
        first = table.columns.drop("y")[0]
        table[first] = CHANGED[name](table[first])
    return run_spec(from_frame(table), ModelSpec(target="y", **SCENARIOS[scenario].options))


def finding_of(name, check, *, healthy):
    """On the first table that shows it."""
    if name != "stopped_short":
        findings = (run_of(name, seed).finding(check) for seed in range(1, 200))
        return next(each for each in findings if (each.status == "ok") == healthy)
    # No planted table stops the solver, so this fit is only told that it ran out of steps.
    run = run_of("logit_clean")
    fit = validated(fit_plain(prepare(run.dataset, run.spec).cases))
    short = replace(fit.trained.solution, stop="iteration_limit", gap=0.02)
    return convergence.CHECK.run(replace(fit, trained=replace(fit.trained, solution=short)))


def side(finding):
    pictures = [each for each in finding.evidence if isinstance(each, Plot | Bars | Heatmap)]
    status = finding.status
    badge = f"<span class='badge {status}'>{SIGNS[status]} {WORDS[status]}</span>"
    text = f"<p>{badge} {escape(finding.headline)}</p>"
    return f"<div class='card'>{text}{plotted(draw(pictures[0])) if pictures else ''}</div>"


def plotted(figure):
    return f"<div data-figure='{escape(json.dumps(figure))}'></div>"


def save(png, name):
    Image.open(io.BytesIO(png)).convert("RGB").quantize(128).save(
        FOLDER / f"{name}.png", optimize=True
    )


def shoot(page, name, *cards):
    page.evaluate(
        """async (markup) => {
          const frame = document.getElementById("frame");
          frame.innerHTML = markup;
          for (const place of frame.querySelectorAll("[data-figure]")) {
            const { data, layout } = JSON.parse(place.dataset.figure);
            await Plotly.newPlot(place, data, layout, { staticPlot: true });
          }
        }""",
        "".join(cards),
    )
    save(page.locator("#frame").screenshot(), name)


def main():
    text, figures = worked()
    PAGE.write_text(text, encoding="utf-8")
    with sync_playwright() as playwright, tempfile.TemporaryDirectory() as folder:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 900, "height": 700})
        columns = "display: grid; grid-auto-flow: column; grid-auto-columns: 1fr; gap: 8px"
        page.set_content(f"<div id='frame' style='{columns}'></div>")
        page.add_style_tag(path=ASSETS / "content.css")
        page.add_script_tag(content=get_plotlyjs())
        for place, figure in enumerate(figures, start=1):
            shoot(page, f"example-{place}", plotted(json.loads(figure.to_json())))
        for check, (sound, faulty) in PAIRS.items():
            pair = finding_of(sound, check, healthy=True), finding_of(faulty, check, healthy=False)
            shoot(page, check, *map(side, pair))
        with serving(Path(folder) / "linlens.sqlite") as address:
            analyst = Analyst(browser, address, viewport={"width": 1280, "height": 800})
            analyst.page.goto(analyst.address)
            analyst.page.get_by_role("button", name="Food spending").click()
            analyst.page.get_by_role("button", name="Apply").first.wait_for()
            analyst.settle()
            save(analyst.page.screenshot(), "overview")


if __name__ == "__main__":
    main()
