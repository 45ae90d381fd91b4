"""Measures that have too little data say what they need."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from .._base.errors import InputError

# What messages call the set that bots are compared with, which may be simulated too.
REFERENCE = "reference players"


class TooFew(InputError):
    """A measure lacks data. The message says how much it needs."""


def require(measure: str, what: str, needed: int, found: dict[str, int]) -> None:
    """Raise `TooFew` unless every named set has enough of something."""
    short = [f"the {name} have {count}" for name, count in found.items() if count < needed]
    if short:
        raise TooFew(f"{measure} needs at least {needed} {what}; {' and '.join(short)}.")


@contextmanager
def noting(skipped: dict[str, str], name: str) -> Iterator[None]:
    """If the block has too little data, keep its message under `name` and go on."""
    try:
        yield
    except TooFew as shortage:
        skipped[name] = str(shortage)
