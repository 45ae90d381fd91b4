"""Potential-based reward shaping for defuse: the event `progress` is Phi(next state) - Phi(state).

For each player, with each named quantity in [0, 1]:

    Phi = -1 + 0.5 * share of opponents dead + 0.3 * (nearness + work + clock + planted)

Nearness is to the bomb's site once it is planted, and before that to the nearest site, for T by way of a
dropped bomb. Work is the share done of a plant or defuse. Clock is the share that has run of the timer in the
side's favour, and planted counts for T alone. All of it is known to the side.

Phi is 0 once a round has ended, so its changes sum to -Phi(first state), and leave the best undiscounted
policy as it is (Ng, Harada and Russell, "Policy Invariance Under Reward Transformations"). It starts near -1,
as if the round were lost, so that a learner who discounts gains nothing by putting a loss off.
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
    """Set each player's `gear.potential` to Phi."""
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
