"""Text as search sees it. Pure: no I/O.

Start with `extract`, which turns a message into one text. `words` folds that text and splits it
into what the index holds, and `query` matches a search against it.
"""
