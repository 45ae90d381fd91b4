"""Grenades in flight, and what they do where they land: smoke, a flash, an explosion or fire."""

from __future__ import annotations

import math

import numpy as np

from ..._base.bits import bit
from ..._base.compiled import f32, i64, part
from ..._base.intrinsics import lowest_bit
from ...maps.footing import Spot
from ...maps.ground import Ground
from ...maps.sight import in_line
from ...senses.scene import BY_GRENADE, Record, spot_of
from ...senses.vision import Optics, faces, spot_in
from .actions import SMOKE_NEAR, USE
from .combat import hurt
from .state import BLASTS, DAMAGE_DEALT, KILLS, MOST_IN_FLIGHT, TIME_EPSILON, State, add_to_pocket, pocket
from .terms import Arms
from .throws import EXPLOSIVE, FIRE, FLASH, SMOKE, Columns, LineUps, kind_of, landing

FLASH_RANGE = 1200.0
FLAME_HEIGHT = 64.0
FIRE_MARGIN = 24.0  # by which bots keep clear of one


@part
def throw_grenades(
    state: State, game: int, actions: np.ndarray, lineups: LineUps, columns: Columns, ground: Ground
) -> None:
    """Throw from where each player's move and turn have ended."""
    for index in range(state.gear.shape[1]):
        player, gear, use = (
            state.scene.players[game, index],
            state.gear[game, index],
            actions[game, index, USE],
        )
        if use >= SMOKE_NEAR and player.alive and pocket(gear, kind_of(use)):
            start, dx, dy = spot_of(player), player.facing_x, player.facing_y
            spot, flight, _ = landing(lineups, columns, ground.footing, use, start, dx, dy)
            launch(state, game, index, kind_of(use), spot, flight, np.uint64(0))
            gear.drawing = True


@part
def launch(
    state: State, game: int, thrower: int, kind: int, spot: Spot, flight: float, spared: np.uint64
) -> None:
    """Put one of a player's grenades in the air. They keep it if MOST_IN_FLIGHT are there already."""
    outcome, now = state.outcome[game], state.scene.round[game].time
    slot = lowest_bit(~np.uint64(outcome.flying | outcome.landed))
    if slot < MOST_IN_FLIGHT:
        add_to_pocket(state.gear[game, thrower], kind, -1)
        outcome.flying |= bit(slot)
        thrown = state.thrown[game, slot]
        thrown.x, thrown.y, thrown.z, thrown.cell = spot
        thrown.kind, thrown.thrower, thrown.spared = kind, thrower, spared
        thrown.thrown_at, thrown.lands_at = now, now + flight


@part
def land_grenades(state: State, game: int, optics: Optics, rules: Record) -> None:
    """Clear old smokes and fires, start the effects of the grenades that are due, and set who is blind."""
    scene, outcome = state.scene, state.outcome[game]
    now, flying = scene.round[game], np.uint64(outcome.flying)
    now.smokes = _keep_lasting(scene.smokes[game], now.smokes, now.time)
    now.fires = _keep_lasting(scene.fires[game], now.fires, now.time)
    while flying:
        slot = lowest_bit(flying)
        flying &= ~bit(slot)
        thrown = state.thrown[game, slot]
        if thrown.lands_at > now.time + TIME_EPSILON:
            continue
        outcome.flying &= ~bit(slot)
        if thrown.kind == SMOKE and now.smokes < scene.smokes.shape[1]:
            _start_area(scene.smokes[game, now.smokes], thrown, now.time + rules.smoke_seconds)
            now.smokes += 1
        elif thrown.kind == FIRE and now.fires < scene.fires.shape[1]:
            _start_area(scene.fires[game, now.fires], thrown, now.time + rules.fire_seconds)
            now.fires += 1
        elif thrown.kind == FLASH:
            _flash(state, game, thrown, optics, now.time + rules.flash_seconds)
        elif thrown.kind != EXPLOSIVE:
            continue
        outcome.landed |= bit(slot)
    for index in range(state.gear.shape[1]):
        player = scene.players[game, index]
        player.blind = player.alive and state.gear[game, index].blind_until > now.time


