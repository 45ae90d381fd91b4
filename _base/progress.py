"""Progress of long work, on standard error."""

from __future__ import annotations

import multiprocessing
import sys
import threading
import time
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager, suppress
from typing import TypeVar

from .errors import printable

Item = TypeVar("Item")
_SILENT_SECONDS = 2.0
_LOG_SECONDS = 3.0
_TERMINAL_SECONDS = 0.2
_LONGEST_SILENCE = 4.0

WAITING = "Waiting"  # for another program, or for people
_doing: list[str] = []
_spoke_at = 0.0


def progress(items: Iterable[Item], description: str, total: int | None = None) -> Iterator[Item]:
    """Yield `items`. Quick loops print nothing; a log gets a line now and then; a terminal, one live line."""
    if total is None and isinstance(items, Sized):
        total = len(items)
    terminal = _has_terminal()
    start = time.monotonic()
    due = start + (_SILENT_SECONDS if terminal else _LOG_SECONDS)
    try:
        for done, item in enumerate(items, 1):
            yield item
            now = time.monotonic()
            if now >= due:
                due = now + (_TERMINAL_SECONDS if terminal else _LOG_SECONDS)
                left = f"/{total}, about {(now - start) * (total - done) / done:.0f} s left" if total else ""
                _write(f"{description}: {done}{left}", "" if terminal else "\n")
    finally:
        if terminal:
            _write("", "")


def say(message: str) -> None:
    """Print a line of status on standard error."""
    _write(message, "\n")


def _has_terminal() -> bool:
    return sys.stderr is not None and not getattr(sys.stderr, "closed", False) and sys.stderr.isatty()


def _write(text: str, end: str) -> None:
    """Write to standard error, ignoring one that is missing, closed or a broken pipe."""
    global _spoke_at
    _spoke_at = time.monotonic()
    with suppress(AttributeError, OSError, ValueError):
        sys.stderr.write("\r\x1b[K" * _has_terminal() + printable(text) + end)
        sys.stderr.flush()


@contextmanager
def busy(activity: str) -> Iterator[None]:
    """Print the innermost `activity` after any long silence, unless it is WAITING or this is a worker."""
    global _spoke_at
    started, ended = time.monotonic(), threading.Event()

    def watch() -> None:
        while not ended.wait(max(_spoke_at + _LONGEST_SILENCE - time.monotonic(), 0.1)):
            if time.monotonic() >= _spoke_at + _LONGEST_SILENCE:
                with suppress(IndexError):  # the activity has just ended
                    if (innermost := _doing[-1]) != WAITING:
                        say(f"{innermost} ({time.monotonic() - started:.0f} s)")

    if not _doing and not multiprocessing.parent_process():
        _spoke_at = started
        threading.Thread(target=watch, daemon=True).start()
    _doing.append(activity)
    try:
        yield
    finally:
        ended.set()
        _doing.remove(activity)
