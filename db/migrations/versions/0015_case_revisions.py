"""A mark on each case that changes whenever it does. A reply loses the digest of its shapes, which nothing read."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("ledgercase", sa.Column("revision", sa.Integer(), nullable=False, server_default="0"))
    op.drop_column("reply", "rows_key")
