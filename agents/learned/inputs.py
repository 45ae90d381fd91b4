"""`Inputs`: all that a learned bot's network takes in for one action, and where each thing lies in it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.compiled import part
from ...games.engine.actions import DIRECTIONS, SPEEDS, TURNS
from ...senses.scene import Record
from .features import FEATURES, PLAIN, PLAIN_STARTS, put
from .fields import CUES, FIELDS, MOVE_FIELDS, TURN_FIELDS

DIVISIONS = np.array([72, 27, 9])  # of the grids of places, along the map's longer side
GRID_STARTS = np.r_[0, np.cumsum((DIVISIONS + 1) ** 2)]
CORNERS = 4 * len(DIVISIONS)
HARMONICS = 8  # of a bearing in the world, in which the network says where to go and look from a place
FIELD_UNIT = 64.0  # the byte that counts as 1

_WIDTHS = {
    "features": len(FEATURES),
    "speed": len(SPEEDS),  # the chosen one, as one 1
    "cues": len(CUES),
    "waves": 2 * HARMONICS,  # the cosines, then the sines, of the multiples of the facing
    "corners": CORNERS,  # the rows of the grids around the player
    "shares": CORNERS,  # and how much each counts
    "offers": PLAIN,
}
_STOPS = np.cumsum(list(_WIDTHS.values())).tolist()
BLOCKS = {name: slice(stop - _WIDTHS[name], stop) for name, stop in zip(_WIDTHS, _STOPS, strict=True)}
_, SPEED_AT, CUES_AT, WAVES_AT, CORNERS_AT, SHARES_AT, OFFERS_AT = (block.start for block in BLOCKS.values())
# (moves and turns, 2 * HARMONICS, choices): the same waves, of each choice's angle from the facing.
_ANGLES = np.radians(np.array([np.arange(DIRECTIONS) * 360 / DIRECTIONS, TURNS]))[:, None]
_ANGLES = _ANGLES * np.arange(1, HARMONICS + 1)[:, None]
WAVES = np.concatenate([np.cos(_ANGLES), np.sin(_ANGLES)], axis=1).astype(np.float32)


class Layout(NamedTuple):
    """Where things lie in a learned bot's inputs, for a copy of its network in another library."""

    blocks: dict[str, slice]  # of `Inputs.values`
    features: tuple[str, ...]
    cues: tuple[str, ...]
    move_fields: tuple[str, ...]
    turn_fields: tuple[str, ...]
    plain_starts: list[int]  # where speed, climb, fire, weapon and use begin among the offers, and the end
    waves: np.ndarray
    field_unit: float


LAYOUT = Layout(BLOCKS, FEATURES, CUES, MOVE_FIELDS, TURN_FIELDS, PLAIN_STARTS.tolist(), WAVES, FIELD_UNIT)


class Inputs(NamedTuple):
    """What the network took in for some actions. The later parts of an action are told of the earlier ones.

    Attributes:
        values: (..., columns) float32, in the blocks of `LearnedBot.layout`.
        fields: (..., fields, 32) bytes: those of the directions, and then those of the turns.
    """

    values: np.ndarray
    fields: np.ndarray


def empty_inputs(*shape: int) -> Inputs:
    return Inputs(
        np.zeros((*shape, _STOPS[-1]), np.float32), np.zeros((*shape, FIELDS, DIRECTIONS), np.uint8)
    )


@part
def put_place(values: np.ndarray, me: Record, square: np.ndarray) -> None:
    """`square` is the grids' low corner, x and y, and their side."""
    for level in range(len(DIVISIONS)):
        size = DIVISIONS[level]
        u = min(max((me.x - square[0]) / square[2], 0.0), 0.9999) * size
        v = min(max((me.y - square[1]) / square[2], 0.0), 0.9999) * size
        first, du, dv = 1.0 * (GRID_STARTS[level] + int(u) * (size + 1) + int(v)), u - int(u), v - int(v)
        put(values, CORNERS_AT + 4 * level, (first, first + 1, first + size + 1, first + size + 2))
        put(values, SHARES_AT + 4 * level, ((1 - du) * (1 - dv), (1 - du) * dv, du * (1 - dv), du * dv))
    length = math.sqrt(me.facing_x**2 + me.facing_y**2) + 1e-6
    cosine, sine, x, y = 1.0, 0.0, me.facing_x / length, me.facing_y / length
    for harmonic in range(HARMONICS):
        cosine, sine = cosine * x - sine * y, sine * x + cosine * y
        values[WAVES_AT + harmonic], values[WAVES_AT + HARMONICS + harmonic] = cosine, sine
