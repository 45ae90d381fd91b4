"""One peer simulator's agent-steps per second, on random actions. speed.py runs it in the peer's Python."""

import sys
import time

import numpy as np


def measure(step, seconds):
    """`step` returns how many living agents it stepped."""
    step()
    agents, start = 0, time.perf_counter()
    while time.perf_counter() - start < seconds:
        agents += step()
    return agents / (time.perf_counter() - start)


def magent(**settings):
    from magent2.environments import battle_v4

    env, rng = battle_v4.parallel_env(**settings), np.random.default_rng(0)
    env.reset(seed=0)

    def step():
        if not env.agents:
            env.reset()
        actions = dict(zip(env.agents, rng.integers(21, size=len(env.agents)).tolist(), strict=True))
        env.step(actions)
        return len(actions)

    return step


def smax(games=256, steps=32):
    import jax
    from jaxmarl import make
    from jaxmarl.environments.smax import map_name_to_scenario

    env = make("SMAX", scenario=map_name_to_scenario("5m_vs_6m"))

    def one_step(state, key):
        keys = jax.random.split(key, env.num_agents + 1)
        actions = {agent: env.action_space(agent).sample(keys[k + 1]) for k, agent in enumerate(env.agents)}
        observations, after, *_ = env.step(keys[0], state, actions)
        return after, (state.unit_alive.sum(), [observations[agent] for agent in env.agents])

    run = jax.jit(jax.vmap(lambda state, key: jax.lax.scan(one_step, state, jax.random.split(key, steps))))
    carry = {"key": jax.random.PRNGKey(0)}
    carry["state"] = jax.vmap(env.reset)(jax.random.split(carry["key"], games))[1]

    def step():
        carry["key"], key = jax.random.split(carry["key"])
        carry["state"], (alive, _) = run(carry["state"], jax.random.split(key, games))
        return int(alive.sum())

    return step


PEERS = {"magent": magent, "magent-12": lambda: magent(map_size=16), "smax": smax}

if __name__ == "__main__":
    peer = PEERS[sys.argv[1]]()
    for line in sys.stdin:
        print("rate", measure(peer, float(line)), flush=True)
