"""Findings as cards."""

from dash import dcc, html
from dash.development.base_component import Component

from core.evidence import Evidence
from core.findings import Finding, Status, Topic
from core.run import Run
from dashboard.components.blocks import Content, aria, disclosure, hint, with_names
from dashboard.components.evidence import show
from dashboard.components.remedies import remedy_list, tried
from dashboard.navigation import View
from dashboard.status import SIGNS, WORDS


def badge(status: Status) -> Component:
    sign = html.Span(SIGNS[status], className="sign", **aria(hidden="true"))
    return html.Span([sign, WORDS[status]], className=f"badge {status}")


def finding_card(run: Run, finding: Finding, *extras: Content) -> Component:
    """A finding with no consequence to explain shows the question that it answers."""
    question = None if finding.meaning else hint(finding.explanation)
    title = [
        badge(finding.status),
        html.H2(finding.title),
        html.Span(f"({finding.term})", className="term"),
        question,
    ]
    return html.Div(
        [
            html.Div(title, className="finding-title"),
            html.P(with_names(finding.headline, run.dataset.kinds), className="headline"),
            hint(with_names(finding.meaning, run.dataset.kinds)) if finding.meaning else None,
            *extras,
        ],
        className=f"finding {finding.status}",
    )


def evidence_address(view: View, finding: Finding) -> str:
    """Each topic's page has the topic as its path."""
    return f"{view.link(f'/{finding.topic}')}#{finding.check}"


def evidence_link(view: View, finding: Finding) -> Component:
    return dcc.Link("See the evidence", evidence_address(view, finding))


def _pictures_first(finding: Finding) -> list[Evidence]:
    return sorted(finding.evidence, key=lambda item: item.shape == "metric")


def _section(run: Run, finding: Finding, remedies: Content) -> Component:
    """The card, its evidence, its remedies, and the test statistics one click down."""
    parts = [
        finding_card(run, finding),
        *show(_pictures_first(finding), finding.headline),
        remedies,
    ]
    if finding.details:
        parts.append(disclosure("Tests and details", *show(finding.details)))
    return html.Section(parts, className="stack", id=finding.check)


def findings_on(run: Run, topic: Topic | None) -> list[Finding]:
    return [f for f in run.findings if f.topic == topic and f.status != "not_applicable"]


def topic_sections(view: View, topic: Topic) -> list[Content]:
    own = any(finding.remedies for finding in findings_on(view.run, topic))
    run, waiting = tried(view) if own else (view.run, [])
    return [*waiting, *(_section(run, f, remedy_list(view, f)) for f in findings_on(run, topic))]


def topic_contents(run: Run, topic: Topic) -> Component:
    """Links down a long page, which also give its verdicts at a glance."""
    links = [
        html.A([badge(f.status), f.title], href=f"#{f.check}") for f in findings_on(run, topic)
    ]
    return html.Nav(links, className="contents", **aria(label="Findings on this page"))
