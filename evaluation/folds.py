"""Tables of tracks, and ways to split them by match for cross-validation."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from .discretisation import Play


@dataclass(frozen=True)
class Tracks:
    """A table with one row for each player in each round."""

    values: np.ndarray  # (rows, ...)
    role: np.ndarray
    match: np.ndarray
    played: np.ndarray  # the index of the round
    visits: Any = None  # a sparse (rows, things) table of counts, for the detector

    @classmethod
    def gather(cls, plays: Sequence[Play], parts: Iterable[tuple[np.ndarray, np.ndarray]]) -> Self:
        """Join each round's `(values (players, ...), usable (players,))`, keeping judged players."""
        values, role, played = [], [], []
        for index, (play, (rows, usable)) in enumerate(zip(plays, parts, strict=True)):
            kept = usable & (play.role >= 0)
            values.append(rows[kept])
            role.append(play.role[kept])
            played.append(np.full(kept.sum(), index))
        rounds = np.concatenate(played)
        match = np.array([play.match for play in plays])[rounds]
        return cls(np.concatenate(values), np.concatenate(role), match, rounds)

    def __len__(self) -> int:
        return len(self.role)

    def __getitem__(self, rows: np.ndarray) -> Self:
        columns = {item.name: getattr(self, item.name) for item in fields(self)}
        return replace(self, **{name: column[rows] for name, column in columns.items() if column is not None})

    @property
    def matches(self) -> np.ndarray:
        return np.unique(self.match)

    def sample(self, most: int, rng: np.random.Generator) -> Self:
        """Return at most `most` rows, drawn at random without replacement."""
        return self[rng.permutation(len(self))[:most]]


def match_folds(sets: Sequence[np.ndarray], most: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Assign up to `most` cross-validation folds, given the match of each row of each set.

    Every fold holds some of every set. A match that is in several sets gets one fold, or its twin would be
    trained on.
    """
    matches = [set(match.tolist()) for match in sets]
    count = min(most, *map(len, matches))
    fold: dict[str, int] = {}
    for own in (set.intersection(*matches), *matches):
        for name in rng.permutation(sorted(own - fold.keys())):
            load = np.bincount([fold[other] for other in own & fold.keys()], minlength=count)
            fold[name] = int(load.argmin())
    return [np.array([fold[name] for name in match.tolist()], int) for match in sets]


def halves(matches: Sequence[str], most: int, rng: np.random.Generator) -> list[list[str]]:
    """Return up to `most` different random halves of the matches."""
    found = {
        tuple(sorted(rng.permutation(matches)[: len(matches) // 2].tolist())): 0 for _ in range(8 * most)
    }
    return [list(half) for half in found][:most]
