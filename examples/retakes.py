"""Start from the moment of the plant in logged rounds, and let other bots try the retake.

python examples/retakes.py [MAP ROUNDS]
"""

import sys

import numpy as np

from fogstrike.envs import Logs, defuse_v0, simulate

GAMES = 16


def main(map="default", rounds=None):
    if rounds is None:
        print("No logs were given, so these are simulated.")
        rounds = simulate(map, count=20)
    logs = Logs(rounds, start="plant", follow=["t"])
    for bot in ("random", "scripted"):
        env = defuse_v0.batch_env(GAMES, map, logs=logs, bots={"ct": bot})
        env.reset(seed=0)
        idle = np.zeros((GAMES, len(env.agents), *env.single_action_space.shape), np.int64)
        winners = np.concatenate([env.step(idle)[-1]["winner"] for _ in range(400)])
        print(f"{bot} retakes {np.count_nonzero(winners == 1)} of {len(winners)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
