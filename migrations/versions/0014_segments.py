"""The index for recall and for search by relevance.

It starts empty, and each session's part is made when it is first needed.
"""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.create_table(
        "transom_segments",
        sa.Column("session_key", sa.Uuid(), nullable=False),
        sa.Column("id", sa.BigInteger(), nullable=False),
        sa.Column("first_seq", sa.BigInteger(), nullable=False),
        sa.Column("last_seq", sa.BigInteger(), nullable=False),
        sa.Column("version", sa.Integer(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("is_full", sa.Boolean(), nullable=False),
        sa.Column("data", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["session_key"], ["transom_sessions.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session_key", "id"),
    )
    # Hashes hardly compress, and trying would take longer than storing them.
    op.execute("ALTER TABLE transom_segments ALTER COLUMN data SET STORAGE EXTERNAL")


def downgrade() -> None:
    op.drop_table("transom_segments")
