"""The rules of deathmatch: respawns, pick-ups and the score."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._base.bits import bit
from ..._base.compiled import i64, kernel, part, pinned
from ..._base.errors import InputError
from ..._base.streams import below, random_bits
from ...rounds.types import FULL_HEALTH, REASONS, Event
from ...senses.scene import Record
from ...senses.vision import sees, spot_in
from ..engine.bodies import make_room
from ..engine.game import World, advance, fight
from ..engine.rules import CommonRules
from ..engine.state import (
    KILLS,
    NO_EVENT,
    OBJECTIVE,
    PISTOL,
    State,
    begin_round,
    begin_step,
    end_round,
    spawn,
)
from ..touching import TOUCH, passing_distance
from .spots import HEALTH, Spots

SIDES = (
    *("red", "blue", "green", "yellow", "purple", "orange", "cyan", "pink"),
    *("brown", "lime", "navy", "teal", "olive", "maroon", "grey", "white"),
)
MAX_PLAYERS = len(SIDES)
PICKUP_EVENT = int(Event.PICKUP)
BY_SCORE, BY_TIME = REASONS.index("score"), REASONS.index("time")
SLACK = 1e-3  # seconds; the clock is kept in single precision


@dataclass(frozen=True, kw_only=True)
class DeathmatchRules(CommonRules):
    """The rules of `deathmatch_v0`. Times are in seconds.

    Args:
        players: from 2 to 16.
        teams: how many share the players; 0 for a free-for-all.
        score_limit: the kills by one side that end the game.
        round_seconds: the time limit.
        respawn_seconds: from a death to the next life.
        pickup_seconds: until a pick-up that was taken is back.
        pack_health: what a health pack restores, up to 100.
        step: from 0.05 to 2.
        field_of_view: in degrees.
        smoke_seconds, flash_seconds, fire_seconds: how long a smoke hides, a flash blinds and a fire burns.
        shaping: scales every reward but the result; 0 turns shaping off.
        physics: the numbers of movement and combat.
    """

    players: int = 4
    teams: int = 0
    score_limit: int = 20
    round_seconds: float = 180.0
    respawn_seconds: float = 3.0
    pickup_seconds: float = 15.0
    pack_health: float = 50.0

    def __post_init__(self) -> None:
        super().__post_init__()
        self.require("players", 2, MAX_PLAYERS, whole=True)
        self.require("teams", 0, self.players, whole=True)
        self.require("score_limit", 1, 100_000, whole=True)
        self.require("round_seconds", 0.05, 100_000.0)
        if self.teams == 1:
            raise InputError(
                "teams is 1, which leaves nobody to fight. Give 2 or more, or 0 for a free-for-all."
            )

    def sides(self) -> dict[str, int]:
        count = self.teams or self.players
        return {SIDES[side]: len(range(side, self.players, count)) for side in range(count)}


class Match(NamedTuple):
    """The true state that only deathmatch has."""

    score: np.ndarray  # (games, sides) kills
    conceded: np.ndarray  # (games, sides) deaths
    died_at: np.ndarray  # (games, players)
    respawn_stream: np.ndarray  # (games, players) random streams, so that a spawn says nothing of others
    back_at: np.ndarray  # (games, pick-ups) when each is there again
    expected_at: np.ndarray  # (games, sides, pick-ups) that time, as far as each side knows


def empty_match(games: int, sides: int, players: int, pickups: int) -> Match:
    return Match(
        score=np.zeros((games, sides), np.int32),
        conceded=np.zeros((games, sides), np.int32),
        died_at=np.zeros((games, players), np.float32),
        respawn_stream=np.zeros((games, players), np.uint64),
        back_at=np.zeros((games, pickups), np.float32),
        expected_at=np.zeros((games, sides, pickups), np.float32),
    )


@kernel
def spawn_players(state: State, match: Match, spots: Spots, games: np.ndarray) -> None:
    """Begin a round in the listed games, with players on distinct random spawns while those last."""
    spawns = len(spots.spawn_cells)
    for game in games:
        begin_round(state, game)
        taken = np.uint64(0)
        for index in range(state.gear.shape[1]):
            taken = taken if index % spawns else np.uint64(0)
            spot = below(state.spawn_stream, game, spawns)
            while taken & bit(spot):
                spot = below(state.spawn_stream, game, spawns)
            taken |= bit(spot)
            _spawn_at(state, game, index, spots, spot)
            match.respawn_stream[game, index] = random_bits(state.spawn_stream, game)


@part
def _spawn_at(state: State, game: int, index: int, spots: Spots, spot: int) -> None:
    player, gear = state.scene.players[game, index], state.gear[game, index]
    spawn(player, gear, spots.spawns, spot, spots.spawn_cells[spot], i64(PISTOL))


@pinned
def play(state: State, actions: np.ndarray, world: World, match: Match, spots: Spots) -> None:
    rules = world.rules[0]
    for game in range(len(state.outcome)):
        begin_step(state, game, rules.step)
        advance(state, game, actions, world)
        _respawn(state, game, match, spots, world)
        fight(state, game, actions, world)
        for pickup in range(len(spots.cells)):
            _award_pickup(state, game, pickup, world, match, spots)
            _see_pickup(state, game, pickup, world, match, spots)
        _score_round(state, game, match, rules)


@part
def _respawn(state: State, game: int, match: Match, spots: Spots, world: World) -> None:
    """Respawn players at random. A place chosen to be far from opponents would give them away."""
    rules = world.rules[0]
    for index in range(state.gear.shape[1]):
        player, waited = state.scene.players[game, index], state.scene.round[game].time + SLACK
        if not player.alive and waited - match.died_at[game, index] >= rules.respawn_seconds:
            _spawn_at(
                state, game, index, spots, below(match.respawn_stream[game], index, len(spots.spawn_cells))
            )
            # Their action was chosen while dead, and so must do nothing.
            player.respawned = state.gear[game, index].busy = True
            make_room(state, game, world.ground, ~bit(index))


@part
def _award_pickup(state: State, game: int, pickup: int, world: World, match: Match, spots: Spots) -> None:
    """Give a pick-up to whoever passed nearest among those who can use it. A weapon is drawn at once."""
    rules, time, kind = world.rules[0], state.scene.round[game].time, spots.kinds[pickup]
    taker, least = -1, TOUCH
    for index in range(state.gear.shape[1] if match.back_at[game, pickup] <= time else 0):
        player, gear = state.scene.players[game, index], state.gear[game, index]
        wanted = player.health < FULL_HEALTH if kind == HEALTH else not gear.weapons >> kind & 1
        if player.alive and wanted and gear.event == NO_EVENT:
            distance = passing_distance(player, gear, world.ground, spots.cells[pickup], rules.step)
            if distance < least:
                taker, least = index, distance
    if taker < 0:
        return
    player, gear = state.scene.players[game, taker], state.gear[game, taker]
    if kind == HEALTH:
        player.health = min(player.health + rules.pack_health, FULL_HEALTH)
    else:
        player.weapon, gear.weapons = kind, gear.weapons | 1 << kind
    gear.event, gear.event_label, gear.event_cell = PICKUP_EVENT, pickup, spots.cells[pickup]
    match.back_at[game, pickup] = match.expected_at[game, player.side, pickup] = time + rules.pickup_seconds
    state.tally[game, taker, OBJECTIVE] += 1.0


@part
def _see_pickup(state: State, game: int, pickup: int, world: World, match: Match, spots: Spots) -> None:
    """Tell each side that sees a pick-up whether it is there. A missing one is assumed just taken."""
    time = state.scene.round[game].time
    there = match.back_at[game, pickup] <= time
    for index in range(state.gear.shape[1]):
        player = state.scene.players[game, index]
        mistaken = there != (match.expected_at[game, player.side, pickup] <= time)
        if mistaken and sees(
            world.optics, state.scene, game, player, spot_in(world.optics, spots.cells[pickup])
        ):
            match.expected_at[game, player.side, pickup] = time + world.rules[0].pickup_seconds * (not there)


@part
def _score_round(state: State, game: int, match: Match, rules: Record) -> None:
    """Add the step's kills and deaths to the score, and end the round at the score or time limit."""
    time = state.scene.round[game].time
    for index in range(state.gear.shape[1]):
        player = state.scene.players[game, index]
        match.score[game, player.side] += int(state.tally[game, index, KILLS])
        if player.died:
            match.died_at[game, index] = time
            match.conceded[game, player.side] += 1
    leader, most = -1, -1
    for side in range(match.score.shape[1]):
        if match.score[game, side] >= most:
            leader, most = side if match.score[game, side] > most else -1, match.score[game, side]
    if most >= rules.score_limit or time + SLACK >= rules.round_seconds:
        end_round(state, game, leader, BY_SCORE if most >= rules.score_limit else BY_TIME)
