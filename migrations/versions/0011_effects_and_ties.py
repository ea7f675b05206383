"""Each message's effect and ties, and an index of the few messages that have an effect.

No row is rewritten. The rows of version 0.1 have no effect stored, so the index also holds those
whose text suggests one. Building it reads the table once.
"""

import sqlalchemy as sa
from alembic import op

revision = "0011"
down_revision = "0010"

_TABLES = ("transom_messages", "transom_branch_messages")
_HAS_EFFECT = """effect <> 0 OR (facts_version = 1 AND NOT pinned AND (kind = 0 AND (
    position(CAST('"tool_addition"' AS bytea) IN body) > 0
    OR position(CAST('"tool_removal"' AS bytea) IN body) > 0
    OR position(CAST('"output_config"' AS bytea) IN body) > 0) OR kind IN (1, 2, 3) AND (
    position(CAST('"compaction"' AS bytea) IN body) > 0
    OR position(CAST('"configuration_update"' AS bytea) IN body) > 0)))"""


def upgrade() -> None:
    for table in _TABLES:
        effect = sa.Column("effect", sa.SmallInteger(), nullable=False, server_default="0")
        op.add_column(table, effect)
        op.add_column(table, sa.Column("ties", sa.ARRAY(sa.BigInteger())))
    op.create_index(
        "transom_messages_effects",
        "transom_messages",
        ["session_key", "effect", "seq"],
        postgresql_where=sa.text(_HAS_EFFECT),
    )


def downgrade() -> None:
    op.drop_index("transom_messages_effects", "transom_messages")
    for table in _TABLES:
        op.drop_column(table, "ties")
        op.drop_column(table, "effect")
