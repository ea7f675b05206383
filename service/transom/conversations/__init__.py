"""OpenAI's Conversations API. A conversation is a session in the Responses format.

`lifecycle` and `items` are the use cases, and `display` shows a stored message as OpenAI would.
`references` finds items by id, and puts them in the place of any `item_reference`.
"""
