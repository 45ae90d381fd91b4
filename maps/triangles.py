"""Rays through a triangle mesh of the level, with a bounding-volume hierarchy."""

from __future__ import annotations

import numpy as np

from .._base.compiled import part

LEAF = 4  # triangles
PARALLEL = 1e-9
EDGE = 1e-7  # of overlap, so that no ray slips between two triangles
Point = tuple[float, float, float]


def build_tree(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Make a complete binary tree, each node split at the median of its longest axis.

    Node n has children 2n and 2n + 1. Returns the triangles in leaf order, some repeated to fill the last
    level, and each node's box (nodes, 2, 3).
    """
    if not len(triangles):
        return np.zeros((0, 3, 3), np.float32), np.zeros((0, 2, 3), np.float32)
    depth = max(int(np.ceil(np.log2(len(triangles) / LEAF))), 0)
    order = np.arange(LEAF << depth) * len(triangles) // (LEAF << depth)
    middles = triangles.mean(axis=1)
    for level in range(depth):
        groups = order.reshape(1 << level, -1)
        spread = np.column_stack([np.ptp(along[groups], axis=1) for along in middles.T])
        keys = middles[groups, spread.argmax(axis=1)[:, None]]
        order = np.take_along_axis(
            groups, np.argpartition(keys, groups.shape[1] // 2, axis=1), axis=1
        ).ravel()
    triangles = triangles[order]
    boxes = np.zeros((2 << depth, 2, 3), np.float32)
    corners = triangles.reshape(1 << depth, -1, 3)
    boxes[1 << depth :] = np.stack([corners.min(axis=1) - 0.01, corners.max(axis=1) + 0.01], axis=1)
    for level in reversed(range(depth)):
        children = boxes[2 << level : 4 << level].reshape(-1, 4, 3)
        boxes[1 << level : 2 << level] = np.stack([children.min(axis=1), children.max(axis=1)], axis=1)
    return triangles, boxes


@part
def _inverse(along: float) -> float:
    return 1.0 / (along if abs(along) > PARALLEL else PARALLEL)


@part
def _meets_box(boxes: np.ndarray, node: int, a: Point, inverse: Point) -> bool:
    enter, leave = 0.0, 1.0
    for axis in range(3):
        near = (boxes[node, 0, axis] - a[axis]) * inverse[axis]
        far = (boxes[node, 1, axis] - a[axis]) * inverse[axis]
        enter, leave = max(enter, min(near, far)), min(leave, max(near, far))
    return enter <= leave


@part
def _meets_triangle(corner: np.ndarray, a: Point, b: Point) -> bool:
    """Möller and Trumbore's test, for the segment from `a` to `b`."""
    x, y, z = np.float64(corner[0, 0]), np.float64(corner[0, 1]), np.float64(corner[0, 2])
    ux, uy, uz = corner[1, 0] - x, corner[1, 1] - y, corner[1, 2] - z
    vx, vy, vz = corner[2, 0] - x, corner[2, 1] - y, corner[2, 2] - z
    dx, dy, dz = b[0] - a[0], b[1] - a[1], b[2] - a[2]
    px, py, pz = dy * vz - dz * vy, dz * vx - dx * vz, dx * vy - dy * vx
    determinant = ux * px + uy * py + uz * pz
    if abs(determinant) < PARALLEL:
        return False
    x, y, z = a[0] - x, a[1] - y, a[2] - z
    qx, qy, qz = y * uz - z * uy, z * ux - x * uz, x * uy - y * ux
    u = (x * px + y * py + z * pz) / determinant
    v = (dx * qx + dy * qy + dz * qz) / determinant
    along = (vx * qx + vy * qy + vz * qz) / determinant
    return u >= -EDGE and v >= -EDGE and u + v <= 1 + EDGE and 0 < along < 1


@part
def triangle_in_the_way(triangles: np.ndarray, boxes: np.ndarray, a: Point, b: Point, hint: int) -> int:
    """Find a triangle that the segment from `a` to `b` hits, or -1. That of `hint` is tried first."""
    if hint >= 0 and _meets_triangle(triangles[hint], a, b):
        return hint
    node, leaves = 1, len(boxes) // 2
    inverse = _inverse(b[0] - a[0]), _inverse(b[1] - a[1]), _inverse(b[2] - a[2])
    while True:
        if _meets_box(boxes, node, a, inverse):
            if node < leaves:
                node *= 2
                continue
            for triangle in range((node - leaves) * LEAF, (node - leaves + 1) * LEAF):
                if _meets_triangle(triangles[triangle], a, b):
                    return triangle
        while node & 1:  # up to the nearest ancestor whose right sibling is still to come
            node >>= 1
        if not node:
            return -1
        node += 1
