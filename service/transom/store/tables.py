"""The schema.

Every key begins with a hash of the tenant and a name (see `hashing`), and every statement about a
session filters on that one value. So all of a session's rows can live on one shard.
"""

from typing import Any

from sqlalchemy import (
    ARRAY,
    BigInteger,
    Boolean,
    Column,
    DateTime,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    TextClause,
    Uuid,
    text,
)
from sqlalchemy.dialects.postgresql import TSVECTOR

metadata = MetaData()


def _by_tenant(name: str, *columns: str | TextClause) -> Index:
    """An index for listing a tenant's rows.

    Its condition is always true. The condition hides the index from look-ups by key, where a plan
    made while the table was tiny might otherwise choose it and scan the whole of it.
    """
    return Index(name, "tenant", *columns, postgresql_where=text("tenant IS NOT NULL"))


def _required(name: str, kind: Any) -> Column[Any]:
    return Column(name, kind, nullable=False)


def _session_key() -> Column[Any]:
    """The first column of a table whose rows go when their session does."""
    session = ForeignKey("transom_sessions.key", ondelete="CASCADE")
    return Column("session_key", Uuid, session, primary_key=True)


sessions = Table(
    "transom_sessions",
    metadata,
    Column("key", Uuid, primary_key=True),
    _required("tenant", Text),
    _required("id", Text),
    # Random, so that ETags and message ids never pass for those of a successor with the same id.
    _required("epoch", BigInteger),
    _required("version", BigInteger),
    # Random, and renewed with each version. After a fail-over or a restore, one version can name
    # two different histories, and this tells them apart.
    Column("revision", Integer, nullable=False, server_default="0"),
    # The revisions of the last few versions, newest first. Beside each is the lowest number of a
    # message that has been edited, inserted or removed since, or null if there were only appends.
    Column("past_revisions", ARRAY(Integer), nullable=False, server_default="{}"),
    Column("first_changed", ARRAY(BigInteger), nullable=False, server_default="{}"),
    _required("model", Text),
    _required("format", Text),
    _required("policy", Text),
    Column("max_stored_messages", BigInteger),
    Column("ttl_seconds", BigInteger),
    _required("metadata", LargeBinary),
    # The lowest and highest message numbers ever used. No stored message is below `first_seq`.
    _required("lowest_seq", BigInteger),
    _required("last_seq", BigInteger),
    _required("first_seq", BigInteger),
    _required("message_count", BigInteger),
    _required("token_count", BigInteger),
    _required("pinned_count", BigInteger),
    # Totals of the unpinned messages. Eviction does not lower them, so it does not move the stride.
    _required("written_messages", BigInteger),
    _required("written_tokens", BigInteger),
    # What `last_seq` was at the latest edit. Thinking up to there was made with another prefix.
    Column("edited_through", BigInteger),
    # These two tell a window whether there is anything to read beside the messages.
    Column("section_count", Integer, nullable=False, server_default="0"),
    Column("summary_through", BigInteger),
    # The lowest number that the cap has evicted. A summary that covers it is in every window.
    Column("first_evicted", BigInteger),
    # The highest. A summary that ends before it has a gap that no window can fill.
    Column("last_evicted", BigInteger),
    # The last version at which the summariser found nothing to do. Null without `auto_summary`.
    Column("summary_seen", BigInteger),
    # How far the summary must reach for the requests that brought limits or tools of their own.
    Column("summary_wanted", BigInteger),
    Column("summary_error", Text),
    # While it is zero, a write that removes messages need not look for branches that follow them.
    Column("branch_count", Integer, nullable=False, server_default="0"),
    Column("forked_from", Text),
    Column("owner", Text),
    # The time that the record of the last message shows.
    Column("last_message_at", DateTime(timezone=True)),
    # What it remembers of its windows, in MessagePack: see `compose.notes`.
    Column("notes", LargeBinary),
    _required("created_at", DateTime(timezone=True)),
    _required("updated_at", DateTime(timezone=True)),
    Column("expires_at", DateTime(timezone=True)),
    Index(
        "transom_sessions_unsummarised",
        "updated_at",
        postgresql_where=text("summary_seen < version"),
    ),
    _by_tenant("transom_sessions_recent", "updated_at", "key"),
    _by_tenant("transom_sessions_created", "created_at", "key"),
    _by_tenant("transom_sessions_spoken", text("coalesce(last_message_at, created_at)"), "key"),
    Index(
        "transom_sessions_owned",
        *("tenant", "owner", "created_at", "key"),
        postgresql_where=text("owner IS NOT NULL"),
    ),
    Index("transom_sessions_expiry", "expires_at", postgresql_where=text("expires_at IS NOT NULL")),
)

