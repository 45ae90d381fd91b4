"""Players take room: they step round each other or queue, and never end a step inside one another.

Every player's record already holds the end of the move that they would make alone, and their gear its start.
It stands unless they touch somebody, so nobody is given away before contact. Who goes first follows from
places and moves, and not from slots.
"""

from __future__ import annotations

import math

import numpy as np

from ..._base.bits import bit
from ..._base.compiled import f32, i64, part
from ..._base.intrinsics import lowest_bit
from ...maps.footing import Spot, find_footing
from ...maps.game_map import LEVEL
from ...maps.ground import Ground, slide
from ...senses.scene import Record, spot_of
from .actions import CLIMB, DIRECTION_COSINES, DIRECTION_SINES, DIRECTIONS
from .state import State

# Between two players' middles, in world units.
TOUCHING, CLEAR = f32(32.25), f32(32.75)
SQUEEZING = f32(30.0)  # teammates turn their shoulders to pass, once there is no other way
BODY_HEIGHT = f32(54.0)  # whoever is this much higher stands on the other, or on another floor
PATIENCE = 4  # steps
STRIDE = 16.0  # at most, of the parts in which a crowded move is made
NUDGES = (3.0, 8.0, 16.0, 26.0, 36.0, 52.0, 72.0)


@part
def make_way(state: State, game: int, actions: np.ndarray, ground: Ground, longest: float) -> None:
    """Redo the moves that run into somebody. None is over `longest`."""
    players, gears = state.scene.players[game], state.gear[game]
    crowded, movers, touched = _crowded(players, gears), np.uint64(0), np.uint64(0)
    for index in range(len(players)):
        gear = gears[index]
        gear.at_x, gear.at_y, gear.at_cell = gear.from_x, gear.from_y, gear.from_cell
        if crowded & bit(index) and (gear.move_x or gear.move_y):
            movers |= bit(index)
        else:
            gear.passing = gear.held_up = 0
    if not crowded:
        return
    strides = int(longest / STRIDE) + 1
    for stride in range(strides if movers else 0):
        for index in range(len(players)):
            if not movers & bit(index):
                _go_on_alone(players[index], gears[index], f32((stride + 1) / strides))
        left = movers
        while left:
            index = _foremost(gears, left)
            left &= ~bit(index)
            if _take_stride(state, game, index, ground, actions[game, index, CLIMB], f32(1 / strides)):
                touched |= bit(index)
    for index in range(len(players)):
        player, gear = players[index], gears[index]
        if not touched & bit(index):
            gear.passing = 0
        elif not _climbs_ladder(ground, player, gear):
            _put(player, _footing(ground, gear, gear.at_x, gear.at_y, i64(gear.at_cell)))
    make_room(state, game, ground, np.uint64(0))
    for index in range(len(players)):
        player, gear = players[index], gears[index]
        gained = (player.x - gear.from_x) * gear.move_x + (player.y - gear.from_y) * gear.move_y
        held = movers & bit(index) != 0 and gained < 0.5 * (gear.move_x**2 + gear.move_y**2)
        gear.held_up = min(gear.held_up + 1, PATIENCE) * held


@part
def _crowded(players: np.ndarray, gears: np.ndarray) -> np.uint64:
    """Return the bit set of those who would touch somebody, if all went straight to their moves' ends."""
    crowded = np.uint64(0)
    for index in range(len(players)):
        player, gear = players[index], gears[index]
        for other in range(index if player.alive else 0):
            x, y = gears[other].from_x - gear.from_x, gears[other].from_y - gear.from_y
            dx, dy = players[other].x - player.x - x, players[other].y - player.y - y
            moved = dx * dx + dy * dy
            if x * x + y * y < f32(2.0) * (moved + TOUCHING * TOUCHING) and players[other].alive:
                when = min(max(-(x * dx + y * dy) / (moved + f32(1e-6)), f32(0.0)), f32(1.0))
                if (x + when * dx) ** 2 + (y + when * dy) ** 2 < TOUCHING * TOUCHING:
                    crowded |= bit(index) | bit(other)
    return crowded


