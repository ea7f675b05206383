"""Prints the surface of whichever `transom` is first on the path, apart from its HTTP API."""

import json

from tests.release.surface import commands, python, settings

parts = {"commands": commands, "python": python, "settings": settings}
print(json.dumps({name: part.describe() for name, part in parts.items()}))
