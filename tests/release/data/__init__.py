"""What a release stored, and what it answered about that.

`scenario` writes the data and lists the requests to make about it. `recording` runs that against a
release, once. The tests then need only the recorded files, so the scenario may grow with the API.
"""
