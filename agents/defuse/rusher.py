"""`rusher`: the plainest team that plays the objective, as a yardstick for others.

As T, all run to one site, plant and stay. As CT, they camp on the sites, facing the way that
attackers come, and go to defuse once the bomb is down. Either stops to shoot at whoever it sees.
"""

from __future__ import annotations

import numpy as np

from ..._base.compiled import pinned
from ..._base.streams import below
from ...games.defuse.bomb import T
from ...games.engine.actions import AT_WILL, FIRE, INTERACT, SPEED, USE
from ...senses.sensing import DROPPED, PLANTED
from ..bot import Bot, KernelPolicy, Policy, Seat
from ..perception.sensed import sense
from ..steering import face_target, look_at
from .plans import Team, run_to
from .scripted import make_team
from .tactics import Tactics


class Rusher(Bot):
    name = "rusher"
    reads_belief = reads_seen_cells = False

    def start(self, seat: Seat) -> Policy:
        team, stands = make_team(seat, Tactics()), seat.game_map.footing.stands
        # It watches where the opponents' shortest way to each site comes into view of its centre.
        paths = team.book.path[1 - seat.side, :, 0]
        visible = seat.game_map.can_see(stands[team.tables.sites, None], stands[paths])
        return KernelPolicy(_rush, team, paths[np.arange(len(paths)), visible.argmax(axis=1)])


@pinned
def _rush(rows: np.ndarray, actions: np.ndarray, team: Team, watched: np.ndarray) -> None:
    view, sites = team.sensed, team.tables.sites
    for game, plan in enumerate(team.plans):
        if view.fresh[game]:
            plan.site = below(team.stream, game, len(sites))
        planted = view.bomb_state[game] == PLANTED
        wanted = DROPPED if team.side == T else PLANTED
        fetches = view.bomb_cell[game] >= 0 and view.bomb_state[game] == wanted
        for mate, action in enumerate(actions[game]):
            site = view.bomb_site[game] if planted else (plan.site + team.side * mate) % len(sites)
            me, goal = sense(view, game, mate), view.bomb_cell[game] if fetches else sites[site]
            run_to(action, me, team, goal)
            if me.cell == goal:
                look_at(action, me, team.tables, watched[site])
            action[FIRE], action[USE] = AT_WILL, INTERACT * (me.target < 0)
            if me.target >= 0:
                action[SPEED] = 0
                face_target(action, me)
