"""Stored knowledge graphs: entities, relationships and documents that sections can draw on.

`contents` stores and deletes them, and `queries` walks a graph and builds context from it. The
walking and formatting themselves are pure, and are in `context`.
"""
