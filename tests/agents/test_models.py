"""Stable-Baselines3 models as bots, against the library's own `predict`."""

import zipfile

import numpy as np
import pytest

from fogstrike.agents import load_bot
from fogstrike.envs import defuse_v0, simulate
from fogstrike.games import Rules
from fogstrike.rounds import InputError

pytestmark = pytest.mark.slow
DUEL = {"map": "tiny", "rules": Rules(t_players=1, ct_players=1, round_seconds=5)}


def make(name, env, **options):
    import sb3_contrib
    import stable_baselines3

    kind = getattr(stable_baselines3, name, None) or getattr(sb3_contrib, name)
    return kind("MlpLstmPolicy" if name == "RecurrentPPO" else "MlpPolicy", env, seed=0, **options)


def training_env():
    return defuse_v0.vec_env(2, **DUEL, bots={"ct": "idle"}, actions="discrete")


@pytest.mark.parametrize("name", ["PPO", "A2C", "MaskablePPO", "RecurrentPPO", "DQN"])
def test_a_seed_repeats_whatever_the_batch_and_the_global_generators(name):
    model = make(name, training_env())
    model.exploration_rate = 0.5

    def first_moves(games):
        env = defuse_v0.batch_env(games, **DUEL, bots={"t": model, "ct": "idle"})
        env.reset(seed=3)
        return np.array([env.step(np.zeros((games, 2, 7), int))[0][0, 0] for _ in range(8)])

    assert np.array_equal(first_moves(1), first_moves(3))
    played = [simulate(t=model, ct="idle", count=1, seed=seed, **DUEL)[0].fingerprint for seed in (0, 0, 1)]
    assert played[0] == played[1] != played[2]


def test_its_draws_have_the_models_own_chances():
    import torch

    model, games = make("MaskablePPO", training_env()), 4000
    with torch.no_grad():
        model.policy.action_net.bias.normal_(0, 1.5)
    env = defuse_v0.batch_env(games, **DUEL, actions="discrete", bots={"ct": "idle"})
    policy = env.policy(model, "t")
    rows, info = env.reset(seed=0)
    with torch.no_grad():
        chances = model.policy.get_distribution(torch.tensor(rows[:, 0]), info["action_mask"][:, 0])
        expected = chances.distribution.probs.mean(0).numpy()
    drawn = np.bincount(policy(rows[:, :1])[:, 0], minlength=len(env.action_names)) / games
    assert drawn == pytest.approx(expected, abs=0.02)
    assert drawn.max() > 0.1


def test_it_observes_as_it_did_in_training(tmp_path):
    from stable_baselines3.common.vec_env import VecNormalize

    normalised = VecNormalize(training_env())
    model = make("DQN", normalised, exploration_final_eps=0.0).learn(300)
    env = defuse_v0.batch_env(64, **DUEL, actions="discrete", bots={"ct": "idle"})
    model.save(tmp_path / "model")
    normalised.save(tmp_path / "statistics")
    loaded = model.load(tmp_path / "model", env=VecNormalize.load(tmp_path / "statistics", training_env()))
    policies = [env.policy(one, "t") for one in (model, loaded)]
    rows, info = env.reset(seed=0)
    for action in np.random.default_rng(0).integers(len(env.action_names), size=(6, 64, 2)):
        rows, *_, info = env.step(action)  # so that the games differ
    expected, raw = (model.predict(one)[0] for one in (normalised.normalize_obs(rows[:, 0]), rows[:, 0]))
    assert (expected != raw).any()
    for policy in policies:
        legal = info["action_mask"][np.arange(64), 0, expected]
        assert legal.any() and (policy(rows[:, :1])[:, 0] == expected)[legal].all()
    on_policy = make("PPO", normalised, n_steps=32).learn(64)
    on_policy.save(tmp_path / "ppo")
    for bare in (model.load(tmp_path / "model"), on_policy.load(tmp_path / "ppo", training_env())):
        with pytest.raises(InputError, match="without their statistics"):
            simulate(t=bare, count=1, **DUEL)


@pytest.mark.parametrize("name", ["PPO", "DQN"])
def test_one_that_was_trained_without_a_normaliser_needs_none(name, tmp_path):
    model = make(name, training_env(), **({"n_steps": 32} if name == "PPO" else {})).learn(64)
    model.save(tmp_path / "model")
    for onto in (None, training_env()):
        assert len(simulate(t=model.load(tmp_path / "model", onto), count=1, **DUEL)) == 1


def test_one_that_was_trained_through_gymnasium_with_masks_plays():
    import gymnasium
    from stable_baselines3 import PPO

    env = gymnasium.make("fogstrike.envs:Defuse-v0", **DUEL, actions="discrete", observe_masks=True)
    bot = load_bot(PPO("MultiInputPolicy", env, seed=0), "tiny", belief="clock")
    assert np.ptp(simulate(t=bot, count=1, **DUEL)[0].position[:, 0], axis=0).any()


def test_a_saved_model_is_refused_with_the_way_to_name_it(tmp_path):
    zipfile.ZipFile(tmp_path / "planter.zip", "w").close()
    with pytest.raises(InputError, match="not a fogstrike bot.*FILE.py:FUNCTION"):
        load_bot(tmp_path / "planter.zip", "tiny")
