"""Opponents for tasks: `idle`, who does nothing, and `lurker`, who has to be found."""

from __future__ import annotations

from numbers import Real

import numpy as np

from ..._base.compiled import pinned
from ..._base.errors import InputError
from ..._base.streams import below, streams, uniform
from ...games.engine.actions import AT_WILL, FIRE, SIZES, SPEED, SPRAY, WALK
from ...games.engine.map_tables import MapTables, make_map_tables
from ...senses import TeamView
from ..bot import Bot, KernelPolicy, Policy, Seat
from ..perception.sensed import sense
from ..steering import face_target, go_to

STOP = np.dtype([("cell", "i8"), ("leave_at", "f8")])


class Idle(Bot):
    name = "idle"
    reads_belief = reads_seen_cells = False

    def start(self, seat: Seat) -> Policy:
        return _stand


def _stand(observations: np.ndarray) -> np.ndarray:
    return np.zeros((*observations.shape[:2], len(SIZES)), np.int64)


class Lurker(Bot):
    """Walks unheard to one place after another, rests at each, and stops to fight whoever it sees.

    Args:
        rest: seconds at each place, the first included, on average.
        shots: how many a second it fires at nothing, which give it away.
    """

    name = "lurker"
    reads_belief = reads_seen_cells = False

    def __init__(self, rest: float = 5.0, shots: float = 0.0) -> None:
        if not all(isinstance(one, Real) and one >= 0 for one in (rest, shots)):
            raise InputError(
                f"lurker's rest is {rest!r} and its shots {shots!r}; give numbers of at least 0."
            )
        self.rest, self.shots = float(rest), float(shots)

    def start(self, seat: Seat) -> Policy:
        tables, stops = make_map_tables(seat.game_map, seat.rules), np.zeros(seat.view.alive.shape, STOP)
        return KernelPolicy(_lurk, seat.view, tables, (stops, streams(seat.seeds), self.rest, self.shots))


@pinned
def _lurk(rows: np.ndarray, actions: np.ndarray, view: TeamView, tables: MapTables, own: tuple) -> None:
    stops, stream, rest, shots = own
    for game, mate in np.ndindex(stops.shape):
        action, stop, me = actions[game, mate], stops[game, mate], sense(view, game, mate)
        if view.fresh[game]:
            stop.cell = me.cell
        if view.fresh[game] or me.cell != stop.cell:
            stop.leave_at = view.time[game] + rest * (0.5 + uniform(stream, game))
        elif view.time[game] >= stop.leave_at:
            stop.cell = below(stream, game, len(tables.zone))
        if me.cell != stop.cell:
            go_to(action, me, tables, stop.cell, WALK)
        action[FIRE] = SPRAY if uniform(stream, game) < shots * tables.step else AT_WILL
        if me.target >= 0:
            action[SPEED] = 0
            face_target(action, me)
