"""Players who follow a log inside a live round of defuse.

A follower moves, faces, draws weapons, is flashed, throws smokes and plants as logged, and fires at
will. Damage and death are the simulator's. One who outlives their log stands still where it ended.
Unless a player who acts has the bomb, it passes between followers as logged and is planted at the
logged time: by the logged planter or, if they are dead, by a follower who stands on that site. A
follower defuses whenever a planted bomb is in reach while their log defuses or has run out.
"""

from __future__ import annotations

import numpy as np

from ..._base.compiled import i64, part
from ...senses.sensing import CARRIED, PLANTED
from ..engine.game import World
from ..engine.grenades import add_smoke
from ..engine.movement import place
from ..engine.state import State, face
from .bomb import Sites, T, plant

CUE = np.dtype(
    [
        ("x", "f4"),
        ("y", "f4"),
        ("z", "f4"),
        ("cell", "i4"),
        ("smoke_cell", "i4"),  # where a smoke of theirs lands in this step, or -1
        ("yaw", "i2"),
        ("weapon", "i1"),
        ("plants", "i1"),  # the site at which they finish planting in this step, or -1
        ("follows", "?"),
        ("blind", "?"),
        ("carries", "?"),
        ("defuses", "?"),
    ],
    align=True,
)


def no_cues() -> np.ndarray:
    """Cues are (games, players): where the log has each player at the end of the coming step."""
    return np.zeros((0, 0), CUE)


@part
def follow_moves(state: State, game: int, cues: np.ndarray, world: World) -> None:
    rules = world.rules[0]
    for index in range(cues.shape[1]):
        player, gear, cue = state.scene.players[game, index], state.gear[game, index], cues[game, index]
        if cue.follows and player.alive:
            # Their own action was to stand still, which has been counted as standing already.
            gear.still -= rules.step
            place(player, gear, cue.x, cue.y, cue.z, i64(cue.cell), rules.step)
            gear.turned = (cue.yaw - player.yaw + 180) % 360 - 180
            face(player, i64(cue.yaw))
            player.weapon, player.blind = cue.weapon, player.blind or cue.blind
            if cue.smoke_cell >= 0:
                add_smoke(state, game, gear, cue.smoke_cell, world.optics, rules)


@part
def follow_bomb(state: State, game: int, cues: np.ndarray, sites: Sites) -> None:
    now = state.scene.round[game]
    for index in range(cues.shape[1]):
        player, cue = state.scene.players[game, index], cues[game, index]
        if now.bomb_state == PLANTED or (
            now.bomb_state == CARRIED and not cues[game, now.bomb_carrier].follows
        ):
            return
        if cue.follows and cue.carries and player.alive:
            now.bomb_state, now.bomb_carrier, now.bomb_cell = CARRIED, index, player.cell
        if cue.follows and cue.plants >= 0:
            planter = index if player.alive else _stand_in(state, game, cues, sites, cue.plants)
            if planter >= 0:
                plant(state, game, planter, i64(cue.plants), sites)


@part
def _stand_in(state: State, game: int, cues: np.ndarray, sites: Sites, site: int) -> int:
    for index in range(cues.shape[1]):
        player = state.scene.players[game, index]
        if (
            cues[game, index].follows
            and player.alive
            and player.side == T
            and sites.of_cell[player.cell] == site
        ):
            return index
    return -1
