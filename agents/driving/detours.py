"""Getting round what the map does not show."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import f32, i64, pinned
from ...games.engine.routes import NO_DOORS
from ...maps.ground import Ground, walk

LEAST_WAY, STUCK = 12.0, 0.35  # a player is stuck who makes less than this share of so many units or more
ASIDE, ATTEMPTS = 100.0, 6  # degrees from the way, so clear of the obstacle; to the left and right in turn
SIDESTEP, ONWARD = 0.37, 0.4  # seconds to the side, for each attempt so far; and then the first way again
FORGOTTEN = 4.0  # seconds of free movement, after which the attempts begin anew


class Detours:
    """Notices when one player is stuck, and steers them to the side and on."""

    def __init__(self, ground: Ground) -> None:
        self._ground, self._attempts, self._first_side, self._angle = ground, 0, 1.0, 0.0
        self._heading, self._turn_at, self._until = 0.0, -math.inf, -math.inf

    def check(
        self, time: float, start: tuple[float, float, int], asked: complex, climb: int, made: complex
    ) -> None:
        """Begin one if the move that was `asked` from `start` would have gone much further on the map."""
        if time < self._until or abs(asked) < LEAST_WAY:
            return
        expected = complex(*_slide(self._ground, NO_DOORS, *start, asked.real, asked.imag, climb))
        if abs(expected) < LEAST_WAY or (made / expected).real > STUCK:
            return
        if time > self._until + FORGOTTEN or self._attempts == ATTEMPTS:
            self._attempts, self._first_side = 0, math.copysign(1.0, (made / expected).imag)
        self._angle, self._attempts = self._first_side * ASIDE * (-1) ** self._attempts, self._attempts + 1
        self._heading = math.degrees(math.atan2(expected.imag, expected.real))
        self._turn_at = time + SIDESTEP * self._attempts
        self._until = self._turn_at + ONWARD

    def heading(self, time: float) -> float | None:
        """In degrees, while one is under way."""
        return None if time >= self._until else self._heading + self._angle * (time < self._turn_at)


@pinned
def _slide(
    ground: Ground, closed: np.ndarray, x: float, y: float, cell: int, dx: float, dy: float, climb: int
) -> tuple[float, float]:
    end_x, end_y, _, _ = walk(ground, closed, i64(-1), (x, y, cell), f32(dx), f32(dy), climb)
    return end_x - x, end_y - y
