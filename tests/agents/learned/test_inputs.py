"""What the network is told of its belief, against the true positions that the oracle believes in."""

import numpy as np
import pytest

from fogstrike._base.grids import GRID
from fogstrike.agents import LearnedBot
from fogstrike.envs import defuse_v0
from fogstrike.games import Rules, Scenario, Start
from fogstrike.maps import load_map

NAMES = list(LearnedBot.layout.features)


def told(belief, defenders_at, defenders=5):
    """The first step's features of an attacker and of a defender, by name, and each attacker's record."""
    rules = Rules(t_players=1, ct_players=defenders)
    scenario = Scenario(players={"ct": Start(at=defenders_at)})
    env = defuse_v0.batch_env(60, "default", belief, rules=rules, scenario=scenario)
    rows, found = env.reset(seed=0)[0], []
    for team in (rows[:, :1], rows[:, 1:]):
        player = LearnedBot("default", 2).player("default", rules=rules)
        player(team)
        found.append(
            (dict(zip(NAMES, player.policy.inputs.values[:, 0].T, strict=False)), player.policy.memory)
        )
    return found[0][0], found[1][0], found[0][1][:, 0]


@pytest.mark.parametrize("site", [0, 1])
def test_defenders_count_for_the_site_that_they_hold(site):
    attacker, _, record = told("cheating-oracle", load_map("default").site_names[site])
    held = np.where(record["first"] == site, 1, -1)
    assert set(held) == {1, -1}
    for name in ("route", "sooner"):
        assert (held * (attacker[f"belief.first_{name}"] - attacker[f"belief.other_{name}"]) > 0).all()


def test_the_grid_holds_the_opponent_where_they_are():
    attacker, defender, _ = told("cheating-oracle", "anywhere", defenders=1)
    grid = np.array([[attacker[f"world.mass_{x}_{y}"] for y in range(GRID)] for x in range(GRID)]) * 2
    np.testing.assert_allclose(grid.sum(axis=(0, 1)), 1, atol=0.02)
    nodes = np.linspace(-1, 1, GRID)
    for axis, name in enumerate(("world.x", "world.y")):
        # The belief is known by district, whose middle is a little way off.
        assert np.abs(nodes @ grid.sum(axis=1 - axis) - defender[name]).mean() < 0.15


def test_certainty_tells_the_oracle_from_a_belief_that_knows_nothing():
    sure, unsure = (told(one, "anywhere", 1)[0]["belief.certainty"] for one in ("cheating-oracle", "uniform"))
    np.testing.assert_allclose(sure, 2, atol=0.02)
    assert np.median(unsure) < 0.3
