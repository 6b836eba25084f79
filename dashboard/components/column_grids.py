"""The two grids of the Data page: which columns to use, and how to prepare each."""

from typing import Any

import numpy as np
from dash.development.base_component import Component

from core.arrays import Ints
from core.data.profile import profiles, relations
from core.wording import percent
from dashboard.components.blocks import with_refusal
from dashboard.components.grid import grid, name_column, number_column, text_column
from dashboard.model_form import AS_IS, ModelForm

Rows = list[dict[str, Any]]

BLOCKS = "▁▂▃▄▅▆▇█"
MAX_LEVELS_OFFERED = 200


def _choice(header: str, field: str, values: list[str], editable: str = "") -> dict[str, Any]:
    editable = editable or f"params.data.{field} != null"
    return text_column(
        header,
        field=field,
        editable={"function": editable},
        cellClassRules={"choice": editable},
        cellEditor="agSelectCellEditor",
        cellEditorParams={"values": values},
    )


def _editable_grid(headers: Rows, rows: Rows, name: str) -> Component:
    edits = {"cellValueChanged": [f"recordCell(params, '{name}')"]}
    return grid(
        headers, rows, name, edits, singleClickEdit=True, stopEditingWhenCellsLoseFocus=True
    )


def _sparkline(counts: Ints) -> str:
    heights = np.ceil(counts / max(counts.max(initial=0), 1) * (len(BLOCKS) - 1))
    return "".join(BLOCKS[int(height)] for height in heights)


def column_rows(form: ModelForm) -> Rows:
    dataset, reasons = form.dataset, form.exclusions
    related = relations(dataset, form.target) if form.target and form.task else {}
    return [
        {
            "use": form.used[name],
            "name": name,
            "kind": dataset.kinds[name],
            "missing": percent(profile.missing) if profile.missing else "",
            "spread": _sparkline(profile.histogram),
            "relation": related.get(name),
            "role": form.roles.get(name),
            "target": name == form.target,
            "advice": f"Best left out: {reasons[name]}"
            if name in reasons
            else "Skewed: a log may help" * profile.skewed,
        }
        for name, profile in profiles(dataset).items()
    ]


def column_grid(form: ModelForm) -> Component:
    tick = {"cellDataType": "boolean", "editable": {"function": "!params.data.target"}}
    headers = [
        text_column("Use", field="use", minWidth=70, maxWidth=70, **tick),
        name_column("Column", form.dataset.kinds, field="name"),
        _choice("Kind", "kind", ["numeric", "categorical", "date", "text"]),
        text_column("Missing", field="missing", type="numericColumn", sortable=False, minWidth=90),
        text_column("Spread", field="spread", cellClass="sparkline", sortable=False, minWidth=130),
        number_column("Link to target", "relation", field="relation", minWidth=130),
        text_column("Advice", field="advice", tooltipField="advice", flex=2, minWidth=200),
    ]
    return with_refusal("features", _editable_grid(headers, column_rows(form), "columns"))


def preparation_grid(form: ModelForm) -> Component:
    """A cell that does not suit its column's kind is empty, unless it must be cleared."""
    dataset, rows = form.dataset, []
    for name, kind in dataset.kinds.items():
        row: dict[str, Any] = {"name": name, "sign": AS_IS, "levels": [AS_IS]}
        if kind == "categorical":
            row["levels"] += dataset.frame[name].cat.categories[:MAX_LEVELS_OFFERED].tolist()
            row["reference"] = AS_IS
        elif kind != "text":
            row |= {"log": AS_IS, "curve": AS_IS}
        rows.append(
            row | {k: cells[name] for k, cells in form.preparation.items() if name in cells}
        )
    curves = [AS_IS, "degree 2", "degree 3", "spline, 4 knots", "spline, 6 knots"]
    mergeable = "params.data.levels.length > 1 || params.data.rare != null"
    headers = [
        name_column("Column", dataset.kinds, field="name"),
        _choice("Log", "log", [AS_IS, "log", "log1p"]),
        _choice("Curve", "curve", curves),
        _choice("Reference level", "reference", [])
        | {"cellEditorParams": {"function": "levelChoices(params)"}},
        _choice("Merge levels under (rows)", "rare", [], mergeable)
        | {"cellEditor": "agNumberCellEditor", "cellEditorParams": {"min": 0, "precision": 0}}
        | {"minWidth": 220, "headerTooltip": "Empty is automatic, and 0 merges none"},
        _choice("Expected sign", "sign", [AS_IS, "positive", "negative"]),
    ]
    return with_refusal("terms", _editable_grid(headers, rows, "preparation"))
