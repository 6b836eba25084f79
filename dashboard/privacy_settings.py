"""Who may come in, how much they may keep, and for how long."""

import os
from typing import Any

from pydantic import Field

from dashboard.environment import FromEnvironment

MEGABYTE = 1_000_000
HOSTED = {
    "total_mb": 700,  # of a 1 GB database, this leaves room for indexes and for deleted rows
    "visitor_mb": 250,  # room for large tables, yet no one visitor can fill the server
    "visitor_jobs": 10,  # a fit, and every study that browsing its pages starts
}
ABANDONED_DAYS = 30
LARGEST_SETTING = 10**8  # beyond any real use, and small enough to be a count of days


def _amount(variable: str) -> Any:
    wanted = f"a whole number up to {LARGEST_SETTING:,}, or 0 for off"
    return Field(0, alias=variable, ge=0, le=LARGEST_SETTING, description=wanted)


class PrivacySettings(FromEnvironment):
    """Zero means no limit, or no expiry."""

    password: str | None = Field(default=None, alias="LINLENS_PASSWORD", repr=False)
    visitor_mb: float = _amount("LINLENS_VISITOR_STORAGE_MB")
    total_mb: float = _amount("LINLENS_TOTAL_STORAGE_MB")
    visitor_jobs: int = _amount("LINLENS_VISITOR_JOBS")
    retention_days: int = _amount("LINLENS_RETENTION_DAYS")
    public: int = _amount("LINLENS_PUBLIC")
    abandoned_days: int = _amount("LINLENS_ABANDONED_DAYS")
    https_only: int = _amount("LINLENS_HTTPS_ONLY")

    @classmethod
    def from_environment(cls, *, hosted: bool) -> "PrivacySettings":
        # A dyno's router always offers HTTPS. Another proxy may not.
        defaults = {"https_only": "DYNO" in os.environ} | (HOSTED if hosted else {})
        given = cls.read(**defaults)
        anonymous = hosted and given.public and not given.password
        return cls.read(**defaults, abandoned_days=ABANDONED_DAYS) if anonymous else given

    @property
    def visitor_bytes(self) -> int:
        return round(self.visitor_mb * MEGABYTE)

    @property
    def total_bytes(self) -> int:
        return round(self.total_mb * MEGABYTE)
