"""Pages that must work without Dash or the database: signing in, and refusals."""

from base64 import b64encode
from typing import Any

from flask import make_response, render_template
from werkzeug import Response

from dashboard.locations import ASSETS


def plain_page(template: str, status: int, **values: Any) -> Response:
    """It carries its own styles and icon, since the assets are guarded too."""
    icon = b64encode((ASSETS / "icon.svg").read_bytes()).decode()
    page = render_template(
        f"{template}.html.jinja",
        styles=(ASSETS / "content.css").read_text("utf-8"),
        icon=f"data:image/svg+xml;base64,{icon}",
        **values,
    )
    return make_response(page, status)