@part
def _keep_lasting(areas: np.ndarray, count: int, time: float) -> int:
    kept = 0
    for index in range(count):
        if areas[index].until > time:
            areas[kept] = areas[index]
            kept += 1
    return kept


@part
def _start_area(area: Record, thrown: Record, until: float) -> None:
    area.x, area.y, area.z, area.cell = thrown.x, thrown.y, thrown.z, thrown.cell
    area.until, area.owner, area.spared = until, thrown.thrower, thrown.spared


@part
def _flash(state: State, game: int, thrown: Record, optics: Optics, until: float) -> None:
    """Blind the opponents who face the flash. Teammates are immune."""
    for index in range(state.gear.shape[1]):
        player = state.scene.players[game, index]
        opposed = player.side != state.scene.players[game, thrown.thrower].side
        near = math.hypot(thrown.x - player.x, thrown.y - player.y) < FLASH_RANGE
        if (
            opposed
            and near
            and not thrown.spared >> index & 1
            and faces(optics, player, spot_in(optics, thrown.cell))
        ):
            state.gear[game, index].blind_until = until


@part
def blast_and_burn(state: State, game: int, optics: Optics, ground: Ground, arms: Arms, step: float) -> None:
    """Let this step's explosions hurt their throwers' opponents, and fire hurt anybody."""
    landed, players = np.uint64(state.outcome[game].landed), state.scene.players[game]
    while landed:
        thrown = state.thrown[game, lowest_bit(landed)]
        landed &= landed - np.uint64(1)
        for index in range(len(players) * (thrown.kind == EXPLOSIVE)):
            if players[index].alive and players[index].side != players[thrown.thrower].side:
                _wound(state, game, i64(thrown.thrower), index, _blast(thrown, players[index], optics, arms))
    # Health is in whole points, so steps take turns to round up, and the rate holds at any length of step.
    steps, rate = state.outcome[game].steps, arms.fire_damage * step
    burn = np.float64(math.floor(rate * (steps + 1)) - math.floor(rate * steps))
    for fire in state.scene.fires[game, : state.scene.round[game].fires]:
        for index in range(len(players)):
            exposed = players[index].alive and not fire.spared >> index & 1
            if exposed and is_in_fire(ground, spot_of(fire), spot_of(players[index]), arms.fire_radius):
                _wound(state, game, i64(fire.owner), index, burn)


@part
def is_in_fire(ground: Ground, fire: Spot, player: Spot, radius: float) -> bool:
    """Fire spreads along the floor, and not through a wall."""
    near = (fire[0] - player[0]) ** 2 + (fire[1] - player[1]) ** 2 < radius * radius
    level = abs(ground.centers[fire[3], 2] - player[2]) < FLAME_HEIGHT
    return near and level and ground.travel[player[3], fire[3]] < radius + 2 * ground.cell_size


@part
def _blast(thrown: Record, victim: Record, optics: Optics, arms: Arms) -> float:
    """Return blast_damage * exp(-(distance / blast_radius) ** 2), or 0 for a victim who is out of line."""
    square = (thrown.x - victim.x) ** 2 + (thrown.y - victim.y) ** 2 + (thrown.z - victim.z) ** 2
    damage = arms.blast_damage * math.exp(-(square + 1.0) / arms.blast_radius**2)
    return (
        damage
        if damage >= 0.5 and in_line(optics.sight, spot_in(optics, thrown.cell), spot_of(victim))
        else 0.0
    )


@part
def _wound(state: State, game: int, thrower: int, index: int, amount: float) -> None:
    """`thrower` is -1 for a fire whose log does not say."""
    victim, gear = state.scene.players[game, index], state.gear[game, index]
    damage = min(f32(math.floor(amount + 0.5)), victim.health)
    if damage > 0:
        slot = min(gear.blasts, BLASTS - 1)
        gear.blasted[slot], gear.blasted_by[slot], gear.blasts = damage, thrower, slot + 1
        hurt(state, game, index, damage)
        if not victim.alive:
            victim.hit_by, victim.hit_with = thrower, BY_GRENADE
        if thrower >= 0 and state.scene.players[game, thrower].side != victim.side:
            state.tally[game, thrower, DAMAGE_DEALT] += damage
            state.tally[game, thrower, KILLS] += not victim.alive
