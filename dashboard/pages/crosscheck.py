"""The same fit from statsmodels and scikit-learn, on request."""

from dash import html

from core.crosscheck.result import CrossCheck
from dashboard.components.blocks import Content, bullets, heading
from dashboard.components.evidence import evidence_card
from dashboard.components.jobs import on_request
from dashboard.cross_check_tables import cross_check_tables
from dashboard.navigation import View
from dashboard.pages.page import Page
from dashboard.store.records import Json

OUTCOMES = {
    "pass": ("✓ Pass", "ok"),
    "fail": ("✕ Fail", "problem"),
    "inconclusive": ("? Inconclusive", "inconclusive"),
}


def layout(view: View) -> Content:
    lead = "linlens has its own solvers. This refits the model in statsmodels and scikit-learn."
    return [
        heading("Cross-check", lead),
        *on_request(view, "cross_check", "Run the cross-check", _result),
    ]


def _result(stored: Json) -> list[Content]:
    result = CrossCheck.model_validate_json(stored["record"])
    title, status = OUTCOMES[result.outcome]
    outcome = html.Div([html.H2(title), html.P(result.headline)], className=f"finding {status}")
    return [outcome, bullets(result.notes), *map(evidence_card, cross_check_tables(result))]


PAGE = Page("/cross-check", "Cross-check", layout, group="more", private=True)
