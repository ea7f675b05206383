"""Recorded windows: what the model was sent, kept so that it can be read back.

Start with `contents`, which says how a recording is stored. `recorder` makes one during a turn, and
`reading` puts it together again.
"""
