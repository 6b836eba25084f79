"""The form that makes up a table with known coefficients."""

from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Dash, Input, State, ctx
from dash.development.base_component import Component

from core.data.generated import COLUMNS, FAULT_TITLES, Recipe
from core.errors import InputError
from dashboard.components.blocks import controls, disclosure, hint
from dashboard.components.jobs import start

NUMBERS: dict[str, tuple[str, dict[str, Any]]] = {
    "rows": ("Rows", {"min": 20, "max": 200_000, "step": 100, "allowDecimal": False}),
    "noise": ("Noise", {"min": 0.01, "max": 100, "step": 0.5}),
    "correlation": ("Correlation of neighbours", {"min": 0, "max": 0.999, "step": 0.1}),
    "zeros": ("True zero coefficients", {"min": 0, "max": COLUMNS, "allowDecimal": False}),
    "class_share": (
        "Share of positives, 0 to 1",
        {"min": 0.01, "max": 0.99, "step": 0.1, "placeholder": "None: a number"},
    ),
    "seed": ("Seed", {"min": 0, "max": 1_000_000_000, "allowDecimal": False}),
}


def generator() -> Component:
    usual = Recipe().model_dump()
    numbers = [
        dmc.NumberInput(
            id={"recipe": name}, label=label, value=usual[name], clampBehavior="none", **limits
        )
        for name, (label, limits) in NUMBERS.items()
    ]
    faults = [{"value": value, "label": label} for value, label in FAULT_TITLES.items()]
    fault = dmc.Select(
        id={"recipe": "fault"},
        label="Fault to plant",
        data=faults,
        value="none",
        allowDeselect=False,
    )
    return disclosure(
        "Or generate a table whose true coefficients are known",
        hint(
            f"It has {COLUMNS} columns. The Coefficients page shows the truth beside the estimates."
        ),
        controls(*numbers, fault, dmc.Button("Generate", id="generate")),
    )


def _recipe(given: dict[str, Any]) -> Recipe:
    for name, (label, limits) in NUMBERS.items():
        low, high = limits["min"], limits["max"]
        if name in given and not low <= float(given[name]) <= high:
            raise InputError(f"{label.partition(',')[0]} must be from {low:,} to {high:,}.")
    if "class_share" in given and given["fault"] == "funnel":
        raise InputError("Uneven spread needs a numeric target. Clear the share of positives.")
    return Recipe.of(given)


def register(app: Dash) -> None:
    @app.callback(Input("generate", "n_clicks"), State({"recipe": ALL}, "value"))
    def generate(_: int, __: list[Any]) -> None:
        given = {state["id"]["recipe"]: state.get("value") for state in ctx.states_list[0]}
        recipe = _recipe({name: value for name, value in given.items() if value not in (None, "")})
        start("generate", {"recipe": recipe.model_dump()})
