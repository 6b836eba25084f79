"""What the store tells about the things in it. Fields are named after their SQL columns."""

import secrets
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from core.errors import InputError

Json = dict[str, Any]
JobState = Literal["queued", "running", "done", "failed", "cancelled"]
ACTIVE_STATES = ("queued", "running")


class NotFound(InputError):
    """The id is unknown, deleted or someone else's. The three look the same on purpose."""

    def __init__(self, what: str) -> None:
        super().__init__(
            f"You have no access to that {what}: it is someone else's, or it was deleted."
            + " Its owner can send you a link from the run's Share page." * (what == "run")
        )


class LinkGone(NotFound):
    def __init__(self) -> None:
        InputError.__init__(self, "This link gives no access: it was revoked, or is incomplete.")


def new_id() -> str:
    return secrets.token_hex(8)


@dataclass(frozen=True)
class FileEntry:
    id: str
    name: str
    size: int
    created: datetime


@dataclass(frozen=True)
class TableEntry:
    id: str
    name: str
    upload_id: str | None
    rows: int
    columns: int
    created: datetime

    @property
    def origin(self) -> str:
        """The same for every version of a table."""
        return self.upload_id or self.id


@dataclass(frozen=True)
class RunEntry:
    id: str
    table_id: str
    parent_id: str | None
    label: str
    changes: list[str]  # from the parent, in words
    verdict: str
    target: str
    created: datetime
    opened: datetime | None


@dataclass(frozen=True)
class Share:
    id: str  # the secret in the link
    workspace: str
    run_id: str
    audience: Literal["team", "anyone"]
    with_rows: bool
    created: datetime


@dataclass(frozen=True)
class Job:
    id: str
    kind: str
    arguments: Json
    state: JobState
    share: float
    step: str
    result: Json | None
    error: str | None
    created: datetime

    @property
    def active(self) -> bool:
        return self.state in ACTIVE_STATES
