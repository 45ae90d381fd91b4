"""A bot in a few lines of numpy: it runs for the first site, and turns on whatever it sees.

fogstrike simulate --map tiny --t examples/own_bot.py:Charger --ct random
"""

import numpy as np

from fogstrike.envs import simulate
from fogstrike.games import ACTION_PARTS

DIRECTION, SPEED, TURN, FIRE, USE = map(ACTION_PARTS.index, ("direction", "speed", "turn", "fire", "use"))
DIRECTIONS, RUN, AT_WILL, INTERACT = 32, 13, 1, 1  # see docs/defuse.md
TURNS = {0: 0, 5: 12, 10: 52, 13: 100, 16: 180, 19: -100, 22: -52, 27: -12}  # some choices, in degrees


class Charger:
    """A factory: it is given the seat, and is then called with its side's observations at every step."""

    def __init__(self, seat):
        self.column = {name: index for index, name in enumerate(seat.features)}

    def __call__(self, observations):
        def read(name):
            return observations[..., self.column[name]]

        route = np.degrees(np.arctan2(read("objectives.site_0_sin"), read("objectives.site_0_cos")))
        enemy = np.degrees(np.arctan2(read("sightings.sin_0"), read("sightings.cos_0")))
        fights = read("sightings.mine_0") > 0
        actions = np.zeros((*observations.shape[:2], len(ACTION_PARTS)), np.int64)
        actions[..., DIRECTION] = np.rint(route * DIRECTIONS / 360) % DIRECTIONS
        actions[..., SPEED] = np.where(fights, 0, RUN)
        misses = np.abs(np.where(fights, enemy, route)[..., None] - list(TURNS.values()))
        actions[..., TURN] = np.take(list(TURNS), misses.argmin(axis=-1))
        actions[..., FIRE] = AT_WILL
        actions[..., USE] = INTERACT * ~fights  # where there is nothing to plant or defuse, it is ignored
        return actions


if __name__ == "__main__":
    rounds = simulate("tiny", t=f"{__file__}:Charger", ct="random", count=20)
    print(f"Charger won {sum(one.winner == 0 for one in rounds)} of {len(rounds)} rounds against random")
