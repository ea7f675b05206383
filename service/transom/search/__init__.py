"""Finding a tenant's messages by their words.

Start with `finding`. It has `scan` find them newest first, or `ranked` order them by relevance.
The index is in `store.words`, and the rules for words are in `text`.
`respelling` brings an older version's index up to those rules.
"""
