"""A type for each patch. Stored buildings get theirs from their kind; of other change it is not known."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("patch", sa.Column("type", sa.String(), nullable=False, server_default="unknown"))
    op.execute("UPDATE patch SET type = 'building' WHERE kind IN ('new_building', 'rebuilt')")
    op.execute("UPDATE patch SET type = 'demolished' WHERE kind = 'demolished'")
