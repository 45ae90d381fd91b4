"""Small teams from logs, and what beliefs know at a logged start."""

import copy
import pickle
from itertools import islice

import numpy as np
import pytest

from fogstrike.envs import Logs, defuse_v0, simulate
from fogstrike.games import Rules
from fogstrike.maps import load_map
from fogstrike.predictors import fit_predictor
from fogstrike.rounds import Event
from fogstrike.senses import BombState
from fogstrike.senses.logs import LoggedViews

START = 70.0


@pytest.fixture(scope="module")
def rounds():
    return simulate("default", count=24, seed=1)


@pytest.fixture(scope="module")
def late(rounds):
    return rounds.filter(lambda one: one.duration > START + 2)[:10]


@pytest.mark.parametrize("follow", [{}, {"follow": ["t"]}, {"follow": ["t"], "react": True}])
def test_the_living_who_are_nearest_to_the_bomb_play(rounds, follow):
    planted = rounds.filter(lambda one: Event.PLANT in one.events["kind"])[:4]
    logs = Logs(planted, "plant", shuffle=False, **follow)
    env = defuse_v0.batch_env(4, rules=Rules(t_players=2, ct_players=2), logs=logs, bots={"ct": "scripted"})
    env.reset(seed=0)
    for game, one in enumerate(planted):
        (plant,) = one.events[one.events["kind"] == Event.PLANT]
        frame = np.searchsorted(one.time, plant["time"])
        for side, view in enumerate(map(env.view, env.sides)):
            living = one.position[frame, one.alive[frame] & (one.side == side)].tolist()
            nearest = sorted(living, key=lambda point: np.linalg.norm(point - plant["position"]))[:2]
            np.testing.assert_allclose(
                sorted(view.position[game, view.alive[game]].tolist()), sorted(nearest), atol=1
            )
            assert view.bomb_time[game] == 0
    assert sum(len(env.step(np.zeros((4, 4, 7), int))[-1]["ended"]) for _ in range(83)) >= 4


def test_the_carrier_is_one_of_a_small_team(rounds):
    rounds = rounds.filter(lambda one: one.duration > 20 and (one.flags[40] & 1).any())
    env = defuse_v0.batch_env(
        8, rules=Rules(t_players=1, ct_players=1), logs=Logs(rounds[:8], 20.0, shuffle=False)
    )
    env.reset(seed=0)
    carriers = [one.position[40, one.flags[40] & 1 > 0][0] for one in rounds[:8]]
    np.testing.assert_allclose(env.view("t").position[:, 0], carriers, atol=1)


@pytest.mark.parametrize("model", ["hsmm", "pf(particles=2000)", "tactical"])
def test_a_belief_starts_as_one_that_had_watched_the_round(rounds, late, model):
    game_map = load_map("default")
    predictor, views = fit_predictor(model, game_map, rounds, "sight"), LoggedViews(game_map, late, 1)
    watcher, newcomer = (predictor.start(game_map, 1, 5, views.seeds) for _ in range(2))
    for view, _ in islice(views, int(2 * START) + 1):
        watcher.update(view)
    newcomer.update(view._replace(fresh=np.ones_like(view.fresh)))
    env = defuse_v0.batch_env(
        len(late),
        belief={"ct": predictor},
        senses="sight",
        logs=Logs(late, START, shuffle=False),
        max_steps=2,
    )
    env.reset(seed=0)
    districts = np.eye(16)[game_map.district[game_map.zone]]

    def apart(density):
        return np.abs((density - watcher.density()) @ districts).sum(axis=1).mean()

    for _ in range(2):  # the second time, after a round of its own
        assert apart(env.belief("ct").sum(axis=1)) < 0.4 * apart(newcomer.density())
        for _ in range(2):
            env.step(np.zeros((len(late), 10, 7), int))


def test_a_users_belief_lives_through_the_past(late):
    class Diary:
        def reset(self, game_map, side, opponents, rng):
            self.cells, self.times = game_map.n_cells, []

        def update(self, view):
            self.times.append(float(view.time))

        def density(self):
            return np.arange(self.cells) == len(set(self.times))

    env = defuse_v0.batch_env(3, belief={"t": Diary()}, logs=Logs(late, 10.0), max_steps=2)
    env.reset(seed=0)
    for steps in (21, 22, 21):
        assert (env.belief("t").sum(axis=1).argmax(axis=1) == steps).all()
        env.step(np.zeros((3, 10, 7), int))


def test_a_bomb_stays_where_somebody_who_is_left_out_dropped_it(rounds):
    def dropped(one):
        lying = np.flatnonzero(~(one.flags & 1).any(axis=1))
        return float(one.time[lying[0]]) if len(lying) and Event.BOMB_DROP in one.events["kind"] else None

    logs = Logs(rounds, dropped, shuffle=False)
    small, whole = (defuse_v0.batch_env(6, rules=Rules(t_players=size), logs=logs) for size in (1, 5))
    small.reset(seed=0), whole.reset(seed=0)
    lying = whole.view("t").bomb_state == BombState.DROPPED
    assert lying.sum() > 2 and (small.view("t").bomb_state[lying] == BombState.DROPPED).all()
    assert (small.view("t").bomb_cell[lying] == whole.view("t").bomb_cell[lying]).all()


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda one: pickle.loads(pickle.dumps(one))])
def test_a_copys_followers_and_beliefs_go_on_as_the_originals(late, clone):
    logs = Logs(late, 5.0, follow=["ct"], react=True)
    env = defuse_v0.batch_env(2, belief="hsmm", logs=logs, max_steps=4)
    env.reset(seed=0)
    twin, idle = clone(env), np.zeros((2, 10, 7), int)
    for _ in range(7):
        np.testing.assert_array_equal(env.step(idle)[0], twin.step(idle)[0])
