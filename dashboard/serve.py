"""Running the dashboard on one's own machine."""

import contextlib
import logging
import socket
import webbrowser
from functools import cache
from pathlib import Path
from threading import Thread
from typing import cast

from flask import Flask
from werkzeug.serving import BaseWSGIServer, make_server

import core
from core.errors import InputError
from core.partitioned.source import is_partitioned
from core.pipeline import run_spec
from core.run import Run
from core.spec import ModelSpec
from dashboard.app import create_app
from dashboard.jobs.attempt import hand_back_jobs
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
    server = _server(host, port)
    path = _load(local_visit(_app(server)).workspace, file, target) if file else "/"
    _announce(server, path, browser=browser)
    warm_up_in_background()
    server.serve_forever()  # until Ctrl-C
    hand_back_jobs()


def show_run(run: Run, *, browser: bool, block: bool) -> str:
    """From Python. The server stays for later runs."""
    server, thread = _background_server()
    run_id = _saved(local_visit(_app(server)).workspace, run)
    address = _announce(server, link("/overview", run=run_id), browser=browser)
    if block:
        with contextlib.suppress(KeyboardInterrupt):
            thread.join()
    return address


def _saved(workspace: Workspace, run: Run) -> str:
    table_id = workspace.save_with_file(run.dataset)
    return workspace.save_run(run, table_id, None, f"Predict {run.spec.target}")


@cache
def _background_server() -> tuple[BaseWSGIServer, Thread]:
    server = _server("127.0.0.1", None)
    (thread := Thread(target=server.serve_forever, daemon=True)).start()
    return server, thread


def _server(host: str, port: int | None) -> BaseWSGIServer:
    settings = Settings.from_environment(hosted=False, host=host)
    logging.getLogger("werkzeug").setLevel(logging.WARNING)
    with _listen(host, port) as listener:
        app, port = create_app(settings).server, listener.getsockname()[1]
        return make_server(host, port, app, threaded=True, fd=listener.fileno())


def _app(server: BaseWSGIServer) -> Flask:
    return cast(Flask, server.app)


def _announce(server: BaseWSGIServer, path: str, *, browser: bool) -> str:
    settings = local_visit(_app(server)).settings
    print(
        f"linlens is at {(address := settings.address(server.port, path, settings.token))}",
        flush=True,
    )
    if browser:  # on a thread, since a text browser would block until it is closed
        once = settings.address(server.port, path, single_use_token(_app(server)))
        Thread(target=webbrowser.open, args=[once], daemon=True).start()
    return address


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
    if is_partitioned(file):
        if target is None:
            raise InputError("A folder or pattern needs --target.")
        return link("/overview", run=_saved(workspace, core.diagnose(file, target)))
    dataset = core.read_table(file)
    run = run_spec(dataset, ModelSpec.of({"target": target})) if target else None
    with file.open("rb") as stream:
        upload_id = workspace.save_upload(file.name, stream, file.stat().st_size)
    table_id = workspace.save_table(dataset, upload_id)
    if run is None:
        return link("/data", table=table_id)
    return link("/overview", run=workspace.save_run(run, table_id, None, f"Predict {target}"))
