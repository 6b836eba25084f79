"""A form's draft: what the analyst has changed since the run in view, by control.

The draft is the form's only state. The browser keeps it (assets/drafts.js), so that a reload at any
moment loses nothing, and sends it along whenever a page is drawn. A page draws its controls from
the draft, and fits the spec that the same draft gives.
"""

from collections.abc import Sequence
from secrets import token_hex

from dash import ClientsideFunction, Dash, Input, Output, State, dcc, set_props
from dash.development.base_component import Component

from core.errors import InputError
from core.reading.wording import without_keywords
from dashboard.store.records import Json


class DraftStore:
    """Each of the `buttons`, and a change of kind in one of the `grids`, asks for an action."""

    def __init__(
        self,
        name: str,
        controls: Sequence[Input],
        buttons: Sequence[str],
        grids: Sequence[str] = (),
    ) -> None:
        self._id = f"{name}-draft"
        self._inputs = [*controls, *(Input(button, "n_clicks") for button in buttons)]
        self._asked = [f"{action}-asked" for action in (*buttons, *grids)]
        self.changed = Input(self._id, "data")

    def stores(self, draft: Json) -> list[Component]:
        """For the form's layout. The draft's `key` says where the browser keeps it."""
        # A store that is drawn with no data gets its last value back, and so would ask again.
        asked = [dcc.Store(id=name, data={}) for name in self._asked]
        return [dcc.Store(id=self._id, data=draft | {"drawn": True}), *asked]

    @staticmethod
    def asked(action: str) -> Input:
        """The draft at the moment of a click, which then holds even the last keystroke."""
        return Input(f"{action}-asked", "data")

    def register(self, app: Dash) -> None:
        app.clientside_callback(  # type: ignore[no-untyped-call]
            ClientsideFunction("drafts", "record"),
            Output(self._id, "data"),
            self._inputs,
            State(self._id, "data"),
            prevent_initial_call=False,
        )


def refuse(
    error: InputError, control: str, section: str | None = None, *, reveal: bool = False
) -> None:
    """Show the reason beside a control. `reveal` also opens its section and scrolls to it."""
    message = without_keywords(str(error))
    refusal = {"control": control, "section": section, "message": message, "reveal": reveal}
    set_props("refusal", {"data": refusal | {"id": token_hex(4)}})


def withdraw_refusal() -> None:
    set_props("refusal", {"data": {"control": None}})
