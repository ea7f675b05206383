"""A session's summary, which stands in for the messages that have left its window.

`editing` lets callers set it, and `supplement` puts it into a window. `summariser` keeps it current
in the background: it takes a session from the `queue`, sends a `prompt` with a `transcript` to the
operator's `model`, and stores the `answer`.
"""
