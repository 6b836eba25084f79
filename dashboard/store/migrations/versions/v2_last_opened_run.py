"""When each run was last opened, so that a table reopens where it was left."""

import sqlalchemy as sa
from alembic import op

revision = "2"
down_revision = "1"


def upgrade() -> None:
    op.add_column("linlens_runs", sa.Column("opened", sa.Double))
