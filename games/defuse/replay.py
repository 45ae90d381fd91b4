"""Logs inside defuse: rounds that start from a logged moment, and players who follow their tracks."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..._base.errors import InputError
from ...maps import GameMap
from ...rounds import read_rounds
from ...rounds.reading import RoundsLike
from ...rounds.sequence import Rounds
from ...rounds.types import HAS_KIT, Event, Round, Weapon
from ...senses.scene import Scene
from ...senses.staging import event_steps, player_slots, side_sizes, stage
from ...senses.view import BombState
from ..engine.actions import COSINES, FIRE, INTERACT, SINES, USE
from ..engine.game import Game
from ..engine.ground import onto_cells
from ..engine.state import MELEE, PISTOL
from .following import CUE
from .game import Defuse


@dataclass(frozen=True)
class Logs:
    """What an env takes from logged rounds.

    Args:
        rounds: anything that `read_rounds` takes.
        start: seconds into a round; "plant"; or a function from a `Round` to seconds, or to None
            to leave that round out. Rounds that never reach the moment are left out.
        follow: the sides and agents that follow their logged tracks.
        shuffle: draw rounds at random, or else deal them to the games in order.
    """

    rounds: RoundsLike
    start: float | str | Callable[[Round], float | None] = 0.0
    follow: Sequence[str] = ()
    shuffle: bool = True

    def start_of(self, one: Round) -> float | None:
        """The second at which the round `one` starts in the env, or None if it is left out."""
        if callable(self.start):
            return self.start(one)
        if self.start == "plant":
            return next(iter(one.events["time"][one.events["kind"] == Event.PLANT]), None)
        if not isinstance(self.start, int | float | np.number) or not self.start >= 0:
            raise InputError(f"start is {self.start!r}; give seconds from 0, 'plant', or a function.")
        return self.start


class Script(NamedTuple):
    """One logged round, from its starting moment."""

    scene: Scene  # that moment, with a leading axis of one
    step: int
    weapons: np.ndarray  # (players,) as in GEAR
    kits: np.ndarray
    cues: np.ndarray  # (steps, players); the last is for ever after


class Replay:
    """Plays `Logs` into one `Game`, whose games are numbers `indices` of a batch of `total`."""

    def __init__(self, logs: Logs, game: Game, indices: np.ndarray, total: int) -> None:
        if not isinstance(game, Defuse) or not isinstance(logs, Logs):
            raise InputError("logs takes a `Logs`, and works in defuse only.")
        self.game, self.shuffle, self.indices, self.total = game, logs.shuffle, indices, total
        follow = [logs.follow] if isinstance(logs.follow, str) else logs.follow
        for name in set(follow) - {*game.sides, *game.agents}:
            raise InputError(f"follow has {name!r}, which is no side or agent. Choose from t, ct, t_0...")
        self.followers = [
            slot for slot, agent in enumerate(game.agents) if {agent, agent.split("_")[0]} & {*follow}
        ]
        rounds = rounds_that_fit(read_rounds(logs.rounds), game.sizes)
        game.game_map.check_rounds(rounds)
        starts = [(one, logs.start_of(one)) for one in rounds]
        scripts = (_script(game, one, start, self.followers) for one, start in starts if start is not None)
        self.scripts = [script for script in scripts if script]
        if not self.scripts:
            raise InputError(
                f"None of the {len(rounds)} rounds is still being played at the start, {logs.start!r}."
            )
        self.cues = np.concatenate([script.cues for script in self.scripts])
        self.bounds = np.cumsum([0, *(len(script.cues) for script in self.scripts)])
        self.cursor, self.last, self.dealt = (np.zeros(game.games, np.int64) for _ in range(3))
        if self.followers:
            game.cues = np.zeros(game.state.gear.shape, CUE)

    def seed(self, seeds: Sequence[np.random.SeedSequence]) -> None:
        self.generators = [np.random.default_rng(seed) for seed in seeds]
        self.dealt[:] = 0

    def begin(self, games: np.ndarray) -> None:
        """Replace the fresh rounds of the listed games with logged moments."""
        state = self.game.state
        for game in games:
            in_order = (self.indices[game] + self.dealt[game] * self.total) % len(self.scripts)
            index = self.generators[game].integers(len(self.scripts)) if self.shuffle else in_order
            script = self.scripts[index]
            self.cursor[game], self.last[game] = self.bounds[index], self.bounds[index + 1] - 1
            self.dealt[game] += 1
            for live, logged in zip(state.scene, script.scene, strict=True):
                live[game] = logged[0]
            gear = state.gear[game]
            state.outcome["steps"][game], gear["weapons"], gear["kit"] = (
                script.step,
                script.weapons,
                script.kits,
            )
            gear["smokes"] = gear["flashes"] = (script.weapons >> (PISTOL + 1) > 0) & self.game.rules.grenades
        self.game.look(games)

    def cue(self, actions: np.ndarray) -> None:
        """Give the followers their cues and actions for the coming step."""
        if self.followers:
            self.cursor = np.minimum(self.cursor + 1, self.last)
            np.take(self.cues, self.cursor, axis=0, out=self.game.cues, mode="clip")
            actions[:, self.followers] = 0
            actions[:, self.followers, FIRE] = 1
            actions[:, self.followers, USE] = INTERACT * self.game.cues["defuses"][:, self.followers]


def rounds_that_fit(rounds: Rounds, sizes: Sequence[int]) -> Rounds:
    """Leaves out, with a warning, the rounds with more players than the rules have slots for."""
    kept = rounds.filter(lambda one: len(one.sides) == 2 and np.less_equal(side_sizes([one]), sizes).all())
    if not len(kept):
        raise InputError(f"No logged round fits the rules' two teams of {sizes[0]} and {sizes[1]}.")
    if len(kept) < len(rounds):
        warnings.warn(
            f"{len(rounds) - len(kept)} rounds have too many players, and are left out.", stacklevel=2
        )
    return kept


def playable(game_map: GameMap, one: Round, step: float, sizes: Sequence[int]) -> Scene:
    """A logged round, a scene a step, as the game would hold it: on cells, in whole degrees."""
    scene = stage(game_map, one, step, sizes)[0]
    players = scene.players
    position = onto_cells(game_map, np.stack([players[axis] for axis in "xyz"], axis=-1), players["cell"])
    players["x"], players["y"], players["z"] = np.moveaxis(position, -1, 0)
    yaw = np.rint(players["yaw"]).astype(np.int64) % 360
    players["yaw"], players["facing_x"], players["facing_y"] = yaw, COSINES[yaw], SINES[yaw]
    players["weapon"][players["weapon"] == Weapon.OTHER] = Weapon.RIFLE if one.lacks("weapon") else MELEE
    return scene


def carried_weapons(players: np.ndarray) -> np.ndarray:
    """(players,) bits of the classes that each holds at some step, and of the knife and pistol."""
    held = np.bitwise_or.reduce(players["alive"] << players["weapon"], axis=0)
    return (held | 1 << MELEE | 1 << PISTOL).astype(np.uint8)


def _script(game: Defuse, one: Round, start: float, followers: list[int]) -> Script | None:
    step, slots = game.rules.step, player_slots(one, game.sizes)
    scene, first = playable(game.game_map, one, step, game.sizes), int(event_steps(np.array(start), step))
    if first >= len(scene.round) - 1:
        return None
    moment = Scene(*(part[first : first + 1].copy() for part in scene))
    for name in ("fired", "began_bomb_work", "died", "respawned"):
        moment.players[name] = False
    moment.players["hit_by"], moment.round["fresh"] = -1, True
    if moment.round["bomb_state"] == BombState.UNKNOWN:
        carrier = moment.players["alive"][0, : game.sizes[0]].argmax()
        moment.round["bomb_state"], moment.round["bomb_carrier"] = BombState.CARRIED, carrier
        moment.round["bomb_cell"] = moment.players["cell"][0, carrier]
    kits = np.zeros(len(game.agents), bool)
    kits[slots] = one.flags[one.frames_at(np.array(start))] & HAS_KIT
    cues = _cues(game, one, scene, slots)
    cues["follows"][:, followers] = True
    return Script(moment, first, carried_weapons(scene.players), kits, cues[first:])


def _cues(game: Defuse, one: Round, scene: Scene, slots: np.ndarray) -> np.ndarray:
    step, steps, players = game.rules.step, len(scene.round), scene.players
    # The dead's weapon and facing are those of their last living step.
    last_alive = np.maximum.accumulate(players["alive"] * np.arange(steps)[:, None])
    held = np.take_along_axis(players, np.vstack([last_alive, last_alive[-1:]]), axis=0)
    gone = np.vstack([~players["alive"], np.ones_like(players["alive"][:1])])
    cues = np.zeros(held.shape, CUE)
    for name in ("x", "y", "z", "cell"):
        cues[name] = np.vstack([players[name], players[name][-1:]])
    best = np.log2(carried_weapons(players)).astype(np.int8)
    cues["yaw"], cues["blind"], cues["weapon"] = (
        held["yaw"],
        held["blind"] & ~gone,
        np.where(gone, best, held["weapon"]),
    )
    cues["carries"][:-1] = scene.round["bomb_carrier"][:, None] == np.arange(players.shape[1])
    cues["defuses"] = gone & (held["side"] == 1)
    cues["smoke_cell"] = cues["plants"] = -1
    for event in one.events[one.events["actor"] >= 0]:
        at, slot = int(event_steps(event["time"], step)), slots[event["actor"]]
        if event["kind"] == Event.DEFUSE:
            seconds = (
                game.rules.kit_seconds
                if (one.flags[:, event["actor"]] & HAS_KIT).any()
                else game.rules.defuse_seconds
            )
            cues["defuses"][max(at - round(seconds / step), 0) :, slot] = True
        elif at < steps and event["kind"] == Event.PLANT:
            cues["plants"][at, slot] = scene.round["bomb_site"][at]
        elif at < steps and event["kind"] == Event.SMOKE:
            cues["smoke_cell"][at, slot] = game.game_map.locate(event["position"])
    return cues
