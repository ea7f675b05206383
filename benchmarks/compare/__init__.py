"""Runs another version of Transom beside this one: `windows` compares answers, and `speed` times.

The other version is a checkout, such as one from `git worktree add`. It runs on this environment's
libraries, so that only Transom's own code differs.
"""
