"""The bot of Kronis et al.: three networks that choose its move, its weapon and whether to shoot."""

from __future__ import annotations

from typing import Any

import numpy as np

from .._base.compiled import kernel, part
from .._base.streams import streams, uniform
from ..games.actions import (
    AT_WILL,
    DIRECTION,
    FIRE,
    INTERACT,
    SIZES,
    SPEED,
    TURN,
    USE,
    WEAPON,
    WEAPON_CLASSES,
    direction_choice,
    speed_choice,
    turn_choice,
)
from ..games.game import USE_MASK, WEAPON_MASK
from ..senses import TeamView
from .bot import Policy, Seat, StoredBot
from .kronis_features import SECTORS, SHOOTER, Features
from .kronis_networks import Network
from .steering import look_at, nearest_in_sight

OUTPUTS = {"move": 1 + SECTORS, "weapon": WEAPON_CLASSES, "shoot": 1}  # move 0 is to stand
MOST_DEVIATIONS = 10.0  # inputs are clipped there, so that nothing unheard of swamps the rest


class KronisBot(StoredBot):
    """Made by `fit_kronis_bot`.

    `training` says what it learned from, and holds each network's cross-validation errors.
    With `greedy`, it takes its networks' highest outputs instead of drawing in proportion to them.
    """

    name = kind = "kronis"
    senses = "all"
    reads_seen_cells = False

    def __init__(
        self,
        networks: dict[str, Network],
        scale: np.ndarray,
        speed: float,
        training: dict[str, Any],
        greedy: bool = False,
    ) -> None:
        self.networks, self.scale, self.speed = networks, scale, speed
        self.training, self.greedy = training, greedy

    def start(self, seat: Seat) -> Policy:
        return _KronisPolicy(seat, self)

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        layers = {
            f"{name}.{layer}": weights
            for name, network in self.networks.items()
            for layer, weights in network._asdict().items()
        }
        header = {"speed": self.speed, "training": self.training, "greedy": self.greedy}
        return header, {"scale": self.scale, **layers}

    @classmethod
    def from_arrays(cls, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> KronisBot:
        networks = {name: Network(arrays[f"{name}.hidden"], arrays[f"{name}.output"]) for name in OUTPUTS}
        return cls(networks, arrays["scale"], header["speed"], header["training"], header["greedy"])


def standardised(features: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """`scale` (2, features) holds their means and standard deviations."""
    return np.clip((features - scale[0]) / scale[1], -MOST_DEVIATIONS, MOST_DEVIATIONS)


class _KronisPolicy:
    def __init__(self, seat: Seat, bot: KronisBot) -> None:
        self.seat, self.bot, self.stream = seat, bot, streams(seat.seeds)
        self.features = Features(seat.game_map, seat.game, seat.view.alive.shape, seat.rules.step)
        self.trigger = np.zeros(seat.view.alive.shape, bool)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        seat, bot = self.seat, self.bot
        features = self.features.update(seat.view, seat.belief, self.trigger)
        inputs = standardised(features, bot.scale)
        move, weapon, shoot = (bot.networks[name](inputs) for name in OUTPUTS)
        if bot.greedy:
            move, shoot = (move == move.max(axis=-1, keepdims=True)).astype(np.float32), shoot.round()
        actions = np.zeros((*observations.shape[:2], len(SIZES)), np.int64)
        # Drawing a weapon costs a step, so this choice is never left to chance, and a tie changes nothing.
        weapon = weapon + 1e-6 * (np.arange(WEAPON_CLASSES) == seat.view.weapon[..., None])
        carried = seat.masks[..., WEAPON_MASK + 1 : WEAPON_MASK + 1 + WEAPON_CLASSES]
        actions[..., WEAPON] = 1 + np.where(carried, weapon, -1.0).argmax(axis=-1)
        _act(seat.view, features, move, shoot, seat.masks, float(bot.speed), self.stream, actions)
        self.trigger = actions[..., FIRE] > 0
        return actions


@kernel
def _act(
    view: TeamView,
    features: np.ndarray,
    move: np.ndarray,
    shoot: np.ndarray,
    masks: np.ndarray,
    speed: float,
    stream: np.ndarray,
    actions: np.ndarray,
) -> None:
    """The networks choose neither facing nor use, so fixed rules do: face trouble, and work the bomb."""
    for game in range(len(actions)):
        for mate in range(actions.shape[1]):
            action, yaw = actions[game, mate], view.yaw[game, mate]
            sector = _draw(move[game, mate], uniform(stream, game))
            action[FIRE] = AT_WILL * (uniform(stream, game) < shoot[game, mate, 0])
            if sector:
                action[DIRECTION], action[SPEED] = direction_choice(_angle(sector) - yaw), speed_choice(speed)
            faced, enemy = int(features[game, mate, SHOOTER]) or sector, nearest_in_sight(view, game, mate)
            if enemy >= 0:
                x, y = view.sighting_position[game, enemy, 0], view.sighting_position[game, enemy, 1]
                look_at(action, view, game, mate, x, y)
            elif faced:
                action[TURN] = turn_choice(_angle(faced) - yaw)
            action[USE] = INTERACT * (enemy < 0 and masks[game, mate, USE_MASK + INTERACT])


@part
def _angle(sector: int) -> float:
    return 90.0 - (sector - 1) * 360.0 / SECTORS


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
