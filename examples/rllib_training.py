"""Train a policy for each side with RLlib, through the PettingZoo adapter. It needs the `ray` extra,
and a cluster that is started as docs/rl.md says.

python examples/rllib_training.py [iterations] [the address of another cluster]
"""

import sys

import ray
from ray.rllib.algorithms.ppo import PPOConfig
from ray.rllib.env.wrappers.pettingzoo_env import ParallelPettingZooEnv
from ray.tune.registry import register_env

from fogstrike.envs import defuse_v0


def main(iterations=20, address="auto"):
    ray.init(address=address)
    register_env("defuse", lambda settings: ParallelPettingZooEnv(defuse_v0.parallel_env(**settings)))
    algorithm = (
        PPOConfig()
        .environment("defuse", env_config={"map": "tiny", "max_steps": 100})
        .env_runners(num_env_runners=1, sample_timeout_s=None)
        .multi_agent(policies={"t", "ct"}, policy_mapping_fn=lambda agent, *_, **__: agent.split("_")[0])
        .training(train_batch_size_per_learner=256, minibatch_size=256, num_epochs=2)
        .build_algo()
    )
    for iteration in range(int(iterations)):
        returns = algorithm.train()["env_runners"]["module_episode_returns_mean"]
        print(f"iteration {iteration + 1}: t earns {returns['t']:.2f}, ct {returns['ct']:.2f}")
    algorithm.stop()
    ray.shutdown()


if __name__ == "__main__":
    main(*sys.argv[1:])
