"""Human limits that hold for every player: a reaction time before turning to an opponent, and aiming error.

With x the features of `terms.aim_terms`, and h = 1 - skill the player's handicap:

    P(notices within 0.5 s) = sigmoid(w_notice . x - SLOWNESS * h)
    log(error + FINEST_AIM) ~ Normal(w_aim . x + CLUMSINESS * h, aim_spread ** 2)

The error is in degrees. Both act on the facing itself, so recorded rounds show them. Each draw uses only what
the player's team has in sight, and the player's own random stream, so that a facing gives no hidden opponent
away.
"""

from __future__ import annotations

import math

import numpy as np

from ..._base.bits import bit
from ..._base.compiled import part
from ..._base.intrinsics import lowest_bit
from ..._base.streams import normal, uniform
from ...maps.sight import in_line
from ...senses.scene import Record, spot_of
from .actions import COSINES, FIRE, HOLD_FIRE, SINES, TURN, TURNS, angle_from
from .state import State, face
from .terms import (
    FINEST_AIM,
    ON_TARGET,
    Arms,
    aim_terms,
    error_before,
    error_now,
    nearest_to_facing,
    within_step,
)

WIDEST_ERROR = 1 / 3  # of the field of view: an error never loses the opponent from sight
# What a handicap of 1 takes from the log odds of noticing, and adds to the log of the error.
SLOWNESS, CLUMSINESS = 2.0, 0.7


@part
def _score(weights: np.ndarray, terms: tuple[float, ...]) -> float:
    score = 0.0
    for term in range(len(terms)):
        score += weights[term] * terms[term]
    return score


@part
def _notice_probability(arms: Arms, terms: tuple[float, ...], gear: Record, rules: Record) -> float:
    return within_step(_score(arms.notice, terms) - SLOWNESS * gear.handicap, rules.step)


@part
def told_of(players: np.ndarray, game: int, index: int, arms: Arms) -> np.uint64:
    """Return the bit set of opponents whom only teammates see, and to whom the player has a line of sight."""
    player, reported, told = players[game, index], np.uint64(0), np.uint64(0)
    for mate in range(players.shape[1]):
        if players[game, mate].side == player.side:
            reported |= players[game, mate].sees
    reported &= ~player.sees
    while reported:
        other = lowest_bit(reported)
        reported &= ~bit(other)
        if in_line(arms.sight, spot_of(player), spot_of(players[game, other])):
            told |= bit(other)
    return told


@part
def notice(state: State, game: int, actions: np.ndarray, arms: Arms, rules: Record) -> None:
    """Before anybody moves, cancel each turn towards a known opponent whom the player fails to notice."""
    players = state.scene.players
    for index in range(state.gear.shape[1]):
        player, gear = players[game, index], state.gear[game, index]
        if not player.alive or player.blind:
            continue
        gear.told = told_of(players, game, index, arms)
        if not gear.saw | gear.told:
            continue
        yaw = int(player.yaw + TURNS[actions[game, index, TURN]]) % 360
        other, wanted = nearest_to_facing(
            players, game, index, gear.saw | gear.told, COSINES[yaw], SINES[yaw]
        )
        angle = error_now(player, players[game, other])
        if angle > ON_TARGET and wanted <= min(angle, rules.field_of_view / 2):
            terms = aim_terms(state, game, index, other, arms, angle)
            if uniform(state.aim_stream[game], index) < _notice_probability(arms, terms, gear, rules):
                gear.noticed = other
            else:
                gear.stalled = True


@part
def take_aim(state: State, game: int, actions: np.ndarray, arms: Arms, rules: Record) -> bool:
    """After the moves, apply aiming error to whoever sees an opponent. Returns whether any facing changed."""
    changed = False
    for index in range(state.gear.shape[1]):
        player, gear = state.scene.players[game, index], state.gear[game, index]
        if player.sees & ~gear.logged_aim:
            fires = actions[game, index, FIRE] != HOLD_FIRE and not gear.busy
            if fires or gear.turned != 0 or player.speed > 0:
                changed |= _settle(state, game, index, fires, arms, rules)
    return changed


@part
def _settle(state: State, game: int, index: int, fires: bool, arms: Arms, rules: Record) -> bool:
    """Draw a player's aiming error, and turn them to it. Returns whether their facing changed.

    A facing that is more accurate than the drawn error is pushed out to it. A less accurate one is pulled in
    only if the player fires at an opponent whom they have noticed, and is not turning away.
    """
    players, aim_stream = state.scene.players, state.aim_stream[game]
    player, gear = players[game, index], state.gear[game, index]
    among = player.sees & ~gear.logged_aim
    other, error = nearest_to_facing(players, game, index, among, player.facing_x, player.facing_y)
    target, known = players[game, other], (gear.saw | gear.told) & bit(other) != 0
    angle = error_before(player, gear, target, state.gear[game, other], rules.step * known)
    terms = aim_terms(state, game, index, other, arms, angle)
    noticed = angle <= ON_TARGET or gear.noticed == other
    if not (known or noticed):
        noticed = uniform(aim_stream, index) < _notice_probability(arms, terms, gear, rules)
    log_mean = _score(arms.aim, terms) + CLUMSINESS * gear.handicap
    drawn = math.exp(log_mean + arms.aim_spread * normal(aim_stream, index)) - FINEST_AIM
    drawn = min(max(drawn, 0.0), WIDEST_ERROR * rules.field_of_view)
    unturned = error_before(player, gear, target, state.gear[game, other], 0.0)
    turns_away = error > max(unturned + 0.5, ON_TARGET)
    if error >= drawn and (turns_away or not (fires and noticed)):
        return False
    offset = angle_from(player.facing_x, player.facing_y, target.x - player.x, target.y - player.y)
    turn = math.floor(offset - math.copysign(drawn, offset) + 0.5)
    face(player, int(player.yaw) + turn)
    gear.turned = (gear.turned + turn + 180.0) % 360.0 - 180.0
    return turn != 0
