"""Sections: named pieces of context that a window holds beside the history.

`editing` keeps them on a session and `owners` on an owner, both by the rules in `keeper`.
`supplement` loads them for a window and shares the room among them, and `content` cuts one to its
share.
"""
