"""The owners of sessions, and the sections that are kept on an owner.

No row is rewritten. The sessions are read once, to build an index that starts out empty.
"""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.add_column("transom_sessions", sa.Column("owner", sa.Text()))
    op.create_index(
        "transom_sessions_owned",
        "transom_sessions",
        ["tenant", "owner", "created_at", "key"],
        postgresql_where=sa.text("owner IS NOT NULL"),
    )
    op.create_table(
        "transom_owner_sections",
        sa.Column("owner_key", sa.Uuid(), primary_key=True),
        sa.Column("name", sa.Text(), primary_key=True),
        sa.Column("body", sa.LargeBinary(), nullable=False),
    )


def downgrade() -> None:
    op.drop_table("transom_owner_sections")
    op.drop_column("transom_sessions", "owner")
