"""Opponents for tasks: `idle`, who does nothing, and `lurker`, who has to be found."""

from __future__ import annotations

from numbers import Real

import numpy as np

from ..._base.compiled import kernel
from ..._base.errors import InputError
from ..._base.streams import below, streams, uniform
from ...games.engine.actions import AT_WILL, FIRE, SIZES, SPEED, SPRAY, WALK
from ...maps.ground import Ground, make_ground
from ...senses import TeamView
from ..bot import Bot, Policy, Seat
from ..steering import go_to, look_at, nearest_in_sight

HAUNT = np.dtype([("cell", "i8"), ("leave_at", "f8")])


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
        return _LurkerPolicy(self, seat)


class _LurkerPolicy:
    def __init__(self, bot: Lurker, seat: Seat) -> None:
        self.seat, self.stream, self.ground = seat, streams(seat.seeds), make_ground(seat.game_map)
        self.haunts, self.habits = (
            np.zeros(seat.view.alive.shape, HAUNT),
            (bot.rest, bot.shots, float(seat.rules.step), seat.rules.physics.top_speed),
        )

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        actions = _stand(observations)
        _lurk(self.seat.view, self.ground, self.haunts, self.habits, self.stream, actions)
        return actions


@kernel
def _lurk(
    view: TeamView,
    ground: Ground,
    haunts: np.ndarray,
    habits: tuple[float, float, float, float],
    stream: np.ndarray,
    actions: np.ndarray,
) -> None:
    rest, shots, step, top = habits
    for game in range(len(actions)):
        for mate in range(actions.shape[1]):
            action, haunt, cell = actions[game, mate], haunts[game, mate], view.cell[game, mate]
            if view.fresh[game]:
                haunt.cell = cell
            if view.fresh[game] or cell != haunt.cell:
                haunt.leave_at = view.time[game] + rest * (0.5 + uniform(stream, game))
            elif view.time[game] >= haunt.leave_at:
                haunt.cell = below(stream, game, len(ground.centers))
            if cell != haunt.cell:
                go_to(action, view, game, mate, ground, haunt.cell, WALK, step, top)
            action[FIRE] = SPRAY if uniform(stream, game) < shots * step else AT_WILL
            enemy = nearest_in_sight(view, game, mate)
            if enemy >= 0:
                action[SPEED], point = 0, view.sighting_position[game, enemy]
                look_at(action, view, game, mate, point[0], point[1])
