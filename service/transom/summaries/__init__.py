"""A session's summary, which stands in for the messages that have left its window.

`editing` lets callers set it, and `supplement` puts it into a window. `summariser` keeps it current
in the background, by sending a `prompt` to the operator's `model`.
"""
