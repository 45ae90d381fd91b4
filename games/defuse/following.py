"""Players who follow a log inside a live round of defuse.

A cue is one step of a logged track. It moves, faces and arms its player, and throws their grenades. The
simulator decides damage and death. docs/defuse.md says what becomes of the bomb.
"""

from __future__ import annotations

import numpy as np

from ..._base.bits import bit
from ..._base.compiled import i64, part
from ...senses.scene import spot_of
from ...senses.sensing import CARRIED, PLANTED
from ..engine.bodies import make_room
from ..engine.game import World
from ..engine.grenades import launch
from ..engine.movement import note_move
from ..engine.state import State, face, pocket
from ..engine.throws import LINE_UP
from .bomb import Sites, T, plant

CUE = np.dtype(
    [
        ("x", "f4"),
        ("y", "f4"),
        ("z", "f4"),
        ("cell", "i4"),
        ("grenade", LINE_UP),  # where the one that they throw in this step lands, and when
        ("throws", "i1"),  # its kind, or -1
        ("yaw", "i2"),
        ("weapon", "i1"),
        ("plants", "i1"),  # the site at which they finish planting in this step, or -1
        ("follows", "?"),  # or else the cue is ignored
        ("reacts", "?"),
        ("timely", "?"),  # it is the player's own track, at the round's present time
        ("lives", "?"),  # the track goes on into this step
        ("blind", "?"),
        ("carries", "?"),
        ("works", "?"),  # on the bomb
        ("fires", "?"),
        ("braves", "?"),  # they were at a fire, and went on
    ],
    align=True,
)


def no_cues() -> np.ndarray:
    """Return empty cues, for a game without logs. Otherwise they are (games, players), for the next step."""
    return np.zeros((0, 0), CUE)


@part
def follow_moves(state: State, game: int, cues: np.ndarray, world: World) -> None:
    """Move, turn and arm the players who follow their cues, and throw their grenades.

    A logged facing already holds its player's aiming error, but only against opponents who follow the same
    log. Their log also says whether a flash or a fire of theirs reached those. Others make room for them.
    """
    rules, timely, following = world.rules[0], np.uint64(0), np.uint64(0)
    for index in range(cues.shape[1]):
        if cues[game, index].follows and cues[game, index].timely:
            timely |= bit(index)
    for index in range(cues.shape[1]):
        player, gear, cue = state.scene.players[game, index], state.gear[game, index], cues[game, index]
        if cue.follows and player.alive:
            # Their own action was to stand still, which has been counted as standing already.
            gear.still, following = max(gear.still - rules.step, 0.0), following | bit(index)
            player.x, player.y, player.z, player.cell = spot_of(cue)
            note_move(player, gear, rules.step)
            gear.turned = (cue.yaw - player.yaw + 180) % 360 - 180
            face(player, i64(cue.yaw))
            gear.logged_aim = timely * np.uint64(cue.timely) if cue.reacts else ~np.uint64(0)
            gear.weapons |= 1 << cue.weapon
            player.weapon, player.blind = cue.weapon, player.blind or (cue.blind and cue.timely)
            if cue.throws >= 0 and pocket(gear, i64(cue.throws)):
                launch(state, game, index, i64(cue.throws), spot_of(cue.grenade), cue.grenade.flight, timely)
    make_room(state, game, world.ground, following)


@part
def follow_bomb(state: State, game: int, cues: np.ndarray, sites: Sites) -> None:
    now = state.scene.round[game]
    for index in range(cues.shape[1]):
        player, cue = state.scene.players[game, index], cues[game, index]
        holder = cues[game, now.bomb_carrier]
        if now.bomb_state == PLANTED or (now.bomb_state == CARRIED and not holder.follows):
            return
        as_logged = not cue.reacts or (cue.timely and now.bomb_state == CARRIED and holder.timely)
        if cue.follows and cue.carries and player.alive and as_logged:
            now.bomb_state, now.bomb_carrier, now.bomb_cell = CARRIED, index, player.cell
        if cue.follows and cue.plants >= 0 and not cue.reacts:
            planter = index if player.alive else _stand_in(state, game, cues, sites, cue.plants)
            if planter >= 0:
                plant(state, game, planter, i64(cue.plants), sites)


@part
def _stand_in(state: State, game: int, cues: np.ndarray, sites: Sites, site: int) -> int:
    """Return a living follower on the site, to plant for a logged planter who has died, or -1."""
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
