"""Sight: the map's lines of sight, cut down to view cones and by smoke (Hladky 5.3.3).

An opponent is sighted by where exactly they stand. A cell counts as seen only if anybody in it would be, so
that an empty seen cell is true evidence.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._base.bits import bit
from .._base.compiled import f32, i64, part, pinned, u32
from .._base.intrinsics import fetch, lowest_bit, wordwise
from ..maps import GameMap
from ..maps.footing import Spot
from ..maps.sight import Sight, in_line, may_be_in_line, patch_of
from .scene import Record, Scene, spot_of

FIELD_OF_VIEW = 90.0
SMOKE_RADIUS = f32(144.0)  # a ball, centred at the eyes of someone who stands where it landed
SMOKE_SIGHT = f32(96.0)  # how far one sees inside smoke
SMOKE_EDGE = f32(16.0)  # whoever is this near to a smoke sees no whole cell
NEARBY = f32(400.0)  # a smoke or a fire this near is noticed, whichever way one faces
FLOOR_STEP = 28.0  # by which a cell's floor may differ from its centre's height
X, Y, Z = 0, 1, 2
ZERO = f32(0.0)


class Optics(NamedTuple):
    """The map's lines of sight and the view cone, laid out for kernels."""

    sight: Sight
    stands: np.ndarray  # (cells, 3) where a thing that is known only by its cell lies
    cells: np.ndarray  # (3, words * 64) cell centres, laid out so that a word's cells vectorise
    cone: float  # cos * |cos| of half the field of view
    radius: float  # of a ball that holds a cell's floor
    inset: float  # the cone from this far ahead holds the centres of cells that are wholly in the view cone


def make_optics(game_map: GameMap, field_of_view: float = FIELD_OF_VIEW) -> Optics:
    cells = np.zeros((3, game_map.sight.shape[1] * 64), np.float32)
    cells[:, : game_map.n_cells] = game_map.centers.T
    half, corner = math.radians(field_of_view / 2), game_map.cell_size / math.sqrt(2)
    # The margin keeps those who stand exactly on the cone's edge from depending on rounding.
    cone = math.cos(half) * abs(math.cos(half)) - 1e-4
    radius = math.hypot(corner, FLOOR_STEP * bool(len(game_map.floor)))
    inset = corner / math.sin(half) if field_of_view < 360 else 0.0
    return Optics(game_map.lines, game_map.footing.stands, cells, f32(cone), f32(radius), f32(inset))


@part
def _in_cone(dx: float, dy: float, dz: float, facing_x: float, facing_y: float, cone: float) -> bool:
    ahead = facing_x * dx + facing_y * dy
    return ahead * abs(ahead) >= cone * (dx * dx + dy * dy)


@part
def _smoke_offset(viewer: Record, smoke: Record) -> tuple[float, float, float]:
    return smoke.x - viewer.x, smoke.y - viewer.y, smoke.z - viewer.z


@part
def _through_smoke(
    dx: float, dy: float, dz: float, sx: float, sy: float, sz: float, radius: float, core: float, sight: float
) -> bool:
    """Return whether the line from the eye to the offset `d` passes through the smoke at offset `s`.

    From within its `core`, every line does. One no longer than `sight` never does.
    """
    length, away = dx * dx + dy * dy + dz * dz, sx * sx + sy * sy + sz * sz
    along, outside = sx * dx + sy * dy + sz * dz, away - radius * radius
    crosses = (along > ZERO) & (along < length) & (outside * length < along * along)
    ends_inside = outside + length < along + along
    return (length > sight * sight) & (crosses | ends_inside | (away < core * core))


_cone_bits, _smoke_bits = wordwise(_in_cone), wordwise(_through_smoke)


@part
def _looks_towards(optics: Optics, viewer: Record, spot: Spot) -> bool:
    ahead = _in_cone(
        spot[0] - viewer.x, spot[1] - viewer.y, ZERO, viewer.facing_x, viewer.facing_y, optics.cone
    )
    return viewer.alive and not viewer.blind and (ahead or spot[3] == viewer.cell)


@part
def _looks_past_smoke(optics: Optics, scene: Scene, game: int, viewer: Record, spot: Spot) -> bool:
    """Return whether `viewer` would see `spot` if there were no walls."""
    if not _looks_towards(optics, viewer, spot):
        return False
    dx, dy, dz = spot[0] - viewer.x, spot[1] - viewer.y, spot[2] - viewer.z
    for index in range(scene.round[game].smokes * (spot[3] != viewer.cell)):
        sx, sy, sz = _smoke_offset(viewer, scene.smokes[game, index])
        if _through_smoke(dx, dy, dz, sx, sy, sz, SMOKE_RADIUS, SMOKE_RADIUS, SMOKE_SIGHT):
            return False
    return True


