"""Logged rounds converted to the state that a live game would hold."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..maps import GameMap
from ..maps.footing import onto_floor
from ..rounds.types import Round, Weapon
from ..senses.scene import Scene
from ..senses.staging import stage
from .engine.actions import COSINES, SINES
from .engine.state import MELEE, PISTOL


def playable(game_map: GameMap, one: Round, step: float, sizes: Sequence[int]) -> Scene:
    """Return a logged round as one scene a step, with positions on cells and facings in whole degrees."""
    scene = stage(game_map, one, step, sizes)[0]
    players = scene.players
    position = onto_floor(
        game_map.footing, np.stack([players[axis] for axis in "xyz"], axis=-1), players["cell"]
    )
    players["x"], players["y"], players["z"] = np.moveaxis(position, -1, 0)
    yaw = np.rint(players["yaw"]).astype(np.int64) % 360
    players["yaw"], players["facing_x"], players["facing_y"] = yaw, COSINES[yaw], SINES[yaw]
    players["weapon"][players["weapon"] == Weapon.OTHER] = Weapon.RIFLE if one.lacks("weapon") else MELEE
    return scene


def carried_weapons(players: np.ndarray) -> np.ndarray:
    """Infer what each player carries, as (steps, players) bit sets of weapon classes.

    Everybody has a knife, a pistol and whatever they have held so far. What they draw before the first death,
    they had from the start; anything later may have been picked up.
    """
    held = np.bitwise_or.accumulate(players["alive"] << players["weapon"], axis=0)
    peace = np.flatnonzero(players["died"].any(axis=1)).min(initial=len(held) - 1)
    return (held | held[peace] | 1 << MELEE | 1 << PISTOL).astype(np.uint8)


def throw_steps(throws: np.ndarray, step: float) -> np.ndarray:
    """Return the step at whose end each of a round's THROWs is made. A player makes at most one in a step."""
    steps, taken = np.maximum(np.rint(throws["time"] / step), 1).astype(np.int64), set()
    for index in np.argsort(throws["time"], kind="stable"):
        while (throws["actor"][index], steps[index]) in taken:
            steps[index] += 1
        taken.add((throws["actor"][index], steps[index]))
    return steps
