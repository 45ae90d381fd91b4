"""A deathmatch bot's decisions. Thomson and Mitrovic's success values enter at the three marked places."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.bits import has_bit
from ..._base.compiled import i64, part, pinned
from ..._base.streams import below, uniform
from ...games.deathmatch.game import CARRIES, READY
from ...games.deathmatch.spots import HEALTH, Spots
from ...games.engine.actions import AT_WILL, FIRE, RUN, TURN, WALK, WEAPON, WEAPON_CLASSES, turn_choice
from ...games.engine.combat import MELEE_REACH
from ...games.engine.map_tables import MapTables
from ...games.engine.points import distance_of
from ...games.engine.reading import DISTANCE, SIGHTING, SOUND, angle_of
from ...games.engine.state import MELEE
from ...rounds.types import FULL_HEALTH
from ...senses import TeamView
from ..perception.sensed import Agent, sense
from ..steering import face_target, go_to

ROAM, STAND, FLEE, CHASE = range(4)
USES = ("hold", "seek", "chase")
HOLD, SEEK, DARE = range(len(USES))
STEADINESS = 2.0  # log odds by which standing is likelier than chasing
MOST_RESPECT = 2.0  # log odds that a model may add or take, so that no choice becomes certain
HEALTH_WEIGHT = 3.0  # log odds lost between full health and none
FLEE_SECONDS, CHASE_SECONDS, ROAM_SECONDS = 3.0, 4.0, 20.0
NEAR, WORTH_A_WALK = 500.0, 1 / 12_000  # a pick-up draws by its worth / (distance + NEAR)
COVER_WITHIN = 100.0  # less than a step
CREEP_WITHIN = 600.0  # of an opponent who is heard

MEMORY = np.dtype(
    [
        ("until", "f8"),  # when the present mode or goal lapses
        ("threshold", "f8"),  # logistic noise, drawn for each encounter, which its boldness has to pass
        ("mode", "i8"),
        ("goal", "i8"),
        ("rival", "i8"),  # the player last met, or -1
    ]
)


class Fighters(NamedTuple):
    """One side of a batch, and its character."""

    sensed: TeamView
    tables: MapTables
    spots: Spots
    preferences: np.ndarray  # (classes,) the logarithm of its own, for each weapon
    boldness: float  # log odds
    alertness: float
    uses: np.ndarray  # (USES,) whether each draws on the models
    success: np.ndarray  # (games, team, players, classes) the logarithms of success values; 0 without models
    memory: np.ndarray  # (games, team) MEMORY
    stream: np.ndarray


@pinned
def fight(rows: np.ndarray, actions: np.ndarray, team: Fighters) -> None:
    for game in range(len(rows)):
        for mate in range(rows.shape[1]):
            _play(actions[game, mate], rows[game, mate], sense(team.sensed, game, mate), team)


@part
def _play(action: np.ndarray, row: np.ndarray, me: Agent, team: Fighters) -> None:
    view, game, mate, plan = team.sensed, me.game, me.mate, team.memory[me.game, me.mate]
    if view.fresh[game] or not view.alive[game, mate]:
        plan.mode, plan.until = ROAM, 0.0
    if not view.alive[game, mate]:
        plan.rival = view.killed_by[game, mate] if view.killed_by[game, mate] >= 0 else plan.rival
        return
    if me.target >= 0:
        if plan.mode in (ROAM, CHASE) or plan.rival != view.sighting_identity[game, me.target]:
            draw = uniform(team.stream, game) * 0.999998 + 1e-6
            plan.mode, plan.threshold = STAND, math.log(draw / (1 - draw))
        plan.rival = view.sighting_identity[game, me.target]
    models = team.success[game, mate]
    model = models[plan.rival if plan.rival >= 0 else _best_known(models)]
    bold = boldness(team, model, view.health[game, mate]) - plan.threshold
    speed = _meet(me, team, bold) if me.target >= 0 else _search(row, me, team, model, bold)
    go_to(action, me, team.tables, plan.goal, speed)
    action[FIRE] = AT_WILL * (uniform(team.stream, game) < team.alertness)
    if me.target >= 0:
        face_target(action, me)
        return
    action[WEAPON] = 1 + best_weapon(row, team, model, i64(HOLD))  # not under fire: a draw takes a step
    if row[SIGHTING + DISTANCE] > 0 or row[SOUND + DISTANCE] > 0:
        action[TURN] = turn_choice(angle_of(row, SOUND if row[SOUND + DISTANCE] > 0 else SIGHTING))


@part
def _best_known(models: np.ndarray) -> int:
    """Before the first encounter, it prepares for the opponent of whom its model says most."""
    best, most = 0, 0.0
    for player, model in enumerate(models):
        for success in model:
            if abs(success) > most:
                best, most = player, abs(success)
    return best


@part
def _appeal(team: Fighters, model: np.ndarray, use: int, weapon: int) -> float:
    """The logarithm of the product of the bot's own preference and the success value."""
    return team.preferences[weapon] + team.uses[use] * model[weapon]


