"""What the proxy knows of a session: how to recognise its history, and its model's limit."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.create_table(
        "transom_proxied",
        sa.Column("session_key", sa.Uuid(), nullable=False),
        sa.Column("history_hash", sa.LargeBinary()),
        sa.Column("last_seq", sa.BigInteger()),
        sa.Column("limits", sa.LargeBinary()),
        sa.ForeignKeyConstraint(["session_key"], ["transom_sessions.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session_key"),
    )
    op.create_index("transom_proxied_history", "transom_proxied", ["history_hash"])


def downgrade() -> None:
    op.drop_table("transom_proxied")
