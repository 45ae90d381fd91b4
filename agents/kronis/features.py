"""Table 1 of Kronis et al., from a `TeamView` and a belief, for logs and live play alike.

Their game shows every enemy's place and health. Here sightings and the belief stand in for places,
and how surely an enemy is known stands in for health, which no sense reveals.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..._base.compiled import part, pinned
from ...games.deathmatch.spots import find_spots
from ...games.engine.actions import short_turn
from ...games.engine.blocks import Layout, Values
from ...games.engine.map_tables import MapTables, make_map_tables
from ...games.engine.rules import CommonRules
from ...maps import GameMap
from ...maps.game_map import ZONES
from ...predictors.protocol import Belief
from ...senses import TeamView
from ...senses.hearing import HIT
from ...senses.scene import Record
from ..perception.memory import fields
from ..perception.sensed import Agent, distance_to, sense
from ..steering import waypoint_to

SECTORS = 8  # numbered from 1, north, clockwise as on a compass; 0 is none
IN_OWN_SIGHT, IN_TEAMS_SIGHT = 1.0, 0.5  # certainties; that of a belief or a felt hit is 0
RADIUS = 2000.0  # of the sectors
VISIT, REVISIT_SECONDS = 96.0, 15.0  # a pick-up that the player came this near to is no resource for a while
NEAR = 500.0
SHOOTER_ANGLE = 60.0  # a sighted enemy within it of a felt hit is taken for the shooter
LIFE = np.dtype([*fields("f4", "born x y speed points"), *fields("?", "alive saw shooting")], align=True)

# `mass` (zones,) is the belief's. `resources` are cells, and `visited` is when the player used each up.
FEATURES = Layout(context=("view", "tables", "me", "life", "mass", "resources", "visited"))


class Features:
    """One side's features over a batch. `update` must be called at every step."""

    def __init__(self, game_map: GameMap, game: str, shape: tuple[int, ...], rules: CommonRules) -> None:
        self.tables = make_map_tables(game_map, rules)
        sites = game != "deathmatch" and bool(game_map.site_names)
        resources = self.tables.sites if sites else find_spots(game_map).cells.astype(np.int64)
        self.lives, self.mass = np.zeros(shape, LIFE), np.zeros((shape[0], ZONES), np.float32)
        visited = np.zeros((*shape, len(resources)), np.float32)
        self.state = self.lives, self.mass, resources, visited, not sites

    def update(self, view: TeamView, belief: Belief | None, trigger: np.ndarray) -> np.ndarray:
        """(games, team, features), given whether each player's `trigger` was pulled in the step just past."""
        if belief is not None:
            belief.zone_mass(self.mass)
        out = np.zeros((*self.lives.shape, len(FEATURES.names)), np.float32)
        _fill(out, view, self.tables, trigger, self.state)
        return out


@part
def sector_of(dx: Any, dy: Any) -> Any:
    """The sector of an offset, or of arrays of them."""
    return np.floor(np.arctan2(dx, dy) * SECTORS / (2 * np.pi) + 0.5) % SECTORS + 1


@part
def _polar(me: Agent, point: np.ndarray) -> tuple[float, float]:
    """The distance and the sector of a point."""
    return math.hypot(point[0] - me.x, point[1] - me.y), sector_of(point[0] - me.x, point[1] - me.y)


@FEATURES.values("", "x y health weapon heading speed points time_alive")
def _player(view: TeamView, me: Agent, life: Record) -> Values:
    health = view.health[me.game, me.mate]
    weapon, age = view.weapon[me.game, me.mate], view.time[me.game] - life.born
    return me.x, me.y, health, weapon, (90.0 - me.yaw) % 360.0, life.speed, life.points, age


@FEATURES.values("", "resource_distance resource_sector")
def _resource(
    view: TeamView, tables: MapTables, me: Agent, resources: np.ndarray, visited: np.ndarray
) -> Values:
    """The distance is walked and the sector is that of the way there, since these maps have walls."""
    game, travel, goal, least = me.game, tables.ground.travel, -1, math.inf
    for index, there in enumerate(resources):
        wanted = view.bomb_site[game] in (-1, index) and view.time[game] - visited[index] > REVISIT_SECONDS
        if wanted and travel[there, me.cell] < least:
            goal, least = there, travel[there, me.cell]
    if view.bomb_cell[game] >= 0 and view.bomb_carrier[game] < 0:
        goal = view.bomb_cell[game]
    if goal < 0 or goal == me.cell:
        return 0.0, 0.0
    return 1.0 * travel[goal, me.cell], _polar(me, tables.ground.centers[waypoint_to(me, tables, goal)[0]])[1]


