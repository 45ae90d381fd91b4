"""A peer's agent-steps in a second, on random actions, once for each line of input.

peers.py runs it in the peers' own environment. The arguments are a game and its size.
"""

import sys
import time
from itertools import cycle

import numpy as np

rng = np.random.default_rng(0)


def battle(map_size):
    from magent2.environments import battle_v4

    env = battle_v4.parallel_env(map_size=map_size)
    env.reset(seed=0)

    def step():
        if not env.agents:
            env.reset()
        agents = len(env.agents)
        env.step(dict(zip(env.agents, rng.integers(21, size=agents).tolist(), strict=True)))
        return agents

    return step


def breakout(games):
    from pufferlib.ocean.breakout.breakout import Breakout

    return puffer_step(Breakout(games), 3)


def moba(games):
    from pufferlib.ocean.moba.moba import Moba

    env = Moba(games, script_opponents=False)
    return puffer_step(env, env.single_action_space.nvec)


def puffer_step(env, choices):
    actions = cycle(rng.integers(choices, size=(256, *env.actions.shape)))
    env.reset()
    return lambda: len(env.step(next(actions))[0])


step = {"battle": battle, "breakout": breakout, "moba": moba}[sys.argv[1]](int(sys.argv[2]))
for _ in sys.stdin:
    agents, start = 0, time.perf_counter()
    while time.perf_counter() - start < 1.0:
        agents += step()
    print("rate", agents / (time.perf_counter() - start), flush=True)
