"""Gunfire, by the duel model. Each opponent in sight at the step's start or end may be hit.

For a shooter and one target, with x the features of `terms.duel_terms` and the weights of `Physics`:

    P(hit within 0.5 s) = sigmoid(w_hit . x)
    log(damage) ~ Normal(w_damage . x, damage_spread[gun] ** 2)
    P(audible shot without a hit) = sigmoid(w_noise . x)
"""

from __future__ import annotations

import math

import numpy as np

from ..._base.bits import bit
from ..._base.compiled import i64, part
from ..._base.intrinsics import lowest_bit
from ..._base.streams import normal, uniform
from ...maps.sight import in_line
from ...rounds.types import FULL_HEALTH
from ...senses.scene import Record, spot_of
from .actions import FIRE, HOLD_FIRE, SPRAY
from .bodies import BODY_HEIGHT
from .physics import GUNS
from .state import DAMAGE_DEALT, DAMAGE_TAKEN, DEATHS, HITS, KILLS, MELEE, PISTOL, State
from .terms import (
    FITTED_STEP,
    HALF_BODY,
    ON_TARGET,
    Arms,
    distance_between,
    duel_terms,
    error_now,
    logistic,
    nearest_to_facing,
    within_step,
)

MELEE_REACH, MELEE_PROBABILITY, MELEE_DAMAGE = 96.0, 0.6, 55.0
MOST_DAMAGE = 1e6


@part
def _score(weights: np.ndarray, gun: int, terms: tuple[float, ...]) -> float:
    """Return w . x for `DuelWeights.as_array()`, whose intercept and distance weight depend on the gun."""
    score = weights[gun] + weights[GUNS + gun] * terms[0]
    for term in range(1, len(terms)):
        score += weights[2 * GUNS + term - 1] * terms[term]
    return score


@part
def expected_damage(arms: Arms, gun: int, terms: tuple[float, ...]) -> float:
    """Estimate the damage in half a second, as the probability of a hit times its median damage.

    `terms` may be `leading_terms` alone; the rest count as 0.
    """
    return logistic(_score(arms.hit, gun, terms)) * min(
        math.exp(_score(arms.damage, gun, terms)), FULL_HEALTH
    )


@part
def in_the_way(players: np.ndarray, game: int, index: int, arms: Arms) -> np.uint64:
    """Return the bit set of opponents whom blind fire could hit: in line of sight, near the crosshair."""
    shooter, found = players[game, index], np.uint64(0)
    for other in range(players.shape[1]):
        target = players[game, other]
        if (
            target.side != shooter.side
            and target.alive
            and error_now(shooter, target) <= ON_TARGET
            and in_line(arms.sight, spot_of(shooter), spot_of(target))
        ):
            found |= bit(other)
    return found


@part
def unscreened(players: np.ndarray, game: int, index: int, targets: np.uint64) -> np.uint64:
    """Return those of the bit set `targets` with no teammate of the shooter in the line of fire."""
    shooter, left = players[game, index], targets
    while left:
        other = lowest_bit(left)
        left &= ~bit(other)
        target = players[game, other]
        dx, dy, dz = target.x - shooter.x, target.y - shooter.y, target.z - shooter.z
        for mate in players[game]:
            x, y = mate.x - shooter.x, mate.y - shooter.y
            along = (x * dx + y * dy) / (dx * dx + dy * dy + 1e-6)
            if mate.alive and mate.side == shooter.side and 0 < along < 1:
                level = abs(mate.z - shooter.z - along * dz - BODY_HEIGHT / 2) < BODY_HEIGHT * 0.75
                if level and (x - along * dx) ** 2 + (y - along * dy) ** 2 < HALF_BODY**2:
                    targets &= ~bit(other)
    return targets


@part
def resolve_fire(state: State, game: int, actions: np.ndarray, arms: Arms, step: float) -> None:
    """Draw every player's hits, and then apply them in random order. A death voids later hits."""
    pending = np.uint64(0)
    for index in range(state.gear.shape[1]):
        player, gear = state.scene.players[game, index], state.gear[game, index]
        fire = actions[game, index, FIRE] * (not (gear.busy | gear.drawing))
        player.fired = (fire == SPRAY) & player.alive & (player.weapon != MELEE)
        targets = player.sees | gear.saw
        if player.fired and not targets:
            targets = in_the_way(state.scene.players, game, index, arms)
        targets = unscreened(state.scene.players, game, index, targets)
        if targets and fire != HOLD_FIRE:
            if player.weapon == MELEE:
                _stab(state, game, index, targets, step)
            else:
                _shoot(state, game, index, targets, arms, step)
            if gear.target[0] >= 0:
                pending |= bit(index)
        gear.since_shot *= not player.fired
    while pending:
        shooter, hit = _earliest(state, game, pending)
        if hit < 0:
            break
        _land(state, game, shooter, hit)


