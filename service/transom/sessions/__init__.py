"""Sessions and their stored messages: everything but appending and windows, which are in `turns`.

Start with `write`, the one function through which a session changes, and `changes`, which is all
that a write can do to messages. `lifecycle`, `editing`, `reading`, `forks` and `retention` are the
use cases behind the routes, and `shapes` holds what they take and return.
"""
