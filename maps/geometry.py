"""What stops a ray: the level's own triangles, or else a grid of narrow columns, each open in some spans."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._base.compiled import i64, kernel, part, u32
from .triangles import Point, build_tree, triangle_in_the_way

SKY = np.iinfo(np.int16).max  # the top of a span with no ceiling, and both ends of one that is not in use
NO_SPANS, NO_TRIANGLES = np.zeros((0, 0, 0, 2), np.int16), np.zeros((0, 3, 3), np.float32)
SHIFT = 2  # a block is 2 ** SHIFT columns square. Most of a ray crosses whole blocks at once
Ray = tuple[float, float, float, float, float, float]  # u0, v0, z0, u1, and dv and dz for each row


class Geometry(NamedTuple):
    spans: np.ndarray  # (layers, nx, ny, 2) i2, the bottom and top of each open span, from the lowest up
    blocks: np.ndarray  # likewise for blocks: the part of each layer that is open in all of their columns
    frame: np.ndarray  # (4,) f4, the x and y of the grid's low corner, the z of height 0, and a column's side
    triangles: np.ndarray  # as `build_tree` gives them. If there are any, the spans are not used
    boxes: np.ndarray


def make_geometry(spans: np.ndarray, frame: np.ndarray, triangles: np.ndarray = NO_TRIANGLES) -> Geometry:
    blocks = spans.copy()
    for axis in (1, 2) if spans.size else ():
        firsts = np.arange(0, spans.shape[axis], 1 << SHIFT)
        bottoms, tops = (
            np.maximum.reduceat(blocks[..., 0], firsts, axis),
            np.minimum.reduceat(blocks[..., 1], firsts, axis),
        )
        blocks = np.stack([bottoms, tops], axis=-1)
    return Geometry(spans, np.ascontiguousarray(blocks), frame, *build_tree(triangles))


def blocked(geometry: Geometry, segments: np.ndarray) -> np.ndarray:
    """Return whether something stops each of `segments`, (n, 2, 3)."""
    hits = np.zeros(len(segments), bool)
    _probe(geometry, np.ascontiguousarray(segments, np.float64), hits)
    return hits


@kernel
def obstacle(geometry: Geometry, a: Point, b: Point, hint: int) -> int:
    """Return a number for something that stops the ray between two points, or -1 if it is clear.

    Neighbouring rays mostly meet the same wall, so give the last answer as the next `hint`, or else -1.
    """
    if len(geometry.triangles):
        return triangle_in_the_way(geometry.triangles, geometry.boxes, a, b, hint)
    frame, spans = geometry.frame, geometry.spans
    scale = 1.0 / frame[3]
    u0, v0, z0 = (a[0] - frame[0]) * scale, (a[1] - frame[1]) * scale, a[2] - frame[2]
    u1, v1, z1 = (b[0] - frame[0]) * scale, (b[1] - frame[1]) * scale, b[2] - frame[2]
    if (
        min(u0, u1, v0, v1) < 0.01
        or max(u0, u1) > spans.shape[1] - 0.01
        or max(v0, v1) > spans.shape[2] - 0.01
    ):
        return 0
    # The ray advances by whole rows along its longer axis, u, and crosses at most two columns of each.
    turned = abs(v1 - v0) > abs(u1 - u0)
    if turned:
        u0, v0, u1, v1 = v0, u0, v1, u1
    if u1 < u0:
        u0, v0, z0, u1, v1, z1 = u1, v1, z1, u0, v0, z0
    u1 = max(u1, u0 + 1e-6)
    per_row = 1.0 / (u1 - u0)
    ray, first, last = (u0, v0, z0, u1, (v1 - v0) * per_row, (z1 - z0) * per_row), int(u0), int(u1)
    for row in range(max(hint - 2, first), min(hint + 2, last) + 1 if hint >= 0 else 0):
        if not _crosses(spans, turned, ray, row, 0):
            return row
    for block in range(first >> SHIFT, (last >> SHIFT) + 1):
        if not _crosses(geometry.blocks, turned, ray, block, SHIFT):
            for row in range(max(block << SHIFT, first), min(block + 1 << SHIFT, last + 1)):
                if not _crosses(spans, turned, ray, row, 0):
                    return row
    return -1


@part
def _crosses(spans: np.ndarray, turned: bool, ray: Ray, row: int, shift: int) -> bool:
    """Return whether the ray gets through a row of `spans`, whose squares are 2 ** shift columns wide."""
    u0, v0, z0, u1, across, rise = ray
    enter, leave = max((row << shift) - u0, 0.0), min(float(row + 1 << shift), u1) - u0
    near, far = int(v0 + across * enter) >> shift, int(v0 + across * leave) >> shift
    low, high = int(z0 + min(rise * enter, rise * leave)), int(z0 + max(rise * enter, rise * leave))
    return _is_open(spans, turned, row, near, low, high) & _is_open(spans, turned, row, far, low, high)


@part
def _is_open(spans: np.ndarray, turned: bool, row: int, place: int, low: int, high: int) -> bool:
    x, y = u32(place if turned else row), u32(row if turned else place)
    for layer in range(len(spans)):
        if high < spans[layer, x, y, 1]:
            return low >= spans[layer, x, y, 0]
    return False


@kernel
def _probe(geometry: Geometry, segments: np.ndarray, hits: np.ndarray) -> None:
    for index, ends in enumerate(segments):
        a, b = (ends[0, 0], ends[0, 1], ends[0, 2]), (ends[1, 0], ends[1, 1], ends[1, 2])
        hits[index] = obstacle(geometry, a, b, i64(-1)) >= 0
