"""Points as features: each is shared among the four nearest nodes of a coarse grid, bilinearly."""

from __future__ import annotations

import numpy as np

from .compiled import f32, part

GRID = 4  # nodes along each axis, from -1 to 1


@part
def spread(out: np.ndarray, at: int, x: float, y: float, amount: float) -> None:
    """Add `amount` at (x, y) to the GRID * GRID nodes that begin at `out[at]`."""
    u, v = _place(x), _place(y)
    first, du, dv = at + int(u) * GRID + int(v), u - int(u), v - int(v)
    out[first] += amount * (1 - du) * (1 - dv)
    out[first + 1] += amount * (1 - du) * dv
    out[first + GRID] += amount * du * (1 - dv)
    out[first + GRID + 1] += amount * du * dv


@part
def _place(coordinate: float) -> float:
    return min(max((coordinate + f32(1.0)) / 2, f32(0.0)), f32(0.9999)) * (GRID - 1)