# A hash of each top-level pair in a session's metadata, for filtering. It is a table of its own,
# since an index on the session's row would be written again by every append.
labels = Table(
    "transom_labels",
    metadata,
    _session_key(),
    Column("label", Uuid, primary_key=True),
    Index("transom_labels_label", "label"),
)

# What the proxy knows of a session.
proxied = Table(
    "transom_proxied",
    metadata,
    _session_key(),
    # A hash of the caller and the whole history, by which a request that names no session finds
    # this one. It holds only while the session's `last_seq` is the one beside it.
    Column("history_hash", LargeBinary),
    Column("last_seq", BigInteger),
    # The limits that providers' refusals have shown, as JSON: see `proxy.limits`.
    Column("limits", LargeBinary),
    Index("transom_proxied_history", "history_hash"),
)

MAY_HAVE_EFFECT = """facts_version = 1 AND NOT pinned AND (kind = 0 AND (
    position(CAST('"tool_addition"' AS bytea) IN body) > 0
    OR position(CAST('"tool_removal"' AS bytea) IN body) > 0
    OR position(CAST('"output_config"' AS bytea) IN body) > 0) OR kind IN (1, 2, 3) AND (
    position(CAST('"compaction"' AS bytea) IN body) > 0
    OR position(CAST('"configuration_update"' AS bytea) IN body) > 0))"""
"""Version 0.1 stored no effects. A window parses these rows to find the lasting ones."""


def _message_columns() -> list[Column[Any]]:
    """`window.rows.Entry` and `compose.intake.FullEntry` explain these."""
    return [
        Column("seq", BigInteger, primary_key=True),
        _required("created_at", DateTime(timezone=True)),
        _required("tokens", Integer),
        _required("reasoning_tokens", Integer),
        _required("stamp", Integer),
        _required("size", Integer),
        _required("kind", SmallInteger),
        _required("traits", SmallInteger),
        _required("pinned", Boolean),
        Column("links", ARRAY(BigInteger)),
        Column("facts_version", SmallInteger, nullable=False, server_default="1"),
        Column("metadata", LargeBinary),
        # The JSON as it was sent. jsonb would reorder keys, rewrite numbers and refuse NUL.
        _required("body", LargeBinary),
        Column("cleared_body", LargeBinary),
        Column("external_id", Text),
        Column("original", LargeBinary),
        Column("dated_at", DateTime(timezone=True)),
        Column("made_with", BigInteger),
        Column("reported", LargeBinary),
        # The session's version when the body was last replaced. Earlier recordings held another.
        Column("replaced_in", BigInteger),
        Column("effect", SmallInteger, nullable=False, server_default="0"),
        Column("ties", ARRAY(BigInteger)),
    ]


def _by_external_id(name: str, *, unique: bool) -> Index:
    given = text("external_id IS NOT NULL")
    return Index(name, "session_key", "external_id", unique=unique, postgresql_where=given)


# There is no foreign key, which would cost a look-up for each row. Writers hold the session's lock
# instead.
messages = Table(
    "transom_messages",
    metadata,
    Column("session_key", Uuid, primary_key=True),
    *_message_columns(),
    _by_external_id("transom_messages_external", unique=True),
    Index(
        "transom_messages_effects",
        "session_key",
        "effect",
        "seq",
        postgresql_where=text(f"effect <> 0 OR ({MAY_HAVE_EFFECT})"),
    ),
    Index("transom_messages_pins", "session_key", "seq", postgresql_where=text("pinned")),
    Index("transom_messages_openers", "session_key", "seq", postgresql_where=text("kind = 1")),
)

