"""Train attackers with Stable-Baselines3, with no wrapper, and then seat the model as a bot.

python examples/sb3_training.py [ppo | maskable | recurrent | cnn] [samples]
"""

import sys

from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO
from stable_baselines3.common.evaluation import evaluate_policy

from fogstrike.envs import defuse_v0, simulate

ALGORITHMS = {
    "ppo": (PPO, "MlpPolicy"),
    "maskable": (MaskablePPO, "MlpPolicy"),
    "recurrent": (RecurrentPPO, "MlpLstmPolicy"),
    "cnn": (PPO, "MultiInputPolicy"),
}


def main(name="maskable", samples=100_000):
    algorithm, network = ALGORITHMS[name]
    env = defuse_v0.vec_env(8, map="tiny", bots={"ct": "random"}, images=name == "cnn")
    model = algorithm(network, env, n_steps=32, batch_size=320, n_epochs=2, seed=0).learn(int(samples))
    if name == "cnn":  # bots are given no images, so this one is judged in its own env
        print(f"{name}: the mean return is {evaluate_policy(model, env, env.num_envs)[0]:.2f}")
    else:
        rounds = simulate("tiny", t=model, ct="random", count=20)
        print(f"{name}: won {sum(one.winner == 0 for one in rounds)} of {len(rounds)} rounds against random")


if __name__ == "__main__":
    main(*sys.argv[1:])
