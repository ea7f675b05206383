"""A turn: append some messages to a session, get its window, or both at once.

Start with `turn.take_turn`, which every such request goes through. `fitting` makes the window, on
rows from the session `cache`. `messages` and `windows` turn the routes' requests into turns.
"""
