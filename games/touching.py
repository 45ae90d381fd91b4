"""Collision with things on the floor. A step covers about two cells, so its whole line is tested."""

from __future__ import annotations

import math

from .._base.compiled import part
from ..maps.ground import Ground
from ..senses.scene import Record

TOUCH = 0.75  # of a cell: less than half a cell and a wall, so that nothing is touched through one
SAME_FLOOR = 72.0


@part
def passing_distance(player: Record, gear: Record, ground: Ground, cell: int, step: float) -> float:
    """Return how near, in cells, the last `step` seconds of a move came to the centre of `cell`."""
    if abs(ground.centers[cell, 2] - player.z) > SAME_FLOOR:
        return math.inf
    dx, dy = ground.centers[cell, 0] - player.x, ground.centers[cell, 1] - player.y
    back_x, back_y = -gear.velocity_x * step, -gear.velocity_y * step
    share = min(max((dx * back_x + dy * back_y) / (back_x * back_x + back_y * back_y + 1e-6), 0.0), 1.0)
    return math.sqrt((dx - share * back_x) ** 2 + (dy - share * back_y) ** 2) / ground.cell_size
