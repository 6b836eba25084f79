"""What differs between a laptop and a hosted app."""

import ipaddress
import os
import secrets
from dataclasses import dataclass, field

from platformdirs import user_data_path

from core.errors import InputError
from core.reading.limits import Limits
from dashboard.memory import MB, SMALLEST_MB, Memory
from dashboard.privacy_settings import PrivacySettings

HOSTED_HEARTBEAT_MS = 2_500  # slower than at home: a busy dyno must not be taken for a dead one
NO_DATABASE = (
    "This dyno has no PostgreSQL DATABASE_URL, and its own disk is wiped daily, which would lose "
    "every table and run. Add a database with: heroku addons:create heroku-postgresql"
)
TOKEN_PARAMETER = "token"


@dataclass(frozen=True)
class Settings:
    hosted: bool
    database_url: str = field(repr=False)
    limits: Limits = field(default_factory=Limits)
    host: str = "127.0.0.1"
    job_threads: int = 4
    cache_bytes: int = 500_000_000
    memory: Memory | None = None  # None lets jobs take what they need
    redis_url: str | None = field(default=None, repr=False)
    connections: int = 4  # to PostgreSQL; four processes and a release then stay within 20
    heartbeat_seconds: float = 1.0
    privacy: PrivacySettings = field(default_factory=PrivacySettings)
    # Shows that a browser belongs to whoever started a local server.
    token: str = field(default_factory=secrets.token_urlsafe, repr=False)

    @classmethod
    def from_environment(cls, *, hosted: bool, host: str = "127.0.0.1") -> "Settings":
        # On a laptop, DATABASE_URL most likely belongs to some other project.
        provided = os.environ.get("DATABASE_URL") if hosted else None
        url = os.environ.get("LINLENS_DATABASE_URL") or provided or _default_database_url()
        if "DYNO" in os.environ and url.startswith("sqlite"):
            raise InputError(NO_DATABASE)
        privacy = PrivacySettings.from_environment(hosted=hosted)
        if not hosted:
            return cls(False, url, host=host, privacy=privacy)
        detected = _at_least("DYNO_RAM", SMALLEST_MB)  # set by Heroku's Python buildpack
        memory = Memory(MB * _at_least("LINLENS_MEMORY_MB", SMALLEST_MB, detected))
        redis_url = os.environ.get("REDIS_URL") or None
        if redis_url and not redis_url.startswith(("redis://", "rediss://")):
            raise InputError("REDIS_URL must start with redis:// or rediss://.")
        return cls(
            True,
            url,
            memory.limits,
            host,
            job_threads=_at_least("LINLENS_JOB_THREADS", 1, 2),
            cache_bytes=memory.for_cache,
            memory=memory,
            redis_url=redis_url,
            connections=_at_least("LINLENS_DB_CONNECTIONS", 1, cls.connections),
            heartbeat_seconds=_at_least("LINLENS_HEARTBEAT_MS", 200, HOSTED_HEARTBEAT_MS) / 1000,
            privacy=privacy,
        )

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


def _at_least(name: str, least: int, default: int | None = None) -> int:
    text = os.environ.get(name, "").strip() or str(default or least)
    if not text.isdecimal() or int(text) < least:
        raise InputError(f"{name} must be a whole number, {least} or more.")
    return int(text)


def _default_database_url() -> str:
    return f"sqlite:///{user_data_path('linlens', appauthor=False) / 'linlens.sqlite'}"
