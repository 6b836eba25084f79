"""Peak memory of one web process from upload to report, with no workers. Linux only.

python -m benchmarks.dyno_memory [--cold] [--rows 200000] [--columns 30] [--classes 0 2 4]
"""

import argparse
import tempfile
import threading
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.stack.analyst import Analyst, table_bytes
from benchmarks.stack.dynos import Dyno
from benchmarks.stack.services import Postgres
from dashboard.memory import MB


class Watch:
    """Samples the memory that no file backs, of a process and its children, for its peak."""

    def __init__(self, dyno: Dyno) -> None:
        self._process, self.own, self.over = dyno.serving, 0, threading.Event()
        self._folder = Path(f"/proc/{self._process.pid}")
        threading.Thread(target=self._sample, daemon=True).start()

    def report(self, stage: str) -> None:
        status = (self._folder / "status").read_text()
        peak = int(status.partition("VmHWM:")[2].split()[0]) // 1024
        print(f"{stage:24} peak RSS {peak} MB, without mapped files {self.own // MB} MB")
        (self._folder / "clear_refs").write_text("5")
        self.own = 0

    def _sample(self) -> None:
        while not self.over.wait(0.01):
            with suppress(psutil.Error):  # the process that reads a file comes and goes
                family = [each.memory_info() for each in (self._process, *self._process.children())]
                self.own = max(self.own, sum(each.rss - each.shared for each in family))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cold", action="store_true", help="start with an empty numba cache")
    parser.add_argument("--classes", type=int, nargs="+", default=[0], help="0 is regression")
    parser.add_argument("--rows", type=int, default=200_000)
    parser.add_argument("--columns", type=int, default=30)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Postgres() as postgres:
        environment = {"DATABASE_URL": postgres.new_database(), "LINLENS_MEMORY_MB": "512"}
        environment |= {"NUMBA_CACHE_DIR": folder} if options.cold else {}
        with Dyno("release", environment, Path(folder) / "log") as release:
            release.process.wait()
        with Dyno("web", environment, Path(folder) / "log") as web:
            web.await_ready()
            watch, analyst = Watch(web), Analyst(web.address)
            for _ in range(10):  # while the kernels compile
                analyst.open("/")
                time.sleep(0.7)
            print(f"Slowest of the first pages: {max(analyst.page_seconds):.2f} s")
            watch.report("start")
            for classes in options.classes:
                data = analyst.follow(
                    analyst.upload(table_bytes("y", options.rows, options.columns, classes))
                )
                watch.report(f"{classes} classes: upload")
                overview = analyst.follow(analyst.click_run(data, "y"))
                watch.report(f"{classes} classes: fit")
                report = analyst.export(overview.href.partition("?")[2], "report.html")
                if b"Cross-check: pass" not in report:
                    raise SystemExit("The report has no passing cross-check.")
                watch.report(f"{classes} classes: report")
            print(f"Slowest page: {max(analyst.page_seconds):.2f} s")
            watch.over.set()


if __name__ == "__main__":
    main()
