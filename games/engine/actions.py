"""The action of one player in one step, the same in every game. Choice 0 of each part does nothing."""

from __future__ import annotations

import math

import numpy as np

from ..._base.compiled import f32, inline

DIRECTION, SPEED, TURN, CLIMB, FIRE, WEAPON, USE = range(7)
ACTION_PARTS = ("direction", "speed", "turn", "climb", "fire", "weapon", "use")

DIRECTIONS = 32  # anticlockwise from the facing that the player has before this step's turn
SPEEDS = np.array([0, 12, 30, 50, 70, 90, 110, 130, 155, 180, 200, 215, 235, 250], np.float32)
WALK, RUN = 7, len(SPEEDS) - 1  # the fastest silent speed, and the fastest
SILENT, USUAL_TOP = f32(SPEEDS[WALK]), f32(SPEEDS[RUN])
_LEFT = [1, 3, 5, 8, 12, 17, 23, 30, 40, 52, 66, 82, 100, 125, 150]
TURNS = np.array([0, *_LEFT, 180, *(-turn for turn in reversed(_LEFT))], np.int32)  # degrees anticlockwise
HOLD_FIRE, AT_WILL, SPRAY = range(3)  # to spray is to fire even with nobody in sight
WEAPON_CLASSES = 5  # the weapon part is 0 to keep, or 1 + the class to draw
NOTHING, INTERACT, DROP, SMOKE_NEAR, SMOKE_FAR, FLASH, GRENADE, MOLOTOV = range(8)

# Stored bots know a choice by its name here, so a name never changes.
CHOICE_NAMES: dict[str, list[str] | list[float]] = {
    "direction": (np.arange(DIRECTIONS) * 360 / DIRECTIONS).tolist(),
    "speed": SPEEDS.tolist(),
    "turn": TURNS.tolist(),
    "climb": ["level", "up", "down"],
    "fire": ["hold", "at_will", "spray"],
    "weapon": ["keep", "melee", "pistol", "smg", "rifle", "sniper"],
    "use": ["nothing", "interact", "drop", "smoke_near", "smoke_far", "flash", "grenade", "molotov"],
}
SIZES = np.array([len(CHOICE_NAMES[name]) for name in ACTION_PARTS])
MASK_STARTS = np.cumsum(SIZES) - SIZES  # where each part begins in a flat mask
WEAPON_MASK, USE_MASK = int(MASK_STARTS[WEAPON]), int(MASK_STARTS[USE])
MASK_WIDTH = int(SIZES.sum())
IDLE_MASK = np.isin(np.arange(MASK_WIDTH), MASK_STARTS)

# Facing is in whole degrees, so its cosine and sine are looked up.
COSINES = np.cos(np.radians(np.arange(360))).astype(np.float32)
SINES = np.sin(np.radians(np.arange(360))).astype(np.float32)
DIRECTION_COSINES = np.cos(np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS).astype(np.float32)
DIRECTION_SINES = np.sin(np.arange(DIRECTIONS) * 2 * np.pi / DIRECTIONS).astype(np.float32)
# Odd powers, from the ninth down (Abramowitz and Stegun, formula 4.4.47).
_ARCTANGENT = tuple(np.degrees(np.array([0.0208351, -0.085133, 0.180141, -0.3302995, 0.999866], np.float32)))
_NEAREST_TURN = np.abs((np.arange(360)[:, None] - TURNS + 180) % 360 - 180).argmin(axis=1)
_NEAREST_SPEED = np.abs(np.arange(SPEEDS[-1] + 1)[:, None] - SPEEDS).argmin(axis=1)


@inline
def short_turn(degrees: float) -> float:
    """Wrap an angle in degrees into [-180, 180)."""
    return (degrees + 180.0) % 360.0 - 180.0


@inline
def angle_from(facing_x: float, facing_y: float, dx: float, dy: float) -> float:
    """Return the degrees anticlockwise from a unit facing to the offset (dx, dy).

    It approximates `atan2` by a polynomial, which is faster and errs by at most 0.001 degrees.
    """
    ahead, left = f32(dx * facing_x + dy * facing_y), f32(dy * facing_x - dx * facing_y)
    ratio = min(abs(ahead), abs(left)) / (max(abs(ahead), abs(left)) + f32(1e-20))
    angle = f32(0.0)
    for coefficient in _ARCTANGENT:
        angle = angle * ratio * ratio + coefficient
    angle = f32(90.0) - angle * ratio if abs(left) > abs(ahead) else angle * ratio
    return math.copysign(f32(180.0) - angle if ahead < 0 else angle, left)


@inline
def direction_choice(degrees: float) -> int:
    """Return the choice of direction nearest to an angle from the facing."""
    return math.floor(degrees * DIRECTIONS / 360.0 + 0.5) % DIRECTIONS


@inline
def turn_choice(degrees: float) -> int:
    """Return the index of the entry of TURNS nearest to an anticlockwise angle."""
    return _NEAREST_TURN[math.floor(degrees + 0.5) % 360]


@inline
def speed_of(choice: int, top: float) -> float:
    """Return the world units a second of a choice of speed, for a player whose top speed is `top`.

    A top speed below USUAL_TOP caps the choices. One above it stretches those that are fast enough to be
    heard.
    """
    stretch = max(f32(top) - USUAL_TOP, f32(0.0)) / (USUAL_TOP - SILENT)
    return min(SPEEDS[choice] + max(SPEEDS[choice] - SILENT, f32(0.0)) * stretch, f32(top))


@inline
def speed_choice(speed: float, top: float) -> int:
    """Invert `speed_of`: return the choice nearest to a speed, ignoring the cap at `top`."""
    squeeze = max(top - USUAL_TOP, 0.0) / max(top - SILENT, 1.0)
    return _NEAREST_SPEED[min(int(speed - max(speed - SILENT, 0.0) * squeeze + 0.5), len(_NEAREST_SPEED) - 1)]


@inline
def set_move(action: np.ndarray, degrees: float, speed: float, top: float) -> None:
    """Choose the direction nearest to an angle from the facing, and the speed nearest to `speed`."""
    action[DIRECTION], action[SPEED] = direction_choice(degrees), speed_choice(speed, top)


def speeds_at(top: float) -> np.ndarray:
    """Return `speed_of` every choice, as (choices,) float32."""
    return np.array([speed_of(choice, float(top)) for choice in range(len(SPEEDS))], np.float32)
