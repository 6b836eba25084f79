"""Running the dashboard on one's own machine."""

import contextlib
import logging
import socket
import webbrowser
from pathlib import Path
from threading import Thread

from werkzeug.serving import make_server

import core
from core.errors import InputError
from core.pipeline import run_spec
from core.spec import ModelSpec
from dashboard.app import create_app
from dashboard.navigation import link
from dashboard.settings import Settings
from dashboard.store import Workspace
from dashboard.warm_up import warm_up_in_background
from dashboard.web import local_visit, single_use_token

DEFAULT_PORT = 8050


def serve(
    file: Path | None, target: str | None, host: str, port: int | None, *, browser: bool
) -> None:
    if target and file is None:
        raise InputError("--target needs a FILE to take the column from.")
    settings = Settings.from_environment(hosted=False, host=host)
    with _listen(host, port) as listener:
        app = create_app(settings).server
        path = _load(local_visit(app).workspace, file, target) if file else "/"
        port = listener.getsockname()[1]
        server = make_server(host, port, app, threaded=True, fd=listener.fileno())
        logging.getLogger("werkzeug").setLevel(logging.WARNING)
        print(f"linlens is at {settings.address(port, path, settings.token)}", flush=True)
        warm_up_in_background()
        if browser:  # on a thread, since a text browser would block until it is closed
            address = settings.address(port, path, single_use_token(app))
            Thread(target=webbrowser.open, args=[address], daemon=True).start()
        server.serve_forever()


def _listen(host: str, port: int | None) -> socket.socket:
    """With no port asked for, take the usual one or else any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    if port is None:
        with contextlib.suppress(OSError):
            return socket.create_server((host, DEFAULT_PORT), family=family)
    try:
        return socket.create_server((host, port or 0), family=family)
    except OSError as error:
        raise InputError(f"Cannot listen on {host}: {error.strerror}.") from None


def _load(workspace: Workspace, file: Path, target: str | None) -> str:
    dataset = core.read_table(file)
    run = run_spec(dataset, ModelSpec.of({"target": target})) if target else None
    with file.open("rb") as stream:
        upload_id = workspace.save_upload(file.name, stream, file.stat().st_size)
    table_id = workspace.save_table(dataset, upload_id)
    if run is None:
        return link("/data", table=table_id)
    return link("/overview", run=workspace.save_run(run, table_id, None, f"Predict {target}"))
