"""What programs may rely on: the HTTP API, the commands, the settings and the Python names.

Each of those has a module here with two functions. `describe` gives that part of the surface as
JSON, and `breaks(old, new)` yields a sentence for each thing that was removed or narrowed.
"""