@part
def _earliest(state: State, game: int, shooters: np.uint64) -> tuple[int, int]:
    """Return the shooter whose hit lands next and the index of that hit, or (-1, -1)."""
    first, soonest = (-1, -1), math.inf
    while shooters:
        index = lowest_bit(shooters)
        shooters &= ~bit(index)
        gear = state.gear[game, index]
        for hit in range(HITS):
            if gear.target[hit] >= 0 and gear.moment[hit] < soonest:
                first, soonest = (i64(index), hit), gear.moment[hit]
    return first


@part
def _add_hit(gear: Record, target: int, damage: float, moment: float) -> None:
    """Queue a hit at `moment`, a fraction of the step. Only a shooter's earliest two are kept."""
    hit = 1
    if gear.target[0] < 0 or moment < gear.moment[0]:
        gear.target[1], gear.damage[1], gear.moment[1] = gear.target[0], gear.damage[0], gear.moment[0]
        hit = 0
    if hit == 0 or gear.target[1] < 0 or moment < gear.moment[1]:
        gear.target[hit], gear.damage[hit], gear.moment[hit] = target, damage, moment


@part
def _stab(state: State, game: int, index: int, targets: np.uint64, step: float) -> None:
    players = state.scene.players
    player, gear = players[game, index], state.gear[game, index]
    other = nearest_to_facing(players, game, index, targets, player.facing_x, player.facing_y)[0]
    near = distance_between(player, players[game, other]) <= MELEE_REACH
    if near and uniform(state.play_stream, game) >= (1.0 - MELEE_PROBABILITY) ** (step / FITTED_STEP):
        _add_hit(gear, other, MELEE_DAMAGE, uniform(state.play_stream, game))


@part
def _shoot(state: State, game: int, index: int, targets: np.uint64, arms: Arms, step: float) -> None:
    """Draw a hit on each of `targets` independently, which makes a crowd easier to hit."""
    players = state.scene.players
    shooter, gear = players[game, index], state.gear[game, index]
    gun, handicap = shooter.weapon - PISTOL, 0.0 if shooter.sees | gear.saw else arms.unsighted
    aimed_at = nearest_to_facing(players, game, index, targets, shooter.facing_x, shooter.facing_y)[0]
    while targets:
        other = lowest_bit(targets)
        targets &= ~bit(other)
        terms = duel_terms(state, game, index, other, arms, step)
        if other == aimed_at:  # people hold their fire in many of the steps in which they do not hit
            shooter.fired |= uniform(state.play_stream, game) < logistic(_score(arms.noise, gun, terms))
        probability, damage = within_step(_score(arms.hit, gun, terms) + handicap, step), 0.0
        log_mean, spread = _score(arms.damage, gun, terms), arms.damage_spread[gun]
        if uniform(state.play_stream, game) < probability:
            damage, shooter.fired = (
                min(math.exp(log_mean + spread * normal(state.play_stream, game)), MOST_DAMAGE),
                True,
            )
            _add_hit(gear, other, math.ceil(damage), uniform(state.play_stream, game))
        _note_control_variates(
            state.control_variates[game],
            index,
            other,
            players[game, other].health,
            damage,
            probability,
            log_mean,
            spread,
        )


@part
def _note_control_variates(
    control_variates: np.ndarray,
    index: int,
    other: int,
    health: float,
    damage: float,
    probability: float,
    log_mean: float,
    spread: float,
) -> None:
    """Add a shot's outcome minus its expectation to the control variates of shooter and target.

    With p the probability of a hit, H the target's health, log(damage) ~ Normal(m, s ** 2), z = (log(H) - m)
    / s, and Phi the normal CDF:

        E[kill] = p * Phi(-z)
        E[min(damage, H)] = p * (exp(m + s ** 2 / 2) * Phi(z - s) + H * Phi(-z))

    The four columns are those of CONTROL_VARIATES.
    """
    spread = max(spread, 1e-6)
    lethal_z = (math.log(max(health, 1e-6)) - log_mean) / spread
    kills = math.erfc(lethal_z / math.sqrt(2.0)) / 2
    wounds = math.exp(log_mean + spread**2 / 2) * math.erfc((spread - lethal_z) / math.sqrt(2.0)) / 2
    hurt, killed = (
        min(damage, health) - probability * (wounds + kills * health),
        (damage >= health) - probability * kills,
    )
    control_variates[index, 0] += hurt
    control_variates[other, 1] += hurt
    control_variates[index, 2] += killed
    control_variates[other, 3] += killed


@part
def _land(state: State, game: int, index: int, hit: int) -> None:
    """Apply one queued hit, unless the shooter or the victim has died earlier in the step."""
    shooter, gear = state.scene.players[game, index], state.gear[game, index]
    other, gear.moment[hit] = i64(gear.target[hit]), math.inf
    victim = state.scene.players[game, other]
    if not (shooter.alive and victim.alive):
        gear.target[hit] = -1
        return
    gear.damage[hit] = min(gear.damage[hit], victim.health)
    victim.hit_by, victim.hit_with = index, shooter.weapon
    gear.last_victim, gear.since_hit, state.gear[game, other].since_hurt = other, 0.0, 0.0
    state.tally[game, index, DAMAGE_DEALT] += gear.damage[hit]
    hurt(state, game, other, gear.damage[hit])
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
