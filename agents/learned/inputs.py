"""`Inputs`: all that a learned bot's network takes in for one action, and where each thing lies in it."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.compiled import kernel, part
from ...games.defuse.game import CAN_WORK, IN_POCKET
from ...games.engine import actions as parts
from ...games.engine import reading as seen
from ...games.engine.actions import DIRECTIONS, SPEEDS
from ...games.engine.map_tables import MapTables
from ...games.engine.state import PISTOL
from ...games.engine.throws import kind_of
from ...games.engine.view_tables import ViewTables
from ...senses.scene import Record
from ..perception.memory import MEMORY, note_action, perceive
from . import fields
from .features import FEATURES, put_features
from .fields import ANGLES, CUES, FORESEEN, MOVE_FIELDS, TURN_FIELDS
from .plans import PLAN, pick_sites

RECORD = np.dtype([*MEMORY, *PLAN, *FORESEEN], align=True)  # of one player
DIVISIONS = np.array([72, 27, 9])  # of the grids of place embeddings, along the map's longer side
GRID_STARTS = np.r_[0, np.cumsum((DIVISIONS + 1) ** 2)]
CORNERS = 4 * len(DIVISIONS)
HARMONICS = 8  # Fourier features of a bearing in the world say where to go and look from a place
FIELD_UNIT = 64.0  # the byte that counts as 1
TURN_AT = len(MOVE_FIELDS.names)  # among the fields
# The parts of an action that are chosen first, by independent heads on the trunk.
TRUNK_PARTS = np.array([parts.SPEED, parts.CLIMB, parts.FIRE, parts.WEAPON, parts.USE])
TRUNK_STARTS = np.r_[0, np.cumsum(parts.SIZES[TRUNK_PARTS])]
_, CLIMB_AT, _, WEAPON_AT, USE_AT, TRUNK_CHOICES = TRUNK_STARTS.tolist()

_WIDTHS = {
    "features": len(FEATURES.names),
    "speed": len(SPEEDS),  # the chosen one, one-hot
    "cues": len(CUES.names),
    "waves": 2 * HARMONICS,  # Fourier features: the cosines, then the sines, of the multiples of the facing
    "corners": CORNERS,  # the rows of the grids around the player
    "shares": CORNERS,  # and their bilinear weights
    "offers": TRUNK_CHOICES,  # the action mask of the independent heads
}
_STOPS = np.cumsum(list(_WIDTHS.values())).tolist()
BLOCKS = {name: slice(stop - _WIDTHS[name], stop) for name, stop in zip(_WIDTHS, _STOPS, strict=True)}
_, SPEED_AT, CUES_AT, FOURIER_AT, CORNERS_AT, SHARES_AT, MASK_AT = (block.start for block in BLOCKS.values())
COLUMNS, FIELDS = _STOPS[-1], TURN_AT + len(TURN_FIELDS.names)
# (moves and turns, 2 * HARMONICS, choices): the Fourier features of each choice's angle from the facing.
_MULTIPLES = np.radians(ANGLES)[:, None] * np.arange(1, HARMONICS + 1)[:, None]
FOURIER = np.concatenate([np.cos(_MULTIPLES), np.sin(_MULTIPLES)], axis=1).astype(np.float32)


class InputLayout(NamedTuple):
    """Where things lie in a learned bot's inputs, for a copy of its network in another library."""

    blocks: dict[str, slice] = BLOCKS  # of `Inputs.values`
    features: tuple[str, ...] = tuple(FEATURES.names)
    cues: tuple[str, ...] = tuple(CUES.names)
    move_fields: tuple[str, ...] = tuple(MOVE_FIELDS.names)
    turn_fields: tuple[str, ...] = tuple(TURN_FIELDS.names)
    plain_starts: list[int] = TRUNK_STARTS.tolist()  # in the mask: speed, climb, fire, weapon, use; its end
    waves: np.ndarray = FOURIER
    field_unit: float = FIELD_UNIT


