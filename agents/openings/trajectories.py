"""Trajectories (Rayner, chapter 3), and the openings of rounds (his definition 6.1.1)."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ..._base.errors import InputError
from ...maps import GameMap
from ...rounds import Event, Round, read_rounds
from ...rounds.reading import RoundsLike

POINTS = 10
SPACING = 2.0  # seconds
SYMMETRIC_GAMES = ("deathmatch", "course")
EVERYONE = "all"  # stands for every side of such a game
LOST, WON, UNDECIDED = 0, 1, -1


class Trajectory:
    """A path through time, which can be added, subtracted and scaled.

    Args:
        points: (count, dimensions).
        times: (count,) rising whole time indices, by default 1, 2, 3...
    """

    __array_ufunc__ = None  # so that a numpy number times a trajectory is a trajectory

    def __init__(self, points: ArrayLike = (), times: ArrayLike | None = None) -> None:
        self.points = np.array(points, np.float64)
        self.times = np.arange(1, len(self.points) + 1) if times is None else np.array(times, np.int64)
        if len(self.points) and self.points.ndim != 2:
            raise InputError(
                f"A trajectory's points have shape (count, dimensions), not {self.points.shape}."
            )
        if self.times.shape != (len(self.points),) or (np.diff(self.times, prepend=0) <= 0).any():
            raise InputError("A trajectory needs one positive time index for each point, in rising order.")

    def __len__(self) -> int:
        return len(self.points)

    def __repr__(self) -> str:
        return f"Trajectory({self.points.tolist()}, times={self.times.tolist()})"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Trajectory):
            return NotImplemented
        return np.array_equal(self.times, other.times) and self.points.tolist() == other.points.tolist()

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.array(self.points, dtype)

    def __add__(self, other: Trajectory) -> Trajectory:
        return Trajectory(self.points + self._aligned(other), self.times)

    def __sub__(self, other: Trajectory) -> Trajectory:
        return Trajectory(self.points - self._aligned(other), self.times)

    def __mul__(self, factor: float) -> Trajectory:
        return Trajectory(self.points * factor, self.times)

    __rmul__ = __mul__

    def between(self, first: int, last: int) -> Trajectory:
        """The part from the time index `first` to `last`, both included (definition 3.1.2)."""
        kept = (first <= self.times) & (self.times <= last)
        return Trajectory(self.points[kept], self.times[kept])

    def then(self, other: Trajectory) -> Trajectory:
        """This trajectory followed by `other` (definition 3.3.2)."""
        if not len(self) or not len(other):
            return self if len(self) else other
        times = np.concatenate([self.times, self.times[-1] + other.times])
        return Trajectory(np.concatenate([self.points, other.points]), times)

    def distance(self, other: Trajectory, game_map: GameMap | None = None) -> float:
        """The distance to `other` (equation 3.1); with `game_map`, walking in place of straight lines."""
        return float(distances(self.points[None], self._aligned(other)[None], game_map)[0, 0])

    def _aligned(self, other: Trajectory) -> np.ndarray:
        if not np.array_equal(self.times, other.times) or self.points.shape != other.points.shape:
            raise InputError("The two trajectories must have the same time indices and dimensions.")
        return other.points


def distances(a: np.ndarray, b: np.ndarray, game_map: GameMap | None = None) -> np.ndarray:
    """(a, b) distances between trajectories (count, points, dimensions), by equation 3.1."""
    from scipy.spatial.distance import cdist

    if game_map is None:
        width = math.prod(a.shape[1:])
        return np.asarray(cdist(a.reshape(len(a), width), b.reshape(len(b), width)))
    squares = np.zeros((len(a), len(b)))
    for first, second in zip(game_map.locate(a).T, game_map.locate(b).T, strict=True):
        squares += np.square(game_map.distance[np.ix_(first, second)], dtype=np.float64)
    return np.sqrt(squares)


def paired_distances(a: np.ndarray, b: np.ndarray, game_map: GameMap | None = None) -> np.ndarray:
    """The distance from each trajectory of `a` to the same one of `b`."""
    gaps = np.linalg.norm(a - b, axis=2) if game_map is None else game_map.walk_distance(a, b)
    return np.asarray(np.linalg.norm(gaps, axis=1))


@dataclass(frozen=True)
class Openings:
    """One row per player and round. A mask or an index array selects rows.

    Attributes:
        points: (rows, points, 3) in world units. Past its length, an opening repeats its last point.
        length: (rows,) the points that came before the first damage, at least one.
        spawn: (rows, 3).
        side, team, match: (rows,) names.
        round: (rows,) indices into the rounds.
        player: (rows,) indices into the round's players.
        outcome: (rows,) 1 for a win, 0 for a loss, -1 if undecided.
    """

    points: np.ndarray
    length: np.ndarray
    spawn: np.ndarray
    side: np.ndarray
    team: np.ndarray
    match: np.ndarray
    round: np.ndarray
    player: np.ndarray
    outcome: np.ndarray

    def __len__(self) -> int:
        return len(self.length)

    def __getitem__(self, rows: np.ndarray) -> Openings:
        return Openings(**{item.name: getattr(self, item.name)[rows] for item in fields(self)})

    @property
    def complete(self) -> np.ndarray:
        """Which openings no damage cut short. Models are built from these alone."""
        return self.length == self.points.shape[1]


def opening_phase(one: Round) -> float:
    """When the round's first damage is done, or else when the round ends."""
    hurt = one.events["time"][np.isin(one.events["kind"], (Event.DAMAGE, Event.KILL))]
    weaker = (np.diff(one.health, axis=0) < 0) | (one.alive[:-1] & ~one.alive[1:])
    weaker &= one.valid[:-1] & one.valid[1:]
    return float(min([one.duration, *hurt[:1], *one.time[1:][weaker.any(axis=1)][:1]]))


