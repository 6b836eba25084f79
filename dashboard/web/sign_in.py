"""One password in front of the whole site.

The browser holds a random token, and the database holds a digest of the password keyed by that
token. Neither alone tells anything about the password, and a new password matches no session.
"""

import hashlib
import hmac
import re
from urllib.parse import quote, urlencode

from flask import Flask, abort, current_app, redirect, request
from werkzeug import Response

from dashboard.store import OverLimit
from dashboard.store.sign_ins import GUESS_WINDOW
from dashboard.web.plain_pages import plain_page
from dashboard.web.visits import SESSION_ROUTES, new_token, services, set_cookie

SIGN_IN, SIGN_OUT = "/sign-in", "/sign-out"
SESSION_COOKIE = "linlens_session"
FORM_BYTES = 10_000  # far more than any password
# Browsers read //name and /\name as another host, and drop tabs and line breaks before they look.
OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


def add_sign_in(server: Flask) -> None:
    server.before_request(_require_session)
    server.add_url_rule(SIGN_IN, "sign_in", _sign_in, methods=["GET", "POST"])
    server.add_url_rule(SIGN_OUT, "sign_out", _sign_out, methods=["POST"])


def _require_session() -> Response | None:
    if request.endpoint in ("health", *SESSION_ROUTES):
        return None
    if SESSION_COOKIE in request.cookies and services(current_app).store.sign_ins.is_open(
        _sent_session()
    ):
        return None
    if request.method != "GET":
        abort(401, "You are signed out. Reload the page to sign in.")
    wanted = f"{quote(request.path)}?{urlencode(list(request.args.items(True)))}".rstrip("?")
    return redirect(f"{SIGN_IN}?{urlencode({'next': wanted})}")


def _sign_in() -> Response:
    if request.method != "POST":
        return _page()
    request.max_content_length = FORM_BYTES
    token, sign_ins = new_token(), services(current_app).store.sign_ins
    given, session = _digest(token, request.form.get("password", "")), _session(token)
    try:
        sign_ins.begin(session, _digest(request.remote_addr or "", "client"))
    except OverLimit as error:
        response = _page(str(error), 429)
        response.headers["Retry-After"] = str(GUESS_WINDOW.seconds)
        return response
    if not hmac.compare_digest(given, session):  # digests, so that the length stays hidden too
        return _page("That is not the password.", 403)
    sign_ins.accept(session)
    wanted = request.args.get("next", "")
    response = redirect(wanted if OWN_PATH.fullmatch(wanted) else "/", 303)
    set_cookie(response, SESSION_COOKIE, token)
    return response


def _sign_out() -> Response:
    services(current_app).store.sign_ins.end(_sent_session())
    response = redirect(SIGN_IN, 303)
    response.delete_cookie(SESSION_COOKIE)
    return response


def _sent_session() -> str:
    return _session(request.cookies.get(SESSION_COOKIE, ""))


def _session(token: str) -> str:
    return _digest(token, services(current_app).settings.privacy.password or "")


def _digest(key: str, text: str) -> str:
    return hmac.new(key.encode(), text.encode(), hashlib.sha256).hexdigest()


def _page(error: str | None = None, status: int = 200) -> Response:
    return plain_page("sign_in", status, error=error)
