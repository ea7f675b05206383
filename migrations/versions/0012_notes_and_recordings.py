"""Notes of the windows that a session served, what its replies cost, and recordings.

No row is read or rewritten.
"""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"

_TIME = sa.DateTime(timezone=True)
_MESSAGE_TABLES = ("transom_messages", "transom_branch_messages")
_OF_MESSAGES = {
    "made_with": sa.BigInteger(),
    "reported": sa.LargeBinary(),
    "replaced_in": sa.BigInteger(),
}


def upgrade() -> None:
    op.add_column("transom_sessions", sa.Column("notes", sa.LargeBinary()))
    for table in _MESSAGE_TABLES:
        for name, kind in _OF_MESSAGES.items():
            op.add_column(table, sa.Column(name, kind))
    _create(
        "transom_recordings",
        "number",
        "created_at",
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("figures", sa.LargeBinary(), nullable=False),
        sa.Column("contents", sa.LargeBinary(), nullable=False),
        sa.Column("reply_seqs", sa.ARRAY(sa.BigInteger()), nullable=False, server_default="{}"),
        sa.Column("reported", sa.LargeBinary()),
    )
    _create(
        "transom_recording_parts",
        "hash",
        "used_at",
        sa.Column("version", sa.BigInteger(), nullable=False),
        sa.Column("first_source", sa.BigInteger()),
        sa.Column("last_source", sa.BigInteger()),
        sa.Column("erased_by", sa.BigInteger()),
        sa.Column("body", sa.LargeBinary()),
    )
    for end in ("first_source", "last_source"):
        op.create_index(
            f"transom_recording_parts_{end}",
            "transom_recording_parts",
            ["session_key", end],
            postgresql_where=sa.text("body IS NOT NULL AND first_source IS NOT NULL"),
        )


def _create(table: str, number: str, time: str, *columns: sa.Column) -> None:
    """A table whose rows go with their session, and expire by their `time`."""
    op.create_table(
        table,
        sa.Column("session_key", sa.Uuid(), nullable=False),
        sa.Column(number, sa.BigInteger(), nullable=False),
        sa.Column(time, _TIME, nullable=False),
        *columns,
        sa.ForeignKeyConstraint(["session_key"], ["transom_sessions.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session_key", number),
    )
    op.create_index(f"{table}_age", table, [time])


def downgrade() -> None:
    op.drop_table("transom_recording_parts")
    op.drop_table("transom_recordings")
    for table in _MESSAGE_TABLES:
        for name in _OF_MESSAGES:
            op.drop_column(table, name)
    op.drop_column("transom_sessions", "notes")
