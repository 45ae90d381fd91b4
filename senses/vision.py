"""Sight: the map's table, cut down to view cones and by smoke (Hladky 5.3.3).

An opponent is sighted exactly when their cell is seen, so that an empty seen cell is true evidence.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._base.bits import bit
from .._base.compiled import f32, part, pinned, u32
from .._base.intrinsics import lowest_bit, wordwise
from ..maps import GameMap
from .scene import Record, Scene

FIELD_OF_VIEW = 90.0
SMOKE_RADIUS = f32(144.0)  # a ball, centred at the eyes of someone who stands where it landed
SMOKE_SIGHT = f32(96.0)  # how far one sees inside smoke
X, Y, Z = 0, 1, 2
ZERO = f32(0.0)


class Optics(NamedTuple):
    """The map's visibility table and the view cone, laid out for kernels."""

    sight: np.ndarray  # (cells, words) uint64
    cells: np.ndarray  # (3, words * 64) cell centres, laid out so that a word's cells vectorise
    cone: float  # cos * |cos| of half the field of view


def make_optics(game_map: GameMap, field_of_view: float = FIELD_OF_VIEW) -> Optics:
    cells = np.zeros((3, game_map.sight.shape[1] * 64), np.float32)
    cells[:, : game_map.n_cells] = game_map.centers.T
    cosine = math.cos(math.radians(field_of_view / 2))
    # The margin keeps cells that lie exactly on the cone's edge from depending on rounding.
    return Optics(game_map.sight, cells, f32(cosine * abs(cosine) - 1e-4))


@part
def _in_cone(dx: float, dy: float, dz: float, facing_x: float, facing_y: float, cone: float) -> bool:
    ahead = facing_x * dx + facing_y * dy
    return ahead * abs(ahead) >= cone * (dx * dx + dy * dy)


@part
def _smoke_offset(viewer: Record, smoke: Record) -> tuple[float, float, float]:
    return smoke.x - viewer.x, smoke.y - viewer.y, smoke.z - viewer.z


@part
def _through_smoke(dx: float, dy: float, dz: float, sx: float, sy: float, sz: float) -> bool:
    """Return whether the line from the eye to the offset `d` passes through the smoke at offset `s`."""
    length = dx * dx + dy * dy + dz * dz
    along = sx * dx + sy * dy + sz * dz
    outside = sx * sx + sy * sy + sz * sz - SMOKE_RADIUS * SMOKE_RADIUS
    crosses = (along > ZERO) & (along < length) & (outside * length < along * along)
    ends_inside = outside + length < along + along
    return (length > SMOKE_SIGHT * SMOKE_SIGHT) & (crosses | ends_inside | (outside < ZERO))


_cone_bits, _smoke_bits = wordwise(_in_cone), wordwise(_through_smoke)


@part
def faces_cell(optics: Optics, viewer: Record, cell: int) -> bool:
    """Return whether `viewer` would see `cell` if there were no smoke."""
    if not optics.sight[viewer.cell, cell >> 6] & bit(cell) or viewer.blind or not viewer.alive:
        return False
    dx, dy = optics.cells[X, cell] - viewer.x, optics.cells[Y, cell] - viewer.y
    return cell == viewer.cell or _in_cone(dx, dy, ZERO, viewer.facing_x, viewer.facing_y, optics.cone)


@part
def sees_cell(optics: Optics, scene: Scene, game: int, viewer: Record, cell: int) -> bool:
    """Return whether `cell` is in the line of sight and view cone of `viewer`, and clear of smoke."""
    if not faces_cell(optics, viewer, cell):
        return False
    dx, dy = optics.cells[X, cell] - viewer.x, optics.cells[Y, cell] - viewer.y
    dz = optics.cells[Z, cell] - viewer.z
    for index in range(scene.round[game].smokes):
        sx, sy, sz = _smoke_offset(viewer, scene.smokes[game, index])
        if cell != viewer.cell and _through_smoke(dx, dy, dz, sx, sy, sz):
            return False
    return True


@pinned
def look(optics: Optics, scene: Scene, games: np.ndarray) -> None:
    """Run `look_around` in the listed games."""
    for game in games:
        look_around(optics, scene, game)


@part
def look_around(optics: Optics, scene: Scene, game: int) -> None:
    """Set each player's `sees`: the living opponents whom they have in sight."""
    count = scene.players.shape[1]
    for index in range(count):
        scene.players[game, index].sees = 0
    others = 0  # the first player of a later side
    for index in range(count):
        player = scene.players[game, index]
        while others < count and scene.players[game, others].side <= player.side:
            others += 1
        for other in range(others, count if player.alive else 0):
            opponent = scene.players[game, other]
            if optics.sight[player.cell, opponent.cell >> 6] & bit(opponent.cell) and opponent.alive:
                if sees_cell(optics, scene, game, player, opponent.cell):
                    player.sees |= bit(other)
                if sees_cell(optics, scene, game, opponent, player.cell):
                    opponent.sees |= bit(index)


@pinned
def see_cells(optics: Optics, scene: Scene, first: int, stop: int, seen: np.ndarray) -> None:
    """Write to `seen` (games, words) the cells that players `first` to `stop` see between them."""
    for game in range(seen.shape[0]):
        for word in range(seen.shape[1]):
            seen[game, word] = 0
        for index in range(first, stop):
            viewer = scene.players[game, index]
            if viewer.alive and not viewer.blind:
                _add_view(optics, scene, game, viewer, seen)


@part
def _add_view(optics: Optics, scene: Scene, game: int, viewer: Record, seen: np.ndarray) -> None:
    eye, cone = (viewer.x, viewer.y, viewer.z), (viewer.facing_x, viewer.facing_y, optics.cone)
    cell, smokes = u32(viewer.cell), _smokes_ahead(optics, scene, game, viewer)
    for block in range(0, seen.shape[1], 64):
        # Most words hold nothing new; listing the others first spares as many mispredicted branches.
        words = np.uint64(0)
        for word in range(min(seen.shape[1] - block, 64)):
            index = u32(block + word)
            words |= np.uint64(optics.sight[cell, index] & ~seen[game, index] != 0) << np.uint64(word)
        while words:
            index = u32(block + lowest_bit(words))
            words &= words - np.uint64(1)
            new, left = optics.sight[cell, index] & _cone_bits(optics.cells, index, eye, cone), smokes
            while left and new:
                smoke = scene.smokes[game, lowest_bit(left)]
                left &= left - np.uint64(1)
                new &= ~_smoke_bits(optics.cells, index, eye, _smoke_offset(viewer, smoke))
            seen[game, index] |= new
    seen[game, cell >> 6] |= bit(viewer.cell)


@part
def _smokes_ahead(optics: Optics, scene: Scene, game: int, viewer: Record) -> np.uint64:
    """Return the bit set of the smokes that may reach into the view cone."""
    cosine = math.sqrt(max(optics.cone, ZERO))
    sine, ahead = math.sqrt(1 - cosine * cosine), np.uint64(0)
    for index in range(scene.round[game].smokes):
        sx, sy, _ = _smoke_offset(viewer, scene.smokes[game, index])
        along, across = (
            sx * viewer.facing_x + sy * viewer.facing_y,
            sy * viewer.facing_x - sx * viewer.facing_y,
        )
        outside = (abs(across) * cosine - along * sine > SMOKE_RADIUS) & (optics.cone > 0)
        ahead |= np.uint64(not outside) << np.uint64(index)
    return ahead
