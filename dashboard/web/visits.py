"""Whose workspace a request works in.

A local server has one, for the browsers that have opened the address that it printed. Everyone else
works in their account's or, on a site with no password, in one behind a cookie. A local server with
no password refuses them, unless it listens on the network.
"""

import hashlib
import re
import secrets
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import timedelta

from flask import Flask, abort, current_app, g, request
from flask_login import UserMixin, current_user
from werkzeug import Response

from core.errors import InputError
from dashboard.jobs import Runner
from dashboard.settings import TOKEN_PARAMETER, Settings, is_loopback
from dashboard.store import Store, Workspace
from dashboard.store.accounts import Account
from dashboard.store.outages import Outage
from dashboard.store.retention import LOCAL_WORKSPACE
from dashboard.store.workspace import SharedRun
from dashboard.web.guards import SAFE_METHODS

SHARE_PARAMETER = "share"
VISITOR_COOKIE = "linlens_visitor"
OWNER_COOKIE = "linlens_owner"
COOKIE_LIFE = timedelta(days=400)  # the most that browsers allow; every page load renews it
TOKEN_FORM = re.compile(r"[A-Za-z0-9_-]{43}")  # 32 random bytes
OPEN_ROUTES = ("health", "sign_in", "join", "sign_out")  # they touch no workspace
NO_TOKEN = (
    "This workspace belongs to whoever started linlens. If that is you, open the whole address "
    "that it printed in the terminal, with its token."
)


@dataclass(frozen=True)
class Services:
    settings: Settings
    store: Store
    runner: Runner
    single_use_tokens: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Visit:
    workspace: Workspace
    runner: Runner
    settings: Settings


@dataclass(frozen=True)
class Member(UserMixin):  # type: ignore[misc]
    token: str  # of one session
    account: Account

    def get_id(self) -> str:
        return self.token


class SignedOut(InputError):
    def __init__(self) -> None:
        super().__init__("Sign in to go further.")


def services(server: Flask) -> Services:
    found: Services = server.extensions["linlens"]
    return found


def current() -> Visit:
    """The visit behind the request or Dash callback being served."""
    if is_owner():
        return local_visit(current_app)
    if account := signed_in():
        return _visit(current_app, account.id)
    if services(current_app).settings.privacy.password:
        raise SignedOut
    # Only the hash is stored, so a copy of the database opens no live workspace.
    return _visit(current_app, digest(_visitor_token()))


def signed_in() -> Account | None:
    has_accounts = services(current_app).settings.privacy.password
    return current_user.account if has_accounts and current_user.is_authenticated else None


def has_workspace() -> bool:
    """A guest of a team's site has none."""
    return not services(current_app).settings.privacy.password or is_owner() or bool(signed_in())


def shared_run(secret: str) -> SharedRun:
    found = services(current_app).store.shared(secret)
    if found.link.audience == "team" and not (signed_in() or is_owner()):
        raise SignedOut
    return found


def local_visit(server: Flask) -> Visit:
    """The one workspace of a local server, for use outside a request."""
    return _visit(server, LOCAL_WORKSPACE)


def single_use_token(server: Flask) -> str:
    """For the browser that linlens starts, since other accounts can read its command line."""
    services(server).single_use_tokens.add(token := new_token())
    return token


def recognise_owner() -> None:
    shared = services(current_app)
    if _brings_token(shared):
        # A session in the store, so that an open tab outlasts a restart of the server.
        g.owner_token, g.is_owner = new_token(), True
        shared.store.sign_ins.open(digest(g.owner_token))


def admit_visitor() -> None:
    """On a site with no accounts."""
    shared = services(current_app)
    if request.endpoint == "health" or is_owner():
        return
    if not shared.settings.hosted and is_loopback(shared.settings.host):
        abort(403, NO_TOKEN)
    if request.method not in SAFE_METHODS and not sent_token():
        abort(403, "linlens keeps your work private with a cookie. Allow cookies and reload.")


def remember_visitor(response: Response) -> Response:
    """Only a page sets the cookie: its assets load in parallel, and each would set another."""
    is_page = (
        request.method == "GET"
        and response.status_code == 200
        and response.mimetype == "text/html"
        and request.headers.get("Sec-Fetch-Dest", "document") == "document"
    )
    if "owner_token" in g:
        set_cookie(response, _owner_cookie(), g.owner_token)
    elif is_page and not (services(current_app).settings.privacy.password or is_owner()):
        set_cookie(response, VISITOR_COOKIE, _visitor_token())
        with suppress(Outage):  # the page that follows says so
            services(current_app).store.note_visit(digest(_visitor_token()))
    return response


def _visit(server: Flask, key: str) -> Visit:
    shared = services(server)
    return Visit(shared.store.workspace(key), shared.runner, shared.settings)


def is_owner() -> bool:
    shared = services(current_app)
    settings = shared.settings
    if settings.hosted:
        return False
    if "is_owner" not in g:
        token = request.cookies.get(_owner_cookie())
        g.is_owner = token is not None and shared.store.sign_ins.is_owners(digest(token))
    return bool(g.is_owner)


def _owner_cookie() -> str:
    """Browsers send one host's cookies to all its ports, so each server names its own."""
    return f"{OWNER_COOKIE}_{request.environ['SERVER_PORT']}"


def _brings_token(shared: Services) -> bool:
    token = request.args.get(TOKEN_PARAMETER, "")
    if token in shared.single_use_tokens:
        shared.single_use_tokens.discard(token)
        return True
    printed = shared.settings.token
    return not shared.settings.hosted and secrets.compare_digest(token.encode(), printed.encode())


def digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def sent_token() -> str | None:
    token = request.cookies.get(VISITOR_COOKIE, "")
    return token if TOKEN_FORM.fullmatch(token) else None


def _visitor_token() -> str:
    return sent_token() or str(g.setdefault("visitor_token", new_token()))


def new_token() -> str:
    return secrets.token_urlsafe(32)


def set_cookie(response: Response, name: str, value: str) -> None:
    # Not Strict: a link from another site would arrive without the cookie and replace it.
    response.set_cookie(
        name, value, COOKIE_LIFE, secure=request.is_secure, httponly=True, samesite="Lax"
    )
    response.headers["Cache-Control"] = "no-store"
