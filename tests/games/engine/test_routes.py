"""A player who follows the observed route arrives."""

import numpy as np
import pytest

from fogstrike.envs import defuse_v0
from fogstrike.games import Rules, Scenario, Start
from fogstrike.games.engine.actions import RUN, WALK, angle_from, turn_choice
from fogstrike.maps.datasets import DATASETS, load_dataset


def arrivals(game_map, route, arrived, speed=RUN, turns=False, scenario=None):
    env = defuse_v0.batch_env(
        20, game_map, rules=Rules(round_seconds=200, fuse_seconds=200), scenario=scenario
    )
    rows, at = env.reset(seed=1)[0], env.feature_names.index(f"objectives.{route}_cos")
    state, there = env.shards[0].game.state, False
    for _ in range(240):
        angle, rise = np.degrees(np.arctan2(rows[..., at + 1], rows[..., at])), rows[..., at + 3]
        actions = np.zeros((*angle.shape, 7), int)
        actions[..., 0], actions[..., 1], actions[..., 3] = np.rint(angle / 11.25) % 32, speed, rise % 3
        actions[..., 2] = np.vectorize(turn_choice)(angle) if turns else 0
        rows = env.step(actions)[0]
        there |= arrived(env.game_map, state.scene.players["cell"], state.scene.round["bomb_cell"][:, None])
        if there.all():
            break
    return there.mean()


def check_routes(game_map):
    for site in range(2):
        for options in ({}, {"turns": True}, {"speed": WALK}):
            assert (
                arrivals(game_map, f"site_{site}", lambda m, cells, _, k=site: m.site[cells] == k, **options)
                >= 0.99
            )


@pytest.mark.parametrize("name", ["tiny", "default"])
def test_the_routes_of_drawn_maps_lead_to_their_sites(name):
    check_routes(name)


@pytest.mark.slow
@pytest.mark.parametrize("name", DATASETS)
def test_the_routes_of_real_maps_lead_to_their_sites(data_dir, name):
    check_routes(load_dataset(name).map)


def test_the_route_to_the_bomb_leads_within_its_reach():
    anywhere = Scenario(players={"t": Start(at="anywhere"), "ct": Start(at="anywhere")}, bomb="planted")
    assert (
        arrivals("default", "bomb", lambda m, cells, bomb: m.travel[bomb, cells] <= 96, scenario=anywhere)
        >= 0.99
    )


def test_angles_are_those_of_atan2():
    for facing, dx, dy in np.random.default_rng(0).uniform(-3, 3, (500, 3)):
        found = angle_from(np.cos(facing), np.sin(facing), 400 * dx, 400 * dy)
        assert abs((found - np.degrees(np.arctan2(dy, dx) - facing) + 180) % 360 - 180) < 0.001
