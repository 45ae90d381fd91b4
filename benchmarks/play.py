"""Scripted play beside people's, the strength of the built-in bots, and how well actions retrace people.

python benchmarks/play.py dust2 mirage nuke
"""

import sys

import numpy as np

from fogstrike.agents.defuse.hunter import Hunter
from fogstrike.envs import retrace, simulate
from fogstrike.envs.simulation import summarise
from fogstrike.evaluation.intervals import show_interval, wilson
from fogstrike.predictors import fit_predictor
from fogstrike.training import load_dataset

ROUNDS = 500  # a side


def win_rate(game_map, bot, opponent):
    wins = sum(one.winner == 0 for one in simulate(game_map, bot, opponent, ROUNDS, seed=101))
    wins += sum(one.winner == 1 for one in simulate(game_map, opponent, bot, ROUNDS, seed=102))
    return show_interval(wins / ROUNDS / 2, wilson(wins, 2 * ROUNDS), ".1%")


for name in sys.argv[1:]:
    game_map, train, test = load_dataset(name)
    for who, rounds in (("people", train + test), ("scripted", simulate(game_map, count=1000, seed=100))):
        print(name, who, {figure: round(value, 3) for figure, value in summarise(rounds).items()})
    pairs = zip((one.resample(0.5) for one in test), retrace(game_map, test), strict=True)
    errors = np.concatenate(
        [np.linalg.norm(a.position - b.position, axis=-1)[a.alive & a.valid] for a, b in pairs]
    )
    print(name, "retracing error, median and 90th percentile:", np.percentile(errors, [50, 90]).round(1))
    for opponent in ("random", "rusher"):
        print(name, "scripted against", opponent, win_rate(game_map, "scripted", opponent), flush=True)
    if name == "dust2":
        print(name, "hunter against scripted", win_rate(game_map, "hunter", "scripted"))
        print(
            name,
            "hunter against hunter(belief=uniform)",
            win_rate(game_map, "hunter", "hunter(belief=uniform)"),
        )
        taught = Hunter(fit_predictor("tactical", game_map, train, "all"))
        print(
            name,
            "the same, with tactical fitted on people",
            win_rate(game_map, taught, "hunter(belief=uniform)"),
        )
