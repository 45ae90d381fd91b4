"""Hearing: who hears each sound, and with what noise. The numbers are chosen, not fitted.

A listener is given bearing + Normal(0, BEARING_NOISE ** 2) and distance * exp(Normal(0, DISTANCE_NOISE **
2)).
"""

from __future__ import annotations

import math

import numpy as np

from .._base.bits import bit
from .._base.compiled import f32, inline, part, u32
from .._base.streams import normal
from .scene import BY_GRENADE, Record, Scene
from .view import Sound, TeamView

RUNNING_SPEED = 140.0  # anything slower is silent
FOOTSTEP, GUNFIRE, BOMB, HIT = (int(kind) for kind in Sound)
RANGE = (1100.0, 2500.0, 1100.0, math.inf)  # by kind, in a straight line, through walls
BEARING_NOISE = (15.0, 15.0, 15.0, 25.0)  # standard deviation in degrees, by kind
DISTANCE_NOISE = 0.25  # standard deviation of the logarithm


@part
def hear(scene: Scene, game: int, first: int, sighted: np.uint64, view: TeamView, noise: np.ndarray) -> None:
    """List the sounds of opponents outside `sighted`, for the team that starts at player `first`."""
    team = view.alive.shape[1]
    for index in range(scene.players.shape[1]):
        source = scene.players[game, index]
        if first <= index < first + team or sighted & bit(index) or not source.alive:
            continue
        listener, distance = _nearest_listener(scene, game, first, team, source)
        heard = (
            (source.speed > RUNNING_SPEED) & (distance <= RANGE[FOOTSTEP]),
            source.fired & (distance <= RANGE[GUNFIRE]),
            source.began_bomb_work & (distance <= RANGE[BOMB]),
        )
        if heard[FOOTSTEP] | heard[GUNFIRE] | heard[BOMB]:
            for kind in range(len(heard)):
                if heard[kind]:
                    _report(view, game, kind, listener, source, np.float64(distance), noise)
    for listener in range(team):
        victim = scene.players[game, first + listener]
        attacker = victim.hit_by if victim.hit_with != BY_GRENADE else -1  # a thrower may be anywhere by now
        if attacker >= 0 and not first <= attacker < first + team:
            _report(view, game, HIT, listener, scene.players[game, attacker], 0.0, noise)


@part
def _nearest_listener(scene: Scene, game: int, first: int, team: int, source: Record) -> tuple[int, float]:
    """Return the living teammate nearest to `source`, and the distance in a straight line."""
    nearest, least = -1, f32(np.inf)
    for listener in range(team):
        player = scene.players[game, u32(first + listener)]
        dx, dy, dz = player.x - source.x, player.y - source.y, player.z - source.z
        square = dx * dx + dy * dy + dz * dz if player.alive else f32(np.inf)
        nearest, least = listener if square < least else nearest, square if square < least else least
    return nearest, math.sqrt(least)


@part
def _report(
    view: TeamView, game: int, kind: int, listener: int, source: Record, distance: float, noise: np.ndarray
) -> None:
    """Add a sound to the view with noise from the random stream `noise`, unless the list is full."""
    slot = view.sounds[game]
    if slot == view.sound_kind.shape[1]:
        return
    view.sounds[game] += 1
    dx, dy = source.x - view.position[game, listener, 0], source.y - view.position[game, listener, 1]
    bearing = (math.degrees(math.atan2(dy, dx)) + BEARING_NOISE[kind] * normal(noise, game)) % 360.0
    # In order of bearing, so that a sound's place in the list does not name its maker.
    while slot and view.sound_bearing[game, slot - 1] > bearing:
        earlier = slot - 1
        kept = view.sound_kind[game, earlier], view.sound_listener[game, earlier]
        _put(view, game, slot, kept, view.sound_bearing[game, earlier], view.sound_distance[game, earlier])
        slot = earlier
    guess = distance * math.exp(DISTANCE_NOISE * normal(noise, game))
    _put(view, game, slot, (np.int32(kind), np.int32(listener)), f32(bearing), f32(guess))


@part
def _put(
    view: TeamView,
    game: int,
    slot: int,
    what: tuple[np.int32, np.int32],
    bearing: float,
    distance: float,
) -> None:
    view.sound_kind[game, slot], view.sound_listener[game, slot] = what
    view.sound_bearing[game, slot], view.sound_distance[game, slot] = bearing, distance
    for axis in range(3):
        view.sound_origin[game, slot, axis] = view.position[game, what[1], axis]


@inline
def sound_likelihood(kind: int, bearing: float, distance: float, dx: float, dy: float, dz: float) -> float:
    """Return the likelihood of a sound, from a source at offset (dx, dy, dz) from the listener.

    It is exp(-(a ** 2 + b ** 2) / 2), where a and b are the errors of the bearing and of the log distance in
    standard deviations. A hit has no b, and a source out of range gives 0.
    """
    actual = max(math.sqrt(dx * dx + dy * dy + dz * dz), 1.0)
    if actual > RANGE[kind]:
        return 0.0
    turn = (math.degrees(math.atan2(dy, dx)) - bearing + 180.0) % 360.0 - 180.0
    error = (turn / BEARING_NOISE[kind]) ** 2
    if kind != HIT:
        error += (math.log(max(distance, 1.0) / actual) / DISTANCE_NOISE) ** 2
    return math.exp(-0.5 * error)
