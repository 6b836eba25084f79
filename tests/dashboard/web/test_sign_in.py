"""Two apps on one database stand for two web processes."""

import re
from datetime import timedelta

import pytest

from dashboard.store import Workspace, sign_ins
from dashboard.store.outages import Unreachable
from dashboard.store.schema import now
from dashboard.web.sign_in import SESSION_COOKIE
from tests.dashboard.store.support import CSV
from tests.dashboard.web.visitor import CODE, OWN, Visitor, join


@pytest.fixture
def team(host):
    """Makes processes of one site, on which Ada has an account."""
    join(host(password=CODE).server.test_client(), "Ada")
    return lambda **more: host(**{"password": CODE} | more)


def sign_in(client, password=OWN, address="192.0.2.1", name=" ada", **query):
    headers = {"X-Forwarded-For": address, "X-Forwarded-Proto": "https"}
    form = {"name": name, "password": password}
    return client.post("/sign-in", data=form, query_string=query, headers=headers)


def admits(app, token):
    client = app.server.test_client()
    client.set_cookie(SESSION_COOKIE, token)
    return client.get("/").status_code == 200


def later(monkeypatch, wait):
    monkeypatch.setattr(sign_ins, "now", lambda: now() + wait + timedelta(seconds=1))


def test_every_route_but_health_needs_the_password(team):
    server = team().server
    client = server.test_client()
    assert (client.get("/sign-in").status_code, client.get("/health").status_code) == (200, 200)
    for rule in server.url_map.iter_rules():
        for method in (
            rule.methods if rule.rule not in ("/health", "/sign-in", "/join", "/sign-out") else ()
        ):
            answer = client.open(re.sub("<[^>]+>", "icon.svg", rule.rule), method=method)
            assert answer.status_code == 401 or answer.location.startswith("/sign-in?"), rule
    assert sign_in(client, "wrong").status_code == 403
    assert client.post("/upload", data=CSV).status_code == 401
    sign_in(client)
    assert client.post("/upload", data=CSV).status_code == 200


def test_signing_out_of_an_expired_session_leads_to_the_sign_in_page(team):
    answer = team().server.test_client().post("/sign-out")
    assert (answer.status_code, answer.location) == (303, "/sign-in")


def test_an_outage_is_a_page_that_tries_again_and_never_a_file_too_large(team, monkeypatch):
    client = team().server.test_client()
    sign_in(client)

    def unreachable(*_):
        raise Unreachable

    monkeypatch.setattr(Workspace, "check_room", unreachable)
    assert client.post("/upload", data=CSV).status_code == 503
    monkeypatch.setattr(sign_ins.SignIns, "account_id", unreachable)
    page = client.get("/overview?run=1", headers={"Accept": "text/html,*/*"})
    assert (page.status_code, page.mimetype, page.headers["Refresh"]) == (503, "text/html", "5")
    assert "The database is not answering" in page.text


def test_a_session_holds_across_processes_until_something_ends_it(team, monkeypatch):
    one, two = team(), team()
    client = one.server.test_client()
    sign_in(client)
    cookie = client.get_cookie(SESSION_COOKIE)
    assert (cookie.secure, cookie.http_only, cookie.same_site) == (True, True, "Lax")
    assert admits(two, cookie.value)
    assert not admits(two, "x" * 43)
    with monkeypatch.context() as patch:
        later(patch, sign_ins.SESSION_LIFE)
        assert not admits(two, cookie.value)
    client.post("/sign-out")
    assert not admits(two, cookie.value)


def test_signing_in_leads_back_to_the_page_and_never_to_another_site(team):
    client = team().server.test_client()
    form = client.get("/overview?run=1&other=2").location
    client.get(form)
    assert (
        client.post(form, data={"name": "Ada", "password": OWN}).location
        == "/overview?run=1&other=2"
    )
    for wanted in ("//a.example", "/\\a.example", "/\t/a.example", "https://a.example", "/\n", ""):
        assert sign_in(client, next=wanted).location == "/"


