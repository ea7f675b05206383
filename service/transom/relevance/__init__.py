"""Ranking stored messages by how well they match some words. Recall and search both use it.

Start with `segments`, which says what the index holds. `ranking` scores messages from it, and
`index` keeps it in step with the sessions.
"""
