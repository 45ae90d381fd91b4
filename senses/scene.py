"""`Scene`: the true state that senses read. A game or a log fills it; beliefs and bots never get it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .view import MAX_SMOKES

MAX_PLAYERS = 64  # who sees whom is one 64-bit word a player
Record = Any  # one element of a structured array: kernels reach its fields as attributes

PLAYER = np.dtype(
    [
        ("sees", "u8"),  # bit i: player i is in sight; written by `vision.look`
        ("x", "f4"),
        ("y", "f4"),
        ("z", "f4"),
        ("cell", "i4"),
        ("yaw", "f4"),
        ("facing_x", "f4"),  # cos(yaw)
        ("facing_y", "f4"),
        ("speed", "f4"),  # over the last step
        ("health", "f4"),
        ("side", "i1"),
        ("weapon", "i1"),
        ("alive", "?"),
        ("blind", "?"),
        # What happened during the last step.
        ("fired", "?"),
        ("began_bomb_work", "?"),
        ("died", "?"),
        ("respawned", "?"),
        ("hit_by", "i1"),  # -1 for nobody; the killer, if the player died
        ("hit_with", "i1"),
    ],
    align=True,
)

ROUND = np.dtype(
    [
        ("time", "f4"),
        ("planted_at", "f4"),
        ("bomb_cell", "i4"),
        ("bomb_state", "i1"),
        ("bomb_carrier", "i1"),
        ("bomb_site", "i1"),
        ("smokes", "i1"),  # how many of Scene.smokes count
        ("fresh", "?"),
    ],
    align=True,
)

SMOKE = np.dtype([("x", "f4"), ("y", "f4"), ("z", "f4"), ("until", "f4"), ("cell", "i4")], align=True)


class Scene(NamedTuple):
    """The true state of a batch. Players are sorted by side, and side 0 owns the bomb."""

    players: np.ndarray  # (games, players) PLAYER
    round: np.ndarray  # (games,) ROUND
    smokes: np.ndarray  # (games, MAX_SMOKES) SMOKE


def empty_scene(games: int, players: int) -> Scene:
    scene = Scene(
        np.zeros((games, players), PLAYER), np.zeros(games, ROUND), np.zeros((games, MAX_SMOKES), SMOKE)
    )
    scene.players["hit_by"] = scene.players["hit_with"] = -1
    scene.round["bomb_cell"] = scene.round["bomb_carrier"] = scene.round["bomb_site"] = -1
    return scene
