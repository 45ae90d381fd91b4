"""`policy`: any bot as a function from observations to actions."""

import copy

import numpy as np
import pytest
from numpy.testing import assert_equal

from fogstrike._base.errors import InputError
from fogstrike.envs import defuse_v0
from fogstrike.games import Rules

OPTIONS = {"map": "tiny", "rules": Rules(t_players=3, ct_players=3, round_seconds=20, fuse_seconds=10)}
IDLE = np.zeros((4, 6, 7), int)


@pytest.mark.parametrize("late", [False, True])
def test_it_answers_as_the_bot_plays_even_if_it_is_seldom_asked(late):
    playing = defuse_v0.batch_env(4, bots="hunter", **OPTIONS)
    advised = defuse_v0.batch_env(4, bots="hunter", threads=2, **OPTIONS)
    policy = None if late else advised.policy("hunter", "ct")
    advised.reset(seed=1), playing.reset(seed=1)
    policy = policy or advised.policy("hunter", "ct")
    for step in range(60):
        observations = advised.step(IDLE)[0][:, 3:]
        playing.step(IDLE)
        if step % 7 == 0:
            probe = copy.deepcopy(playing.shards[0])
            assert_equal(policy(observations), probe.running[1].act(probe.observations[1]))
            assert_equal(policy(observations), policy(observations))


def test_it_moves_nobody():
    watched, alone = (defuse_v0.batch_env(4, bots={"ct": "scripted"}, **OPTIONS) for _ in range(2))
    watched.policy("hunter", "t")
    watched.reset(seed=0), alone.reset(seed=0)
    assert_equal(*([env.step(IDLE) for _ in range(45)] for env in (watched, alone)))


def test_it_acts_on_the_observations_that_it_is_given():
    env = defuse_v0.parallel_env(**OPTIONS)
    policy = env.policy(lambda rows: np.repeat(rows[..., :1] > 0, 7, axis=-1).astype(int), "t")
    observations, _ = env.reset(seed=0)
    actions = policy(observations | {"t_1": 0 * observations["t_1"]})
    assert {agent: action[0] for agent, action in actions.items()} == {"t_0": 1, "t_1": 0, "t_2": 1}
    assert list(policy({"t_2": observations["t_2"]})) == ["t_2"]


def test_mistakes_are_named():
    env = defuse_v0.batch_env(4, **OPTIONS)
    env.reset(seed=0)
    observations = env.step(IDLE)[0]
    policy = env.policy("scripted", "t")
    with pytest.raises(InputError, match="Call reset"):  # it has missed the start of the round
        policy(observations[:, :3])
    observations, _ = env.reset()
    assert policy(observations[:, :3]).any()
    with pytest.raises(InputError, match=r"needs \(4, 3, \d+\)"):
        policy(observations)
    with pytest.raises(InputError, match="no side 'red'"):
        env.policy("scripted", "red")
    with pytest.raises(InputError, match="No agent of ct is yours"):
        defuse_v0.parallel_env("tiny", bots={"ct": "random"}).policy("scripted", "ct")