@part
def _go_on_alone(player: Record, gear: Record, share: float) -> None:
    gear.at_x = gear.from_x + share * (player.x - gear.from_x)
    gear.at_y = gear.from_y + share * (player.y - gear.from_y)
    gear.at_cell = player.cell if share > 0.5 else gear.from_cell


@part
def _foremost(gears: np.ndarray, among: np.uint64) -> int:
    """Return whoever is furthest along their own way, so that a file moves off from its head."""
    best, most = i64(lowest_bit(among)), -math.inf
    while among:
        index = i64(lowest_bit(among))
        among &= ~bit(index)
        gear = gears[index]
        along = (gear.at_x * gear.move_x + gear.at_y * gear.move_y) / math.hypot(gear.move_x, gear.move_y)
        along += 1e-4 * gear.at_x + 1e-6 * gear.at_y
        if along > most:
            best, most = index, along
    return best


@part
def _take_stride(state: State, game: int, index: int, ground: Ground, climb: int, share: float) -> bool:
    """Make a `share` of a player's move: straight on, or round whoever is in the way. Says if one is."""
    players, gears = state.scene.players[game], state.gear[game]
    player, gear = players[index], gears[index]
    start, length = (
        (gear.at_x, gear.at_y, i64(gear.at_cell)),
        f32(share * math.hypot(gear.move_x, gear.move_y)),
    )
    dx, dy, met = f32(gear.move_x * share), f32(gear.move_y * share), -1
    for attempt in range(3):
        x, y, cell, _ = slide(ground, state.closed, game, start, dx, dy, climb)
        blocker = _in_the_way(players, gears, index, ground, x, y, cell)
        if blocker < 0 and (attempt == 0 or math.hypot(x - start[0], y - start[1]) > 0.3 * length):
            gear.at_x, gear.at_y, gear.at_cell = x, y, cell
            gear.passing *= attempt > 0 or abs(gear.passing) > 1
            break
        met = blocker if attempt == 0 else met
        stands = not (gears[met].move_x or gears[met].move_y)
        if stands and math.hypot(players[met].x - player.x, players[met].y - player.y) < CLEAR / 2:
            break  # they have taken the very place, so the player waits behind them
        away_x, away_y = start[0] - gears[met].at_x, start[1] - gears[met].at_y
        if attempt:
            gear.passing = -2 if gear.passing > 0 else 2
        elif not gear.passing:
            gear.passing = 1 if away_x * gear.move_y - away_y * gear.move_x >= 0 else -1
        scale = math.copysign(length, gear.passing) / (math.hypot(away_x, away_y) + 1e-6)
        dx, dy = f32(-away_y * scale), f32(away_x * scale)
    return met >= 0


@part
def _in_the_way(
    players: np.ndarray, gears: np.ndarray, index: int, ground: Ground, x: float, y: float, cell: int
) -> int:
    """Return the nearest player whom a stride to (x, y) would press into, or -1."""
    gear, nearest, least = gears[index], -1, f32(math.inf)
    for other in range(len(players)):
        theirs = gears[other]
        square = (theirs.at_x - x) ** 2 + (theirs.at_y - y) ** 2
        if square < min(CLEAR * CLEAR, least) and other != index and players[other].alive:
            room = _room_between(gear, theirs) if players[other].side == players[index].side else CLEAR
            nearer = square < min(
                (theirs.at_x - gear.at_x) ** 2 + (theirs.at_y - gear.at_y) ** 2, room * room
            )
            rise = ground.centers[theirs.at_cell, 2] - ground.centers[cell, 2]
            if nearer and _share_a_floor(ground, cell, i64(theirs.at_cell), rise):
                nearest, least = other, square
    return nearest


