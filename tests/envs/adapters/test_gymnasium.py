"""Gymnasium's and Stable-Baselines3's checks, and the native vector env against Gymnasium's own."""

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from gymnasium.vector import AutoresetMode
from gymnasium.wrappers.vector import NormalizeObservation, RecordEpisodeStatistics
from numpy.testing import assert_equal

from fogstrike._base.errors import InputError
from fogstrike.envs import Logs, simulate

DEFUSE = "fogstrike.envs:Defuse-v0"


def id_of(game):
    return f"fogstrike.envs:{game.capitalize()}-v0"


@pytest.mark.filterwarnings("error::UserWarning")
@pytest.mark.parametrize("rich", [False, True])
def test_both_checkers_pass_without_a_warning(game, short, rich):
    from stable_baselines3.common.env_checker import check_env as check_for_sb3

    options = {**short, "belief": "hsmm", "images": True} if rich else {}
    check_env(gymnasium.make(id_of(game), **options).unwrapped)
    check_for_sb3(gymnasium.make(id_of(game), **options))


def test_bots_play_everyone_but_the_learner():
    bots = {"t": "rusher", "ct_0": "random"}
    env = gymnasium.make(DEFUSE, map="tiny", agent="ct_3", bots=bots, record=True, max_steps=1)
    env.reset(seed=0)
    env.step(env.action_space.sample())
    teams = [player.team for player in env.unwrapped.take_rounds()[0].players]
    assert teams == ["rusher"] * 5 + ["random", "scripted", "scripted", "learner", "scripted"]


def test_logs_move_their_followers_and_bots_the_rest():
    logs = Logs(simulate("tiny", count=2), follow="t")
    env = gymnasium.make(DEFUSE, map="tiny", agent="ct_0", logs=logs, record=True, max_steps=1)
    env.reset(seed=0)
    env.step(env.action_space.sample())
    teams = [player.team for player in env.unwrapped.take_rounds()[0].players]
    assert teams == ["log"] * 5 + ["learner"] + ["scripted"] * 4
    with pytest.raises(InputError, match="t_0 follows the log|nobody to train"):
        gymnasium.make(DEFUSE, map="tiny", logs=logs)


@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"agent": "t_7"}, "no agent 't_7'"),
        ({"bots": {"t_0": "random"}}, "t_0, who is the learner"),
        ({"bots": {"terrorists": "random"}}, "no side or agent"),
        ({"rules": 5}, "takes a Rules"),
        ({"autoreset_mode": "Disabled"}, "choose 'SameStep' or 'NextStep'"),
    ],
)
def test_wrong_arguments(options, message):
    with pytest.raises(InputError, match=message):
        gymnasium.make_vec(DEFUSE, 2, **options)


@pytest.mark.parametrize("mode", [AutoresetMode.SAME_STEP, AutoresetMode.NEXT_STEP])
def test_the_native_vector_env_keeps_gymnasiums_timing(mode):
    """The course has no randomness, so the two agree even after a round has been thrown away."""
    options = {"level": 1, "max_steps": 25, "images": True, "record": True}
    native = gymnasium.make_vec(id_of("course"), 3, autoreset_mode=mode, **options)
    own = gymnasium.make_vec(id_of("course"), 3, "sync", {"autoreset_mode": mode}, **options)
    assert not isinstance(native, gymnasium.vector.SyncVectorEnv)
    assert (native.observation_space, native.action_space) == (own.observation_space, own.action_space)
    assert native.metadata["autoreset_mode"] is mode
    runner, endings = native.policy("scripted"), np.zeros((2, 3), int)
    observations = native.reset(seed=0)[0]
    assert_equal(observations, own.reset(seed=0)[0])
    for _ in range(80):
        actions = runner(observations) * [[1], [1], [0]]  # the last game runs into the cap
        (*found, infos), (*expected, own_infos) = native.step(actions), own.step(actions)
        assert_equal(found, expected)
        assert_equal(list(infos.get("final_obs", ())), list(own_infos.get("final_obs", ())))
        observations, endings = found[0], endings + found[2:]
        assert_equal(infos["reason"] != "", found[2] | found[3])
    assert endings[0, 0] >= 2 and endings[1, 2] == 3
    rounds = native.take_rounds()
    assert len(rounds) == endings.sum() and min(one.duration for one in rounds) > native.rules.step


def test_a_list_of_seeds_gives_each_game_the_single_envs_round():
    envs, env = gymnasium.make_vec(DEFUSE, 2), gymnasium.make(DEFUSE)
    assert_equal(envs.reset(seed=[7, 3])[0], [env.reset(seed=seed)[0] for seed in (7, 3)])
    with pytest.raises(InputError, match="3 seeds for 2 games"):
        envs.reset(seed=[1, 2, 3])
    with pytest.raises(InputError, match="reset_mask"):
        envs.reset(options={"reset_mask": np.array([True, False])})


def test_gymnasiums_vector_wrappers_work():
    envs = gymnasium.make_vec(DEFUSE, 4, map="tiny", autoreset_mode="NextStep", max_episode_steps=3)
    envs = NormalizeObservation(RecordEpisodeStatistics(envs))
    envs.reset(seed=0)
    infos = [envs.step(np.zeros((4, 7), int))[-1] for _ in range(7)]
    assert [info["episode"]["l"].tolist() for info in infos if "episode" in info] == [[3] * 4] * 2


def test_episode_statistics_are_right_in_the_default_mode():
    envs = RecordEpisodeStatistics(gymnasium.make_vec(DEFUSE, 2, map="tiny", max_episode_steps=3))
    envs.reset(seed=0)
    infos = [envs.step(np.zeros((2, 7), int))[-1] for _ in range(12)]
    assert {length for info in infos if "episode" in info for length in info["episode"]["l"]} == {3}


@pytest.mark.slow
def test_maskable_ppo_finds_the_masks_through_gymnasiums_wrappers():
    from sb3_contrib import MaskablePPO

    env = gymnasium.make(DEFUSE, map="tiny")
    model = MaskablePPO("MlpPolicy", env, n_steps=32, batch_size=32, n_epochs=1, seed=0).learn(32)
    masks = model.rollout_buffer.action_masks
    assert masks.any() and not masks.all()
