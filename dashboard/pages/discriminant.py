"""Linear discriminant analysis as a projection."""

from dashboard.components.blocks import Content, heading
from dashboard.components.studies import study
from dashboard.navigation import View
from dashboard.pages.page import Page


def layout(view: View) -> Content:
    lead = (
        "Linear discriminant analysis finds the directions in which the classes lie furthest apart."
    )
    return [heading("LDA", lead), *study(view, "projection", "Project the classes")]


PAGE = Page("/lda", "LDA", layout, group="more", needs=("classes", "refit"))
