"""What differs between a laptop and a hosted app."""

import ipaddress
import math
import os
import secrets
from dataclasses import replace
from typing import Any

from platformdirs import user_data_path
from pydantic import Field

from core.errors import InputError
from core.reading.limits import Limits
from dashboard.environment import FromEnvironment, at_least
from dashboard.memory import MB, SMALLEST_MB, Memory
from dashboard.privacy_settings import PrivacySettings

NO_DATABASE = (
    "This dyno has no PostgreSQL DATABASE_URL, and its own disk is wiped daily, which would lose "
    "every table and run. Add a database with: heroku addons:create heroku-postgresql"
)
CACHE_BYTES, CONNECTIONS, HEARTBEAT_SECONDS = 500_000_000, 4, 1.0
STORED_PER_BYTE = 4  # of a file: itself, its table, and a run or two
TOKEN_PARAMETER = "token"


class Hosting(FromEnvironment):
    """The variables that only a hosted app reads."""

    dyno_mb: int = at_least(SMALLEST_MB, "DYNO_RAM", SMALLEST_MB)  # set by Heroku's buildpack
    memory_mb: int | None = at_least(SMALLEST_MB, "LINLENS_MEMORY_MB", None)
    job_threads: int = at_least(1, "LINLENS_JOB_THREADS", 2)
    # To PostgreSQL. Four processes and a release then stay within 20.
    connections: int = at_least(1, "LINLENS_DB_CONNECTIONS", CONNECTIONS)
    # Slower than at home: a busy dyno must not be taken for a dead one.
    heartbeat_ms: int = at_least(200, "LINLENS_HEARTBEAT_MS", 2_500)
    redis_url: str | None = Field(
        None,
        alias="REDIS_URL",
        pattern="^rediss?://",
        description="a redis:// or rediss:// URL",
        repr=False,
    )

    @property
    def settings(self) -> dict[str, Any]:
        memory = Memory(MB * (self.memory_mb or self.dyno_mb))
        return self.model_dump(include={"job_threads", "connections", "redis_url"}) | {
            "memory": memory,
            "limits": memory.limits,
            "cache_bytes": memory.for_cache,
            "heartbeat_seconds": self.heartbeat_ms / 1000,
        }


class Settings(FromEnvironment):
    hosted: bool
    database_url: str = Field(alias="LINLENS_DATABASE_URL", repr=False)
    limits: Limits = Limits()
    host: str = "127.0.0.1"
    job_threads: int = 4
    cache_bytes: int = CACHE_BYTES
    memory: Memory | None = None  # None lets jobs take what they need
    redis_url: str | None = Field(None, repr=False)
    connections: int = CONNECTIONS
    heartbeat_seconds: float = HEARTBEAT_SECONDS
    privacy: PrivacySettings = PrivacySettings()
    # Shows that a browser belongs to whoever started a local server.
    token: str = Field(default_factory=secrets.token_urlsafe, repr=False)

    @classmethod
    def from_environment(cls, *, hosted: bool, host: str = "127.0.0.1") -> "Settings":
        # On a laptop, DATABASE_URL most likely belongs to some other project.
        provided = os.environ.get("DATABASE_URL") if hosted else None
        settings = cls.read(
            hosted=hosted,
            host=host,
            database_url=provided or _default_database_url(),
            privacy=PrivacySettings.from_environment(hosted=hosted),
            **(Hosting.read().settings if hosted else {}),
        )
        if "DYNO" in os.environ and settings.database_url.startswith("sqlite"):
            raise InputError(NO_DATABASE)
        quotas = settings.privacy.visitor_bytes, settings.privacy.total_bytes
        most = min(
            settings.limits.file_bytes, *(size // STORED_PER_BYTE or math.inf for size in quotas)
        )
        return settings.model_copy(
            update={"limits": replace(settings.limits, file_bytes=int(most))}
        )

    @property
    def is_shared(self) -> bool:
        """Whether anyone but a laptop's owner can come in."""
        return self.hosted or bool(self.privacy.password) or not is_loopback(self.host)

    @property
    def listens_everywhere(self) -> bool:
        return self.host in ("0.0.0.0", "::", "")

    def address(self, port: int, path: str, token: str) -> str:
        """The address that opens `path` in the local workspace."""
        host = "127.0.0.1" if self.listens_everywhere else self.host
        address = f"http://[{host}]:{port}{path}" if ":" in host else f"http://{host}:{port}{path}"
        return f"{address}{'&' if '?' in path else '?'}{TOKEN_PARAMETER}={token}"


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _default_database_url() -> str:
    return f"sqlite:///{user_data_path('linlens', appauthor=False) / 'linlens.sqlite'}"
