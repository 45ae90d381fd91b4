"""The potential behind the reward's `progress`: how far a player's side has come towards winning.

A round's changes of potential add up to a constant, so they leave the best undiscounted play as it is
(Ng, Harada and Russell, "Policy Invariance Under Reward Transformations"). It starts near -1, as if the
round were lost, so that a learner who discounts gains nothing by putting a loss off. It uses only what the
side knows.
"""

from __future__ import annotations

import numpy as np

from ..._base.compiled import f32, part
from ...maps.ground import Ground
from ...senses.scene import Record
from ...senses.sensing import DROPPED, PLANTED, UNKNOWN
from ..engine.state import State
from .bomb import Sites, T, work_seconds

LOST = f32(-1.0)
OPPONENTS_DOWN = f32(0.5)  # all of them
ARRIVED, WORKED, BOMB_DOWN, CLOCK_RUN = f32(0.3), f32(0.3), f32(0.3), f32(0.3)


@part
def put_potentials(state: State, game: int, ground: Ground, sites: Sites, rules: Record) -> None:
    now, players, attackers, defenders = state.scene.round[game], state.scene.players, 0, 0
    for index in range(players.shape[1]):
        attackers += players[game, index].alive & (players[game, index].side == T)
        defenders += players[game, index].alive & (players[game, index].side != T)
    t_down, ct_down = f32(1 - attackers / rules.t_players), f32(1 - defenders / rules.ct_players)
    planted, has_bomb = now.bomb_state == PLANTED, now.bomb_state != UNKNOWN
    t_worth = LOST + OPPONENTS_DOWN * ct_down
    ct_worth = LOST + OPPONENTS_DOWN * t_down
    if planted:
        t_worth += BOMB_DOWN + CLOCK_RUN * (now.time - now.planted_at) / rules.fuse_seconds
    else:
        ct_worth += CLOCK_RUN * now.time / rules.round_seconds
    for index in range(players.shape[1]):
        player, gear = players[game, index], state.gear[game, index]
        if planted:
            left = f32(ground.travel[sites.centres[now.bomb_site], player.cell])
        elif now.bomb_state == DROPPED and player.side == T:
            left = ground.travel[now.bomb_cell, player.cell] + _to_a_site(ground, sites, now.bomb_cell)
        else:
            left = _to_a_site(ground, sites, player.cell)
        near = (
            ARRIVED
            * max(f32(1.0) - left / (sites.furthest if planted else sites.approach), f32(0.0))
            * has_bomb
        )
        worked = WORKED * gear.work / work_seconds(player, gear, rules)
        gear.potential = (t_worth if player.side == T else ct_worth) + near + worked


@part
def _to_a_site(ground: Ground, sites: Sites, cell: int) -> float:
    least = f32(np.inf)
    for centre in sites.centres:
        least = min(least, f32(ground.travel[centre, cell]))
    return least
