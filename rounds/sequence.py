"""`Rounds`: a sequence of rounds, which every reader gives and every measure takes."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, overload

import numpy as np

from .types import Round, common_source

if TYPE_CHECKING:
    import polars as pl


class Rounds(Sequence[Round]):
    """An immutable sequence of `rounds`. A slice, an index list or a mask gives `Rounds` again."""

    def __init__(self, rounds: Iterable[Round] = ()) -> None:
        self._rounds = tuple(rounds)

    def __len__(self) -> int:
        return len(self._rounds)

    def __iter__(self) -> Iterator[Round]:
        return iter(self._rounds)

    @overload
    def __getitem__(self, index: int) -> Round: ...
    @overload
    def __getitem__(self, index: slice | Sequence[int] | np.ndarray) -> Rounds: ...
    def __getitem__(self, index: int | slice | Sequence[int] | np.ndarray) -> Round | Rounds:
        if isinstance(index, int | np.integer):
            return self._rounds[index]
        if isinstance(index, slice):
            return Rounds(self._rounds[index])
        return Rounds(self._rounds[i] for i in np.arange(len(self))[list(index)])

    def __add__(self, other: Iterable[Round]) -> Rounds:
        return Rounds((*self, *other))

    def __repr__(self) -> str:
        return f"Rounds({len(self)} rounds, {len(self.matches)} matches, {self.source})"

    @property
    def matches(self) -> list[str]:
        """The ids of the matches, in order of first appearance."""
        return list(dict.fromkeys(one.match for one in self))

    @property
    def source(self) -> str:
        """One of "human", "simulated" and "mixed", or "unknown" if the logs do not say."""
        return common_source({one.source for one in self})

    def filter(self, predicate: Callable[[Round], object]) -> Rounds:
        """Return the rounds for which `predicate` is true."""
        return Rounds(one for one in self if predicate(one))

    def to_frame(self, detail: bool = False) -> pl.DataFrame:
        """Make a polars table with one row per player and frame, which `read_rounds` reads back.

        Rows are sorted. The columns are match, round, time, player, side, x, y, z, yaw, health, alive,
        valid, human and map. `detail` adds ids, teams, weapons, flags, places and each round's outcome.
        """
        from .frames import tracks_frame

        return tracks_frame(self, detail)

    def events_frame(self) -> pl.DataFrame:
        """Make a polars table with one row per event, which `read_rounds(tracks, events=...)` reads back."""
        from .frames import events_frame

        return events_frame(self)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Store the rounds at `path`, atomically, as one versioned Parquet file."""
        from .storage import write_stored

        write_stored(self, path)
