import socket
from contextlib import contextmanager
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import sqlalchemy as sa

from benchmarks.stack.analyst import table_bytes
from benchmarks.stack.services import LOOPBACK, wait_for
from dashboard.store.blobs import PIECE_BYTES
from dashboard.store.schema import blobs, jobs, now

# However slow the machine, no job is taken for dead until a test calls `miss_heartbeats`.
PATIENT = {"LINLENS_HEARTBEAT_MS": "60000"}
SMALL = table_bytes("price", 300, 4)
LARGE = table_bytes("late", 40_000, 16, classes=2)


def id_in(href, name):
    return parse_qs(urlsplit(href).query)[name][0]


def fit(analyst, content=SMALL, target="price"):
    return analyst.follow(analyst.click_run(analyst.follow(analyst.upload(content)), target))


def job_row(database, href):
    return database.rows(jobs.select().where(jobs.c.id == id_in(href, "job")))[0]


def miss_heartbeats(database, href):
    """Age the first attempt's last heartbeat until a server notices and queues the job again."""
    first = jobs.c.id == id_in(href, "job"), jobs.c.state == "running", jobs.c.attempts == 1
    aged = jobs.update().where(*first).values(heartbeat=now() - timedelta(minutes=10))
    wait_for(lambda: not database.change(aged), "the silence to be noticed")


def ids(database, table, *where):
    return {row["id"] for row in database.rows(sa.select(table.c.id).where(*where))}


@contextmanager
def half_an_upload(analyst, web, database):
    """Yields the connection once the server has stored the first piece."""
    begun = blobs.c.writing.is_not(None), blobs.c.size > 0
    earlier = ids(database, blobs, *begun)
    cookies = "; ".join(f"{name}={value}" for name, value in analyst.session.cookies.items())
    head = (
        f"POST /upload HTTP/1.1\r\nHost: {LOOPBACK}:{web.port}\r\n"
        f"Cookie: {cookies}\r\nContent-Length: {len(LARGE)}\r\n\r\n"
    )
    with socket.create_connection((LOOPBACK, web.port), timeout=60) as connection:
        connection.sendall(head.encode() + LARGE[: PIECE_BYTES * 3 // 2])
        wait_for(lambda: ids(database, blobs, *begun) - earlier, "the first piece")
        yield connection