@part
def best_weapon(row: np.ndarray, team: Fighters, model: np.ndarray, use: int) -> int:
    """First use: hold the carried weapon that appeals most."""
    best, most = MELEE, -math.inf
    for weapon in range(WEAPON_CLASSES):
        if row[CARRIES + weapon] and _appeal(team, model, use, weapon) > most:
            best, most = weapon, _appeal(team, model, use, weapon)
    return best


@part
def _best_pickup(row: np.ndarray, me: Agent, team: Fighters, model: np.ndarray) -> int:
    """Second use: a weapon is worth seeking by how much more it appeals than the best one carried."""
    held = _appeal(team, model, i64(SEEK), best_weapon(row, team, model, i64(SEEK)))
    best, most, hurt = -1, WORTH_A_WALK, 1.0 - team.sensed.health[me.game, me.mate] / FULL_HEALTH
    for pickup, cell in enumerate(team.spots.cells):
        kind = team.spots.kinds[pickup]
        gain = _appeal(team, model, i64(SEEK), kind) - held
        worth = hurt if kind == HEALTH else 1.0 - math.exp(min(-gain, 0.0))
        draw = row[READY + pickup] * worth / (team.tables.ground.travel[cell, me.cell] + NEAR)
        if draw > most:
            best, most = cell, draw
    return best


@part
def boldness(team: Fighters, model: np.ndarray, health: float) -> float:
    """Third use: the log odds of chasing grow with the product of all success values against the opponent."""
    respect = min(max(model.sum(), -MOST_RESPECT), MOST_RESPECT)
    return team.boldness + team.uses[DARE] * respect - HEALTH_WEIGHT * (1.0 - health / FULL_HEALTH)


@part
def _meet(me: Agent, team: Fighters, bold: float) -> int:
    """With an opponent in sight: stand and fire, or back away to cover that is near. Returns the speed."""
    view, plan, travel = team.sensed, team.memory[me.game, me.mate], team.tables.ground.travel
    there, cover, least = view.sighting_cell[me.game, me.target], -1, COVER_WITHIN
    for cell in range(len(travel) if bold + STEADINESS < 0 else 0):
        if travel[cell, me.cell] < least and not has_bit(team.tables.sight.table[there], cell):
            cover, least = cell, float(travel[cell, me.cell])
    if cover >= 0:
        plan.mode, plan.until, plan.goal = FLEE, view.time[me.game] + FLEE_SECONDS, cover
        return RUN
    plan.mode, plan.goal = STAND, there
    return RUN if view.weapon[me.game, me.mate] == MELEE and travel[there, me.cell] > MELEE_REACH / 2 else 0


@part
def _search(row: np.ndarray, me: Agent, team: Fighters, model: np.ndarray, bold: float) -> int:
    """With nobody in sight: finish a chase or a flight, or else gather, follow a sound, or roam."""
    plan, time, posts = team.memory[me.game, me.mate], team.sensed.time[me.game], team.tables.zones
    if plan.mode == STAND:
        chases = bold > 0 and team.sensed.deaths[me.game] == 0
        plan.mode, plan.until = (CHASE, time + CHASE_SECONDS) if chases else (ROAM, 0.0)
    if time >= plan.until or me.cell == plan.goal:
        plan.mode, plan.until = ROAM, time + ROAM_SECONDS
        plan.goal = posts[below(team.stream, me.game, len(posts))]
    if plan.mode != ROAM:
        return RUN
    pickup = _best_pickup(row, me, team, model)
    if pickup >= 0:
        plan.goal = pickup
    elif row[SOUND + DISTANCE] > 0 and bold > 0:
        distance, angle = distance_of(row[SOUND + DISTANCE]), math.radians(me.yaw + angle_of(row, SOUND))
        x, y, least = me.x + distance * math.cos(angle), me.y + distance * math.sin(angle), math.inf
        for post in posts:
            point = team.tables.ground.centers[post]
            square = (point[0] - x) ** 2 + (point[1] - y) ** 2
            if square < least:
                plan.goal, least = post, square
        return WALK if distance < CREEP_WITHIN else RUN
    return RUN
