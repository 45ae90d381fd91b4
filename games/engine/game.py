"""`Game`: a batch of games on one map. A subclass adds its rules; `envs` adds beliefs, bots and resets."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np

from ..._base.compiled import kernel, part
from ..._base.errors import InputError
from ..._base.streams import branch, streams
from ...maps import GameMap, load_map
from ...maps.ground import Ground, make_ground
from ...rounds.types import FULL_HEALTH
from ...senses.scene import Record
from ...senses.sensing import Senses, Team
from ...senses.view import TeamView
from ...senses.vision import Optics, look, look_around, make_optics
from .actions import (
    DROP,
    FLASH,
    GRENADE,
    IDLE_MASK,
    INTERACT,
    MASK_WIDTH,
    MOLOTOV,
    SIZES,
    SMOKE_FAR,
    SMOKE_NEAR,
    USE_MASK,
    WEAPON_CLASSES,
    WEAPON_MASK,
)
from .aiming import notice, take_aim
from .blocks import Layout
from .combat import resolve_fire
from .grenades import blast_and_burn, land_grenades, throw_grenades
from .movement import move_players
from .observation import COMMON
from .points import make_observation_tables, unit
from .rules import CommonRules
from .state import SNIPER, TALLIES, State, empty_state
from .terms import Arms, make_arms
from .threats import Threats, make_threats
from .throws import Columns, LineUps, make_columns, make_lineups

# Each purpose has its own random stream, or hidden events would leak from one into another.
PLAY_STREAM, SPAWN_STREAM, SENSES_STREAM, BELIEF_STREAM, BOT_STREAM, START_STREAM, USER_STREAM = range(7)
AIM_STREAM, CHANGE_STREAM, ATTENTION_STREAM = 7, 8, 9
STREAM_OFFSET = np.uint64(0xD1B54A32D192ED03)  # between the initial states of a game's players' streams
PLAYER_STATE = ("alive", "x", "y", "z", "facing_x", "facing_y", "health", "speed", "weapon", "blind")


class World(NamedTuple):
    """The map's tables and the rules' numbers, which the shared kernels only read."""

    ground: Ground
    optics: Optics
    columns: Columns
    lineups: LineUps
    arms: Arms
    rules: np.ndarray  # (1,) the record of `CommonRules.numbers`


class Game(ABC):
    """A batch of games. A step is `begin_step`, `advance` and `fight`, with the game's rules between."""

    name: ClassVar[str]  # as in `Round.game`
    rules_type: ClassVar[type[CommonRules]]
    layout: Layout = COMMON  # of the observation: the common blocks, then its own
    rewards: ClassVar[tuple[float, ...]] = (1.0, 0.001, -0.001, 0.05, -0.05, 0.1)  # weights, as in TALLIES
    default_map: ClassVar[str] = "default"
    default_bot: ClassVar[str] = "random"  # who plays the slots that a user leaves open
    fitting_rounds: ClassVar[int] = 200  # of scripted play, for a belief that is given by name
    match_rounds: int = 20  # in a row in one game, after which a belief that adapts starts anew
    shows_identities: ClassVar[bool] = False
    has_doors: ClassVar[bool] = False  # whether it closes cells, in `state.closed`

    def __init__(self, game_map: GameMap, rules: CommonRules, games: int) -> None:
        self.game_map, self.rules, self.games = game_map, rules, games
        sides = rules.sides()
        self.sides, self.sizes = tuple(sides), tuple(sides.values())
        self.agents = [f"{side}_{k}" for side, size in sides.items() for k in range(size)]
        stops = np.cumsum(self.sizes).tolist()
        self.teams = [slice(stop - size, stop) for size, stop in zip(self.sizes, stops, strict=True)]
        self.features = len(self.layout.names)
        self.event_names = TALLIES[: len(self.rewards)]
        self.reward_weights = np.array(
            [self.rewards[0], *np.multiply(self.rewards[1:], rules.shaping)], np.float32
        )
        self.state = empty_state(games, self.sizes, game_map.sight.shape[1] if self.has_doors else 0)
        self.world = World(
            make_ground(game_map),
            make_optics(game_map, rules.field_of_view),
            make_columns(game_map),
            make_lineups(game_map),
            make_arms(game_map, rules.physics),
            rules.numbers(),
        )
        self.tables = make_observation_tables(game_map, rules.physics, rules.step)
        self.every_game = np.arange(games)
        self.senses: list[Senses] = []
        self.labels: tuple[str, ...] = ()  # what `gear.event_label` indexes

    @classmethod
    def choose_maps(cls, map: Any, level: Any = None) -> list[GameMap]:
        """Load the maps that an env's `map` and `level` arguments name."""
        if level is not None:
            raise InputError(f"{cls.name} has no levels; only the course does. Give a map.")
        given = map if isinstance(map, list | tuple) else [cls.default_map if map is None else map]
        return [load_map(one) for one in given]

    @cached_property
    def threats(self) -> Threats:
        """The tables that turn a belief into observation features, built on first use."""
        return make_threats(self.game_map, self.world.ground)

    def seed(self, seeds: Sequence[np.random.SeedSequence], senses: Sequence[str]) -> None:
        """Start every random stream afresh, and give each side its senses: "sight" or "all"."""
        self.state.play_stream[:], self.state.spawn_stream[:] = (
            streams(seeds, PLAY_STREAM),
            streams(seeds, SPAWN_STREAM),
        )
        self.state.aim_stream[:] = streams(seeds, AIM_STREAM)[:, None] + STREAM_OFFSET * np.arange(
            len(self.agents), dtype=np.uint64
        )
        teams = [
            Team(team.start, side, senses[side] == "all", self.shows_identities)
            for side, team in enumerate(self.teams)
        ]
        noise = branch(seeds, SENSES_STREAM)
        self.senses = [
            Senses(self.world.optics, self.state.scene, team, size, noise)
            for team, size in zip(teams, self.sizes, strict=True)
        ]

    def look(self, games: np.ndarray) -> None:
        """Work out who sees whom, after players have been placed."""
        look(self.world.optics, self.state.scene, games)

    @abstractmethod
    def restart(self, games: np.ndarray) -> None:
        """Begin a new round in the listed games."""

    @abstractmethod
    def play(self, actions: np.ndarray) -> None:
        """Advance every game by one step, given valid int64 `actions` of shape (games, players, parts)."""

    @abstractmethod
    def observe(
        self, view: TeamView, side: int, games: np.ndarray, out: np.ndarray, masks: np.ndarray
    ) -> None:
        """Fill the side's rows of observations `out[k]` and action masks `masks[k]`, for game `games[k]`."""

    def follow(self, view: TeamView, side: int) -> None:  # noqa: B027
        """Update the state that `observe` reads, when an external game moves the side's players."""

    def true_state(self, games: np.ndarray) -> np.ndarray:
        """Return the privileged state for a centralised critic, (games, features) in [-1, 1].

        It has PLAYER_STATE for each player, and then `objective_state`.
        """
        own = self.objective_state(games)
        out = np.empty((len(games), len(self.agents) * len(PLAYER_STATE) + own.shape[1]), np.float32)
        _put_state(self.state.scene.players, self.tables.frame, self.rules.physics.top_speed, games, own, out)
        return out

    @abstractmethod
    def objective_state(self, games: np.ndarray) -> np.ndarray:
        """Return the clock and the objectives as (games, features), for `true_state`."""

    def scenery(self, game: int, side: int | None = None) -> dict[str, Any]:
        """Return the game's own arguments for `Painter.draw`. With `side`, show only what that side knows."""
        return {}

    def round_extra(self, game: int) -> dict[str, Any]:
        """Return the entries for `Round.extra` of a round that has just ended."""
        return {}


