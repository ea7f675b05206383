"""Text as search sees it. Pure: no I/O.

Start with `extract`, which turns a message into one text. `words` folds that text and splits it
into what the index holds, with the help of `normal_forms` and `spelling`. `query` matches a search
against it. `terms` and `passages` serve ranking by relevance.
"""
