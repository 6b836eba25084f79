"""What can be done about a rare class, and whether any of it helps."""

from dashboard.components.blocks import Content, heading, section
from dashboard.components.findings import topic_sections
from dashboard.components.studies import study
from dashboard.navigation import View
from dashboard.pages.page import Page


def layout(view: View) -> Content:
    lead = (
        "Weights and resampling push probabilities towards the rare class. linlens always corrects "
        "them back to the true rate, so a threshold never corrects twice."
    )
    return [
        heading("Imbalance", lead),
        *topic_sections(view, "imbalance"),
        section("The remedies compared", *study(view, "imbalance", "Compare the remedies")),
    ]


PAGE = Page(
    "/imbalance",
    "Imbalance",
    layout,
    group="more",
    needs=("probability", "refit"),
    topic="imbalance",
)
