"""Progress of long work, on standard error."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterable, Iterator, Sized
from typing import TypeVar

from .errors import printable

Item = TypeVar("Item")
_SILENT_SECONDS = 2.0
_LOG_SECONDS = 10.0
_TERMINAL_SECONDS = 0.2


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items`. Quick loops print nothing; a log gets a line now and then; a terminal, one live line."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    terminal = sys.stderr.isatty()
    start = time.monotonic()
    due = start + (_SILENT_SECONDS if terminal else _LOG_SECONDS)
    try:
        for done, item in enumerate(items, 1):
            yield item
            now = time.monotonic()
            if now >= due:
                due = now + (_TERMINAL_SECONDS if terminal else _LOG_SECONDS)
                left = f"/{total}, about {(now - start) * (total - done) / done:.0f} s left" if total else ""
                line = f"{printable(description)}: {done}{left}"
                print(f"\r\x1b[K{line}" if terminal else line + "\n", end="", file=sys.stderr, flush=True)
    finally:
        if terminal:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)


def say(message: str) -> None:
    """Tell what is under way."""
    print(printable(message), file=sys.stderr, flush=True)
