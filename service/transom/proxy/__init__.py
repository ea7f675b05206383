"""Stands in for a provider's base URL, and stores and fits the conversations that pass through.

Start at `exchange`, which follows one request. `conversation` is its work on the session: a sync
with a window, and then an append of the reply. `apis` has a module for each provider's API.
"""
