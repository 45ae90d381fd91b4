"""Table 1 of Kronis et al., from a `TeamView` and a belief, for logs and live play alike.

Their game shows every enemy's place and health. Here sightings and the belief stand in for places,
and how surely an enemy is known stands in for health, which no sense reveals.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ..._base.compiled import i64, part, pinned
from ...games.deathmatch.spots import find_spots
from ...maps import GameMap
from ...maps.game_map import ZONES
from ...maps.ground import Ground, make_ground, next_waypoint, site_centres
from ...predictors.protocol import Belief
from ...senses import TeamView
from ...senses.hearing import HIT
from ...senses.scene import Record
from ..steering import NO_DOORS, nearest_in_sight, range_to

SECTORS = 8  # numbered from 1, north, clockwise as on a compass; 0 is none
FEATURES = (
    *("x", "y", "health", "weapon", "heading", "speed", "points", "time_alive"),
    *("resource_distance", "resource_sector", "enemy_distance", "enemy_certainty", "enemy_sector"),
    *("shooter_sector", "shooter_certainty", "shooter_distance", "shooter_weapon"),
    *(f"enemies_{sector + 1}" for sector in range(SECTORS)),
    "shooting",
)
SPEED, POINTS, TIME_ALIVE, RESOURCE, ENEMY, SHOOTER, ENEMIES, SHOOTING = map(
    FEATURES.index,
    (
        "speed",
        "points",
        "time_alive",
        "resource_distance",
        "enemy_distance",
        "shooter_sector",
        "enemies_1",
        "shooting",
    ),
)
IN_OWN_SIGHT, IN_TEAMS_SIGHT = 1.0, 0.5  # certainties; that of a belief or a felt hit is 0
RADIUS = 2000.0  # of the sectors
VISIT, REVISIT_SECONDS = 96.0, 15.0  # a pick-up that the player came this near to is no resource for a while
NEAR = 500.0
SHOOTER_ANGLE = 60.0  # a sighted enemy within it of a felt hit is taken for the shooter

LIFE = np.dtype(
    [("born", "f4"), ("x", "f4"), ("y", "f4"), ("points", "i4"), ("alive", "?"), ("saw", "?")], align=True
)


class Landmarks(NamedTuple):
    zones: np.ndarray  # (zones,) cells
    resources: np.ndarray  # (resources,) cells: pick-ups, or else bomb sites
    used_up: bool  # whether a visit takes a resource away


class Features:
    """One side's features over a batch. `update` must be called at every step."""

    def __init__(self, game_map: GameMap, game: str, shape: tuple[int, ...], step: float) -> None:
        sites = game != "deathmatch" and bool(game_map.site_names)
        resources = site_centres(game_map) if sites else find_spots(game_map).cells
        self.ground, self.step = make_ground(game_map), float(step)
        self.landmarks = Landmarks(game_map.zone_centers, resources.astype(np.int64), not sites)
        self.lives, self.visited = np.zeros(shape, LIFE), np.zeros((*shape, len(resources)), np.float32)
        self.mass = np.zeros((shape[0], ZONES), np.float32)

    def update(self, view: TeamView, belief: Belief | None, trigger: np.ndarray) -> np.ndarray:
        """(games, team, features), given whether each player's `trigger` was pulled in the step just past."""
        if belief is not None:
            belief.zone_mass(self.mass)
        out = np.zeros((*self.lives.shape, len(FEATURES)), np.float32)
        _fill(view, self.mass, trigger, self.ground, self.landmarks, self.step, self.lives, self.visited, out)
        return out


@part
def sector_of(dx: Any, dy: Any) -> Any:
    """The sector of an offset, or of arrays of them."""
    return np.floor(np.arctan2(dx, dy) * SECTORS / (2 * np.pi) + 0.5) % SECTORS + 1


@pinned
def _fill(
    view: TeamView,
    mass: np.ndarray,
    trigger: np.ndarray,
    ground: Ground,
    landmarks: Landmarks,
    step: float,
    lives: np.ndarray,
    visited: np.ndarray,
    out: np.ndarray,
) -> None:
    for game in range(len(out)):
        for mate in range(out.shape[1]):
            row, life = out[game, mate], lives[game, mate]
            if view.alive[game, mate]:
                _put_player(row, view, game, mate, life, trigger[game, mate], step)
                _put_resource(row, view, game, mate, ground, landmarks, visited[game, mate])
                _put_believed(row, mass[game], ground, landmarks.zones)
                _put_sighted(row, view, game, mate)
                _put_shooter(row, view, game, mate)
            life.alive = view.alive[game, mate]