@FEATURES.values("", "enemy_distance enemy_certainty enemy_sector")
def _closest_enemy(view: TeamView, tables: MapTables, me: Agent, mass: np.ndarray) -> Values:
    """The target, the team's nearest sighting, or else the zone with most mass for its distance."""
    closest, most, least = (RADIUS, 0.0, 0.0), 0.0, math.inf
    for zone, cell in enumerate(tables.zones):
        distance, sector = _polar(me, tables.ground.centers[cell])
        if mass[zone] / (distance + NEAR) > most:
            closest, most = (1.0 * distance, 0.0, sector), mass[zone] / (distance + NEAR)
    for slot in range(view.sightings[me.game]):
        distance, sector = _polar(me, view.sighting_position[me.game, slot])
        if slot == me.target or (me.target < 0 and distance < least):
            closest = (1.0 * distance, IN_OWN_SIGHT if slot == me.target else IN_TEAMS_SIGHT, sector)
            least = distance
    return closest


@FEATURES.values("", "shooter_sector shooter_certainty shooter_distance shooter_weapon")
def _shooter(view: TeamView, me: Agent) -> Values:
    game, sector, certainty, distance, weapon = me.game, 0, 0.0, 0.0, 0
    for sound in range(view.sounds[game]):
        if view.sound_kind[game, sound] == HIT and view.sound_listener[game, sound] == me.mate:
            bearing, least = view.sound_bearing[game, sound], SHOOTER_ANGLE
            sector = math.floor((90.0 - bearing) * SECTORS / 360.0 + 0.5) % SECTORS + 1
            for slot in range(view.sightings[game]):
                x, y = view.sighting_position[game, slot, 0], view.sighting_position[game, slot, 1]
                off = abs(short_turn(math.degrees(math.atan2(y - me.y, x - me.x)) - bearing))
                if off < least:
                    least, certainty, distance = off, IN_OWN_SIGHT, distance_to(me, x, y)
                    weapon = view.sighting_weapon[game, slot] + 1
    return sector, certainty, distance, weapon


@FEATURES.block("", *(f"enemies_{sector + 1}" for sector in range(SECTORS)))
def _enemies(
    out: np.ndarray, at: int, view: TeamView, tables: MapTables, me: Agent, mass: np.ndarray
) -> None:
    """Those expected in each sector, or those sighted there if they are more."""
    for zone, cell in enumerate(tables.zones):
        distance, sector = _polar(me, tables.ground.centers[cell])
        out[at + int(sector) - 1] += mass[zone] * (distance < RADIUS)
    counted = 0  # four bits for each sector
    for slot in range(view.sightings[me.game]):
        distance, sector = _polar(me, view.sighting_position[me.game, slot])
        index = int(sector) - 1
        counted += (distance < RADIUS) << 4 * index
        out[at + index] = max(out[at + index], counted >> 4 * index & 15)


@FEATURES.values("", "shooting")
def _shooting(life: Record) -> bool:
    return life.shooting


_put_features = FEATURES.kernel()
TIME_ALIVE, CERTAINTY, SHOOTER = map(FEATURES.column, ("time_alive", "enemy_certainty", "shooter_sector"))


@pinned
def _fill(out: np.ndarray, view: TeamView, tables: MapTables, trigger: np.ndarray, state: tuple) -> None:
    lives, mass, resources, visited, used_up = state
    for game, mate in np.ndindex(lives.shape):
        life, me, now = lives[game, mate], sense(view, game, mate), view.time[game]
        born, life.alive = view.fresh[game] or not life.alive, view.alive[game, mate]
        if not life.alive:
            continue
        if born:
            life.born, life.x, life.y, life.points = now, me.x, me.y, 0
            visited[game, mate].fill(-math.inf)
        life.shooting = not born and trigger[game, mate] and (me.target >= 0 or life.saw)
        # A view does not say whose kill it was, so it counts for whoever was shooting at somebody.
        life.points += life.shooting and view.deaths[game] > 0 and view.death_cell[game, 0] >= 0
        life.speed = math.hypot(me.x - life.x, me.y - life.y) / tables.step
        life.x, life.y, life.saw = me.x, me.y, me.target >= 0
        for index, there in enumerate(resources):
            if used_up and tables.ground.travel[there, me.cell] < VISIT:
                visited[game, mate, index] = now
        _put_features(out[game, mate], view, tables, me, life, mass[game], resources, visited[game, mate])
