"""Learn a task with Stable-Baselines3, with no wrapper, and then score the model as a bot.

python examples/sb3_training.py [ppo | maskable | recurrent | cnn] [samples]
"""

import sys
from functools import partial

import numpy as np
from sb3_contrib import MaskablePPO, RecurrentPPO
from stable_baselines3 import PPO

from fogstrike.envs import defuse_v0
from fogstrike.evaluation import score_task

TASK, ROUNDS, SEED = "plant-v1", 100, 0
ALGORITHMS = {
    "ppo": partial(PPO, "MlpPolicy"),
    "maskable": partial(MaskablePPO, "MlpPolicy"),
    "recurrent": partial(RecurrentPPO, "MlpLstmPolicy", policy_kwargs={"lstm_hidden_size": 64}),
    "cnn": partial(PPO, "MultiInputPolicy"),
}


def wins(model, env):
    """How many of the slots win their first round."""
    env.seed(SEED + 1)
    observation, lstm_state, won = env.reset(), None, {}
    while len(won) < env.num_envs:
        masks = {"action_masks": env.action_masks()} if isinstance(model, MaskablePPO) else {}
        actions, lstm_state = model.predict(observation, lstm_state, **masks)
        observation, _, ended, infos = env.step(actions)
        for slot in np.flatnonzero(ended):
            won.setdefault(slot, infos[slot]["is_success"])
    return sum(won.values())


def main(name="maskable", samples=30_000):
    make = partial(defuse_v0.vec_env, task=TASK, actions="discrete", images=name == "cnn")
    model = ALGORITHMS[name](make(32), n_steps=16, batch_size=256, n_epochs=4, learning_rate=1e-3, seed=SEED)
    print(f"before: won {wins(model, make(ROUNDS))} of {ROUNDS}")
    model.learn(int(samples))
    print(f"after: won {wins(model, make(ROUNDS))} of {ROUNDS}")
    if name != "cnn":  # bots are given no images
        print(f"as a bot: won {score_task(TASK, model, count=ROUNDS)['wins']:.0%} on the benchmark's seeds")


if __name__ == "__main__":
    main(*sys.argv[1:])