def test_guessing_is_braked_by_address_and_in_all(team, monkeypatch):
    monkeypatch.setattr(sign_ins, "GUESSES_IN_ALL", sign_ins.GUESSES_PER_CLIENT + 2)
    clients = [team().server.test_client() for _ in range(2)]
    for guess in range(sign_ins.GUESSES_PER_CLIENT):
        # Only the last address is the proxy's word.
        address = f"198.51.100.{guess}, 192.0.2.1"
        assert sign_in(clients[guess % 2], str(guess), address).status_code == 403
    refused = sign_in(clients[0])
    assert refused.status_code == 429 and "too many wrong passwords" in refused.text
    assert sign_in(clients[1], address="192.0.2.2").status_code == 303
    statuses = [sign_in(clients[0], "wrong", f"192.0.2.{n}").status_code for n in (3, 4, 5)]
    assert statuses == [403, 403, 429]
    assert clients[1].get("/").status_code == 200
    later(monkeypatch, sign_ins.GUESS_WINDOW)
    assert sign_in(clients[0]).status_code == 303


def test_the_form_refuses_other_sites_and_large_bodies(team):
    client = team().server.test_client()
    assert sign_in(client, "x" * 20_000).status_code == 413
    foreign = {"Origin": "https://other.example"}
    assert (
        client.post("/sign-in", data={"name": "Ada", "password": OWN}, headers=foreign).status_code
        == 403
    )


@pytest.mark.parametrize(("scheme", "status"), [("http", 308), ("https", 200)])
def test_the_password_is_never_asked_for_over_plain_http(team, scheme, status):
    client = team(https_only=True).server.test_client()
    answer = client.get("/sign-in?next=/a", headers={"X-Forwarded-Proto": scheme})
    assert answer.status_code == status
    assert answer.location == ("https://localhost/sign-in?next=/a" if scheme == "http" else None)
    assert ("Strict-Transport-Security" in answer.headers) == (scheme == "https")


def test_pages_allow_no_eval_and_show_no_debugger(host, monkeypatch):
    monkeypatch.setenv("FLASK_DEBUG", "1")
    client = host().server.test_client()
    policy = client.get("/").headers["Content-Security-Policy"]
    assert re.search(r"script-src 'self' 'sha256-[^']+';", policy)
    for body in ({"output": "unknown"}, [], None):
        answer = client.post("/_dash-update-component", json=body)
        assert answer.status_code >= 400 and list(answer.json) == ["error"]
        assert "Traceback" not in answer.text and ".py" not in answer.text


def test_joining_takes_the_code_a_free_name_and_a_password_of_ones_own(team):
    client = team().server.test_client()
    tries = [("Bo", "wrong", OWN), ("ADA", CODE, OWN), ("Bo", CODE, "short"), ("Bo", CODE, CODE)]
    assert [join(client, *each).status_code for each in tries] == [403, 400, 400, 400]
    assert sign_in(client, CODE).status_code == 403
    assert "<b>" not in join(client, "<b>", "wrong").text


def test_work_follows_the_account_and_signing_out_closes_it(team):
    first, second = Visitor(team(), "Bo"), Visitor(team())
    first.fill("marzipan")
    sign_in(second.client, name="Bo")
    assert "marzipan" in second.page("/")
    second.client.post("/sign-out")
    assert "marzipan" not in second.page("/")
    sign_in(second.client)
    assert "Signed in as Ada" in second.page("/") and "marzipan" not in second.page("/")


def test_a_new_password_ends_the_other_sessions(team):
    here, there = (team().server.test_client() for _ in range(2))
    sign_in(here), sign_in(there)
    change = {"password": "another one"}
    assert here.post("/password", data=change | {"current": "wrong"}).status_code == 403
    changed = here.post("/password", data=change | {"current": OWN}, follow_redirects=True)
    assert "Your password is changed" in changed.text
    assert (here.get("/").status_code, there.get("/").status_code) == (200, 302)


def test_the_command_lists_resets_and_removes(team, url, linlens, monkeypatch):
    monkeypatch.setenv("LINLENS_DATABASE_URL", url)
    visitor = Visitor(team(), "Bo")
    visitor.fill("plain")
    assert re.findall(r"^\w+", linlens("accounts", "list")[1], re.M) == ["Ada", "Bo"]
    password = linlens("accounts", "reset", "bo")[1].strip()
    assert visitor.client.get("/").status_code == 302
    assert sign_in(visitor.client, password, name="Bo").status_code == 303
    assert linlens("accounts", "remove", "Bo")[0] == 2
    assert linlens("accounts", "remove", "Bo", "--yes")[0] == 0
    assert visitor.client.get("/").status_code == 302 and visitor.workspace.stored_bytes() == 0
