"""Puts the store, the runner, the guards and the plain routes together."""

import mimetypes
from pathlib import Path

from flask import Flask, current_app, request
from flask.typing import ResponseReturnValue
from werkzeug.exceptions import HTTPException
from werkzeug.middleware.proxy_fix import ProxyFix

from core.errors import InputError
from dashboard.jobs import start_runner
from dashboard.jobs.failures import report_failure
from dashboard.settings import Settings
from dashboard.store import NotFound, Store
from dashboard.store.outages import Outage
from dashboard.web.download import send_export
from dashboard.web.guards import add_protective_headers, insist_on_https, refuse_other_sites
from dashboard.web.plain_pages import plain_page
from dashboard.web.sign_in import add_sign_in
from dashboard.web.upload import receive_upload
from dashboard.web.visits import (
    Services,
    SignedOut,
    admit_visitor,
    recognise_owner,
    remember_visitor,
    services,
)

CALLBACK_BYTES = 20_000_000  # several times the form of the widest table; it is parsed in memory
RETRY_SECONDS = 5
# Windows' registry may call these plain text, which a browser then refuses to run or apply.
ASSET_TYPES = {".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}


def create_server(settings: Settings) -> Flask:
    """Raises InputError if the database cannot be opened."""
    for extension, media_type in ASSET_TYPES.items():
        mimetypes.add_type(media_type, extension)
    server = Flask("linlens", static_folder=None, root_path=str(Path(__file__).parent))
    store = Store.open(settings)
    server.extensions["linlens"] = Services(settings, store, start_runner(store, settings))
    if settings.hosted:
        server.config["MAX_CONTENT_LENGTH"] = CALLBACK_BYTES
        server.wsgi_app = ProxyFix(server.wsgi_app, x_for=1, x_proto=1)  # type: ignore[method-assign]
    server.before_request(lambda: refuse_other_sites(settings))
    if settings.privacy.https_only:
        server.before_request(insist_on_https)
    server.before_request(recognise_owner)
    if settings.privacy.password:
        add_sign_in(server)
    else:
        server.before_request(admit_visitor)
    server.after_request(remember_visitor)
    server.after_request(add_protective_headers)
    server.register_error_handler(Exception, _answer_error)
    server.add_url_rule("/upload", view_func=receive_upload, methods=["POST"])
    server.add_url_rule("/download/<export_id>", view_func=send_export)
    server.add_url_rule("/health", "health", _health)
    return server


def _health() -> ResponseReturnValue:
    services(current_app).store.ping()
    return {"status": "ok"}


def _answer_error(error: Exception) -> ResponseReturnValue:
    """A page for a person who has opened an address, and JSON for the page's scripts."""
    if isinstance(error, HTTPException):
        status, message = error.code or 500, str(error.description)
    else:
        statuses = (
            (Outage, 503),
            (SignedOut, 401),
            (NotFound, 404),
            (InputError, 400),
            (Exception, 500),
        )
        status = next(code for kind, code in statuses if isinstance(error, kind))
        message = report_failure(error, f"{request.method} {request.url_rule}")
    if "text/html" not in request.accept_mimetypes.values():
        return {"error": message}, status
    retries = status == 503 and request.method == "GET"
    title = "Not available just now" if status == 503 else "This cannot be opened"
    page = plain_page("refusal", status, title=title, message=message, retries=retries)
    if retries:
        page.headers["Refresh"] = str(RETRY_SECONDS)
    return page