def read_openings(
    rounds: RoundsLike,
    *,
    spacing: float = SPACING,
    points: int = POINTS,
    side: str | None = None,
    team: str | None = None,
) -> Openings:
    """Each player's positions at `spacing`, 2 * `spacing`... seconds, up to anyone's first damage.

    Args:
        rounds: anything that `read_rounds` takes.
        spacing: seconds between points.
        points: how many make a whole opening.
        side: keep only the side of this name.
        team: keep only the teams whose names hold these words, in any letter case.
    """
    if not (math.isfinite(spacing) and spacing > 0) or points < 2:
        raise InputError("An opening needs a positive spacing and at least 2 points.")
    parts = [_round_openings(one, index, spacing, points) for index, one in enumerate(read_rounds(rounds))]
    if not any(parts):
        raise InputError("The rounds hold no living player at their start, so there are no openings.")
    found = Openings(*(np.concatenate([getattr(one, key.name) for one in parts]) for key in fields(Openings)))
    if side is not None:
        found = _keep(found, "side", side, re.escape(side))
    if team is not None:
        found = _keep(found, "team", team, rf"(.*\W)?{re.escape(team)}(\W.*)?")
    return found


def _keep(found: Openings, field: str, wanted: str, pattern: str) -> Openings:
    column = getattr(found, field)
    names = np.unique(column).tolist()
    chosen = [name for name in names if re.fullmatch(pattern, name, re.IGNORECASE)]
    if not chosen:
        known = f"Choose from {', '.join(filter(None, names))}" if any(names) else f"They name no {field}s"
        raise InputError(f"The rounds have no {field} {wanted!r}. {known}.")
    return found[np.isin(column, chosen)]


def _round_openings(one: Round, index: int, spacing: float, points: int) -> Openings:
    sampled = replace(one, duration=points * spacing).resample(spacing)
    in_time = sampled.time[1:] <= opening_phase(one)
    in_time[0] = True  # even the briefest opening is tallied, so it needs a point
    length = np.logical_and.accumulate((sampled.alive & sampled.valid)[1:] & in_time[:, None]).sum(axis=0)
    players = np.arange(len(one.players))
    frames = np.minimum(np.arange(1, points + 1), length[:, None])
    alike = one.game in SYMMETRIC_GAMES
    found = Openings(
        points=sampled.position[frames, players[:, None]].astype(np.float64),
        length=length,
        spawn=sampled.position[0].astype(np.float64),
        side=np.array([EVERYONE if alike else one.sides[side] for side in one.side]),
        team=np.array([player.team for player in one.players]),
        match=np.full(len(players), one.match),
        round=np.full(len(players), index),
        player=players,
        outcome=np.where(one.winner < 0, UNDECIDED, one.side == one.winner),
    )
    return found[length > 0]
