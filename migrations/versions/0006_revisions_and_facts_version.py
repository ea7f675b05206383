"""Sessions' revisions, and for each message the version of its facts and its cleared form.

Every new column is null or has a constant default, so Postgres rewrites no row.
"""

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    for column in (
        sa.Column("revision", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("past_revisions", sa.ARRAY(sa.Integer()), nullable=False, server_default="{}"),
        sa.Column("first_changed", sa.ARRAY(sa.BigInteger()), nullable=False, server_default="{}"),
    ):
        op.add_column("transom_sessions", column)
    op.add_column(
        "transom_messages",
        sa.Column("facts_version", sa.SmallInteger(), nullable=False, server_default="1"),
    )
    op.add_column("transom_messages", sa.Column("cleared_body", sa.LargeBinary()))
    op.add_column(
        "transom_receipts", sa.Column("revision", sa.Integer(), nullable=False, server_default="0")
    )


def downgrade() -> None:
    op.drop_column("transom_receipts", "revision")
    op.drop_column("transom_messages", "cleared_body")
    op.drop_column("transom_messages", "facts_version")
    for name in ("first_changed", "past_revisions", "revision"):
        op.drop_column("transom_sessions", name)
