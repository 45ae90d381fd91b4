"""People's limits, which hold for every player: time to notice an opponent and turn, and aiming error.

They act on the facing itself, so recorded rounds show them. Each decision uses only what the player's team
has in sight, and the player's own random stream, so that a facing gives no hidden opponent away.
"""

from __future__ import annotations

import math

import numpy as np

from ..._base.bits import bit
from ..._base.compiled import part
from ..._base.intrinsics import lowest_bit
from ..._base.streams import normal, uniform
from ...senses.scene import Record
from .actions import COSINES, FIRE, HOLD_FIRE, SINES, TURN, TURNS, angle_from
from .state import State, face
from .terms import (
    FINEST_AIM,
    ON_TARGET,
    Arms,
    aim_terms,
    error_before,
    error_now,
    in_line,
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
def _notices(arms: Arms, terms: tuple[float, ...], gear: Record, rules: Record) -> float:
    return within_step(_score(arms.notice, terms) - SLOWNESS * gear.handicap, rules.step)


@part
def told_of(players: np.ndarray, game: int, index: int, arms: Arms) -> np.uint64:
    """The opponents in line with a player whom only teammates have in sight."""
    player, reported, told = players[game, index], np.uint64(0), np.uint64(0)
    for mate in range(players.shape[1]):
        if players[game, mate].side == player.side:
            reported |= players[game, mate].sees
    reported &= ~player.sees
    while reported:
        other = lowest_bit(reported)
        reported &= ~bit(other)
        if in_line(arms, player.cell, players[game, other].cell):
            told |= bit(other)
    return told


@part
def notice(state: State, game: int, actions: np.ndarray, arms: Arms, rules: Record) -> None:
    """Before anybody moves: a turn towards a known opponent stalls until the player has noticed them."""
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
            if uniform(state.aim_stream[game], index) < _notices(arms, terms, gear, rules):
                gear.noticed = other
            else:
                gear.stalled = True


@part
def take_aim(state: State, game: int, actions: np.ndarray, arms: Arms, rules: Record) -> bool:
    """After the moves: settle each facing beside the nearest opponent in sight. Says if any changed."""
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
    """Nobody ends nearer than their error. Whoever fires at an opponent they have noticed ends just there."""
    players, aim_stream = state.scene.players, state.aim_stream[game]
    player, gear = players[game, index], state.gear[game, index]
    among = player.sees & ~gear.logged_aim
    other, error = nearest_to_facing(players, game, index, among, player.facing_x, player.facing_y)
    target, known = players[game, other], (gear.saw | gear.told) & bit(other) != 0
    angle = error_before(player, gear, target, state.gear[game, other], rules.step * known)
    terms = aim_terms(state, game, index, other, arms, angle)
    noticed = angle <= ON_TARGET or gear.noticed == other
    if not (known or noticed):
        noticed = uniform(aim_stream, index) < _notices(arms, terms, gear, rules)
    usual = _score(arms.aim, terms) + CLUMSINESS * gear.handicap
    drawn = math.exp(usual + arms.aim_spread * normal(aim_stream, index)) - FINEST_AIM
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
