"""Jobs on Celery workers.

The database stays the queue. A message only names a job, which a worker must then claim there, so
a message may be lost or repeated without harm.
"""

import os
import ssl
import time

from celery import Celery

from dashboard.jobs.runner import POLL_SECONDS, Runner
from dashboard.store import Store

QUEUE, TASK = "linlens", "linlens.attempt"
TIMEOUT_SECONDS = 5


def celery_app(redis_url: str) -> Celery:
    app = Celery("linlens", broker=redis_url, set_as_current=False)
    app.conf.update(
        task_default_queue=QUEUE,
        task_ignore_result=True,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
        broker_transport_options={
            "socket_timeout": TIMEOUT_SECONDS,
            "socket_connect_timeout": TIMEOUT_SECONDS,
            "socket_keepalive": True,
        },
        worker_enable_remote_control=False,
        worker_prefetch_multiplier=1,
    )
    if redis_url.startswith("rediss://") and "ssl_cert_reqs" not in redis_url:
        self_signed = "DYNO" in os.environ  # as Heroku's certificate is
        wanted = ssl.CERT_NONE if self_signed else ssl.CERT_REQUIRED
        app.conf.broker_use_ssl = {"ssl_cert_reqs": wanted}
    return app


class CeleryRunner(Runner):
    """Messages go out from the runner's own thread, so no request ever waits for Redis."""

    def __init__(self, store: Store, redis_url: str) -> None:
        self._celery = celery_app(redis_url)
        self._sent: dict[str, float] = {}
        super().__init__(store)

    def _start_waiting(self) -> None:
        waiting = self._store.queue.waiting()
        self._sent = {job_id: self._sent[job_id] for job_id in waiting if job_id in self._sent}
        if not waiting:
            return
        self._store.queue.fail_unserved()
        with self._celery.connection_for_write() as connection:
            connection.connect()  # fails at once, where a lazy connection would keep retrying
            # Repeats go only into an empty queue, so they cannot pile up.
            drained = not connection.default_channel.queue_declare(QUEUE).message_count
            for job_id in waiting:
                sent = self._sent.get(job_id)
                if sent is None or (drained and time.monotonic() - sent >= POLL_SECONDS):
                    self._celery.send_task(TASK, [job_id], connection=connection, retry=False)
                    self._sent[job_id] = time.monotonic()
