"""Recall: bringing dropped messages back into a window, if they match the newest turn.

Start with `supplement`, which fits recall into a window. `choice` ranks the messages, with the help
of `relevance`, and `packing` fills the room with the best.
"""
