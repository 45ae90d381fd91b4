"""A deathmatch bot's decisions. Thomson and Mitrovic's success values enter at the three marked places."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.bits import bit
from ..._base.compiled import i64, part, pinned
from ..._base.streams import below, uniform
from ...games.deathmatch.game import CARRIES, READY
from ...games.deathmatch.spots import HEALTH, Spots
from ...games.engine.actions import AT_WILL, FIRE, RUN, TURN, WALK, WEAPON, WEAPON_CLASSES, turn_choice
from ...games.engine.combat import MELEE_REACH
from ...games.engine.observation import COMMON
from ...games.engine.points import HALF_FAR
from ...games.engine.state import MELEE
from ...maps.ground import Ground
from ...rounds.types import FULL_HEALTH
from ...senses import TeamView
from ...senses.scene import Record
from ..steering import go_to, look_at, nearest_in_sight

SIGHTED, SOUND = COMMON.column("sightings"), COMMON.column("sound")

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
        ("nerve", "f8"),  # drawn once for each encounter; the bot is bold while its boldness is higher
        ("mode", "i8"),
        ("goal", "i8"),
        ("rival", "i8"),  # the player last met, or -1
    ]
)


class Arena(NamedTuple):
    spots: Spots
    sight: np.ndarray
    posts: np.ndarray  # cells to roam between


class Character(NamedTuple):
    liking: np.ndarray  # (classes,) the logarithm of its own preference
    boldness: float  # log odds
    alertness: float
    step: float
    top: float  # speed
    uses: np.ndarray  # (USES,) whether each draws on the models


@pinned
def fight(
    rows: np.ndarray,
    view: TeamView,
    ground: Ground,
    arena: Arena,
    character: Character,
    success: np.ndarray,
    memory: np.ndarray,
    stream: np.ndarray,
    actions: np.ndarray,
) -> None:
    for game in range(len(rows)):
        for mate in range(rows.shape[1]):
            row, plan, action = rows[game, mate], memory[game, mate], actions[game, mate]
            if view.fresh[game] or not view.alive[game, mate]:
                plan.mode, plan.until = ROAM, 0.0
            if not view.alive[game, mate]:
                plan.rival = view.killed_by[game, mate] if view.killed_by[game, mate] >= 0 else plan.rival
                continue
            enemy = nearest_in_sight(view, game, mate)
            if enemy >= 0:
                if plan.mode in (ROAM, CHASE) or plan.rival != view.sighting_identity[game, enemy]:
                    luck = uniform(stream, game) * 0.999998 + 1e-6
                    plan.mode, plan.nerve = STAND, math.log(luck / (1 - luck))
                plan.rival = view.sighting_identity[game, enemy]
            model = success[game, mate, plan.rival if plan.rival >= 0 else _anyone(success, game, mate)]
            bold = boldness(character, model, view.health[game, mate]) - plan.nerve
            if enemy >= 0:
                speed = _meet(view, game, mate, enemy, ground, arena, plan, bold)
            else:
                speed = _search(row, view, game, mate, ground, arena, character, model, plan, bold, stream)
                # Drawing takes a step, so it is not done under fire.
                action[WEAPON] = 1 + best_weapon(row, character, model, i64(HOLD))
            go_to(action, view, game, mate, ground, plan.goal, speed, character.step, character.top)
            action[FIRE] = AT_WILL * (uniform(stream, game) < character.alertness)
            _watch(action, row, view, game, mate, enemy)


@part
def _anyone(success: np.ndarray, game: int, mate: int) -> int:
    """Before the first encounter, it prepares for the opponent of whom its model says most."""
    best, most = 0, 0.0
    for player in range(success.shape[2]):
        for weapon in range(WEAPON_CLASSES):
            if abs(success[game, mate, player, weapon]) > most:
                best, most = player, abs(success[game, mate, player, weapon])
    return best


@part
def _appeal(character: Character, model: np.ndarray, use: int, weapon: int) -> float:
    """The logarithm of the product of the bot's own preference and the success value."""
    return character.liking[weapon] + character.uses[use] * model[weapon]


@part
def best_weapon(row: np.ndarray, character: Character, model: np.ndarray, use: int) -> int:
    """First use: hold the carried weapon that appeals most."""
    best, most = MELEE, -math.inf
    for weapon in range(WEAPON_CLASSES):
        if row[CARRIES + weapon] and _appeal(character, model, use, weapon) > most:
            best, most = weapon, _appeal(character, model, use, weapon)
    return best


