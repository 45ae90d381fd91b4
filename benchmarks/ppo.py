"""Stable-Baselines3's PPO on `defuse_v0`, as a ratio to the same PPO on an env that does nothing.

    python benchmarks/ppo.py --map dust2.map

The two take turns on one thread, and the figure is the median ratio of their samples per second.
"""

import argparse
import time

import numpy as np
import torch
from stable_baselines3 import PPO
from stable_baselines3.common.vec_env import VecEnv

from fogstrike.envs import defuse_v0

GAMES, STEPS, BATCH = 100, 32, 4000
NETWORKS = {"2x64, 2 epochs": (64, 2), "2x128, 4 epochs": (128, 4)}


class Nothing(VecEnv):
    """The spaces of another VecEnv, and always the same observations."""

    render_mode = None

    def __init__(self, like):
        super().__init__(like.num_envs, like.observation_space, like.action_space)
        self.observations, self.infos = like.reset(), [{} for _ in range(like.num_envs)]

    def reset(self):
        return self.observations

    def step_wait(self):
        return (
            self.observations,
            np.zeros(self.num_envs, np.float32),
            np.zeros(self.num_envs, bool),
            self.infos,
        )

    def get_attr(self, attr_name, indices=None):
        return [None] * self.num_envs

    def ignore(self, *arguments, **options):
        return []

    step_async = close = set_attr = env_method = env_is_wrapped = ignore


def rate(model):
    """Samples per second of processor time, over one rollout and its update."""
    samples, start = STEPS * model.n_envs, time.process_time()
    model.learn(samples, reset_num_timesteps=False)
    return samples / (time.process_time() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--map", default="default")
    parser.add_argument("--turns", type=int, default=8, help="eight cover a whole round, with its ending")
    arguments = parser.parse_args()
    torch.set_num_threads(1)
    for name, (width, epochs) in NETWORKS.items():
        env = defuse_v0.vec_env(GAMES, map=arguments.map)
        options = {"n_steps": STEPS, "batch_size": BATCH, "n_epochs": epochs, "seed": 0, "device": "cpu"}
        models = [
            PPO("MlpPolicy", one, policy_kwargs={"net_arch": [width, width]}, **options)
            for one in (env, Nothing(env))
        ]
        rates = np.array([[rate(model) for model in models] for _ in range(1 + arguments.turns)])[1:]
        ours, nothing = np.median(rates, axis=0)
        ratio = np.median(rates[:, 0] / rates[:, 1])
        print(f"{name}: {ours:,.0f} samples/s, against {nothing:,.0f} with no env: {ratio:.2f}", flush=True)


if __name__ == "__main__":
    main()
