"""The errors for a file that cannot be imported."""


class FileError(Exception):
    """What is wrong with a file, and where. `line` is None if no one line is to blame."""

    def __init__(self, line: int | None, problem: str) -> None:
        super().__init__(problem)
        self.line = line


class UnknownLayoutError(FileError):
    """The file is in none of the known layouts, so the user is told which those are."""
