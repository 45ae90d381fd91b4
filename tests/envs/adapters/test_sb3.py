import numpy as np
import pytest
import torch
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecFrameStack

from fogstrike.envs import defuse_v0
from fogstrike.games import Rules
from fogstrike.rounds import InputError

OPTIONS = {"map": "tiny", "rules": Rules(round_seconds=10.0), "bots": {"t_1": "random", "ct": "scripted"}}


@pytest.mark.parametrize("max_steps", [None, 7])
def test_slots_are_the_batchs_learners(max_steps):
    env, batch = (
        make(3, max_steps=max_steps, **OPTIONS) for make in (defuse_v0.vec_env, defuse_v0.batch_env)
    )
    learners, rng, totals, endings = [0, 2, 3, 4], np.random.default_rng(0), np.zeros(12), 0
    env.seed(5)
    np.testing.assert_array_equal(env.reset(), batch.reset(seed=5)[0][:, learners].reshape(12, -1))
    for _ in range(45):
        actions = rng.integers(batch.single_action_space.nvec, size=(3, 10, 7))
        observations, rewards, dones, infos = env.step(actions[:, learners].reshape(12, 7))
        expected, reward, terminated, truncated, info = batch.step(actions)
        np.testing.assert_array_equal(observations, expected[:, learners].reshape(12, -1))
        np.testing.assert_array_equal(rewards, reward[:, learners].ravel())
        np.testing.assert_array_equal(dones, (terminated | truncated)[:, learners].ravel())
        np.testing.assert_array_equal(env.action_masks(), info["action_mask"][:, learners].reshape(12, -1))
        totals += rewards
        for slot in np.flatnonzero(dones):
            ending = info["ended"].tolist().index(slot // 4)
            last = info["terminal_observation"][ending, learners[slot % 4]]
            np.testing.assert_array_equal(infos[slot]["terminal_observation"], last)
            assert infos[slot]["TimeLimit.truncated"] == truncated[slot // 4, 0]
            assert infos[slot]["episode"]["r"] == pytest.approx(totals[slot])
            assert infos[slot]["is_success"] == (info["winner"][ending] == 0)
            totals[slot], endings = 0.0, endings + 1
    assert endings >= 24


@pytest.mark.parametrize(
    ("algorithm", "policy", "extra"),
    [
        (PPO, "MlpPolicy", {}),
        (MaskablePPO, "MlpPolicy", {}),
        (RecurrentPPO, "MlpLstmPolicy", {"lstm_hidden_size": 8}),
    ],
)
def test_algorithms_train_without_wrappers_and_a_seed_repeats(algorithm, policy, extra):
    def weights(seed):
        options = {
            "n_steps": 24,
            "batch_size": 96,
            "n_epochs": 1,
            "policy_kwargs": {"net_arch": [8], **extra},
        }
        model = algorithm(policy, defuse_v0.vec_env(1, **OPTIONS), seed=seed, **options).learn(96)
        assert len(model.ep_info_buffer) >= 4
        return torch.nn.utils.parameters_to_vector(model.policy.parameters())

    assert torch.equal(weights(1), weights(1))


def test_bad_input_is_named():
    with pytest.raises(InputError, match="nobody to train"):
        defuse_v0.vec_env(1, map="tiny", bots="random")
    env = defuse_v0.vec_env(1, map="tiny")
    env.reset()
    with pytest.raises(InputError, match=r"shape \(10, 7\)"):
        env.step(np.zeros((10, 6), int))


def test_a_model_of_stacked_frames_is_refused_as_a_bot():
    model = PPO("MlpPolicy", VecFrameStack(defuse_v0.vec_env(1, **OPTIONS), 2), n_steps=16)
    with pytest.raises(InputError, match=r"observes \(288,\), and a bot gets \(144,\)"):
        defuse_v0.batch_env(1, "tiny", bots={"t": model}).reset()
