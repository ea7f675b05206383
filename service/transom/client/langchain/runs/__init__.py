"""Keeps a session in step with one run of an agent.

With a checkpointer the state is the whole conversation, and `checkpointed.py` makes the session
match it. Without one the state is only this run's part, which `appending.py` adds to the session.
`base.py` has what they share, and `adopting.py` takes over a session that version 0.1 wrote.
"""
