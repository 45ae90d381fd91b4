"""The error that users' input raises, and how their text is shown."""

import re

# Control characters but for tab and newline, and the marks that reverse the direction of text.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str) -> str:
    """Escape the control characters in `text`, which a terminal would otherwise obey."""
    return _UNPRINTABLE.sub(lambda found: ascii(found[0])[1:-1], text)


class InputError(ValueError):
    """A file or an argument cannot be used. The message names the cause and the remedy."""

    def __str__(self) -> str:
        return printable(super().__str__())