@part
def _room_between(gear: Record, theirs: Record) -> float:
    """Return how near a player may come to a teammate. Two who block each other climb past, in the end."""
    head_on = gear.move_x * theirs.move_x + gear.move_y * theirs.move_y < 0
    if head_on and min(gear.held_up, theirs.held_up) == PATIENCE:
        return f32(0.0)
    return SQUEEZING if abs(gear.passing) > 1 else CLEAR


@part
def _share_a_floor(ground: Ground, cell: int, other: int, rise: float) -> bool:
    walk = min(ground.travel[cell, other], ground.travel[other, cell])
    return abs(rise) < BODY_HEIGHT and walk < 4 * ground.cell_size + CLEAR


@part
def _climbs_ladder(ground: Ground, player: Record, gear: Record) -> bool:
    here, there = ground.centers[gear.from_cell], ground.centers[player.cell]
    return player.cell != gear.from_cell and here[0] == there[0] and here[1] == there[1]


@part
def _footing(ground: Ground, gear: Record, x: float, y: float, cell: int) -> Spot:
    reach = f32(math.hypot(gear.move_x, gear.move_y))
    return find_footing(ground.footing, x, y, cell, gear.from_x, gear.from_y, reach)


@part
def _put(player: Record, spot: Spot) -> None:
    player.x, player.y, player.z, player.cell = spot


@part
def _overlapped(players: np.ndarray, index: int, ground: Ground, spot: Spot) -> np.uint64:
    """Return the bit set of those whom a player at `spot` would stand in."""
    found = np.uint64(0)
    for other in range(len(players)):
        them = players[other]
        near = (them.x - spot[0]) ** 2 + (them.y - spot[1]) ** 2 < TOUCHING * TOUCHING
        if (
            near
            and them.alive
            and other != index
            and _share_a_floor(ground, spot[3], i64(them.cell), them.z - spot[2])
        ):
            found |= bit(other)
    return found


@part
def make_room(state: State, game: int, ground: Ground, fixed: np.uint64) -> None:
    """Part those who stand in each other. Whoever has come furthest gives way, unless they are `fixed`."""
    players, gears = state.scene.players[game], state.gear[game]
    for _ in range(2 * len(players)):
        worst, most = -1, -math.inf
        for index in range(len(players)):
            player, gear = players[index], gears[index]
            if (
                player.alive
                and not fixed & bit(index)
                and _overlapped(players, index, ground, spot_of(player))
            ):
                came = math.hypot(player.x - gear.from_x, player.y - gear.from_y) - gear.busy
                came += 1e-6 * player.x + 1e-8 * player.y
                if came > most:
                    worst, most = index, came
        if worst < 0:
            return
        _put(players[worst], _free_spot(state, game, worst, ground))
        fixed |= bit(worst) * np.uint64(_overlapped(players, worst, ground, spot_of(players[worst])) != 0)


@part
def _free_spot(state: State, game: int, index: int, ground: Ground) -> Spot:
    """Find the nearest free spot that the player's move could reach, or else give its start."""
    players, gear = state.scene.players[game], state.gear[game, index]
    player, start = players[index], (gear.from_x, gear.from_y, gear.from_z, i64(gear.from_cell))
    must = _overlapped(players, index, ground, start) != 0 or _climbs_ladder(ground, player, gear)
    reach = math.inf if must else math.hypot(gear.move_x, gear.move_y)
    here = player.x, player.y, i64(player.cell)
    for nudge in NUDGES:
        best, least = start, math.inf
        for way in range(0, DIRECTIONS, 4):
            dx, dy = f32(DIRECTION_COSINES[way] * nudge), f32(DIRECTION_SINES[way] * nudge)
            x, y, cell, _ = slide(ground, state.closed, game, here, dx, dy, i64(LEVEL))
            spot = _footing(ground, gear, x, y, cell)
            came = math.hypot(spot[0] - start[0], spot[1] - start[1])
            if came <= reach and came < least and not _overlapped(players, index, ground, spot):
                best, least = spot, came
        if least < math.inf:
            return best
    return start