# Messages that were set aside, and the message that they follow. A branch is numbered with the
# session's version at the write that made it.
branches = Table(
    "transom_branches",
    metadata,
    _session_key(),
    Column("number", BigInteger, primary_key=True),
    Column("after_seq", BigInteger),
    _required("message_count", BigInteger),
    _required("created_at", DateTime(timezone=True)),
)

# These have a table of their own, so that no window, search or total has to leave them out.
branch_messages = Table(
    "transom_branch_messages",
    metadata,
    _session_key(),
    *_message_columns(),
    _required("branch", BigInteger),
    Index("transom_branch_messages_branch", "session_key", "branch", "seq"),
)

# What is remembered of the messages that the cap has evicted, so that a sync does not store them
# again. It holds no text.
evicted = Table(
    "transom_evicted",
    metadata,
    _session_key(),
    Column("seq", BigInteger, primary_key=True),
    _required("kind", SmallInteger),
    Column("external_id", Text),
    _required("fingerprint", LargeBinary),
    _by_external_id("transom_evicted_external", unique=False),
)

# Windows as they were served. `recordings.contents` explains how they are stored.
recordings = Table(
    "transom_recordings",
    metadata,
    _session_key(),
    Column("number", BigInteger, primary_key=True),
    _required("created_at", DateTime(timezone=True)),
    _required("version", BigInteger),
    _required("figures", LargeBinary),
    _required("contents", LargeBinary),
    Column("reply_seqs", ARRAY(BigInteger), nullable=False, server_default="{}"),
    Column("reported", LargeBinary),
    Index("transom_recordings_age", "created_at"),
)

_IS_ERASABLE = text("body IS NOT NULL AND first_source IS NOT NULL")

# What recordings share, each stored once under a hash of it.
recording_parts = Table(
    "transom_recording_parts",
    metadata,
    _session_key(),
    Column("hash", BigInteger, primary_key=True),
    _required("used_at", DateTime(timezone=True)),
    # The session's version when it was first stored. It holds nothing of the branches made by then.
    _required("version", BigInteger),
    # For a text that was made from messages, the range of their numbers. When one of them is
    # erased, the body becomes null, and `erased_by` names that message.
    Column("first_source", BigInteger),
    Column("last_source", BigInteger),
    Column("erased_by", BigInteger),
    Column("body", LargeBinary),
    Index("transom_recording_parts_age", "used_at"),
    # An eviction looks among the oldest sources, and a rewind among the newest.
    *(
        Index(f"transom_recording_parts_{end}", "session_key", end, postgresql_where=_IS_ERASABLE)
        for end in ("first_source", "last_source")
    ),
)

# The search index, which `store.words` explains. In the messages' rows it would slow every window.
words = Table(
    "transom_words",
    metadata,
    Column("session_key", Uuid, primary_key=True),
    Column("last_seq", BigInteger, primary_key=True),
    _required("first_seq", BigInteger),
    _required("created_at", DateTime(timezone=True)),
    _required("size", Integer),
    _required("tenant", Text),
    _required("words", TSVECTOR),
    _by_tenant("transom_words_recent", "created_at", "session_key", "first_seq"),
    # The pending list is kept short (512 kB), because every search reads all of it, and now and
    # then an append has to merge it into the index.
    Index(
        "transom_words_inverted",
        "words",
        postgresql_using="gin",
        postgresql_with={"gin_pending_list_limit": 512},
    ),
)

# The index for ranking by relevance, which `store.segments` explains.
segments = Table(
    "transom_segments",
    metadata,
    _session_key(),
    # Random, so that a process may keep a segment under it for as long as it likes.
    Column("id", BigInteger, primary_key=True),
    _required("first_seq", BigInteger),
    _required("last_seq", BigInteger),
    _required("version", Integer),
    _required("size", Integer),
    _required("is_full", Boolean),
    _required("data", LargeBinary),
)