@part
def _put_player(
    row: np.ndarray, view: TeamView, game: int, mate: int, life: Record, trigger: bool, step: float
) -> None:
    x, y, time = view.position[game, mate, 0], view.position[game, mate, 1], view.time[game]
    if view.fresh[game] or not life.alive:
        life.born, life.x, life.y, life.points, life.saw, trigger = time, x, y, 0, False, False
    sees = nearest_in_sight(view, game, mate) >= 0
    row[SHOOTING] = trigger and (sees or life.saw)
    # A view does not say whose kill it was, so it counts for whoever was shooting at somebody.
    life.points += row[SHOOTING] > 0 and view.deaths[game] > 0 and view.death_cell[game, 0] >= 0
    row[0], row[1], row[2], row[3] = x, y, view.health[game, mate], view.weapon[game, mate]
    row[4], row[SPEED] = (90.0 - view.yaw[game, mate]) % 360.0, math.hypot(x - life.x, y - life.y) / step
    row[POINTS], row[TIME_ALIVE] = life.points, time - life.born
    life.x, life.y, life.saw = x, y, sees


@part
def _put_resource(
    row: np.ndarray,
    view: TeamView,
    game: int,
    mate: int,
    ground: Ground,
    landmarks: Landmarks,
    visited: np.ndarray,
) -> None:
    """The distance is walked and the sector is that of the way there, since these maps have walls."""
    cell, goal, least = view.cell[game, mate], -1, math.inf
    for index, there in enumerate(landmarks.resources):
        if row[TIME_ALIVE] == 0:
            visited[index] = -math.inf
        if landmarks.used_up and ground.travel[there, cell] < VISIT:
            visited[index] = view.time[game]
        wanted = view.bomb_site[game] in (-1, index) and view.time[game] - visited[index] > REVISIT_SECONDS
        if wanted and ground.travel[there, cell] < least:
            goal, least = there, ground.travel[there, cell]
    if view.bomb_cell[game] >= 0 and view.bomb_carrier[game] < 0:
        goal = view.bomb_cell[game]
    if goal >= 0 and goal != cell:
        waypoint, _ = next_waypoint(ground, NO_DOORS, i64(cell), i64(goal))
        row[RESOURCE] = ground.travel[goal, cell]
        row[RESOURCE + 1] = sector_of(
            ground.centers[waypoint, 0] - row[0], ground.centers[waypoint, 1] - row[1]
        )


@part
def _put_believed(row: np.ndarray, mass: np.ndarray, ground: Ground, zones: np.ndarray) -> None:
    """The expected enemies in each sector; the closest enemy is the zone with most mass for its distance."""
    row[ENEMY], most = RADIUS, 0.0
    for zone, cell in enumerate(zones):
        dx, dy = ground.centers[cell, 0] - row[0], ground.centers[cell, 1] - row[1]
        distance, sector = math.hypot(dx, dy), sector_of(dx, dy)
        row[ENEMIES + int(sector) - 1] += mass[zone] * (distance < RADIUS)
        if mass[zone] / (distance + NEAR) > most:
            row[ENEMY], row[ENEMY + 2], most = distance, sector, mass[zone] / (distance + NEAR)


@part
def _put_sighted(row: np.ndarray, view: TeamView, game: int, mate: int) -> None:
    own, least = nearest_in_sight(view, game, mate), math.inf
    counted = 0  # four bits for each sector
    for slot in range(view.sightings[game]):
        dx, dy = (
            view.sighting_position[game, slot, 0] - row[0],
            view.sighting_position[game, slot, 1] - row[1],
        )
        distance, index = math.hypot(dx, dy), int(sector_of(dx, dy)) - 1
        counted += (distance < RADIUS) << 4 * index
        row[ENEMIES + index] = max(row[ENEMIES + index], counted >> 4 * index & 15)
        if slot == own or (own < 0 and distance < least):
            row[ENEMY], row[ENEMY + 2], least = distance, index + 1, distance
            row[ENEMY + 1] = IN_OWN_SIGHT if slot == own else IN_TEAMS_SIGHT


@part
def _put_shooter(row: np.ndarray, view: TeamView, game: int, mate: int) -> None:
    for sound in range(view.sounds[game]):
        if view.sound_kind[game, sound] != HIT or view.sound_listener[game, sound] != mate:
            continue
        bearing, least = view.sound_bearing[game, sound], SHOOTER_ANGLE
        row[SHOOTER] = math.floor((90.0 - bearing) * SECTORS / 360.0 + 0.5) % SECTORS + 1
        for slot in range(view.sightings[game]):
            x, y = view.sighting_position[game, slot, 0], view.sighting_position[game, slot, 1]
            off = abs((math.degrees(math.atan2(y - row[1], x - row[0])) - bearing + 180.0) % 360.0 - 180.0)
            if off < least:
                least, row[SHOOTER + 1] = off, IN_OWN_SIGHT
                row[SHOOTER + 2] = range_to(view, game, mate, x, y)
                row[SHOOTER + 3] = view.sighting_weapon[game, slot] + 1
