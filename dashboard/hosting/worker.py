"""A Celery worker. Its jobs run on threads, which share one copy of the libraries."""

import os
import sys

from dashboard.allocator import note_library_code
from dashboard.hosting.process import prepare_process

NICENESS = 5  # on a machine shared with web processes, pages go before fits


def main() -> None:
    settings = prepare_process()
    if settings.redis_url is None:
        sys.exit("linlens: A worker needs REDIS_URL. Without it, the web process runs the jobs.")
    os.nice(NICENESS)
    from celery.signals import worker_shutting_down

    from dashboard.jobs.attempt import Attempt, hand_back_jobs, stopping
    from dashboard.jobs.broker import TASK, celery_app
    from dashboard.jobs.budget import tasks_within
    from dashboard.jobs.failures import report_failure
    from dashboard.store import Store
    from dashboard.warm_up import warm_up_in_background

    note_library_code()
    store, tasks = Store.open(settings), tasks_within(settings.memory)

    def attempt(job_id: str) -> None:
        try:
            if not stopping.is_set() and (claim := store.queue.claim(job_id)):
                print(f"Starting {claim.kind} job {job_id}", file=sys.__stdout__, flush=True)
                Attempt(store, claim).run(tasks)
        except Exception as error:  # Celery would log its text; recovery takes over
            report_failure(error, f"job {job_id}")

    app = celery_app(settings.redis_url)
    app.task(name=TASK)(attempt)
    worker_shutting_down.connect(lambda **_: hand_back_jobs(), weak=False)
    warm_up_in_background()
    pool = ["--pool=threads", f"--concurrency={settings.job_threads}"]
    app.worker_main(
        ["worker", *pool, "--without-gossip", "--without-mingle", "--without-heartbeat"]
    )


if __name__ == "__main__":
    main()