# How far `search.respelling` has come. It has one row, whose key is zero, until the work is done.
respelling = Table(
    "transom_respelling",
    metadata,
    Column("key", Uuid, primary_key=True),
    _required("created_at", DateTime(timezone=True)),
    # How many passes over the index are complete, and the earliest time for the present one.
    _required("passes", Integer),
    _required("begins_at", DateTime(timezone=True)),
    # The present pass skips the sessions that were last written before this.
    Column("written_since", DateTime(timezone=True)),
    # The last row of the index that it has dealt with.
    _required("session_key", Uuid),
    _required("last_seq", BigInteger),
)

# The result of a write that had an idempotency key. It outlives its session, so it holds no text.
receipts = Table(
    "transom_receipts",
    metadata,
    Column("scope", Uuid, primary_key=True),
    Column("key", Uuid, primary_key=True),
    _required("request", Uuid),
    _required("epoch", BigInteger),
    _required("version", BigInteger),
    Column("revision", Integer, nullable=False, server_default="0"),
    _required("last_seq", BigInteger),
    _required("details", LargeBinary),
    _required("created_at", DateTime(timezone=True)),
    Index("transom_receipts_age", "created_at"),
)

# A revoked key's row stays: a database with any row here is never served without a key again.
keys = Table(
    "transom_keys",
    metadata,
    Column("hash", Uuid, primary_key=True),
    _required("id", Text),
    _required("tenant", Text),
    _required("read_only", Boolean),
    _required("name", Text),
    _required("created_at", DateTime(timezone=True)),
    Column("revoked_at", DateTime(timezone=True)),
    Column("expires_at", DateTime(timezone=True)),
)

sections = Table(
    "transom_sections",
    metadata,
    _session_key(),
    Column("name", Text, primary_key=True),
    _required("body", LargeBinary),
)

# An owner has no row of its own. It is a name on some sessions, and these sections.
owner_sections = Table(
    "transom_owner_sections",
    metadata,
    Column("owner_key", Uuid, primary_key=True),
    Column("name", Text, primary_key=True),
    _required("body", LargeBinary),
)

summaries = Table(
    "transom_summaries",
    metadata,
    _session_key(),
    _required("text", LargeBinary),
    _required("automatic", Boolean),
)

# A row while the summariser works on a session, or has to come back to it. It holds no text.
summary_jobs = Table(
    "transom_summary_jobs",
    metadata,
    _session_key(),
    _required("lease", Uuid),
    _required("not_before", DateTime(timezone=True)),
    _required("attempts", Integer),
)

# Messages that were evicted before the summariser had read them.
summary_backlog = Table(
    "transom_summary_backlog",
    metadata,
    _session_key(),
    Column("seq", BigInteger, primary_key=True),
    _required("body", LargeBinary),
)

# A graph's counts. Its writers take turns on this row's lock, so they cannot deadlock.
graphs = Table(
    "transom_graphs",
    metadata,
    Column("key", Uuid, primary_key=True),
    _required("tenant", Text),
    _required("name", Text),
    _required("entities", BigInteger),
    _required("relationships", BigInteger),
    _required("documents", BigInteger),
)

# Entities and documents. An id may be long or hold NUL, so it is hashed and kept as bytes.
graph_items = Table(
    "transom_graph_items",
    metadata,
    Column("graph_key", Uuid, primary_key=True),
    # A hash of the kind and the id.
    Column("key", Uuid, primary_key=True),
    _required("kind", Text),
    _required("id", LargeBinary),
    _required("body", LargeBinary),
)

graph_edges = Table(
    "transom_graph_edges",
    metadata,
    Column("graph_key", Uuid, primary_key=True),
    Column("subject_key", Uuid, primary_key=True),
    # A hash of all three names.
    Column("key", Uuid, primary_key=True),
    _required("object_key", Uuid),
    _required("subject", LargeBinary),
    _required("predicate", LargeBinary),
    _required("object", LargeBinary),
    Index("transom_graph_edges_inward", "graph_key", "object_key", "key"),
)
