"""The features ("terms") of the duel and aiming models, shared by the game and by the fitting to logs."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.bits import bit
from ..._base.compiled import part
from ..._base.intrinsics import lowest_bit
from ...maps import GameMap
from ...maps.sight import Sight, share_shown
from ...senses.scene import Record, spot_of
from .actions import angle_from
from .physics import Physics
from .state import SMG, SNIPER, State

FITTED_STEP = 0.5  # seconds: the span that the models' probabilities refer to
JUST_NOW = FITTED_STEP + 1e-3
USUAL_DISTANCE, LEAST_DISTANCE, USUAL_SPEED = 800.0, 100.0, 250.0
HALF_BODY = 16.0  # world units
ON_TARGET = 10.0  # degrees: a player whose crosshair is this near has turned to the opponent
LONG_STAND_OFF = 4.0  # seconds; logs have too few longer ones to tell them apart
FINEST_AIM = 0.2  # degrees: added to an angle before its logarithm is taken


class Arms(NamedTuple):
    """`Physics` as arrays for kernels, with the map's tables that the features need."""

    speeds: np.ndarray
    hit: np.ndarray
    damage: np.ndarray
    damage_spread: np.ndarray
    noise: np.ndarray
    unsighted: float
    notice: np.ndarray
    aim: np.ndarray
    aim_spread: float
    blast_damage: float
    blast_radius: float
    fire_damage: float
    fire_radius: float
    sight: Sight


def make_arms(game_map: GameMap, physics: Physics) -> Arms:
    return Arms(
        np.array(physics.speeds, np.float32),
        physics.hit.as_array(),
        physics.damage.as_array(),
        np.array(physics.damage_spread),
        physics.noise.as_array(),
        physics.unsighted,
        physics.notice.as_array(),
        physics.aim.as_array(),
        physics.aim_spread,
        physics.blast_damage,
        physics.blast_radius,
        physics.fire_damage,
        physics.fire_radius,
        game_map.lines,
    )


@part
def logistic(log_odds: float) -> float:
    return 1.0 / (1.0 + math.exp(-log_odds))


@part
def within_step(log_odds: float, step: float) -> float:
    """Return an event's probability in `step` seconds: 1 - (1 - sigmoid(log_odds)) ** (step / 0.5)."""
    probability = logistic(log_odds)
    return probability if step == FITTED_STEP else 1.0 - (1.0 - probability) ** (step / FITTED_STEP)


@part
def distance_between(player: Record, other: Record) -> float:
    return math.sqrt((other.x - player.x) ** 2 + (other.y - player.y) ** 2 + (other.z - player.z) ** 2)


@part
def error_now(player: Record, other: Record) -> float:
    """Return the degrees between a player's facing and an opponent."""
    return abs(angle_from(player.facing_x, player.facing_y, other.x - player.x, other.y - player.y))


@part
def error_before(player: Record, gear: Record, other: Record, theirs: Record, step: float) -> float:
    """Return `error_now` for the facing that the step began with, and positions `step` seconds ago."""
    dx = other.x - player.x - (theirs.velocity_x - gear.velocity_x) * step
    dy = other.y - player.y - (theirs.velocity_y - gear.velocity_y) * step
    return abs(angle_from(gear.aim_x, gear.aim_y, dx, dy))


@part
def nearest_to_facing(
    players: np.ndarray, game: int, index: int, among: np.uint64, facing_x: float, facing_y: float
) -> tuple[int, float]:
    """Return the player of the bit set `among` nearest to a facing, or -1, and the angle in degrees."""
    player, best, least = players[game, index], -1, math.inf
    while among:
        other = lowest_bit(among)
        among &= ~bit(other)
        dx, dy = players[game, other].x - player.x, players[game, other].y - player.y
        error = abs(angle_from(facing_x, facing_y, dx, dy))
        if error < least:
            best, least = other, error
    return best, least


