"""Accounts, on a site whose password is its team's code for joining.

Flask-Login's cookie holds a random token and the database holds its digest, so that signing out
ends a session for good.
"""

import hmac
import re
from collections.abc import Callable
from urllib.parse import quote, urlencode

from flask import Flask, abort, current_app, redirect, request, session
from flask.sessions import SecureCookieSessionInterface
from flask_login import LoginManager, current_user, login_user, logout_user
from werkzeug import Response

from core.errors import InputError
from dashboard.store import OverLimit
from dashboard.store.accounts import PASSWORD_LENGTH, Account
from dashboard.store.outages import Outage
from dashboard.store.sign_ins import GUESS_WINDOW, SESSION_LIFE
from dashboard.web.plain_pages import plain_page
from dashboard.web.visits import (
    OPEN_ROUTES,
    SHARE_PARAMETER,
    VISITOR_COOKIE,
    Member,
    digest,
    is_owner,
    new_token,
    sent_token,
    services,
    set_cookie,
    signed_in,
)

SIGN_IN, JOIN, SIGN_OUT, PASSWORD = "/sign-in", "/join", "/sign-out", "/password"
SESSION_COOKIE, GUEST_COOKIE = "linlens_session", "linlens_guest"
FORM_BYTES = 10_000  # far more than any name and password
PAGE_PARTS = ("/_dash-", "/assets/")  # what a page loads, none of which opens a workspace unasked
# Browsers read //name and /\name as another host, and drop tabs and line breaks before they look.
OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")


class Sessions(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure


def add_sign_in(server: Flask) -> None:
    server.session_interface = Sessions()
    server.config.update(
        SECRET_KEY=services(server).store.cookie_key(),
        SESSION_COOKIE_NAME=SESSION_COOKIE,
        SESSION_COOKIE_SAMESITE="Lax",
        SESSION_REFRESH_EACH_REQUEST=False,
        PERMANENT_SESSION_LIFETIME=SESSION_LIFE,
    )
    manager = LoginManager(server, add_context_processor=False)
    manager.session_protection = None  # it goes by the address, which a laptop keeps changing
    manager.user_loader(_member)
    server.before_request(_require_account)
    server.after_request(_remember_guest)
    for path, name, verify in (
        (SIGN_IN, "sign_in", _known),
        (JOIN, "join", _joining),
        (PASSWORD, "password", _changing_password),
    ):
        server.add_url_rule(path, name, _form(name, verify), methods=["GET", "POST"])
    server.add_url_rule(SIGN_OUT, "sign_out", _sign_out, methods=["POST"])


def _member(token: str) -> Member | None:
    store = services(current_app).store
    account_id = store.sign_ins.account_id(digest(token))
    account = store.accounts.in_session(account_id) if account_id else None
    return Member(token, account) if account else None


def _require_account() -> Response | None:
    if request.endpoint in OPEN_ROUTES or is_owner() or signed_in() or _is_guest():
        return None
    if request.method != "GET":
        abort(401, "You are signed out. Reload the page to sign in.")
    wanted = f"{quote(request.path)}?{urlencode(list(request.args.items(True)))}".rstrip("?")
    return redirect(f"{SIGN_IN}?{urlencode({'next': wanted})}")


def _is_guest() -> bool:
    """Whether the request comes by a link that is for anyone. A revoked one is refused as such."""
    if request.path.startswith(PAGE_PARTS):  # each callback asks for the link again
        return GUEST_COOKIE in request.cookies
    secret, store = request.args.get(SHARE_PARAMETER), services(current_app).store
    return bool(secret and store.shared(secret).link.audience == "anyone")


def _remember_guest(response: Response) -> Response:
    if SHARE_PARAMETER in request.args and response.status_code == 200 and not signed_in():
        set_cookie(response, GUEST_COOKIE, "1")
    return response


class WrongGuess(InputError):
    pass


def _known() -> Account:
    name, password = (request.form.get(field, "") for field in ("name", "password"))
    if account := services(current_app).store.accounts.verified(name, password):
        return account
    raise WrongGuess("That name and password do not match an account.")


def _joining() -> Account:
    shared, form = services(current_app), request.form
    code = shared.settings.privacy.password or ""
    # Digests, so that the length stays hidden too.
    if not hmac.compare_digest(digest(form.get("code", "")), digest(code)):
        raise WrongGuess("That is not the team's code.")
    if form.get("password") == code:
        raise InputError("Choose a password of your own: the whole team knows that one.")
    return shared.store.accounts.add(form.get("name", ""), form.get("password", ""))


def _changing_password() -> Account:
    accounts, account = services(current_app).store.accounts, signed_in()
    if not (account and accounts.verified(account.name, request.form.get("current", ""))):
        raise WrongGuess("That is not your present password.")
    accounts.set_password(account, request.form.get("password", ""))
    return account


def _form(name: str, verify: Callable[[], Account]) -> Callable[[], Response]:
    """Every form that takes a secret shares one limit on tries."""

    def page(error: InputError | None = None, status: int = 200) -> Response:
        query = f"?{urlencode({'next': wanted})}" if (wanted := request.args.get("next")) else ""
        return plain_page(name, status, error=error, query=query, least=PASSWORD_LENGTH)

    def answer() -> Response:
        if request.method != "POST":
            return page()
        request.max_content_length = FORM_BYTES
        token, sign_ins = new_token(), services(current_app).store.sign_ins
        try:
            sign_ins.begin(digest(token), digest(request.remote_addr or ""))
            account = verify()
        except Outage:
            raise
        except OverLimit as error:
            response = page(error, 429)
            response.headers["Retry-After"] = str(GUESS_WINDOW.seconds)
            return response
        except WrongGuess as error:
            return page(error, 403)
        except InputError as error:
            sign_ins.end(digest(token))
            return page(error, 400)
        return _admitted(token, account)

    return answer


def _admitted(token: str, account: Account) -> Response:
    store = services(current_app).store
    _end_session()
    store.sign_ins.accept(digest(token), account.id)
    session.permanent = True
    login_user(Member(token, account))
    wanted = f"{PASSWORD}?changed" if request.path == PASSWORD else request.args.get("next", "")
    response = redirect(wanted if OWN_PATH.fullmatch(wanted) else "/", 303)
    if visitor := sent_token():
        store.accounts.adopt(account, digest(visitor))
        response.delete_cookie(VISITOR_COOKIE)
    return response


def _end_session() -> None:
    if signed_in():
        services(current_app).store.sign_ins.end(digest(current_user.token))
    logout_user()
    session.clear()


def _sign_out() -> Response:
    _end_session()
    response = redirect(SIGN_IN, 303)
    response.headers["Clear-Site-Data"] = '"storage"'  # the forms' drafts name columns
    return response
