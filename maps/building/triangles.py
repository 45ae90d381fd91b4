"""Exact sight through a triangle mesh of the level, with a bounding-volume hierarchy."""

from collections.abc import Callable

import numpy as np

from ..._base.compiled import inline, kernel
from ..._base.progress import progress

LEAF = 4  # triangles
DEEPEST = 64  # a bound on the tree's depth
PARALLEL = 1e-9
EDGE = 1e-7  # of overlap, so that no ray slips between two triangles


def blocked_among(triangles: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """Make a function from segments (n, 2, 3) to whether each hits one of the triangles."""
    tree, stack = _build_tree(triangles), np.empty(DEEPEST, np.int64)

    def blocked(segments: np.ndarray) -> np.ndarray:
        hits = np.zeros(len(segments), bool)
        _probe(*tree, stack, np.ascontiguousarray(segments, np.float64), hits)
        return hits

    return blocked


def sight_among_triangles(triangles: np.ndarray, eyes: np.ndarray, needed: int) -> np.ndarray:
    """Find, for each pair of cells, whether `needed` rays between their eyes (cells, k, 3) hit nothing."""
    triangles, boxes = _build_tree(triangles)
    eyes, seen = np.ascontiguousarray(eyes, np.float64), np.eye(len(eyes), dtype=bool)
    stack = np.empty(DEEPEST, np.int64)
    for cell in progress(range(len(eyes)), "Tracing sight"):
        _trace_row(triangles, boxes, stack, eyes, cell, needed, seen)
    return seen


def _build_tree(triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Make a complete binary tree, each node split at the median of its longest axis.

    Node n has children 2n and 2n + 1. Returns the triangles in leaf order, some repeated to fill the last
    level, and each node's box (nodes, 2, 3).
    """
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


@inline
def _meets_box(box: np.ndarray, a: np.ndarray, b: np.ndarray) -> bool:
    enter, leave = 0.0, 1.0
    for axis in range(3):
        along = b[axis] - a[axis]
        inverse = 1.0 / (along if abs(along) > PARALLEL else PARALLEL)
        near, far = (box[0, axis] - a[axis]) * inverse, (box[1, axis] - a[axis]) * inverse
        enter, leave = max(enter, min(near, far)), min(leave, max(near, far))
    return enter <= leave


@inline
def _meets_triangle(corner: np.ndarray, a: np.ndarray, b: np.ndarray) -> bool:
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


@kernel
def _blocker(
    triangles: np.ndarray, boxes: np.ndarray, stack: np.ndarray, a: np.ndarray, b: np.ndarray
) -> int:
    """Find a triangle that the segment from `a` to `b` hits, or -1."""
    leaves, top = len(boxes) // 2, 1
    stack[0] = 1
    while top:
        top -= 1
        node = stack[top]
        if not _meets_box(boxes[node], a, b):
            continue
        if node < leaves:
            stack[top], stack[top + 1] = 2 * node, 2 * node + 1
            top += 2
            continue
        for triangle in range((node - leaves) * LEAF, (node - leaves + 1) * LEAF):
            if _meets_triangle(triangles[triangle], a, b):
                return triangle
    return -1


@kernel
def _probe(
    triangles: np.ndarray, boxes: np.ndarray, stack: np.ndarray, segments: np.ndarray, hits: np.ndarray
) -> None:
    for index in range(len(segments)):
        hits[index] = _blocker(triangles, boxes, stack, segments[index, 0], segments[index, 1]) >= 0


@kernel
def _trace_row(
    triangles: np.ndarray,
    boxes: np.ndarray,
    stack: np.ndarray,
    eyes: np.ndarray,
    a: int,
    needed: int,
    seen: np.ndarray,
) -> None:
    count, last = eyes.shape[1], 0
    for b in range(a):
        found = 0
        for ray in range(count * count):
            if found == needed or found + count * count - ray < needed:
                break
            start, end = eyes[a, ray % count], eyes[b, ray // count]
            # Neighbouring rays mostly hit the same wall.
            if not _meets_triangle(triangles[last], start, end):
                hit = _blocker(triangles, boxes, stack, start, end)
                found += hit < 0
                last = last if hit < 0 else hit
        seen[a, b] = seen[b, a] = found == needed
