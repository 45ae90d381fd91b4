"""Learn a task with RLlib's PPO and its own action-masking module, through the PettingZoo adapter. It needs
the `ray` extra, and a cluster that is started as docs/rl.md says.

python examples/rllib_training.py [iterations] [the address of another cluster]
"""

import sys

import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.core import Columns
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.rllib.examples.rl_modules.classes.action_masking_rlm import ActionMaskingTorchRLModule
from ray.tune.registry import register_env
from torch.distributions import Categorical
from torch.utils.data import default_collate

from fogstrike.envs import defuse_v0

SETTINGS = {"task": "plant-v1", "actions": "discrete", "observe_masks": True}
NETWORK = DefaultModelConfig(fcnet_hiddens=[64], vf_share_layers=False)
ROUNDS, SEED = 100, 0


def wins(module):
    """How many of ROUNDS new rounds the attackers win."""
    env, won = defuse_v0.parallel_env(**SETTINGS), 0
    for number in range(ROUNDS):
        observations, infos = env.reset(seed=SEED + 1 if number == 0 else None)
        while env.agents:
            batch = {Columns.OBS: default_collate([observations[agent] for agent in env.agents])}
            actions = Categorical(logits=module.forward_inference(batch)[Columns.ACTION_DIST_INPUTS]).sample()
            observations, *_, infos = env.step(dict(zip(env.agents, actions.tolist(), strict=True)))
        won += infos["t_0"]["winner"] == env.sides.index("t")
    return won


def main(iterations=20, address="auto"):
    ray.init(address=address)
    register_env("defuse", lambda settings: ParallelPettingZooEnv(defuse_v0.parallel_env(**settings)))
    algorithm = (
        PPOConfig()
        .environment("defuse", env_config=SETTINGS)
        .env_runners(num_env_runners=1, num_envs_per_env_runner=8, sample_timeout_s=None)
        .multi_agent(policies={"team"}, policy_mapping_fn=lambda *_, **__: "team")
        .rl_module(rl_module_spec=RLModuleSpec(ActionMaskingTorchRLModule, model_config=NETWORK))
        .training(train_batch_size_per_learner=512, minibatch_size=128, num_epochs=4, lr=2e-3, lambda_=0.9)
        .debugging(seed=SEED)
        .build_algo()
    )
    print(f"before: won {wins(algorithm.get_module('team'))} of {ROUNDS}")
    for _ in range(int(iterations)):
        algorithm.train()
    print(f"after: won {wins(algorithm.get_module('team'))} of {ROUNDS}")
    algorithm.stop()
    ray.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])
