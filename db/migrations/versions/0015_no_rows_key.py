"""A reply no longer keeps a digest of its shapes, which nothing read."""

from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.drop_column("reply", "rows_key")