@part
def cover_of(state: State, game: int, arms: Arms, hider: int, viewer: int) -> float:
    """Return the share of the body of player `hider` that walls keep from `viewer`."""
    eye, body = spot_of(state.scene.players[game, viewer]), spot_of(state.scene.players[game, hider])
    known, moved = state.covers[game, viewer, hider], False
    for axis, value in enumerate(eye[:3] + body[:3]):
        moved, known.feet[axis] = moved or known.feet[axis] != value, value
    if moved:
        known.hidden = 1.0 - share_shown(arms.sight, eye, body)
    return np.float64(known.hidden)


@part
def range_term(distance: float) -> float:
    return math.log(max(distance, LEAST_DISTANCE) / USUAL_DISTANCE)


@part
def aim_term(right_angles: float) -> float:
    return math.sqrt(min(abs(right_angles), 1.0))


@part
def miss_term(degrees: float, distance: float) -> float:
    """Return log(1 + m), where the crosshair points m half widths of a body to the side of the target."""
    return math.log1p(math.radians(min(degrees, 90.0)) * max(distance, LEAST_DISTANCE) / HALF_BODY)


@part
def _stand_off_term(state: State, game: int, index: int, other: int) -> float:
    """Return log(1 + n), where the player has had `other` in sight for n half seconds."""
    seconds = state.watching[game, index, other] * (state.gear[game, index].saw & bit(other) != 0)
    return math.log1p(min(seconds, LONG_STAND_OFF) / FITTED_STEP)


@part
def leading_terms(
    distance: float, speed: float, ready: bool, watched: bool, off_aim: float, miss: float
) -> tuple[float, ...]:
    """Return the first of `duel_terms`, which a player can foresee. The last two arguments are in degrees."""
    return (
        range_term(distance),
        min(speed / USUAL_SPEED, 1.0),
        1.0 * ready,
        1.0 * (ready and not watched),
        1.0 * (watched and not ready),
        aim_term(off_aim / 90.0),
        miss_term(miss, distance),
    )


@part
def duel_terms(state: State, game: int, index: int, other: int, arms: Arms, step: float) -> tuple[float, ...]:
    """Return the features of player `index` shooting at `other`, ordered as `DuelWeights` from `distance`."""
    shooter, target = state.scene.players[game, index], state.scene.players[game, other]
    gear, theirs = state.gear[game, index], state.gear[game, other]
    ready, watched = gear.saw & bit(other) != 0, theirs.saw & bit(index) != 0
    distance = distance_between(shooter, target)
    off_aim = error_before(shooter, gear, target, theirs, 0.0)
    miss = min(error_before(shooter, gear, target, theirs, step), error_now(shooter, target))
    if shooter.sees | gear.saw:
        cover, own_cover = (
            cover_of(state, game, arms, other, index),
            cover_of(state, game, arms, index, other),
        )
    else:
        # `aiming` gives an error only to those who see their target, so a finer facing must gain nothing.
        # Nor does it matter how much of a body would show.
        off_aim, miss, cover, own_cover = max(off_aim, ON_TARGET), ON_TARGET / 2, 0.0, 0.0
    return leading_terms(distance, shooter.speed, ready, watched, off_aim, miss) + (
        cover,
        own_cover,
        _stand_off_term(state, game, index, other),
        1.0 * (gear.since_hit < JUST_NOW and gear.last_victim == other),
        1.0 * (gear.since_hurt < JUST_NOW),
        1.0 * (gear.since_shot < JUST_NOW and shooter.weapon == SNIPER),
        1.0 * (theirs.weapons >> SMG == 0),
    )


@part
def aim_terms(state: State, game: int, index: int, other: int, arms: Arms, angle: float) -> tuple[float, ...]:
    """Return the features of `AimWeights`, for a player who began the step `angle` degrees off `other`."""
    player, target = state.scene.players[game, index], state.scene.players[game, other]
    gear, width = state.gear[game, index], math.log((angle + FINEST_AIM) / ON_TARGET)
    return (
        1.0,
        max(width, 0.0),
        min(width, 0.0),
        range_term(distance_between(player, target)),
        1.0 * (gear.told & bit(other) != 0),
        1.0 * ((gear.saw | gear.told) & bit(other) == 0),
        cover_of(state, game, arms, other, index),
        _stand_off_term(state, game, index, other),
        1.0 * (gear.since_hurt < JUST_NOW),
    )
