"""The simulator's speed, as ratios to peers measured in turn with it. Run it on an idle machine.

    python -m venv .venv-peers && .venv-peers/bin/pip install -r benchmarks/requirements-speed.txt
    python benchmarks/speed.py --map dust2.map --rounds ROUNDS --peers .venv-peers/bin/python

Rates count living agents' steps, observations included, over whole rounds. Each figure is the median
over several turns of our rate divided by MAgent2's in the same turn.
"""

import argparse
import os
import subprocess
import sys
import time
import tracemalloc
from pathlib import Path

import numpy as np

from fogstrike.envs import defuse_v0
from fogstrike.maps import load_map
from fogstrike.predictors import fit_predictor
from fogstrike.rounds import read_rounds

GAMES, STEPS = 256, 230
START = "from fogstrike.envs import defuse_v0; e = defuse_v0.parallel_env(map={!r}); e.reset(seed=0); " + (
    "e.step({{a: e.action_space(a).sample() for a in e.agents}})"
)


def peer(python, name):
    """A function that measures the peer for a second, on one core."""
    command = ["taskset", "-c", "0", python, Path(__file__).with_name("speed_peers.py"), name]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True, bufsize=1)

    def rate():
        print(1.0, file=process.stdin)
        return next(float(line.split()[1]) for line in process.stdout if line.startswith("rate "))

    return rate


def random_actions(env, steps=STEPS):
    return np.random.default_rng(0).integers(env.single_action_space.nvec, size=(steps, env.num_envs, 10, 7))


def scripted_actions(game_map):
    env = defuse_v0.batch_env(GAMES, game_map)
    policies = {side: env.policy("scripted", side) for side in env.sides}
    observations, actions = env.reset(seed=0)[0], []
    for _ in range(STEPS):
        actions.append(np.hstack([policies[side](observations[:, team]) for side, team in env.teams.items()]))
        observations = env.step(actions[-1])[0]
    return np.array(actions)


def random_choices(env):
    """Discrete actions that are all on offer, when they are played again from the same seed."""
    rng, mask, chosen = np.random.default_rng(0), env.reset(seed=0)[1]["action_mask"], []
    for _ in range(STEPS):
        chosen.append((rng.random(mask.shape) * mask).argmax(axis=-1))
        mask = env.step(chosen[-1])[-1]["action_mask"]
    return np.array(chosen)


def batch(env, actions):
    def rate():
        agents, info = 0, env.reset(seed=0)[1]
        start = time.perf_counter()
        for step in range(STEPS):
            agents += np.count_nonzero(info["alive"])
            info = env.step(actions[step % len(actions)])[-1]
        return agents / (time.perf_counter() - start)

    return rate


def one_game(game_map):
    env, rng = defuse_v0.parallel_env(map=game_map), np.random.default_rng(0)
    choices = rng.integers(env.action_space("t_0").nvec, size=(4000, 10, 7))

    def rate():
        agents, infos = 0, env.reset(seed=0)[1]
        start = time.perf_counter()
        for rows in choices:
            if not env.agents:
                infos = env.reset()[1]
            agents += sum(info["alive"] for info in infos.values())
            infos = env.step(dict(zip(env.agents, rows, strict=True)))[-1]
        return agents / (time.perf_counter() - start)

    return rate


def compare(title, reference, contenders, turns):
    rates = np.array([[rate() for rate in (reference, *contenders.values())] for _ in range(turns + 1)])[1:]
    print(f"{title}: {np.median(rates[:, 0]):,.0f} agent-steps/s")
    for name, column in zip(contenders, rates[:, 1:].T, strict=True):
        ratios = column / rates[:, 0]
        print(
            f"  {name:34} {np.median(column):>11,.0f}  x{np.median(ratios):.2f}"
            f" ({ratios.min():.2f} to {ratios.max():.2f})"
        )


def memory(game_map, games, steps):
    """Megabytes held after the first ten steps and after the last."""
    tracemalloc.start()
    env = defuse_v0.batch_env(games, game_map)
    env.reset(seed=0)
    actions, held = random_actions(env, 8), []
    for step in range(steps):
        env.step(actions[step % 8])
        if step in (9, steps - 1):
            held.append(tracemalloc.get_traced_memory()[0] / 1e6)
    tracemalloc.stop()
    return held


def against_peers(arguments, game_map):
    rounds = read_rounds(arguments.rounds)
    beliefs = {"no belief": None} | {
        name: fit_predictor(name, game_map, rounds, "all") for name in arguments.beliefs
    }
    envs = {name: defuse_v0.batch_env(GAMES, game_map, belief) for name, belief in beliefs.items()}
    plays = {"random": random_actions(envs["no belief"]), "scripted": scripted_actions(game_map)}
    ours = {
        f"{name}, {play} actions": batch(env, plays[play]) for name, env in envs.items() for play in plays
    }
    discrete = defuse_v0.batch_env(GAMES, game_map, actions="discrete")
    ours["no belief, random choices"] = batch(discrete, random_choices(discrete))
    others = {"JaxMARL SMAX, 256 games": peer(arguments.smax, "smax")} if arguments.smax else {}
    compare("MAgent2 battle_v4", peer(arguments.peers, "magent"), ours | others, arguments.turns)
    small = peer(arguments.peers, "magent-12")
    compare("MAgent2 with 12 agents", small, {"parallel_env": one_game(game_map)}, arguments.turns)


def scaling(arguments, game_map):
    def rate(games, threads):
        env = defuse_v0.batch_env(games, game_map, threads=threads)
        return batch(env, random_actions(env, 32))

    compare(
        "256 games",
        rate(GAMES, 1),
        {"two threads": rate(GAMES, 2), "2,560 games": rate(2560, 1)},
        arguments.turns,
    )
    compare("1,024 games", rate(1024, 1), {"two threads": rate(1024, 2)}, arguments.turns)
    (first, last), (large, _) = memory(game_map, GAMES, 4000), memory(game_map, 2560, 20)
    print(
        f"Memory: {first:.1f} MB for 256 games, {last:.1f} MB a million steps later, {large:.1f} MB for 2,560"
    )
    for _ in range(2):
        start = time.perf_counter()
        subprocess.run([sys.executable, "-c", START.format(os.fspath(arguments.map))], check=True)
    print(f"A second start, to the first step: {time.perf_counter() - start:.1f} s")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--map", default="default")
    parser.add_argument("--rounds", help="to fit the beliefs on")
    parser.add_argument("--peers", help="a Python with MAgent2; without it, only scaling is measured")
    parser.add_argument("--smax", help="a Python with jaxmarl==0.2.0")
    parser.add_argument("--beliefs", nargs="*", default=["hsmm", "tactical"])
    parser.add_argument("--turns", type=int, default=5)
    options = parser.parse_args()
    (against_peers if options.peers else scaling)(options, load_map(options.map))
