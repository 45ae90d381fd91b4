"""The bot of Kronis et al.: three networks that choose its move, its weapon and whether to shoot."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ..._base.compiled import i64, part, pinned
from ..._base.streams import quantile_index, streams, uniform
from ...games.engine import actions as parts
from ...games.engine.actions import AT_WILL, FIRE, INTERACT, TURN, USE, WEAPON, WEAPON_CLASSES
from ...games.engine.map_tables import MapTables
from ...maps.ground import Ground
from ...senses import TeamView
from .. import network
from ..bot import Policy, Seat, StoredBot
from ..network import Layer
from ..perception.sensed import sense
from ..steering import face_target, go_to
from .features import CERTAINTY, FEATURES, IN_OWN_SIGHT, SECTORS, SHOOTER, TIME_ALIVE, Features
from .networks import Network

OUTPUTS = {"move": 1 + SECTORS, "weapon": WEAPON_CLASSES, "shoot": 1}  # move 0 is to stand
PAPERS_FEATURES = 26  # which a version 1 file has, and does not name
SIDEWAYS = 0.25  # what straying from a move's direction costs, against gaining ground in it
MOVE = np.dtype([("until", "f8"), ("sector", "i8"), ("goal", "i8")])
MOST_DEVIATIONS = 10.0  # inputs are clipped there, so that nothing unheard of swamps the rest


class Habits(NamedTuple):
    """What is taken from the rounds besides the networks."""

    speed: float  # the upper quartile of moving players'
    horizon: float  # seconds that a move lasts
    trigger: float  # the share of steps with a shot: it fires when one is likelier than that


@dataclass(eq=False, repr=False)
class KronisBot(StoredBot):
    """The bot that `fit_kronis_bot` makes.

    Args:
        networks: those of the move, the weapon and the shot.
        scale: (2, features) the means and standard deviations of their inputs.
        habits: the speed, the length of a move and the rate of fire in the rounds.
        training: what it learned from, and each network's cross-validation errors.
        greedy: take the move with the highest output, in place of drawing in proportion.
    """

    name = kind = "kronis"
    senses = "all"
    reads_seen_cells = False

    networks: dict[str, Network]
    scale: np.ndarray
    habits: Habits
    training: dict[str, Any]
    greedy: bool = False

    def start(self, seat: Seat) -> Policy:
        return _KronisPolicy(seat, self)

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        layers = {
            f"{name}.{layer}": weights
            for name, one in self.networks.items()
            for layer, weights in one._asdict().items()
        }
        header = {"habits": self.habits._asdict(), "training": self.training, "greedy": self.greedy}
        return header | {"inputs": FEATURES.names}, {"scale": self.scale, **layers}

    @classmethod
    def from_arrays(cls, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> KronisBot:
        inputs, networks = header.get("inputs", FEATURES.names[:PAPERS_FEATURES]), {}
        for name, count in OUTPUTS.items():
            layers = {"hidden": Layer(("inputs",)), "output": Layer(("hidden",), range(count))}
            stored = {key: arrays[f"{name}.{key}"] for key in layers}
            table = network.Network({"inputs": FEATURES.names}, **layers)
            networks[name] = Network(**table.match(stored, {"inputs": inputs, "output": range(count)}))
        scale = np.array([[0], [1]], np.float32).repeat(len(FEATURES.names), axis=1)
        scale[:, [FEATURES.column(name) for name in inputs]] = arrays["scale"]
        return cls(networks, scale, Habits(**header["habits"]), header["training"], header["greedy"])


def standardised(features: np.ndarray, scale: np.ndarray) -> np.ndarray:
    return np.clip((features - scale[0]) / scale[1], -MOST_DEVIATIONS, MOST_DEVIATIONS)


class _KronisPolicy:
    def __init__(self, seat: Seat, bot: KronisBot) -> None:
        self.seat, self.bot, self.stream = seat, bot, streams(seat.seeds)
        self.features = Features(seat.game_map, seat.game, seat.moves.shape, seat.rules)
        self.trigger, self.moves = np.zeros(seat.moves.shape, bool), np.zeros(seat.moves.shape, MOVE)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        seat, bot = self.seat, self.bot
        features = self.features.update(seat.view, seat.belief, self.trigger)
        inputs = standardised(features, bot.scale)
        move, weapon, shoot = (bot.networks[name](inputs) for name in OUTPUTS)
        if bot.greedy:
            move = (move == move.max(axis=-1, keepdims=True)).astype(np.float32)
        actions = np.zeros((*observations.shape[:2], len(parts.SIZES)), np.int64)
        _move(actions, seat.view, self.features.tables, bot.habits, (features, move, self.moves, self.stream))
        # Drawing a weapon costs a step, so a tie changes nothing.
        weapon += 1e-6 * (np.arange(WEAPON_CLASSES) == seat.view.weapon[..., None])
        carried = seat.masks[..., parts.WEAPON_MASK + 1 : parts.USE_MASK]
        actions[..., WEAPON] = 1 + np.where(carried, weapon, -1.0).argmax(axis=-1)
        self.trigger = shoot[..., 0] > bot.habits.trigger
        actions[..., FIRE] = AT_WILL * self.trigger
        # No network decides on the bomb, so it is planted and defused wherever that is possible and safe.
        calm = features[..., CERTAINTY] < IN_OWN_SIGHT
        actions[..., USE] = INTERACT * (calm & seat.masks[..., parts.USE_MASK + INTERACT])
        return actions


@pinned
def _move(actions: np.ndarray, view: TeamView, tables: MapTables, habits: Habits, state: tuple) -> None:
    """A move lasts `habits.horizon`, or one step in a fight. The bot faces trouble, or else its way."""
    features, outputs, moves, stream = state
    for game, mate in np.ndindex(moves.shape):
        action, move = actions[game, mate], moves[game, mate]
        me, row = sense(view, game, mate), features[game, mate]
        if not view.alive[game, mate]:
            continue
        lapsed = view.time[game] >= move.until or (move.sector and me.cell == move.goal)
        if row[TIME_ALIVE] == 0 or me.target >= 0 or lapsed:
            seconds, weights = tables.step if me.target >= 0 else habits.horizon, outputs[game, mate]
            move.sector = quantile_index(weights, uniform(stream, game) * weights.sum())
            move.goal = _furthest(tables.ground, me.cell, move.sector, habits.speed * seconds)
            move.until = view.time[game] + seconds
        if move.sector:
            go_to(action, me, tables, move.goal, parts.speed_choice(habits.speed, tables.top_speed))
        if me.target >= 0:
            face_target(action, me)
        elif row[SHOOTER]:
            action[TURN] = parts.turn_choice(_angle(row[SHOOTER]) - me.yaw)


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
            there, here = ground.centers[other], ground.centers[cell]
            dx, dy = there[0] - here[0], there[1] - here[1]
            gain = dx * along_x + dy * along_y - SIDEWAYS * abs(dx * along_y - dy * along_x)
            if gain > most:
                best, most = other, gain
    return best
