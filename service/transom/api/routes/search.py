from transom.api.endpoint import Routes
from transom.api.request import ApiRequest
from transom.search.finding import search
from transom.search.shapes import Hit, SearchQuery
from transom.sessions.shapes import Page

routes = Routes("Search")


@routes("GET", "/v1/search")
async def search_messages(request: ApiRequest, query: SearchQuery) -> Page[Hit]:
    """Find the messages that have every word of `q`, newest first, or any word, by relevance.

    Double quotes make a phrase. A page may be short, or empty, and still have a next one.
    """
    return await search(request.reader, query)