class Inputs(NamedTuple):
    """What the network took in for some actions. The later parts of an action are told of the earlier ones.

    Attributes:
        values: (..., columns) float32, in the blocks of `LearnedBot.layout`.
        fields: (..., fields, 32) bytes: those of the directions, and then those of the turns.
    """

    values: np.ndarray
    fields: np.ndarray


def empty_inputs(*shape: int) -> Inputs:
    return Inputs(np.zeros((*shape, COLUMNS), np.float32), np.zeros((*shape, FIELDS, DIRECTIONS), np.uint8))


class InputTables(NamedTuple):
    """All that inputs are computed from, apart from the player's observation and record."""

    map: MapTables
    views: ViewTables
    square: np.ndarray  # the x and y of the grids' low corner, and their side


@kernel
def put_situation(row: np.ndarray, me: Record, tables: InputTables, values: np.ndarray) -> None:
    """Take in an observation, and fill the inputs that depend on no part of the action."""
    perceive(row, me, tables.map)
    pick_sites(row, me, tables.map)
    put_features(values, row, me, tables.map, tables.views)
    _put_place(values, me, tables.square)
    _put_mask(values[MASK_AT:], row, me, tables.views)


@kernel
def put_speed(row: np.ndarray, action: np.ndarray, me: Record, tables: InputTables, out: Inputs) -> None:
    """Fill the inputs of the direction, given the action's speed."""
    for choice in range(len(SPEEDS)):
        out.values[SPEED_AT + choice] = choice == action[parts.SPEED]
    fields.put_move_fields(out.fields, row, me, tables.map, tables.views, action, out.fields)


@kernel
def put_move(row: np.ndarray, action: np.ndarray, me: Record, tables: InputTables, out: Inputs) -> None:
    """Fill the inputs of the turn, given all other parts of the action."""
    turns = out.fields[TURN_AT:]
    fields.foresee_move(action, me, tables.map, tables.views)
    fields.put_turn_fields(turns, row, me, tables.map, tables.views, action, turns)
    fields.put_cues(out.values[CUES_AT:], row, me, tables.map, tables.views, action, turns)
    note_action(action, me, tables.map.step)


@part
def _put_place(values: np.ndarray, me: Record, square: np.ndarray) -> None:
    for level, size in enumerate(DIVISIONS):
        u = min(max((me.x - square[0]) / square[2], 0.0), 0.9999) * size
        v = min(max((me.y - square[1]) / square[2], 0.0), 0.9999) * size
        first, du, dv = GRID_STARTS[level] + int(u) * (size + 1) + int(v), u - int(u), v - int(v)
        for corner, (i, j) in enumerate(((0, 0), (0, 1), (1, 0), (1, 1))):
            values[CORNERS_AT + 4 * level + corner] = first + i * (size + 1) + j
            values[SHARES_AT + 4 * level + corner] = (du if i else 1 - du) * (dv if j else 1 - dv)
    length = math.sqrt(me.facing_x**2 + me.facing_y**2) + 1e-6
    cosine, sine, x, y = 1.0, 0.0, me.facing_x / length, me.facing_y / length
    for harmonic in range(HARMONICS):
        cosine, sine = cosine * x - sine * y, sine * x + cosine * y
        values[FOURIER_AT + harmonic], values[FOURIER_AT + HARMONICS + harmonic] = cosine, sine


@part
def _put_mask(mask: np.ndarray, row: np.ndarray, me: Record, views: ViewTables) -> None:
    """1 for each choice of the independent heads that may do something, as far as observations tell."""
    best = seen.best_weapon(row)
    for choice in range(TRUNK_CHOICES):
        mask[choice] = 1.0
    mask[CLIMB_AT + 1] = mask[CLIMB_AT + 2] = views.stacked[me.cell]
    for weapon in range(parts.WEAPON_CLASSES):
        mask[WEAPON_AT + 1 + weapon] = weapon != me.weapon and (weapon == best or weapon <= min(best, PISTOL))
    mask[USE_AT + parts.INTERACT], mask[USE_AT + parts.DROP] = row[CAN_WORK] > 0, 0.0
    for use in range(parts.SMOKE_NEAR, parts.SIZES[parts.USE]):
        mask[USE_AT + use] = row[IN_POCKET + kind_of(use)] > 0
