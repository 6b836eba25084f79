"""The Procfile's own commands, run on loopback."""

import os
import shlex
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from typing import Self

import psutil
import requests

from benchmarks.stack.services import LOOPBACK, free_port, wait_for

ROOT = Path(__file__).parents[2]
NOT_INHERITED = ("LINLENS_", "DYNO", "DATABASE_URL", "REDIS_URL", "GUNICORN_")


class Dyno:
    """Only standard output reaches the log."""

    def __init__(self, kind: str, environment: dict[str, str], log: Path) -> None:
        self.kind, self._log, self.port = kind, log, free_port()
        self.address = f"http://{LOOPBACK}:{self.port}"
        lines = dict(line.split(": ", 1) for line in (ROOT / "Procfile").read_text().splitlines())
        name, *words = shlex.split(lines[kind].replace("0.0.0.0:$PORT", f"{LOOPBACK}:{self.port}"))
        self._command = [str(Path(sys.executable).with_name(name)), *words]
        inherited = {k: v for k, v in os.environ.items() if not k.startswith(NOT_INHERITED)}
        self._environment = (
            inherited | {"PYTHONUNBUFFERED": "1", "LINLENS_PUBLIC": "1"} | environment
        )

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> None:
        with self._log.open("ab") as log:
            self._log_start = log.tell()
            self.process = subprocess.Popen(
                self._command,
                cwd=ROOT,
                env=self._environment,
                stdout=log,
                stderr=subprocess.DEVNULL,
                process_group=0,
            )

    def kill(self) -> None:
        if self.process.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def await_ready(self) -> None:
        wait_for(self._ready, f"a {self.kind} process")

    @property
    def log(self) -> str:
        return self._log.read_text()

    @property
    def serving(self) -> psutil.Process:
        """The process that does the work, which under gunicorn is the child."""
        parent = psutil.Process(self.process.pid)
        return parent.children()[0] if self.kind == "web" else parent

    def _ready(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"The {self.kind} process ended:\n{self.log}")
        if self.kind == "worker":
            return b"[queues]" in self._log.read_bytes()[self._log_start :]
        with suppress(requests.RequestException), direct_session() as session:
            return session.get(f"{self.address}/health", timeout=5).ok
        return False


def direct_session() -> requests.Session:
    session = requests.Session()
    session.trust_env = False  # no proxy for loopback
    return session
