"""Answers a search, in the order and with the fields that it asks for."""

from transom.runtime.caller import Caller
from transom.search import ranked, scan
from transom.search.shapes import NO_MESSAGE, Hit, SearchQuery
from transom.sessions.shapes import Page


async def search(caller: Caller, asked: SearchQuery) -> Page[Hit]:
    page = await (ranked.search if asked.order == "relevance" else scan.search)(caller, asked)
    for hit in page.data if asked.fields == "snippet" else ():
        hit.message = NO_MESSAGE
    return page
