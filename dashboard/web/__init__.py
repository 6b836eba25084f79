"""The Flask server under the Dash app."""

from dashboard.web.server import create_server
from dashboard.web.visits import Visit, current, local_visit, services, single_use_token

__all__ = ["Visit", "create_server", "current", "local_visit", "services", "single_use_token"]
