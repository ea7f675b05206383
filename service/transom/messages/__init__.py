"""What a message is, whichever provider it was written for. Pure: no I/O.

Start with `content`, the neutral parts that every format is read into. `formats` has one module
for each provider's JSON, and `facts` classifies a message for the window code. No other package
knows one format from another.
"""

from transom.messages.formats import DEFAULT_FORMAT, FORMATS, FormatName

__all__ = ["DEFAULT_FORMAT", "FORMATS", "FormatName"]
