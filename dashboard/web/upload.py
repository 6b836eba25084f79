"""Receives a file as the raw body of a request."""

from pathlib import PureWindowsPath
from urllib.parse import unquote

from flask import abort, request
from werkzeug.exceptions import ClientDisconnected

from core.errors import InputError
from dashboard.store.outages import Outage
from dashboard.store.records import Json
from dashboard.store.workspace import CUT_SHORT
from dashboard.web.visits import current

NAME_HEADER = "X-File-Name"  # routers log addresses, and a file's name can be a secret
NAME_LENGTH = 255  # what file systems allow


def receive_upload() -> Json:
    visit, size = current(), request.content_length
    if size is None:
        abort(411, "The upload did not state its size in a Content-Length header.")
    if size == 0:
        raise InputError("The file is empty.")
    try:
        visit.settings.limits.check_file(size)
        visit.workspace.check_room(size)
    except Outage:
        raise
    except InputError as error:
        abort(413, str(error))
    request.max_content_length = size + 1  # Werkzeug counts reaching its maximum as passing it
    # Windows paths split on both kinds of slash.
    name = (
        PureWindowsPath(unquote(request.headers.get(NAME_HEADER, ""))).name[-NAME_LENGTH:]
        or "table"
    )
    try:
        upload_id = visit.workspace.save_upload(name, request.stream, size)
    except (ClientDisconnected, ConnectionError):
        raise InputError(CUT_SHORT) from None
    arguments: Json = {"upload": upload_id, "options": {}}
    if run_id := request.args.get("run"):  # new rows for that run's model
        arguments["run"] = run_id
    return {"job": visit.runner.submit(visit.workspace, "read", arguments)}
