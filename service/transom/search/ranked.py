"""Searching by relevance: any word may match, and the best messages come first."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import partial
from math import log
from uuid import UUID

from transom.errors import InvalidRequestError
from transom.relevance.index import Index
from transom.relevance.ranking import Corpus, best_first
from transom.runtime.caller import Caller
from transom.runtime.threads import offload, offload_text
from transom.search import scan
from transom.search.shapes import Hit, SearchQuery
from transom.sessions import ids
from transom.sessions.shapes import Page
from transom.store import sessions
from transom.store.search import Block, Candidate, Finder
from transom.store.segments import Scope
from transom.store.sessions import Selection
from transom.store.words import stored_search_text
from transom.text.passages import best_passage
from transom.text.query import SNIPPET_LENGTH, tidy_snippet
from transom.text.terms import query_terms
from transom.text.words import lexemes_to_find, words_as_spelled

_SESSIONS = 100
_LEADING_WORDS = 12


async def search(caller: Caller, asked: SearchQuery) -> Page[Hit]:
    if not (terms := query_terms(asked.q)):  # Words such as `the` are not ranked.
        return await scan.search(caller, asked)
    start, index = _offset(asked.after), Index(caller, caller.service.database)
    async with caller.service.search_slots:
        listing = await index.list_for(await _scope(caller, asked))
        corpus = await index.corpus(listing.sessions)
        scores, weights = await offload(partial(corpus.scores, terms, text_only=True), corpus.size)
        ranked = best_first(scores)
        blocks = list(_blocks(corpus, ranked[start : start + asked.limit]))
        caller.reserve(size := sum(block.size for block in blocks))
        async with caller.service.database.connect() as connection:
            found = await Finder(caller.tenant, [], None, asked.owner).messages(
                connection, blocks, scan.NEWEST
            )
    hits = await offload_text(lambda: [_hit(each, weights) for each in found], size)
    more = start + len(blocks) < len(ranked)
    page = Page(hits, more, str(start + len(blocks)) if more else None)
    return page if index.is_complete else Page([], True, str(start))


async def _scope(caller: Caller, asked: SearchQuery) -> Scope:
    if asked.session_id is None and asked.owner is not None:
        return Scope(tenant=caller.tenant, owner=ids.check_owner(asked.owner))
    keys = await scan.sessions_to_search(caller, asked)
    keys = await _likely_sessions(caller, asked.q) if keys is None else keys
    return Scope(tenant=caller.tenant, keys=keys)


async def _likely_sessions(caller: Caller, query: str) -> list[UUID]:
    """A tenant's latest sessions, and those with the query's rarest words, unstemmed."""
    database, everyone = caller.service.database, Selection(caller.tenant, None, [])
    async with database.connect() as connection:
        latest = await sessions.recent(connection, everyone, "updated", None, _SESSIONS)
    words = [word for word in dict.fromkeys(words_as_spelled(query[:1000])) if query_terms(word)]
    weights = Counter[UUID]()
    for word in words[:_LEADING_WORDS] if len(latest) == _SESSIONS else ():
        finder = Finder(caller.tenant, lexemes_to_find(word)[:_LEADING_WORDS], None, None)
        async with database.snapshot() as connection:
            blocks, _ = await finder.blocks(connection, scan.NEWEST)
        keys = dict.fromkeys(block.key for block in blocks)
        weights.update({key: round(100 * log(2000 / len(keys))) for key in keys})
    return [*{*(each.key for each in latest), *(key for key, _ in weights.most_common(_SESSIONS))}]


def _blocks(corpus: Corpus, numbers: list[int]) -> Iterator[Block]:
    """Each message as a block of its own, for as many as a page may hold."""
    size = 0
    for (session, segment, _), place in filter(None, map(corpus.locate, numbers)):
        if size > scan.PAGE_BYTES:
            return
        seq, size = segment.seqs[place], size + segment.sizes[place]
        yield Block(scan.NEWEST.created_at, session.key, seq, seq, segment.sizes[place])


def _hit(candidate: Candidate, weights: Mapping[int, float]) -> Hit:
    text = stored_search_text(candidate.row.body or b"", candidate.format)
    start, end = best_passage(text, weights, SNIPPET_LENGTH)
    return scan.hit(candidate, tidy_snippet(text, start, end))


def _offset(cursor: str | None) -> int:
    if cursor is not None and not (cursor.isascii() and cursor.isdecimal() and len(cursor) < 10):
        raise InvalidRequestError("`after` must be the `next` of an earlier page.")
    return int(cursor or 0)