@part
def faces(optics: Optics, viewer: Record, spot: Spot) -> bool:
    """Return whether `viewer` would see `spot` if there were no smoke."""
    return _looks_towards(optics, viewer, spot) and in_line(optics.sight, spot_of(viewer), spot)


@part
def sees(optics: Optics, scene: Scene, game: int, viewer: Record, spot: Spot) -> bool:
    """Return whether `spot` is in the line of sight and view cone of `viewer`, and clear of smoke."""
    return _looks_past_smoke(optics, scene, game, viewer, spot) and in_line(
        optics.sight, spot_of(viewer), spot
    )


@part
def notices(optics: Optics, viewer: Record, area: Record) -> bool:
    """Return whether `viewer` knows of a smoke or a fire, which is large enough to show round a corner."""
    away = (area.x - viewer.x) ** 2 + (area.y - viewer.y) ** 2 + (f32(2.0) * (area.z - viewer.z)) ** 2
    shows = may_be_in_line(optics.sight, spot_of(viewer), spot_in(optics, area.cell))
    return (viewer.alive and away < NEARBY * NEARBY) or (
        shows and _looks_towards(optics, viewer, spot_of(area))
    )


@part
def spot_in(optics: Optics, cell: int) -> Spot:
    return optics.stands[cell, X], optics.stands[cell, Y], optics.stands[cell, Z], i64(cell)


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
            ours, theirs = spot_of(player), spot_of(opponent)
            if may_be_in_line(optics.sight, ours, theirs) and opponent.alive:
                we_look = _looks_past_smoke(optics, scene, game, player, theirs)
                they_look = _looks_past_smoke(optics, scene, game, opponent, ours)
                if (we_look or they_look) and in_line(optics.sight, ours, theirs):
                    player.sees |= bit(other) * np.uint64(we_look)
                    opponent.sees |= bit(index) * np.uint64(they_look)


@pinned
def see_cells(optics: Optics, scene: Scene, first: int, stop: int, seen: np.ndarray) -> None:
    """Write to `seen` (games, words) the cells that players `first` to `stop` see between them."""
    for game in range(seen.shape[0]):
        for word in range(seen.shape[1]):
            seen[game, word] = 0
        for index in range(first, stop):
            viewer, later = scene.players[game, index], scene.players[min(game + 1, len(seen) - 1), index]
            if later.alive:
                fetch(optics.sight.in_view[u32(later.cell), u32(patch_of(optics.sight, spot_of(later)))])
            if viewer.alive and not viewer.blind:
                _add_view(optics, scene, game, viewer, seen)


@part
def _add_view(optics: Optics, scene: Scene, game: int, viewer: Record, seen: np.ndarray) -> None:
    eye, cone = (viewer.x, viewer.y, viewer.z), (viewer.facing_x, viewer.facing_y, optics.cone)
    apex = viewer.x + optics.inset * viewer.facing_x, viewer.y + optics.inset * viewer.facing_y, viewer.z
    widened = SMOKE_RADIUS + optics.radius, SMOKE_RADIUS + SMOKE_EDGE, max(SMOKE_SIGHT - optics.radius, ZERO)
    cell, smokes = u32(viewer.cell), _smokes_ahead(optics, scene, game, viewer)
    in_view = optics.sight.in_view[cell, u32(patch_of(optics.sight, spot_of(viewer)))]
    for block in range(0, seen.shape[1], 64):
        # Most words hold nothing new; listing the others first spares as many mispredicted branches.
        words = np.uint64(0)
        for word in range(min(seen.shape[1] - block, 64)):
            index = u32(block + word)
            words |= np.uint64(in_view[index] & ~seen[game, index] != 0) << np.uint64(word)
        while words:
            index = u32(block + lowest_bit(words))
            words &= words - np.uint64(1)
            new, left = in_view[index] & _cone_bits(optics.cells, index, apex, cone), smokes
            while left and new:
                smoke = scene.smokes[game, lowest_bit(left)]
                left &= left - np.uint64(1)
                new &= ~_smoke_bits(optics.cells, index, eye, _smoke_offset(viewer, smoke) + widened)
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
