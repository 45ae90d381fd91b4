"""A round as a reader found it, holes and all. `repair.finish` makes it a `Round`."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from .._base.errors import InputError
from .limits import MAX_LABELS, check_round_size
from .types import TRACKS, Event, Player, Weapon

DEFUSE_SIDES = ("t", "ct")
Point = Sequence[float] | None
# Reasons to drop a round that a reader can give.
WARM_UP, CUT_OFF, RESTARTED, NO_TRACKS = "warm-up", "cut off", "restarted", "no tracks"
KNIFE_ROUND, PLAYER_LEFT = "knife round", "a player left"


class Happening(NamedTuple):
    """One logged event. A position left out is taken from the tracks."""

    time: float
    kind: Event
    actor: int = -1
    target: int = -1
    weapon: Weapon = Weapon.OTHER
    amount: float = 0.0
    until: float | None = None
    position: Point = None
    target_position: Point = None
    flags: int = 0
    label: str | None = None


class Notice(NamedTuple):
    """Something that the user should know about how a file was read."""

    text: str


class Dropped(NamedTuple):
    """A round that is left out, and why."""

    match: str
    number: int
    reason: str


@dataclass(kw_only=True)
class Draft:
    """The fields of a `Round`, with NaN wherever `position` or `yaw` was not recorded.

    A reader fills the arrays in place, and lists in `missing` the facts that its source lacks:
    "z", "yaw", "health", "alive", "weapon", "place", "events", "outcome" or "human".
    """

    match: str
    number: int
    players: list[Player]
    time: np.ndarray
    part: str = ""  # follows `match` in the id, where a table holds several matches under one
    map_name: str = ""
    game: str = "defuse"
    sides: tuple[str, ...] = DEFUSE_SIDES
    winner: int = -1
    reason: str = "unknown"
    duration: float | None = None
    fault: str | None = None  # why the log itself rules this round out
    step: float | None = None  # between one player's records, if players were logged at different moments
    simulated_here: bool = False  # by fogstrike, whose bots may well stand still or use knives
    smoke_seconds: float = 22.0  # how long a smoke lasts when its end was not logged
    missing: set[str] = field(default_factory=set)
    extra: dict[str, Any] = field(default_factory=dict)
    labels: dict[str, int] = field(default_factory=dict)
    happenings: list[Happening] = field(default_factory=list)
    repairs: Counter[str] = field(default_factory=Counter)
    position: np.ndarray = field(init=False)
    tracks: dict[str, np.ndarray] = field(init=False)

    def __post_init__(self) -> None:
        shape = (len(self.time), len(self.players))
        seconds = max(float(self.time[-1]) if shape[0] else 0.0, self.duration or 0.0)
        check_round_size(self.number, *shape, seconds)
        self.position = np.full((*shape, 3), np.nan, np.float32)
        self.tracks = {name: np.full(shape, fill, dtype) for name, (dtype, fill) in TRACKS.items()}
        self.tracks["yaw"][:] = np.nan

    @property
    def recorded(self) -> np.ndarray:
        """(frames, players) whether a position was logged."""
        return np.asarray(np.isfinite(self.position).all(axis=-1))

    def label(self, name: str | None) -> int:
        """Return the index of a place's or site's name in the round's labels; -1 for none."""
        if len(self.labels) > MAX_LABELS:
            raise InputError(
                f"round {self.number} names more than the limit of {MAX_LABELS:,} places. "
                "Check the column of places."
            )
        return self.labels.setdefault(name, len(self.labels)) if name else -1

    def keep_players(self, slots: Sequence[int] | np.ndarray) -> None:
        """Keep these players, in this order. Events that name another then name nobody."""
        renumbered = [-1] * (len(self.players) + 1)
        for new, old in enumerate(slots):
            renumbered[old] = new
        self.players = [self.players[slot] for slot in slots]
        self.position = self.position[:, slots]
        self.tracks = {name: track[:, slots] for name, track in self.tracks.items()}
        self.happenings = [
            one._replace(actor=renumbered[one.actor], target=renumbered[one.target])
            for one in self.happenings
            if one.kind != Event.KILL or renumbered[one.target] >= 0
        ]

    def sort_players(self) -> None:
        """Order the players by side and id, so that the order of a log's rows does not matter."""
        players = self.players
        self.keep_players(sorted(range(len(players)), key=lambda i: (players[i].side, players[i].id)))


Found = Draft | Dropped | Notice
