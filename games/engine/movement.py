"""Changing weapon, moving and turning. Players do not block each other, so order cannot matter."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import f32, i64, part
from ...maps.ground import Ground, walk
from ...senses.scene import Record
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
from .state import State, face

STANDING_SPEED = f32(20.0)


@part
def move_players(
    state: State, game: int, actions: np.ndarray, ground: Ground, speeds: np.ndarray, step: float
) -> None:
    """Apply each living player's choices of weapon, move and turn, in that order."""
    for index in range(state.gear.shape[1]):
        player, gear = state.scene.players[game, index], state.gear[game, index]
        if not player.alive:
            continue
        wanted = actions[game, index, WEAPON] - 1
        draws = (wanted >= 0) & (wanted != player.weapon) & (gear.weapons >> max(wanted, 0) & 1)
        player.weapon += (wanted - player.weapon) * draws
        gear.drawing |= draws
        x, y, cell = player.x, player.y, i64(player.cell)
        if not gear.busy:
            length = speed_of(actions[game, index, SPEED], speeds[player.weapon]) * step
            dx, dy = displacement(player, actions[game, index, DIRECTION], length)
            x, y, cell, _ = walk(
                ground, state.closed, game, (x, y, cell), dx, dy, actions[game, index, CLIMB]
            )
        place(player, gear, x, y, ground.centers[cell, 2], cell, step)
        gear.turned = TURNS[actions[game, index, TURN]] * (not gear.stalled)
        face(player, int(player.yaw + gear.turned))


@part
def displacement(player: Record, direction: int, length: float) -> tuple[float, float]:
    """Return the world offset (dx, dy) of a move of `length` units in a choice of direction."""
    ahead, left = DIRECTION_COSINES[direction] * length, DIRECTION_SINES[direction] * length
    return ahead * player.facing_x - left * player.facing_y, ahead * player.facing_y + left * player.facing_x


@part
def place(player: Record, gear: Record, x: float, y: float, z: float, cell: int, step: float) -> None:
    """Put a player where this step's move ends, and update their velocity and time standing still."""
    gear.velocity_x, gear.velocity_y = (x - player.x) / step, (y - player.y) / step
    player.speed = math.sqrt(gear.velocity_x * gear.velocity_x + gear.velocity_y * gear.velocity_y)
    gear.still = (gear.still + step) * f32(player.speed < STANDING_SPEED)
    player.x, player.y, player.z, player.cell = x, y, z, cell
