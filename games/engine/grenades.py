"""Smokes, flashes and explosives. A throw lands as far along the facing as the thrower can see."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.bits import bit
from ..._base.compiled import i64, part
from ...maps import GameMap
from ...rounds.types import Event, Weapon
from ...senses.scene import Record
from ...senses.view import MAX_SMOKES
from ...senses.vision import Optics, X, Y, Z, faces_cell
from .actions import FLASH, GRENADE, SMOKE_FAR, SMOKE_NEAR, USE
from .combat import hurt
from .state import BLASTS, DAMAGE_DEALT, KILLS, TIME_EPSILON, State
from .terms import Arms, in_line

NEAR_THROW, FAR_THROW, FLASH_THROW = 350.0, 900.0, 700.0
FLASH_RANGE = 1200.0
GRENADE_THROW, GRENADE_FUSE = 700.0, 1.5  # smokes and flashes take effect within the step
EXPLOSIVE = int(Weapon.OTHER)
SMOKE_EVENT, FLASH_EVENT = int(Event.SMOKE), int(Event.FLASH)


class Columns(NamedTuple):
    """The map's grid, for finding the cells above and below a point."""

    grid: np.ndarray  # (nx, ny, layers) cells, or -1
    origin_x: float
    origin_y: float
    cell_size: float


def make_columns(game_map: GameMap) -> Columns:
    return Columns(
        game_map.grid, float(game_map.origin[0]), float(game_map.origin[1]), float(game_map.cell_size)
    )


@part
def throw_grenades(
    state: State, game: int, actions: np.ndarray, optics: Optics, columns: Columns, rules: Record
) -> None:
    for index in range(state.gear.shape[1]):
        player, gear = state.scene.players[game, index], state.gear[game, index]
        use = actions[game, index, USE]
        if not gear.smokes | gear.flashes | gear.grenades or not player.alive:
            continue
        if use == FLASH and gear.flashes:
            gear.flashes, gear.drawing = gear.flashes - 1, True
            cell = _landing(optics, columns, player, FLASH_THROW)
            add_flash(state, game, index, cell, np.uint64(0), optics, rules)
        elif use == GRENADE and gear.grenades:
            gear.grenades, gear.drawing = gear.grenades - 1, True
            gear.burst_at = state.scene.round[game].time + GRENADE_FUSE - TIME_EPSILON
            gear.burst_cell = _landing(optics, columns, player, GRENADE_THROW)
        elif use in (SMOKE_NEAR, SMOKE_FAR) and gear.smokes:
            gear.smokes, gear.drawing = gear.smokes - 1, True
            cell = _landing(optics, columns, player, NEAR_THROW if use == SMOKE_NEAR else FAR_THROW)
            add_smoke(state, game, gear, cell, optics, rules)


@part
def add_smoke(state: State, game: int, thrower: Record, cell: int, optics: Optics, rules: Record) -> None:
    now = state.scene.round[game]
    if now.smokes < MAX_SMOKES:
        thrower.event, thrower.event_cell = SMOKE_EVENT, cell
        smoke = state.scene.smokes[game, now.smokes]
        smoke.x, smoke.y, smoke.z = optics.cells[X, cell], optics.cells[Y, cell], optics.cells[Z, cell]
        smoke.cell, smoke.until = cell, now.time + rules.smoke_seconds
        now.smokes += 1


@part
def landing(
    sight: np.ndarray, columns: Columns, start: tuple[float, float, int], dx: float, dy: float, reach: float
) -> int:
    """Return the cell where a grenade lands, thrown from `start` (x, y, cell) along the unit (dx, dy)."""
    x, y, own = start
    found = own
    for stride in range(1, int(reach / columns.cell_size) + 1):
        ix = math.floor((x - columns.origin_x) / columns.cell_size + stride * dx)
        iy = math.floor((y - columns.origin_y) / columns.cell_size + stride * dy)
        if 0 <= ix < columns.grid.shape[0] and 0 <= iy < columns.grid.shape[1]:
            for layer in range(columns.grid.shape[2]):
                cell = columns.grid[ix, iy, layer]
                if cell >= 0 and sight[own, cell >> 6] & bit(cell):
                    found = cell
    return found


@part
def _landing(optics: Optics, columns: Columns, thrower: Record, reach: float) -> int:
    start = (thrower.x, thrower.y, i64(thrower.cell))
    return landing(optics.sight, columns, start, thrower.facing_x, thrower.facing_y, reach)


@part
def add_flash(
    state: State, game: int, thrower: int, cell: int, spared: np.uint64, optics: Optics, rules: Record
) -> None:
    """Blind the opponents who face the flash, except for the bit set `spared`. Teammates are immune."""
    state.gear[game, thrower].event, state.gear[game, thrower].event_cell = FLASH_EVENT, cell
    for index in range(state.gear.shape[1]):
        player = state.scene.players[game, index]
        opposed = player.side != state.scene.players[game, thrower].side and not spared & bit(index)
        near = math.hypot(optics.cells[X, cell] - player.x, optics.cells[Y, cell] - player.y) < FLASH_RANGE
        if opposed and near and faces_cell(optics, player, cell):
            state.gear[game, index].blind_until = state.scene.round[game].time + rules.flash_seconds


@part
def fade_grenades(state: State, game: int) -> None:
    """Clear old smokes and set who is blind. It comes after all throws, so that none has priority."""
    now, kept = state.scene.round[game], 0
    for index in range(now.smokes):
        if state.scene.smokes[game, index].until > now.time:
            state.scene.smokes[game, kept] = state.scene.smokes[game, index]
            kept += 1
    now.smokes = kept
    for index in range(state.gear.shape[1]):
        player = state.scene.players[game, index]
        player.blind = player.alive and state.gear[game, index].blind_until > now.time


@part
def burst_grenades(state: State, game: int, optics: Optics, arms: Arms) -> None:
    """Explode the grenades whose fuses have run out, whether or not their throwers still live."""
    for index in range(state.gear.shape[1]):
        gear = state.gear[game, index]
        if 0 < gear.burst_at <= state.scene.round[game].time:
            gear.burst, gear.burst_at = True, 0.0
            for other in range(state.gear.shape[1]):
                _blast(state, game, index, other, optics, arms)


@part
def _blast(state: State, game: int, thrower: int, other: int, optics: Optics, arms: Arms) -> None:
    """Hurt `other`, if in line of sight, by blast_damage * exp(-(distance / blast_radius) ** 2)."""
    victim, gear = state.scene.players[game, other], state.gear[game, other]
    cell = state.gear[game, thrower].burst_cell
    if victim.side == state.scene.players[game, thrower].side or not in_line(arms, cell, victim.cell):
        return
    dx, dy, dz = (
        optics.cells[X, cell] - victim.x,
        optics.cells[Y, cell] - victim.y,
        optics.cells[Z, cell] - victim.z,
    )
    falloff = math.exp(-(dx * dx + dy * dy + dz * dz + 1.0) / arms.blast_radius**2)
    damage = min(math.floor(arms.blast_damage * falloff + 0.5), victim.health)
    if damage > 0:
        slot = min(gear.blasts, BLASTS - 1)
        gear.blasted[slot], gear.blasted_by[slot], gear.blasts = damage, thrower, slot + 1
        state.tally[game, thrower, DAMAGE_DEALT] += damage
        hurt(state, game, other, damage)
        if not victim.alive:
            victim.hit_by, victim.hit_with = thrower, EXPLOSIVE
            state.tally[game, thrower, KILLS] += 1
