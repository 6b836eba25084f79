"""The way into the database."""

import sqlalchemy as sa

from core.reading.limits import Limits
from dashboard.privacy_settings import PrivacySettings
from dashboard.settings import CACHE_BYTES, CONNECTIONS, HEARTBEAT_SECONDS, Settings
from dashboard.store import blobs
from dashboard.store.accounts import Accounts
from dashboard.store.cache import Cache
from dashboard.store.database import Database
from dashboard.store.queue import JobQueue
from dashboard.store.records import LinkGone, Share
from dashboard.store.retention import expire, expire_abandoned, note_visit
from dashboard.store.schema import keys, shares
from dashboard.store.sign_ins import SignIns
from dashboard.store.workspace import SharedRun, Workspace


class Store:
    """Opening one creates or migrates its SQL tables. Any number of processes may share them."""

    def __init__(
        self,
        url: str,
        limits: Limits | None = None,
        cache_bytes: int = CACHE_BYTES,
        privacy: PrivacySettings | None = None,
        connections: int = CONNECTIONS,
        heartbeat_seconds: float = HEARTBEAT_SECONDS,
    ) -> None:
        self._database = Database(url, connections)
        self._limits = limits or Limits()
        self._cache = Cache(cache_bytes)
        self._privacy = privacy or PrivacySettings()
        self.sign_ins = SignIns(self._database)
        self.accounts = Accounts(self._database)
        self.queue = JobQueue(self._database, heartbeat_seconds)

    @classmethod
    def open(cls, settings: Settings) -> "Store":
        return cls(
            settings.database_url,
            settings.limits,
            settings.cache_bytes,
            settings.privacy,
            settings.connections,
            settings.heartbeat_seconds,
        )

    def workspace(self, key: str) -> Workspace:
        """A workspace costs nothing until something is saved in it."""
        return Workspace(key, self._database, self._cache, self._limits, self._privacy)

    def shared(self, secret: str) -> SharedRun:
        query = shares.select().where(shares.c.id == secret)
        if not (secret.isalnum() and (found := self._database.rows(query))):
            raise LinkGone
        return SharedRun(Share(**found[0]), self._database, self._cache)

    def note_visit(self, key: str) -> None:
        if self._privacy.abandoned_days:
            note_visit(self._database, key)

    def cookie_key(self) -> str:
        """It signs session cookies, and is the same for every process."""
        return str(self._database.rows(keys.select())[0]["secret"])

    def sweep(self) -> None:
        """Free what a killed process left half-written or half-deleted, and what has expired."""
        if days := self._privacy.retention_days:
            expire(self._database, self.workspace, days)
        if days := self._privacy.abandoned_days:
            expire_abandoned(self._database, self.workspace, days)
        blobs.sweep(self._database)

    def ping(self) -> None:
        self._database.rows(sa.select(1))

    def close(self) -> None:
        self._database.engine.dispose()
