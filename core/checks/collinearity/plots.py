"""Variance inflation by column, and the correlations behind it."""

import numpy as np

from core.arrays import Floats
from core.checks.collinearity.measure import HIGH_VIF, Dependence
from core.checks.common.marginals import marginals
from core.evidence import Bars, Cell, Guide, Heatmap, Series, Table
from core.fitting.fit import Fit
from core.fitting.statistics import MAX_CORRELATED_TERMS, fitted_gvif, weighs_rows
from core.inference.collinearity import moments
from core.wording import correlation_text, number

MAX_SHOWN = 25  # rows that a plot can label
MAX_LISTED = 200
TERMS_PER_COLUMN = 4  # keeps one many-level column from filling the heatmap
AS_FITTED = "Weighted by the logistic fit"


def inflation_bars(fit: Fit, found: Dependence, title: str) -> Bars:
    names = _by_inflation(found)[:MAX_SHOWN]
    values = np.array([found.inflation[name] for name in names])
    df = {group.name: len(group.indices) for group in fit.design.groups}
    series = [Series(name="Columns as they are", values=np.where(np.isinf(values), np.nan, values))]
    reading = "1 means no overlap with the other columns; above 10, effects are hard to tell apart."
    if weighs_rows(fit):
        fitted = np.array([fit.once(fitted_gvif)[name] ** (1 / df[name]) for name in names])
        series.append(Series(name=AS_FITTED, values=np.where(np.isinf(fitted), np.nan, fitted)))
        reading += " The verdict uses the columns as they are."
    if len(names) < len(df):
        reading += f" The {len(names)} highest of {len(df):,} columns are shown."
    if any(df[name] > 1 for name in names):
        reading += " A column of several terms has GVIF^(1/df)."
    return Bars(
        title=title,
        reading=reading,
        value_label="VIF",
        labels=tuple(
            f"{name} (infinite)" if np.isinf(value) else name
            for name, value in zip(names, values, strict=True)
        ),
        series=tuple(series),
        guides=(Guide(axis="x", value=HIGH_VIF, label="High"),),
        log=bool((np.isfinite(values) & (values > HIGH_VIF**2)).any()),
    )


def inflation_table(fit: Fit, found: Dependence) -> Table:
    df = {group.name: len(group.indices) for group in fit.design.groups}
    headers = ["Column", "df", "GVIF", "Adjusted GVIF"]
    reading = "Adjusted GVIF, GVIF^(1/(2 df)), is how many times wider the intervals are."
    names = _by_inflation(found)[:MAX_LISTED]
    rows: list[list[Cell]] = [
        [name, df[name], _cell(found.gvif[name]), _cell(found.inflation[name] ** 0.5)]
        for name in names
    ]
    if weighs_rows(fit):
        headers.append(f"GVIF, {AS_FITTED.lower()}")
        reading += " The weighted GVIF is that of R's car::vif, and of this run's statistics."
        for row, name in zip(rows, names, strict=True):
            row.append(_cell(fit.once(fitted_gvif)[name]))
    if len(names) < len(df):
        reading += f" The {len(names)} highest of {len(df):,} columns are listed."
    return Table(
        title="Variance inflation by column",
        reading=reading,
        headers=tuple(headers),
        rows=tuple(map(tuple, rows)),
    )


def correlation_heatmap(fit: Fit, found: Dependence) -> Heatmap:
    terms, owners = fit.design.terms, fit.design.term_groups
    reading = "Near 1 or −1, two terms repeat each other. Three or more can with no strong pair."
    if len(terms) > MAX_CORRELATED_TERMS:
        shown = np.sort(np.argsort(-np.abs(fit.once(marginals).correlation))[:MAX_SHOWN]).tolist()
        values = moments(fit.matrix[:, shown], fit.cases.weights).correlation
        reading += f" Shown: the {len(shown)} of {len(terms):,} terms closest to the target."
    else:
        shown = _most_entangled(fit, found)
        values = fit.moments.correlation[np.ix_(shown, shown)]
        if len(shown) < len(terms):
            reading += f" Shown: the {len(shown)} of {len(terms):,} terms that overlap most."
    between = _between_columns(values, [owners[term].columns for term in shown])
    first, second = np.unravel_index(between.argmax(), between.shape)
    labels = tuple(terms[term] for term in shown)
    title = "No two columns are correlated"
    if round(between.max(), 2) > 0:
        pair = f"{labels[first]} and {labels[second]}"
        title = f"The closest pair shown is {pair} (r = {correlation_text(values[first, second])})"
    return Heatmap(
        title=title, reading=reading, row_labels=labels, column_labels=labels, values=values
    )


def _most_entangled(fit: Fit, found: Dependence) -> list[int]:
    """Members of a dependence first and side by side, then by their strongest correlation."""
    owners = fit.design.term_groups
    closest = _between_columns(fit.moments.correlation, [g.columns for g in owners]).max(axis=1)
    cluster = {g.name: rank for rank, each in enumerate(found.clusters) for g in each.groups}
    ranks = [cluster.get(group.name, len(found.clusters)) for group in owners]
    surplus = {
        term
        for group in fit.design.groups
        for term in sorted(group.indices, key=lambda t: -closest[t])[TERMS_PER_COLUMN:]
    }
    order = sorted(range(len(owners)), key=lambda t: (t in surplus, ranks[t], -closest[t]))
    return sorted(order[:MAX_SHOWN], key=lambda term: (ranks[term], term))


def _between_columns(correlation: Floats, sources: list[tuple[str, ...]]) -> Floats:
    """Absolute correlations, with zeros for terms that are made from the same column."""
    between = np.nan_to_num(np.abs(correlation), copy=False)
    made_from: dict[str, list[int]] = {}
    for term, columns in enumerate(sources):
        for column in columns:
            made_from.setdefault(column, []).append(term)
    for terms in made_from.values():
        between[np.ix_(terms, terms)] = 0
    return between


def _by_inflation(found: Dependence) -> list[str]:
    return sorted(found.inflation, key=lambda name: -np.nan_to_num(found.inflation[name]))


def _cell(value: float) -> Cell:
    return value if np.isfinite(value) else number(value)
