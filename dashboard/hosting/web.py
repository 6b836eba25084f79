"""gunicorn's settings."""

import signal
import sys
from typing import Any

from dashboard.hosting.process import prepare_process

if not ((_privacy := prepare_process().privacy).password or _privacy.public):
    sys.exit(
        "linlens: Set LINLENS_PASSWORD, the code with which your team joins. If anyone may use "
        "this site without an account, set LINLENS_PUBLIC=1 instead."
    )

workers = 1  # not WEB_CONCURRENCY: the memory limits take the dyno to hold one process
worker_class = "gthread"
threads = 16  # an upload holds one for as long as it takes
timeout = 60  # with threads this bounds start-up and a frozen process, not a request
graceful_timeout = 20  # Heroku kills a dyno 30 s after asking it to stop
keepalive = 0  # a refused upload is left unread, which would break the next request on its line
control_socket_disable = True
accesslog = "-"
access_log_format = "%(m)s %(U)s %(s)s %(M)s ms"  # no query, which can hold a link's secret


def post_worker_init(worker: Any) -> None:
    """Jobs are handed back at the signal itself, since requests may use all the time left."""
    from dashboard.jobs.attempt import hand_back_jobs

    def stop(number: int, frame: Any) -> None:
        hand_back_jobs()
        worker.handle_exit(number, frame)

    signal.signal(signal.SIGTERM, stop)
