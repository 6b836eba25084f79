"""The Dash app."""

import dash

from dashboard import shell
from dashboard.components import generator, jobs, remedies, row_details, studies
from dashboard.jobs.failures import report_failure
from dashboard.locations import ASSETS
from dashboard.navigation import complain
from dashboard.pages.registry import PAGES
from dashboard.settings import Settings
from dashboard.web import create_server
from dashboard.web.content_policy import add_content_policy

INDEX = """<!DOCTYPE html>
<html lang="en">
<head>{%metas%}<title>{%title%}</title><link rel="icon" href="/assets/icon.svg">{%css%}</head>
<body>{%app_entry%}<footer>{%config%}{%scripts%}{%renderer%}</footer></body>
</html>"""


def create_app(settings: Settings) -> dash.Dash:
    # Mantine draws a blank page under Dash's default React.
    dash._dash_renderer._set_react_version("19.2.4")  # type: ignore[no-untyped-call]
    app = dash.Dash(
        "linlens",
        server=create_server(settings),  # type: ignore[arg-type]
        assets_folder=str(ASSETS),
        index_string=INDEX,
        title="linlens",
        update_title=None,
        suppress_callback_exceptions=True,
        prevent_initial_callbacks=True,
        on_error=lambda error: complain(report_failure(error, "a callback")),
        add_log_handler=False,
        enable_mcp=False,
        shared_storage=None,
    )
    app.layout = shell.frame()
    shared = [
        module.register for module in (shell, generator, jobs, remedies, row_details, studies)
    ]
    for register in (*shared, *(page.register for page in PAGES)):
        if register is not None:
            register(app)
    add_content_policy(app.server, app.csp_hashes())
    return app
