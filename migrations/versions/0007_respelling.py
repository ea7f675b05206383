"""Starts the job that adds simplified spellings to the search index, if there is anything stored.

The index itself is not touched here, so the migration takes no time however large that is.
"""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.create_table(
        "transom_respelling",
        sa.Column("key", sa.Uuid(), nullable=False),
        sa.Column("created_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("passes", sa.Integer(), nullable=False),
        sa.Column("begins_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("written_since", sa.DateTime(timezone=True)),
        sa.Column("session_key", sa.Uuid(), nullable=False),
        sa.Column("last_seq", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("key"),
    )
    zero = "CAST('00000000-0000-0000-0000-000000000000' AS uuid)"
    op.execute(f"""
        INSERT INTO transom_respelling (key, created_at, passes, begins_at, session_key, last_seq)
        SELECT {zero}, now(), 0, now(), {zero}, {-(2**63)}
        FROM (SELECT 1 FROM transom_sessions LIMIT 1) AS any_session
    """)


def downgrade() -> None:
    op.drop_table("transom_respelling")
