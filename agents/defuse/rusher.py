"""`rusher`: the plainest team that plays the objective, as a yardstick for others.

As T, all run to one site, plant and stay. As CT, they camp on the sites, facing the way that
attackers come, and go to defuse once the bomb is down. Either stops to shoot at whoever it sees.
"""

from __future__ import annotations

import numpy as np

from ..._base.compiled import kernel
from ..._base.streams import below, streams
from ...games.defuse.bomb import T
from ...games.engine.actions import FIRE, INTERACT, RUN, SIZES, SPEED, USE
from ...maps.ground import Ground, make_ground
from ...senses import TeamView
from ...senses.sensing import DROPPED, PLANTED
from ..bot import Bot, Policy, Seat
from ..steering import go_to, look_at, nearest_in_sight
from .playbook import Playbook, playbook


class Rusher(Bot):
    name = "rusher"
    reads_belief = reads_seen_cells = False

    def start(self, seat: Seat) -> Policy:
        return _RusherPolicy(seat)


class _RusherPolicy:
    def __init__(self, seat: Seat) -> None:
        self.seat, self.stream = seat, streams(seat.seeds)
        self.ground, self.book = make_ground(seat.game_map), playbook(seat.game_map)
        self.sites = np.zeros(len(seat.seeds), np.int64)
        self.watch = _first_in_sight(seat, self.book)

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        seat, actions = self.seat, np.zeros((*observations.shape[:2], len(SIZES)), np.int64)
        _rush(
            seat.view,
            seat.side,
            self.ground,
            self.book,
            self.watch,
            self.sites,
            self.stream,
            seat.rules.step,
            seat.rules.physics.top_speed,
            actions,
        )
        return actions


def _first_in_sight(seat: Seat, book: Playbook) -> np.ndarray:
    """(sites,) where the opponents' shortest way to each site comes into view of its centre."""
    centers, paths = seat.game_map.centers, book.path[1 - seat.side, :, 0]
    visible = seat.game_map.can_see(centers[book.sites, None], centers[paths])
    return paths[np.arange(len(paths)), visible.argmax(axis=1)]


@kernel
def _rush(
    view: TeamView,
    side: int,
    ground: Ground,
    book: Playbook,
    watch: np.ndarray,
    sites: np.ndarray,
    stream: np.ndarray,
    step: float,
    top: float,
    actions: np.ndarray,
) -> None:
    for game in range(len(actions)):
        if view.fresh[game]:
            sites[game] = below(stream, game, len(book.sites))
        planted = view.bomb_state[game] == PLANTED
        for mate in range(actions.shape[1]):
            action = actions[game, mate]
            site = view.bomb_site[game] if planted else (sites[game] + side * mate) % len(book.sites)
            goal = book.sites[site]
            if view.bomb_cell[game] >= 0 and (view.bomb_state[game] == DROPPED if side == T else planted):
                goal = view.bomb_cell[game]
            go_to(action, view, game, mate, ground, goal, RUN, step, top)
            if view.cell[game, mate] == goal:
                look_at(
                    action, view, game, mate, ground.centers[watch[site], 0], ground.centers[watch[site], 1]
                )
            enemy = nearest_in_sight(view, game, mate)
            action[FIRE], action[USE] = 1, INTERACT * (enemy < 0)
            if enemy >= 0:
                action[SPEED] = 0
                x, y = view.sighting_position[game, enemy, 0], view.sighting_position[game, enemy, 1]
                look_at(action, view, game, mate, x, y)
