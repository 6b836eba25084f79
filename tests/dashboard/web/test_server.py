"""Requests go through Flask's test client, so host names here are only header values."""

import io
import mimetypes

import pytest

from core.reading.limits import Limits
from dashboard.jobs.failures import UNEXPECTED
from dashboard.settings import Settings
from dashboard.web import create_server, current, local_visit, services, single_use_token
from dashboard.web.visits import VISITOR_COOKIE
from tests.dashboard.store.support import CSV, database_url, filled_tables, finished


@pytest.fixture
def serve(tmp_path):
    servers = []

    def serve(hosted=False, job_threads=0, **settings):
        """With no threads, no job runs on into the next test."""
        url = database_url(tmp_path)
        server = create_server(
            Settings(hosted=hosted, database_url=url, job_threads=job_threads, **settings)
        )
        server.add_url_rule("/", "page", lambda: "<html></html>")
        server.add_url_rule("/key", "key", lambda: {"key": current().workspace.key})
        server.add_url_rule("/job/<job>", "job", lambda job: [current().workspace.job(job).kind])
        server.add_url_rule("/broken", "broken", lambda: float(CSV))
        servers.append(server)
        return server

    yield serve
    for server in servers:
        services(server).runner.stop()


def owner(server):
    client = server.test_client()
    client.get(f"/?token={services(server).settings.token}")
    return client


def test_an_upload_becomes_a_table(serve):
    server = serve(job_threads=1)
    answer = owner(server).post("/upload", data=CSV, headers={"X-File-Name": "C:%5Cdata%5Ca.csv"})
    workspace = local_visit(server).workspace
    entry = workspace.table_entry(finished(workspace, answer.json["job"]).result["table"])
    assert (entry.name, entry.rows) == ("a.csv", 3)


@pytest.mark.parametrize(
    ("length", "terminated", "status", "words"),
    [
        ("101", {}, 413, "over the limit"),
        ("0", {}, 400, "empty"),
        ("99", {}, 400, "stopped before"),
        ("99", {"wsgi.input_terminated": True}, 400, "stopped before"),
    ],
)
def test_a_refused_upload_stores_nothing(serve, tmp_path, length, terminated, status, words):
    client, body = owner(serve(limits=Limits(file_bytes=100))), io.BytesIO(CSV)
    environ = {"CONTENT_LENGTH": length, **terminated}
    answer = client.post("/upload", input_stream=body, environ_overrides=environ)
    assert answer.status_code == status and words in answer.json["error"]
    assert status != 413 or body.tell() == 0
    assert filled_tables(database_url(tmp_path)).keys() == {"sign_ins"}


@pytest.mark.parametrize(
    ("host", "headers", "status"),
    [
        ("127.0.0.1", {"Host": "127.0.0.1:8050", "Origin": "http://127.0.0.1:8050"}, 200),
        ("127.0.0.1", {"Host": "[::1]:8050"}, 200),
        ("127.0.0.1", {"Host": "localhost.example"}, 403),
        ("127.0.0.1", {"Host": "192.0.2.1"}, 403),
        ("127.0.0.1", {"Origin": "http://other.example"}, 403),
        ("127.0.0.1", {"Origin": "http://localhost:3000"}, 403),
        ("127.0.0.1", {"Origin": "null"}, 403),
        ("desk.example", {"Host": "desk.example:8050"}, 200),
        ("0.0.0.0", {"Host": "192.0.2.1:8050"}, 200),
        ("0.0.0.0", {"Host": "other.example"}, 403),
    ],
)
def test_a_local_server_answers_only_to_its_own_names(serve, host, headers, status):
    assert serve(host=host).test_client().get("/health", headers=headers).status_code == status


@pytest.mark.parametrize("address", ["127.0.0.1", "192.0.2.7"])
def test_on_a_network_only_the_printed_address_opens_the_local_workspace(serve, address):
    server = serve(host="0.0.0.0")
    client = server.test_client()
    client.environ_base["REMOTE_ADDR"] = address
    client.get("/?token=wrong")
    assert client.get("/key").json["key"] != "local"
    settings = services(server).settings
    client.get(settings.address(80, "/?run=1", settings.token).removeprefix("http://127.0.0.1:80"))
    assert client.get("/key").json["key"] == "local"


def test_other_accounts_on_the_machine_are_refused(serve):
    server = serve()
    stranger = server.test_client()
    for path in ("/", "/key", "/key?token=", "/key?token=wrong", "/download/1"):
        assert stranger.get(path).status_code == 403
    assert stranger.post("/upload", data=CSV).status_code == 403
    page = stranger.get("/", headers={"Accept": "text/html,*/*"})
    assert page.mimetype == "text/html" and "printed in the terminal" in page.text
    assert owner(server).get("/key").json["key"] == "local"


def test_the_token_on_the_browsers_command_line_works_once(serve):
    server = serve()
    address = f"/key?token={single_use_token(server)}"
    assert [server.test_client().get(address).status_code for _ in range(2)] == [200, 403]


def test_a_browser_stays_the_owner_after_a_restart_and_the_old_token_does_not(serve):
    first, second = serve(), serve()
    client = second.test_client()
    assert client.get(f"/key?token={services(first).settings.token}").status_code == 403
    client.set_cookie("linlens_owner_80", owner(first).get_cookie("linlens_owner_80").value)
    assert client.get("/key").json["key"] == "local"


def test_scripts_keep_their_type_whatever_the_system_says(serve):
    mimetypes.add_type("text/plain", ".js")
    serve()
    assert mimetypes.guess_type("shell.js")[0] == mimetypes.types_map[".js"] == "text/javascript"


def test_hosted_visitors_are_kept_apart(serve):
    server = serve(hosted=True)
    one, two = server.test_client(), server.test_client()
    assert "cookie" in one.post("/upload", data=CSV).json["error"]
    assert "Set-Cookie" not in one.get("/key").headers
    assert "Set-Cookie" not in one.get("/", headers={"Sec-Fetch-Dest": "image"}).headers
    one.get("/")
    two.get("/")
    job = one.post("/upload", data=CSV).json["job"]
    one.get("/")
    assert (one.get(f"/job/{job}").status_code, two.get(f"/job/{job}").status_code) == (200, 404)
    assert one.get_cookie(VISITOR_COOKIE).value not in one.get("/key").json["key"]
    for headers in ({"Origin": "https://other.example"}, {"Sec-Fetch-Site": "same-site"}):
        assert one.post("/upload", data=CSV, headers=headers).status_code == 403


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_the_cookie_is_secure_behind_an_https_proxy(serve, scheme):
    client = serve(hosted=True).test_client()
    client.get("/", headers={"X-Forwarded-Proto": scheme})
    cookie = client.get_cookie(VISITOR_COOKIE)
    assert (cookie.http_only, cookie.same_site, cookie.secure) == (True, "Lax", scheme == "https")


def test_a_crash_shows_no_traceback_and_logs_no_cells(serve, caplog):
    answer = owner(serve()).get("/broken")
    assert (answer.status_code, answer.json) == (500, {"error": UNEXPECTED})
    assert "ValueError" in caplog.text and "2.5" not in caplog.text