@part
def _best_pickup(
    row: np.ndarray,
    cell: int,
    health: float,
    ground: Ground,
    spots: Spots,
    character: Character,
    model: np.ndarray,
) -> int:
    """Second use: a weapon is worth seeking by how much more it appeals than the best one carried."""
    held = _appeal(character, model, i64(SEEK), best_weapon(row, character, model, i64(SEEK)))
    best, most = -1, WORTH_A_WALK
    for pickup in range(len(spots.cells)):
        kind = spots.kinds[pickup]
        gain = _appeal(character, model, i64(SEEK), kind) - held
        worth = 1.0 - health / FULL_HEALTH if kind == HEALTH else 1.0 - math.exp(min(-gain, 0.0))
        draw = row[READY + pickup] * worth / (ground.travel[spots.cells[pickup], cell] + NEAR)
        if draw > most:
            best, most = spots.cells[pickup], draw
    return best


@part
def boldness(character: Character, model: np.ndarray, health: float) -> float:
    """Third use: the log odds of chasing grow with the product of all success values against the opponent."""
    total = 0.0
    for weapon in range(WEAPON_CLASSES):
        total += model[weapon]
    respect = min(max(total, -MOST_RESPECT), MOST_RESPECT)
    return character.boldness + character.uses[DARE] * respect - HEALTH_WEIGHT * (1.0 - health / FULL_HEALTH)


@part
def _meet(
    view: TeamView, game: int, mate: int, enemy: int, ground: Ground, arena: Arena, plan: Record, bold: float
) -> int:
    """With an opponent in sight: stand and fire, or back away to cover. Returns the speed."""
    cell, there = view.cell[game, mate], view.sighting_cell[game, enemy]
    cover = _cover(ground, arena, cell, there) if bold + STEADINESS < 0 else -1
    if cover >= 0:
        plan.mode, plan.until, plan.goal = FLEE, view.time[game] + FLEE_SECONDS, cover
        return RUN
    plan.mode, plan.goal = STAND, there
    return RUN if view.weapon[game, mate] == MELEE and ground.travel[there, cell] > MELEE_REACH / 2 else 0


@part
def _cover(ground: Ground, arena: Arena, cell: int, there: int) -> int:
    """The nearest cell out of the opponent's sight, or -1: running far under fire is worse than standing."""
    best, least = -1, COVER_WITHIN
    for other in range(len(ground.centers)):
        if ground.travel[other, cell] < least and not arena.sight[there, other >> 6] & bit(other):
            best, least = other, float(ground.travel[other, cell])
    return best


@part
def _search(
    row: np.ndarray,
    view: TeamView,
    game: int,
    mate: int,
    ground: Ground,
    arena: Arena,
    character: Character,
    model: np.ndarray,
    plan: Record,
    bold: float,
    stream: np.ndarray,
) -> int:
    """With nobody in sight: finish a chase or a flight, or else gather, follow a sound, or roam."""
    cell, time = view.cell[game, mate], view.time[game]
    if plan.mode == STAND:
        chases = bold > 0 and view.deaths[game] == 0
        plan.mode, plan.until = (CHASE, time + CHASE_SECONDS) if chases else (ROAM, 0.0)
    if time >= plan.until or cell == plan.goal:
        plan.mode, plan.until = ROAM, time + ROAM_SECONDS
        plan.goal = arena.posts[below(stream, game, len(arena.posts))]
    if plan.mode != ROAM:
        return RUN
    pickup = _best_pickup(row, cell, view.health[game, mate], ground, arena.spots, character, model)
    if pickup >= 0:
        plan.goal = pickup
    elif row[SOUND + 2] > 0 and bold > 0:
        distance = HALF_FAR * row[SOUND + 2] / (1.0 - row[SOUND + 2])
        angle = math.radians(view.yaw[game, mate]) + math.atan2(row[SOUND + 1], row[SOUND])
        x, y = view.position[game, mate, 0], view.position[game, mate, 1]
        plan.goal = _post_near(ground, arena, x + distance * math.cos(angle), y + distance * math.sin(angle))
        return WALK if distance < CREEP_WITHIN else RUN
    return RUN


@part
def _post_near(ground: Ground, arena: Arena, x: float, y: float) -> int:
    best, least = 0, math.inf
    for post in arena.posts:
        square = (ground.centers[post, 0] - x) ** 2 + (ground.centers[post, 1] - y) ** 2
        if square < least:
            best, least = post, square
    return best


@part
def _watch(action: np.ndarray, row: np.ndarray, view: TeamView, game: int, mate: int, enemy: int) -> None:
    """Face the opponent in sight, or else a sound, or else one whom a teammate sees."""
    if enemy >= 0:
        x, y = view.sighting_position[game, enemy, 0], view.sighting_position[game, enemy, 1]
        look_at(action, view, game, mate, x, y)
    elif row[SIGHTED + 2] > 0 or row[SOUND + 2] > 0:
        at = SOUND if row[SOUND + 2] > 0 else SIGHTED
        action[TURN] = turn_choice(math.degrees(math.atan2(row[at + 1], row[at])))
