"""Changing weapon, moving and turning."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import f32, i64, part
from ...maps.footing import Spot, find_footing
from ...maps.ground import Ground, walk
from ...senses.scene import Record, spot_of
from .actions import (
    CLIMB,
    DIRECTION,
    DIRECTION_COSINES,
    DIRECTION_SINES,
    SPEED,
    TURN,
    TURNS,
    WEAPON,
    speed_of,
)
from .bodies import make_way
from .state import State, face

STANDING_SPEED = f32(20.0)


@part
def move_players(
    state: State, game: int, actions: np.ndarray, ground: Ground, speeds: np.ndarray, step: float
) -> None:
    """Apply each living player's choices of weapon, move and turn, in that order."""
    for index in range(state.gear.shape[1]):
        player, gear = state.scene.players[game, index], state.gear[game, index]
        gear.from_x, gear.from_y, gear.from_z, gear.from_cell = spot_of(player)
        if not player.alive:
            continue
        wanted = actions[game, index, WEAPON] - 1
        draws = (wanted >= 0) & (wanted != player.weapon) & (gear.weapons >> max(wanted, 0) & 1)
        player.weapon += (wanted - player.weapon) * draws
        gear.drawing |= draws
        length = f32(speed_of(actions[game, index, SPEED], speeds[player.weapon]) * step * (not gear.busy))
        gear.move_x, gear.move_y = displacement(player, actions[game, index, DIRECTION], length)
        if not gear.busy:
            move, climb = (gear.move_x, gear.move_y, length), actions[game, index, CLIMB]
            player.x, player.y, player.z, player.cell = move_alone(
                ground, state.closed, game, player, move, climb
            )
    make_way(state, game, actions, ground, max(speeds) * step)
    for index in range(state.gear.shape[1]):
        player, gear = state.scene.players[game, index], state.gear[game, index]
        if player.alive:
            note_move(player, gear, step)
            gear.turned = TURNS[actions[game, index, TURN]] * (not gear.stalled)
            face(player, int(player.yaw + gear.turned))


@part
def move_alone(
    ground: Ground,
    closed: np.ndarray,
    game: int,
    player: Record,
    move: tuple[float, float, float],
    climb: int,
) -> Spot:
    """Return where a `move` of (dx, dy, its length) ends, if nobody is in the way."""
    x, y, cell, _ = walk(
        ground, closed, game, (player.x, player.y, i64(player.cell)), move[0], move[1], climb
    )
    return find_footing(ground.footing, x, y, cell, player.x, player.y, move[2])


@part
def displacement(player: Record, direction: int, length: float) -> tuple[float, float]:
    """Return the world offset (dx, dy) of a move of `length` units in a choice of direction."""
    ahead, left = DIRECTION_COSINES[direction] * length, DIRECTION_SINES[direction] * length
    return ahead * player.facing_x - left * player.facing_y, ahead * player.facing_y + left * player.facing_x


@part
def note_move(player: Record, gear: Record, step: float) -> None:
    """Update a player's velocity and time standing still, now that this step's move has ended."""
    gear.velocity_x, gear.velocity_y = (player.x - gear.from_x) / step, (player.y - gear.from_y) / step
    player.speed = math.sqrt(gear.velocity_x * gear.velocity_x + gear.velocity_y * gear.velocity_y)
    gear.still = (gear.still + step) * f32(player.speed < STANDING_SPEED)
