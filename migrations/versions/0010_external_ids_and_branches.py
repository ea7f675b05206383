"""Callers' own ids, originals and times for messages; branches; and two more orders of sessions.

No message is rewritten, but all are read once to build an index. Each session's row is rewritten.
"""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"

_TIME = sa.DateTime(timezone=True)
_ENVELOPE = {"external_id": sa.Text(), "original": sa.LargeBinary(), "dated_at": _TIME}
_HAS_EXTERNAL_ID = sa.text("external_id IS NOT NULL")
_HAS_TENANT = sa.text("tenant IS NOT NULL")


def upgrade() -> None:
    _extend_sessions()
    for name, kind in _ENVELOPE.items():
        op.add_column("transom_messages", sa.Column(name, kind))
    _index_external_ids("transom_messages", unique=True)
    _add_branches()
    _create(
        "transom_evicted",
        "seq",
        sa.Column("kind", sa.SmallInteger(), nullable=False),
        sa.Column("external_id", sa.Text()),
        sa.Column("fingerprint", sa.LargeBinary(), nullable=False),
    )
    _index_external_ids("transom_evicted", unique=False)


def _extend_sessions() -> None:
    for column in (
        sa.Column("branch_count", sa.Integer(), nullable=False, server_default="0"),
        sa.Column("forked_from", sa.Text()),
        sa.Column("last_message_at", _TIME),
    ):
        op.add_column("transom_sessions", column)
    op.execute("""
        UPDATE transom_sessions s SET last_message_at = (
            SELECT created_at FROM transom_messages m WHERE m.session_key = s.key
            ORDER BY seq DESC LIMIT 1
        )
    """)
    for name, time in (
        ("created", "created_at"),
        ("spoken", "coalesce(last_message_at, created_at)"),
    ):
        op.create_index(
            f"transom_sessions_{name}",
            "transom_sessions",
            ["tenant", sa.text(time), "key"],
            postgresql_where=_HAS_TENANT,
        )


def _add_branches() -> None:
    _create(
        "transom_branches",
        "number",
        sa.Column("after_seq", sa.BigInteger()),
        sa.Column("message_count", sa.BigInteger(), nullable=False),
        sa.Column("created_at", _TIME, nullable=False),
    )
    _create(
        "transom_branch_messages",
        "seq",
        sa.Column("created_at", _TIME, nullable=False),
        sa.Column("tokens", sa.Integer(), nullable=False),
        sa.Column("reasoning_tokens", sa.Integer(), nullable=False),
        sa.Column("stamp", sa.Integer(), nullable=False),
        sa.Column("size", sa.Integer(), nullable=False),
        sa.Column("kind", sa.SmallInteger(), nullable=False),
        sa.Column("traits", sa.SmallInteger(), nullable=False),
        sa.Column("pinned", sa.Boolean(), nullable=False),
        sa.Column("links", sa.ARRAY(sa.BigInteger())),
        sa.Column("facts_version", sa.SmallInteger(), nullable=False, server_default="1"),
        sa.Column("metadata", sa.LargeBinary()),
        sa.Column("body", sa.LargeBinary(), nullable=False),
        sa.Column("cleared_body", sa.LargeBinary()),
        *(sa.Column(name, kind) for name, kind in _ENVELOPE.items()),
        sa.Column("branch", sa.BigInteger(), nullable=False),
    )
    op.create_index(
        "transom_branch_messages_branch",
        "transom_branch_messages",
        ["session_key", "branch", "seq"],
    )


def _create(table: str, number: str, *columns: sa.Column) -> None:
    """A table whose key is a session's and a `number`, and whose rows go with their session."""
    op.create_table(
        table,
        sa.Column("session_key", sa.Uuid(), nullable=False),
        sa.Column(number, sa.BigInteger(), nullable=False),
        *columns,
        sa.ForeignKeyConstraint(["session_key"], ["transom_sessions.key"], ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("session_key", number),
    )


def _index_external_ids(table: str, *, unique: bool) -> None:
    columns = ["session_key", "external_id"]
    op.create_index(
        f"{table}_external", table, columns, unique=unique, postgresql_where=_HAS_EXTERNAL_ID
    )


def downgrade() -> None:
    for table in ("transom_evicted", "transom_branch_messages", "transom_branches"):
        op.drop_table(table)
    for name in _ENVELOPE:
        op.drop_column("transom_messages", name)
    op.drop_index("transom_sessions_created")
    for name in ("last_message_at", "forked_from", "branch_count"):
        op.drop_column("transom_sessions", name)
