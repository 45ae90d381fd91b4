"""MAgent2's agent-steps in a second, on random actions, once for each line of input.

speed.py runs it in the peer's own environment. The argument is the side of the battle's map.
"""

import sys
import time

import numpy as np
from magent2.environments import battle_v4

env, rng = battle_v4.parallel_env(map_size=int(sys.argv[1])), np.random.default_rng(0)
env.reset(seed=0)
for _ in sys.stdin:
    agents, start = 0, time.perf_counter()
    while time.perf_counter() - start < 1.0:
        if not env.agents:
            env.reset()
        agents += len(env.agents)
        env.step(dict(zip(env.agents, rng.integers(21, size=len(env.agents)).tolist(), strict=True)))
    print("rate", agents / (time.perf_counter() - start), flush=True)