@part
def advance(state: State, game: int, actions: np.ndarray, world: World) -> None:
    """Play the first half of a step: reactions, grenades that land, moves, turns and throws."""
    sighted = np.uint64(0)
    for index in range(state.gear.shape[1]):
        sighted |= state.gear[game, index].saw
    if sighted:
        notice(state, game, actions, world.arms, world.rules[0])
    land_grenades(state, game, world.optics, world.rules[0])
    move_players(state, game, actions, world.ground, world.arms.speeds, world.rules[0].step)
    throw_grenades(state, game, actions, world.lineups, world.columns, world.ground)


@part
def fight(state: State, game: int, actions: np.ndarray, world: World) -> None:
    """Play the second half of a step: sight, aiming, gunfire, explosions and fire."""
    look_around(world.optics, state.scene, game)
    if take_aim(state, game, actions, world.arms, world.rules[0]):
        look_around(world.optics, state.scene, game)
    resolve_fire(state, game, actions, world.arms, world.rules[0].step)
    blast_and_burn(state, game, world.optics, world.ground, world.arms, world.rules[0].step)


@part
def put_mask(mask: np.ndarray, me: Record, gear: Record, can_interact: bool, can_drop: bool) -> None:
    """Fill a player's action mask, (MASK_WIDTH,) bool. The dead may only choose 0 in each part."""
    if not me.alive:
        for choice in range(MASK_WIDTH):
            mask[choice] = IDLE_MASK[choice]
        return
    for choice in range(MASK_WIDTH):
        mask[choice] = True
    for weapon in range(WEAPON_CLASSES):
        mask[WEAPON_MASK + 1 + weapon] = gear.weapons >> weapon & 1
    mask[USE_MASK + INTERACT], mask[USE_MASK + DROP] = can_interact, can_drop
    mask[USE_MASK + SMOKE_NEAR] = mask[USE_MASK + SMOKE_FAR] = gear.smokes > 0
    mask[USE_MASK + FLASH] = gear.flashes > 0
    mask[USE_MASK + GRENADE] = gear.grenades > 0
    mask[USE_MASK + MOLOTOV] = gear.molotovs > 0


@kernel
def in_range(actions: np.ndarray) -> bool:
    """Return whether all of `actions`, (games, players, parts), lie in the action space."""
    wrong = False
    for game in range(actions.shape[0]):
        for player in range(actions.shape[1]):
            for index in range(len(SIZES)):
                wrong |= (actions[game, player, index] < 0) | (actions[game, player, index] >= SIZES[index])
    return not wrong


@kernel
def _put_state(
    players: np.ndarray,
    frame: np.ndarray,
    top_speed: float,
    games: np.ndarray,
    own: np.ndarray,
    out: np.ndarray,
) -> None:
    for k, game in enumerate(games):
        for index in range(players.shape[1]):
            player, at = players[game, index], index * len(PLAYER_STATE)
            out[k, at], out[k, at + 9] = player.alive, player.blind
            for axis, value in enumerate((player.x, player.y, player.z)):
                out[k, at + 1 + axis] = (value - frame[0, axis]) * frame[1, axis]
            out[k, at + 4], out[k, at + 5] = player.facing_x, player.facing_y
            out[k, at + 6], out[k, at + 7] = player.health / FULL_HEALTH, player.speed / top_speed
            out[k, at + 8] = player.weapon / SNIPER
        for index in range(own.shape[1]):
            out[k, players.shape[1] * len(PLAYER_STATE) + index] = own[k, index]
        for index in range(out.shape[1]):
            out[k, index] = unit(out[k, index])
