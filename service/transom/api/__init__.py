"""The HTTP API.

Start with `routes`, where each route calls one use case and returns.
`endpoint` declares a route, `dispatch` serves it, and `openapi` documents it. `app` puts the
application together.
"""
