"""`Scene`: the true state that senses read. A game or a log fills it; beliefs and bots never get it."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from .._base.compiled import i64, part
from ..maps.footing import Spot
from ..rounds.types import Weapon
from .view import MAX_FIRES, MAX_SMOKES

MAX_PLAYERS = 64  # who sees whom is one 64-bit word a player
BY_GRENADE = int(Weapon.OTHER)  # as `hit_with`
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
        ("fires", "i1"),  # likewise
        ("fresh", "?"),
    ],
    align=True,
)

# A smoke or a fire. The latter's `owner` is whoever threw it, and it spares the players of a bit set.
AREA = np.dtype(
    [*((name, "f4") for name in ("x", "y", "z", "until")), ("cell", "i4"), ("owner", "i2"), ("spared", "u2")],
    align=True,
)


class Scene(NamedTuple):
    """The true state of a batch. Players are sorted by side, and side 0 owns the bomb."""

    players: np.ndarray  # (games, players) PLAYER
    round: np.ndarray  # (games,) ROUND
    smokes: np.ndarray  # (games, MAX_SMOKES) AREA
    fires: np.ndarray  # (games, MAX_FIRES) AREA


def empty_scene(games: int, players: int) -> Scene:
    areas = (np.zeros((games, most), AREA) for most in (MAX_SMOKES, MAX_FIRES))
    scene = Scene(np.zeros((games, players), PLAYER), np.zeros(games, ROUND), *areas)
    scene.players["hit_by"] = scene.players["hit_with"] = -1
    scene.round["bomb_cell"] = scene.round["bomb_carrier"] = scene.round["bomb_site"] = -1
    return scene


@part
def spot_of(thing: Record) -> Spot:
    """Return where a player, a smoke, a fire or a grenade is."""
    return thing.x, thing.y, thing.z, i64(thing.cell)
