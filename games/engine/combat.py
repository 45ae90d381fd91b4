"""Fire. A shot needs sight of its target at the step's start or end, and hits by the duel model."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.bits import bit
from ..._base.compiled import i64, part
from ..._base.intrinsics import lowest_bit
from ..._base.streams import normal, uniform
from ...rounds.types import FULL_HEALTH
from ...senses.scene import Record
from .actions import FIRE, HOLD_FIRE, SPRAY
from .physics import GUNS, Physics
from .state import DAMAGE_DEALT, DAMAGE_TAKEN, DEATHS, KILLS, MELEE, PISTOL, State

FITTED_STEP = 0.5  # the span that the duel model's chance of a hit refers to
USUAL_DISTANCE, LEAST_DISTANCE, USUAL_SPEED = 800.0, 100.0, 250.0
MELEE_REACH, MELEE_CHANCE, MELEE_DAMAGE = 96.0, 0.6, 55.0
Features = tuple[float, float, float, float, float, float, float]


class Arms(NamedTuple):
    """`Physics` as arrays."""

    speeds: np.ndarray
    hit: np.ndarray
    damage: np.ndarray
    damage_spread: np.ndarray
    noise: np.ndarray


def make_arms(physics: Physics) -> Arms:
    speeds = np.array(physics.speeds, np.float32)
    return Arms(
        speeds,
        physics.hit.as_array(),
        physics.damage.as_array(),
        np.array(physics.damage_spread),
        physics.noise.as_array(),
    )


@part
def _range(shooter: Record, target: Record) -> float:
    return math.sqrt((target.x - shooter.x) ** 2 + (target.y - shooter.y) ** 2 + (target.z - shooter.z) ** 2)


@part
def _aim_error(shooter: Record, gear: Record, target: Record) -> float:
    """The angle from where the shooter aimed when the step began to the target, in right angles."""
    dx, dy = target.x - shooter.x, target.y - shooter.y
    return abs(math.atan2(dy * gear.aim_x - dx * gear.aim_y, dx * gear.aim_x + dy * gear.aim_y)) / (
        math.pi / 2
    )


@part
def choose_target(players: np.ndarray, gears: np.ndarray, game: int, index: int) -> int:
    """The opponent in sight who is nearest to the crosshair, or -1."""
    shooter, gear = players[game, index], gears[game, index]
    candidates, best, least = shooter.sees | gear.saw, -1, math.inf
    while candidates:
        other = lowest_bit(candidates)
        candidates &= ~bit(other)
        error = _aim_error(shooter, gear, players[game, other])
        if error < least:
            best, least = other, error
    return best


@part
def duel_features(players: np.ndarray, gears: np.ndarray, game: int, index: int, other: int) -> Features:
    """The terms of `DuelWeights` from `distance` on, for player `index` shooting at `other`."""
    shooter, target = players[game, index], players[game, other]
    ready = gears[game, index].saw & bit(other) != 0
    watched = gears[game, other].saw & bit(index) != 0
    return (
        range_term(_range(shooter, target)),
        min(shooter.speed / USUAL_SPEED, 1.0),
        min(gears[game, other].old_speed / USUAL_SPEED, 1.0),
        1.0 * ready,
        1.0 * (ready and not watched),
        1.0 * (watched and not ready),
        aim_term(_aim_error(shooter, gears[game, index], target)),
    )


@part
def range_term(distance: float) -> float:
    return math.log(max(distance, LEAST_DISTANCE) / USUAL_DISTANCE)


@part
def aim_term(right_angles: float) -> float:
    return math.sqrt(min(abs(right_angles), 1.0))


@part
def _score(weights: np.ndarray, gun: int, features: Features) -> float:
    score = weights[gun] + weights[GUNS + gun] * features[0]
    for term in range(1, len(features)):
        score += weights[2 * GUNS + term - 1] * features[term]
    return score


@part
def _chance(log_odds: float) -> float:
    return 1.0 / (1.0 + math.exp(-log_odds))


@part
def expected_damage(arms: Arms, gun: int, features: Features) -> float:
    """Roughly, in a half second: the chance of a hit times its median damage."""
    return _chance(_score(arms.hit, gun, features)) * min(
        math.exp(_score(arms.damage, gun, features)), FULL_HEALTH
    )


@part
def resolve_fire(state: State, game: int, actions: np.ndarray, arms: Arms, step: float) -> None:
    """Every shot is aimed first; hits then land in random order, and the dead's later ones are void."""
    pending = np.uint64(0)
    for index in range(state.gear.shape[1]):
        player, gear = state.scene.players[game, index], state.gear[game, index]
        fire = actions[game, index, FIRE] * (not (gear.busy | gear.drawing))
        player.fired = (fire == SPRAY) & player.alive & (player.weapon != MELEE)
        if player.sees | gear.saw and fire != HOLD_FIRE:
            _shoot(state, game, index, arms, step)
            if gear.damage > 0:
                pending |= bit(index)
    while pending:
        first = lowest_bit(pending)
        for index in range(first + 1, state.gear.shape[1]):
            if pending & bit(index) and state.gear[game, index].moment < state.gear[game, first].moment:
                first = index
        pending &= ~bit(first)
        _land(state, game, first)


@part
def _shoot(state: State, game: int, index: int, arms: Arms, step: float) -> None:
    players = state.scene.players
    shooter, gear = players[game, index], state.gear[game, index]
    other = choose_target(players, state.gear, game, index)
    if shooter.weapon == MELEE:
        chance = MELEE_CHANCE if _range(shooter, players[game, other]) <= MELEE_REACH else 0.0
        damage = MELEE_DAMAGE
    else:
        gun, features = shooter.weapon - PISTOL, duel_features(players, state.gear, game, index, other)
        chance = _chance(_score(arms.hit, gun, features))
        damage = math.exp(
            _score(arms.damage, gun, features) + arms.damage_spread[gun] * normal(state.luck, game)
        )
        # People hold their fire in many of the steps in which they do not hit.
        shooter.fired |= uniform(state.luck, game) < _chance(_score(arms.noise, gun, features))
    if uniform(state.luck, game) >= (1.0 - chance) ** (step / FITTED_STEP):
        gear.target, gear.damage, gear.moment = other, math.ceil(damage), uniform(state.luck, game)
        shooter.fired = shooter.weapon != MELEE


@part
def _land(state: State, game: int, index: int) -> None:
    shooter, gear = state.scene.players[game, index], state.gear[game, index]
    victim = state.scene.players[game, gear.target]
    if not (shooter.alive and victim.alive):
        gear.target, gear.damage = -1, 0.0
        return
    gear.damage = min(gear.damage, victim.health)
    victim.hit_by, victim.hit_with = index, shooter.weapon
    state.tally[game, index, DAMAGE_DEALT] += gear.damage
    hurt(state, game, i64(gear.target), gear.damage)
    state.tally[game, index, KILLS] += not victim.alive


@part
def hurt(state: State, game: int, index: int, damage: float) -> None:
    """Take health from a living player. The dead neither see nor are seen."""
    victim = state.scene.players[game, index]
    state.tally[game, index, DAMAGE_TAKEN] += min(damage, victim.health)
    victim.health = max(victim.health - damage, 0.0)
    if victim.health == 0:
        victim.alive, victim.died, victim.blind = False, True, False
        victim.sees, victim.speed = 0, 0.0
        state.tally[game, index, DEATHS] += 1
        for other in range(state.gear.shape[1]):
            state.scene.players[game, other].sees &= ~bit(index)
