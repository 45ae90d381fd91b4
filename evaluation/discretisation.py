"""Puts rounds from any source on the same cells, facings and step, events included.

Every measure of likeness reads `Play`, so none can win by spotting a grid or a tick rate.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from .._base.errors import InputError
from .._base.progress import progress
from ..agents.openings.trajectories import EVERYONE, SYMMETRIC_GAMES
from ..maps import GameMap
from ..maps.heights import is_flat, on_floor
from ..rounds import Event, Round, Rounds, Weapon
from ..rounds.weapons import GUNS

STEP = 0.5
FACINGS = 16
_TOLERANCE = 1e-3  # of a step
_BOMB_EVENTS = (Event.BOMB_PICKUP, Event.BOMB_DROP, Event.PLANT, Event.DEFUSE)


@dataclass(frozen=True)
class Play:
    """One round on the common cells, facings and step. An event belongs to the frame that ends its step."""

    match: str
    side: np.ndarray  # (players,)
    role: np.ndarray  # (players,) index into Discretisation.roles, or -1 for a player who is not judged
    winner: int
    cell: np.ndarray  # (frames, players)
    facing: np.ndarray  # (frames, players) sector, anticlockwise from +x
    in_line: np.ndarray  # (frames, players, players) by exact positions, as the game decides it
    alive: np.ndarray  # (frames, players)
    present: np.ndarray  # (frames, players) alive, and outside any gap in the log
    health: np.ndarray  # (players,) at the end
    fired: np.ndarray  # (frames, players) fired a gun
    hit: np.ndarray  # (frames, players) hurt someone with a gun
    kills: np.ndarray  # (kills, 3) frame, killer, victim
    bomb: np.ndarray  # (events, 3) frame, actor, kind


@dataclass(frozen=True)
class Discretisation:
    """The cells, step, sides and recorded facts that two sets of rounds have in common."""

    game_map: GameMap
    step: float
    roles: tuple[str, ...]  # the sides, which are compared one by one; or EVERYONE
    lacking: frozenset[str]  # facts that either set did not record

    @classmethod
    def shared_by(cls, game_map: GameMap, *sets: Rounds) -> Discretisation:
        """Find what the sets share. The step is the coarsest, since interpolation gives a set away."""
        rounds = [one for part in sets for one in part]
        spacing = [[np.median(np.diff(one.time)) for one in part if len(one.time) > 1] for part in sets]
        step = max([STEP, *(round(float(np.median(gaps)), 3) for gaps in spacing if gaps)])
        same_sides = len({frozenset(one.sides) for one in rounds}) == 1
        symmetric = any(one.game in SYMMETRIC_GAMES for one in rounds)
        roles = rounds[0].sides if same_sides and not symmetric else (EVERYONE,)
        lacking = frozenset(fact for one in rounds for fact in one.extra.get("missing", ()))
        if game_map.centers[:, 2].any() and any(map(is_flat, rounds)):
            lacking |= {"z"}
        return cls(game_map, step, roles, lacking)

    def frames(self, seconds: float) -> int:
        """Return the number of steps in a span of time, at least one."""
        return max(1, round(seconds / self.step))

    def plays(self, rounds: Rounds, human: bool, side: str | None = None) -> list[Play]:
        """Discretise the rounds. Where people and bots share one, `human` says which of them are judged."""
        if side is not None and side.lower() not in (name.lower() for name in rounds[0].sides):
            raise InputError(f"The rounds have no side {side!r}. Choose from {', '.join(rounds[0].sides)}.")
        return [self._play(one, human, side) for one in progress(rounds, "Putting rounds on cells")]

    def _play(self, source: Round, human: bool, only_side: str | None) -> Play:
        last = math.ceil(source.duration / self.step - _TOLERANCE)
        one = replace(source, duration=last * self.step).resample(self.step)
        if "z" in self.lacking:  # floors are then guessed for both sets, or the guessing would show
            one = replace(one, extra={"missing": ["z", *one.extra.get("missing", ())]})
        one = on_floor(self.game_map, one)
        names = [one.sides[side] for side in one.side]
        role = np.array([self.roles.index(name) if name in self.roles else 0 for name in names], int)
        if one.source == "mixed":
            role[[player.human != human for player in one.players]] = -1
        if only_side is not None:
            role[[name.lower() != only_side.lower() for name in names]] = -1

        events = one.events
        frame = np.clip(np.ceil(events["time"] / self.step - _TOLERANCE), 0, last).astype(int)
        kind, actor, target = events["kind"], events["actor"], events["target"]
        by_gun = np.isin(events["weapon"], GUNS)
        if not by_gun.any():  # a log that names no weapons
            by_gun = events["weapon"] != Weapon.MELEE

        def marks(wanted: Event) -> np.ndarray:
            rows = (kind == wanted) & by_gun & (actor >= 0)
            marked = np.zeros(one.alive.shape, bool)
            marked[frame[rows], actor[rows]] = True
            return marked

        killing = (kind == Event.KILL) & (actor >= 0) & (target >= 0) & (actor != target)
        return Play(
            match=one.match,
            side=one.side,
            role=role,
            winner=one.winner,
            cell=self.game_map.locate(one.position),
            facing=(np.rint(one.yaw * FACINGS / 360).astype(int) % FACINGS).astype(np.int8),
            in_line=_lines_of_sight(self.game_map, one),
            alive=one.alive,
            present=one.alive & one.valid,
            health=one.health[-1] * one.alive[-1],
            fired=marks(Event.SHOT),
            hit=marks(Event.DAMAGE),
            kills=np.column_stack([frame, actor, target])[killing],
            bomb=np.column_stack([frame, actor, kind])[np.isin(kind, _BOMB_EVENTS)],
        )


def _lines_of_sight(game_map: GameMap, one: Round) -> np.ndarray:
    lines = np.triu(one.alive[:, :, None] & one.alive[:, None], 1)
    frame, a, b = np.nonzero(lines)
    lines[frame, a, b] = game_map.can_see(one.position[frame, a], one.position[frame, b])
    return lines | lines.swapaxes(1, 2)


def matches_of(plays: Sequence[Play]) -> list[str]:
    return list(dict.fromkeys(play.match for play in plays))
