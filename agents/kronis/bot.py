"""The bot of Kronis et al.: three networks that choose its move, its weapon and whether to shoot."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ..._base.compiled import i64, part, pinned
from ..._base.streams import streams, uniform
from ...games.engine.actions import (
    AT_WILL,
    FIRE,
    INTERACT,
    SIZES,
    TURN,
    USE,
    WEAPON,
    WEAPON_CLASSES,
    speed_choice,
    turn_choice,
)
from ...games.engine.game import USE_MASK, WEAPON_MASK
from ...maps.ground import Ground
from ...senses import TeamView
from ..bot import Policy, Seat, StoredBot
from ..steering import go_to, look_at, nearest_in_sight
from .features import ENEMY, IN_OWN_SIGHT, SECTORS, SHOOTER, TIME_ALIVE, Features
from .networks import Network

OUTPUTS = {"move": 1 + SECTORS, "weapon": WEAPON_CLASSES, "shoot": 1}  # move 0 is to stand
SIDEWAYS = 0.25  # what straying from a move's direction costs, against gaining ground in it
MOVE = np.dtype([("until", "f8"), ("sector", "i8"), ("goal", "i8")])
MOST_DEVIATIONS = 10.0  # inputs are clipped there, so that nothing unheard of swamps the rest


class Habits(NamedTuple):
    """What is taken from the rounds besides the networks."""

    speed: float  # the upper quartile of moving players'
    horizon: float  # seconds that a move lasts
    trigger: float  # the share of steps with a shot: it fires when one is likelier than that


class KronisBot(StoredBot):
    """Made by `fit_kronis_bot`.

    `training` says what it learned from, and holds each network's cross-validation errors.
    With `greedy`, it takes the move with the highest output instead of drawing in proportion.
    """

    name = kind = "kronis"
    senses = "all"
    reads_seen_cells = False

    def __init__(
        self,
        networks: dict[str, Network],
        scale: np.ndarray,
        habits: Habits,
        training: dict[str, Any],
        greedy: bool = False,
    ) -> None:
        self.networks, self.scale, self.habits = networks, scale, habits
        self.training, self.greedy = training, greedy

    def start(self, seat: Seat) -> Policy:
        return _KronisPolicy(seat, self)

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        layers = {
            f"{name}.{layer}": weights
            for name, network in self.networks.items()
            for layer, weights in network._asdict().items()
        }
        header = {"habits": self.habits._asdict(), "training": self.training, "greedy": self.greedy}
        return header, {"scale": self.scale, **layers}

    @classmethod
    def from_arrays(cls, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> KronisBot:
        networks = {name: Network(arrays[f"{name}.hidden"], arrays[f"{name}.output"]) for name in OUTPUTS}
        return cls(
            networks, arrays["scale"], Habits(**header["habits"]), header["training"], header["greedy"]
        )


def standardised(features: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """`scale` (2, features) holds their means and standard deviations."""
    return np.clip((features - scale[0]) / scale[1], -MOST_DEVIATIONS, MOST_DEVIATIONS)


class _KronisPolicy:
    def __init__(self, seat: Seat, bot: KronisBot) -> None:
        self.seat, self.bot, self.stream = seat, bot, streams(seat.seeds)
        self.features = Features(seat.game_map, seat.game, seat.view.alive.shape, seat.rules.step)
        self.trigger, self.moves = (
            np.zeros(seat.view.alive.shape, bool),
            np.zeros(seat.view.alive.shape, MOVE),
        )

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        seat, bot, step = self.seat, self.bot, float(self.seat.rules.step)
        features = self.features.update(seat.view, seat.belief, self.trigger)
        inputs = standardised(features, bot.scale)
        move, weapon, shoot = (bot.networks[name](inputs) for name in OUTPUTS)
        if bot.greedy:
            move = (move == move.max(axis=-1, keepdims=True)).astype(np.float32)
        actions = np.zeros((*observations.shape[:2], len(SIZES)), np.int64)
        _move(
            seat.view,
            features,
            move,
            self.features.ground,
            bot.habits,
            step,
            seat.rules.physics.top_speed,
            self.moves,
            self.stream,
            actions,
        )
        # Drawing a weapon costs a step, so a tie changes nothing.
        weapon += 1e-6 * (np.arange(WEAPON_CLASSES) == seat.view.weapon[..., None])
        carried = seat.masks[..., WEAPON_MASK + 1 : WEAPON_MASK + 1 + WEAPON_CLASSES]
        actions[..., WEAPON] = 1 + np.where(carried, weapon, -1.0).argmax(axis=-1)
        self.trigger = shoot[..., 0] > bot.habits.trigger
        actions[..., FIRE] = AT_WILL * self.trigger
        # No network decides on the bomb, so it is planted and defused wherever that is possible and safe.
        calm = features[..., ENEMY + 1] < IN_OWN_SIGHT
        actions[..., USE] = INTERACT * (calm & seat.masks[..., USE_MASK + INTERACT])
        return actions


@pinned
def _move(
    view: TeamView,
    features: np.ndarray,
    outputs: np.ndarray,
    ground: Ground,
    habits: Habits,
    step: float,
    top: float,
    moves: np.ndarray,
    stream: np.ndarray,
    actions: np.ndarray,
) -> None:
    """A move lasts `habits.horizon`, or one step in a fight. The bot faces trouble, or else its way."""
    for game in range(len(actions)):
        for mate in range(actions.shape[1]):
            action, move, cell = actions[game, mate], moves[game, mate], view.cell[game, mate]
            if not view.alive[game, mate]:
                continue
            enemy, born = nearest_in_sight(view, game, mate), features[game, mate, TIME_ALIVE] == 0
            if born or enemy >= 0 or view.time[game] >= move.until or (move.sector and cell == move.goal):
                seconds = step if enemy >= 0 else habits.horizon
                move.sector = _draw(outputs[game, mate], uniform(stream, game))
                move.goal = _furthest(ground, cell, move.sector, habits.speed * seconds)
                move.until = view.time[game] + seconds
            if move.sector:
                go_to(action, view, game, mate, ground, move.goal, speed_choice(habits.speed, top), step, top)
            if enemy >= 0:
                x, y = view.sighting_position[game, enemy, 0], view.sighting_position[game, enemy, 1]
                look_at(action, view, game, mate, x, y)
            elif features[game, mate, SHOOTER]:
                action[TURN] = turn_choice(_angle(features[game, mate, SHOOTER]) - view.yaw[game, mate])


@part
def _angle(sector: float) -> float:
    return 90.0 - (sector - 1) * 360.0 / SECTORS


@part
def _furthest(ground: Ground, cell: int, sector: int, reach: float) -> int:
    """The paper had no walls. Among them, to go north is to walk to the northmost cell in reach."""
    along_x, along_y = math.cos(math.radians(_angle(sector))), math.sin(math.radians(_angle(sector)))
    best, most = i64(cell), 0.0
    for other in range(len(ground.centers) if sector else 0):
        if ground.travel[other, cell] <= max(reach, 1.5 * ground.cell_size):
            dx, dy = (
                ground.centers[other, 0] - ground.centers[cell, 0],
                ground.centers[other, 1] - ground.centers[cell, 1],
            )
            gain = dx * along_x + dy * along_y - SIDEWAYS * abs(dx * along_y - dy * along_x)
            if gain > most:
                best, most = other, gain
    return best


@part
def _draw(weights: np.ndarray, luck: float) -> int:
    total = 0.0
    for weight in weights:
        total += weight
    left = luck * total
    for choice, weight in enumerate(weights):
        left -= weight
        if left < 0:
            return choice
    return 0
