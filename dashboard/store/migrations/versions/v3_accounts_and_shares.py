"""Accounts, shared links, and when anonymous work was last seen."""

import secrets
import time

import sqlalchemy as sa
from alembic import op

revision = "3"
down_revision = "2"


def upgrade() -> None:
    op.add_column("linlens_blobs", sa.Column("seen", sa.Double))
    # Nothing may count as abandoned before its owner has had the time to come back.
    op.execute(sa.text("UPDATE linlens_blobs SET seen = :now").bindparams(now=time.time()))
    op.add_column("linlens_sign_ins", sa.Column("account_id", sa.Text))
    run = sa.ForeignKey("linlens_runs.id", ondelete="CASCADE")
    op.create_table(
        "linlens_shares",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("workspace", sa.Text, nullable=False, index=True),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("run_id", sa.Text, run, nullable=False, index=True),
        sa.Column("audience", sa.Text, nullable=False),
        sa.Column("with_rows", sa.Boolean, nullable=False),
    )
    op.create_table(
        "linlens_accounts",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("created", sa.Double, nullable=False),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("folded_name", sa.Text, nullable=False, unique=True),
        sa.Column("password_hash", sa.Text, nullable=False),
    )
    keys = op.create_table(
        "linlens_keys",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("secret", sa.Text, nullable=False),
    )
    op.bulk_insert(keys, [{"id": "cookies", "secret": secrets.token_hex()}])
