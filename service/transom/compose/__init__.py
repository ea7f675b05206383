"""Turns JSON into entries, and a plan into a window's JSON. Pure: no I/O.

Start with `composer`, which makes one window. On the way in, `intake` checks and counts a message.
On the way out, `render` gives each step its final form, by way of `repair`, `shorten` and `convert`
where it must change. `inserts` adds what is not from the history, `layout` puts it all in order,
and `result` is what the caller receives.
"""
