"""The newest message that a session's cap has evicted. It is null until the next eviction."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.add_column("transom_sessions", sa.Column("last_evicted", sa.BigInteger()))


def downgrade() -> None:
    op.drop_column("transom_sessions", "last_evicted")
