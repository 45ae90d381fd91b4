import numpy as np
import pytest

from fogstrike.envs import defuse_v0
from fogstrike.games import Rules
from fogstrike.games.engine import actions as act


class Duel:
    """T against CT in the hall, each put at (cell, yaw). A list of those makes a team."""

    def __init__(self, hall, at, t, ct, games=1, **rules):
        t, ct = (team if isinstance(team, list) else [team] for team in (t, ct))
        rules = Rules(**{"t_players": len(t), "ct_players": len(ct), "loadout": "rifle", **rules})
        self.env = defuse_v0.batch_env(games, hall, rules=rules)
        self.env.reset(seed=0)
        self.game = self.env.shards[0].game
        self.players, self.now = self.game.state.scene.players, self.game.state.scene.round
        for player, (cell, yaw) in zip(self.players.T, t + ct, strict=True):
            player["x"], player["y"] = at(cell)
            player["cell"], player["yaw"] = hall.locate([*at(cell), 0]), yaw
            player["facing_x"], player["facing_y"] = act.COSINES[yaw], act.SINES[yaw]
        self.game.look(self.game.every_game)

    def step(self, t=None, ct=None, times=1):
        actions = np.zeros((*self.players.shape, len(act.SIZES)), int)
        for team, parts in zip(self.game.teams, (t, ct), strict=True):
            for part, choice in (parts or {}).items():
                actions[:, team, act.ACTION_PARTS.index(part)] = choice
        for _ in range(times):
            self.obs, self.reward, self.over, _, self.info = self.env.step(actions)
        return self

    def feature(self, side, name):
        return self.obs[0, side, self.env.feature_names.index(name)]


@pytest.fixture
def duel(hall, at):
    return lambda *arguments, **rules: Duel(hall, at, *arguments, **rules)
