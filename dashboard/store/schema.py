"""The SQL tables. A change here needs a migration in `migrations/versions`."""

import json
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

REVISION = "3"  # the migration that builds these tables
VERSION_TABLE = "linlens_alembic_version"


class JsonText(sa.TypeDecorator[Any]):
    """JSON as ASCII text. Users' text goes in this way too: PostgreSQL refuses a bare NUL."""

    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str | None:
        return None if value is None else json.dumps(value)

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return None if value is None else json.loads(value)


class Moment(sa.TypeDecorator[datetime]):
    """A time as seconds since 1970, since SQLite drops time zones."""

    impl = sa.Double
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> float | None:
        return None if value is None else value.timestamp()

    def process_result_value(self, value: float | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else datetime.fromtimestamp(value, UTC)


def now() -> datetime:
    return datetime.now(UTC)


metadata = sa.MetaData()


def _owned(name: str, *columns: sa.Column[Any]) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("workspace", sa.Text, nullable=False, index=True),
        sa.Column("created", Moment, nullable=False, default=now),
        *columns,
    )


def _link(name: str, table: str, *, nullable: bool = True) -> sa.Column[str]:
    target = sa.ForeignKey(f"linlens_{table}.id", ondelete="CASCADE")
    return sa.Column(name, sa.Text, target, nullable=nullable, index=True)


blobs = _owned(
    "linlens_blobs",
    sa.Column("size", sa.BigInteger, nullable=False),
    # When the last piece arrived; NULL once the writing is over.
    sa.Column("writing", Moment),
    sa.Column("seen", Moment),  # about when its anonymous owner last came back
)
pieces = sa.Table(
    "linlens_pieces",
    metadata,
    sa.Column(
        "blob_id", sa.Text, sa.ForeignKey("linlens_blobs.id", ondelete="CASCADE"), primary_key=True
    ),
    sa.Column("position", sa.Integer, primary_key=True),
    sa.Column("part", sa.Integer, nullable=False),
    sa.Column("data", sa.LargeBinary, nullable=False),
)
uploads = _owned(
    "linlens_uploads",
    _link("blob_id", "blobs", nullable=False),
    sa.Column("name", JsonText, nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),
)
# Each is one reading of a file. Those of the same upload are versions of one table to the user.
tables = _owned(
    "linlens_tables",
    _link("blob_id", "blobs", nullable=False),
    _link("upload_id", "uploads"),
    sa.Column("name", JsonText, nullable=False),
    sa.Column("rows", sa.BigInteger, nullable=False),
    sa.Column("columns", sa.Integer, nullable=False),
)
runs = _owned(
    "linlens_runs",
    _link("blob_id", "blobs", nullable=False),
    _link("table_id", "tables", nullable=False),
    _link("parent_id", "runs"),
    sa.Column("label", JsonText, nullable=False),
    sa.Column("changes", JsonText, nullable=False),
    sa.Column("verdict", JsonText, nullable=False),
    sa.Column("target", JsonText, nullable=False),
    sa.Column("opened", Moment),  # NULL until its verdict is first shown
)
exports = _owned(
    "linlens_exports",
    _link("blob_id", "blobs", nullable=False),
    _link("run_id", "runs", nullable=False),
    _link("table_id", "tables"),
    sa.Column("name", JsonText, nullable=False),
    sa.Column("size", sa.BigInteger, nullable=False),
)
jobs = _owned(
    "linlens_jobs",
    _link("upload_id", "uploads"),
    _link("table_id", "tables"),
    _link("run_id", "runs"),
    _link("result_table_id", "tables"),
    # Bytes of the arguments and the result, which count towards the storage limits.
    sa.Column("size", sa.BigInteger, nullable=False, default=0),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("arguments", JsonText, nullable=False),
    sa.Column("state", sa.Text, nullable=False, index=True),
    sa.Column("share", sa.Double, nullable=False),
    sa.Column("step", JsonText, nullable=False),
    sa.Column("attempts", sa.Integer, nullable=False),
    # Names the one attempt that may write to this row.
    sa.Column("token", sa.Text),
    sa.Column("heartbeat", Moment),
    sa.Column("result", JsonText),
    sa.Column("error", JsonText),
)
shares = _owned(
    "linlens_shares",
    _link("run_id", "runs", nullable=False),
    sa.Column("audience", sa.Text, nullable=False),
    sa.Column("with_rows", sa.Boolean, nullable=False),
)
accounts = sa.Table(
    "linlens_accounts",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),  # and the key of its workspace
    sa.Column("created", Moment, nullable=False, default=now),
    sa.Column("name", JsonText, nullable=False),
    sa.Column("folded_name", JsonText, nullable=False, unique=True),
    sa.Column("password_hash", sa.Text, nullable=False),
)
keys = sa.Table(
    "linlens_keys",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("secret", sa.Text, nullable=False),
)
sign_ins = sa.Table(
    "linlens_sign_ins",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("created", Moment, nullable=False, default=now),
    sa.Column("client", sa.Text),
    sa.Column("accepted", sa.Boolean, nullable=False),
    sa.Column("account_id", sa.Text),  # NULL for the owner of a local server
)
OWNED = (shares, jobs, exports, runs, tables, uploads, blobs)
