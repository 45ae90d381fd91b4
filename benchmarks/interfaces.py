"""The time that a step of one game takes through each interface, on a small input and on a large one."""

import time

import gymnasium
import numpy as np
from figure import LOGS, Figure
from markup import table
from peers import in_turns
from speed import random_choices

from fogstrike.envs import defuse_v0, demonstration_dataset, simulate
from fogstrike.evaluation import score_beliefs
from fogstrike.games.engine.actions import SIZES
from fogstrike.predictors import fit_predictor
from fogstrike.training import load_dataset

STEPS = 200


def stepping(env, reset, actions, games):
    def rate():
        reset()
        start = time.perf_counter()
        for action in actions:
            env.step(action)
        return games * len(actions) / (time.perf_counter() - start)

    return rate


def of_rounds(job):
    """`job` gives the rounds that it has made or read."""

    def rate():
        start, rounds = time.perf_counter(), job()
        return sum(one.time[-1] - one.time[0] for one in rounds) / 0.5 / (time.perf_counter() - start)

    return rate


def interfaces(dataset, belief, games):
    game_map, train, test = dataset
    actions = np.random.default_rng(0).integers(SIZES, size=(STEPS, games, 10, len(SIZES)))

    def batch(chosen=actions, **options):
        env = defuse_v0.batch_env(games, game_map, **options)
        return stepping(env, lambda: env.reset(seed=0), chosen, games)

    def cloned(**options):
        return of_rounds(
            lambda: (demonstration_dataset(game_map, train[:games], **options), train[:games])[1]
        )

    sb3, vector = defuse_v0.vec_env(games, game_map), gymnasium.make_vec("Defuse-v0", games, map=game_map)
    choices = random_choices(defuse_v0.batch_env(games, game_map, actions="discrete"), STEPS)
    return {
        "`batch_env`": batch(),
        "with discrete actions": batch(choices, actions="discrete"),
        "with images": batch(images=True),
        "with `scripted` on both sides": batch(bots="scripted"),
        "`vec_env`": stepping(sb3, lambda: (sb3.seed(0), sb3.reset()), actions.reshape(STEPS, -1, 7), games),
        "`make_vec`, among nine of `scripted`": stepping(
            vector, lambda: vector.reset(seed=0), actions[:, :, 0], games
        ),
        "`simulate`": of_rounds(lambda: simulate(game_map, count=games, seed=0)),
        "`demonstration_dataset`": cloned(),
        "with discrete choices": cloned(actions="discrete"),
        "`score_beliefs`, of `tactical`": of_rounds(
            lambda: (score_beliefs(game_map, test[:games], {"it": belief}, senses="all"), test[:games])[1]
        ),
    }


def measure_interfaces(folder, *, sizes=(2, 64), turns=3):
    dataset, found = load_dataset("dust2"), {}
    belief = fit_predictor("tactical", dataset.map, dataset.train, "all")
    for games in sizes:
        rates = interfaces(dataset, belief, games)
        found[games] = in_turns([next(iter(rates.values()))], rates, turns)
    return found


def show_interfaces(result):
    names = list(next(iter(result.values())))

    def cell(found, name):
        return f"{1e6 / found[name]['rate']:.0f} µs ({found[names[0]]['rate'] / found[name]['rate']:.1f})"

    rows = [[name, *(cell(found, name) for found in result.values())] for name in names]
    return table(["A step of one game", *(f"{games} games or rounds" for games in result)], rows)


FIGURES = [
    Figure(
        "interfaces",
        (*LOGS, "rules/defuse", "beliefs/tactical", "bots/scripted"),
        measure_interfaces,
        {"interfaces": show_interfaces},
        alone=True,
    )
]
