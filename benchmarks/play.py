"""Scripted play beside people's, the strength of the built-in bots, and how well actions retrace people.

    python benchmarks/play.py dust2 mirage nuke [--rival runs/{map}/bot]

With a rival, it also takes each part of the rules away in turn, to show what that is worth against it.
"""

import argparse
from dataclasses import replace

import numpy as np

from fogstrike.agents.defuse.hunter import Hunter
from fogstrike.envs import retrace, simulate
from fogstrike.envs.simulation import summarise
from fogstrike.evaluation.fidelity.fights import MEASURES, measure_fights
from fogstrike.evaluation.intervals import show_interval, wilson
from fogstrike.games import Physics, Rules
from fogstrike.games.engine.physics import AimWeights
from fogstrike.predictors import fit_predictor
from fogstrike.training import load_dataset

ROUNDS = 500  # a side
SELF_PLAY = 2000
VARIANTS = {
    "as fitted": Physics(),
    "without limits": replace(Physics(), notice=AimWeights(base=30), aim=AimWeights(base=-30)),
    "without explosives": replace(Physics(), blast_damage=0),
}


def win_rate(game_map, bot, opponent, **options):
    wins = sum(one.winner == 0 for one in simulate(game_map, bot, opponent, ROUNDS, 101, **options))
    wins += sum(one.winner == 1 for one in simulate(game_map, opponent, bot, ROUNDS, 102, **options))
    return show_interval(wins / ROUNDS / 2, wilson(wins, 2 * ROUNDS), ".1%")


def describe(game_map, who, rounds):
    print(who, {figure: round(value, 3) for figure, value in summarise(rounds).items()})
    for key, found in measure_fights(game_map, rounds).items():
        print(" ", key, show_interval(found["value"], found["interval"], MEASURES[key][1]), found["count"])


parser = argparse.ArgumentParser()
parser.add_argument("maps", nargs="+")
parser.add_argument("--rival", help="a stored bot, with {map} for the map's name")
arguments = parser.parse_args()
for name in arguments.maps:
    print("==", name)
    game_map, train, test = load_dataset(name)
    describe(game_map, "people", train + test)
    describe(game_map, "scripted", simulate(game_map, count=SELF_PLAY, seed=100))
    pairs = zip((one.resample(0.5) for one in test), retrace(game_map, test), strict=True)
    errors = np.concatenate(
        [np.linalg.norm(a.position - b.position, axis=-1)[a.alive & a.valid] for a, b in pairs]
    )
    print("retracing error, median and 90th percentile:", np.percentile(errors, [50, 90]).round(1))
    for opponent in ("random", "rusher"):
        print("scripted against", opponent, win_rate(game_map, "scripted", opponent), flush=True)
    print("scripted against the test rounds' players", win_rate(game_map, "scripted", "logged", rounds=test))
    for variant, physics in VARIANTS.items() if arguments.rival else ():
        rate = win_rate(game_map, arguments.rival.format(map=name), "scripted", rules=Rules(physics=physics))
        print("the rival against scripted,", variant, rate, flush=True)
    if name == "dust2":
        blind, taught = "hunter(belief=uniform)", Hunter(fit_predictor("tactical", game_map, train, "all"))
        print("hunter against scripted", win_rate(game_map, "hunter", "scripted"))
        print("hunter against", blind, win_rate(game_map, "hunter", blind))
        print("the same, with tactical fitted on people", win_rate(game_map, taught, blind))
        describe(
            game_map,
            "scripted without limits",
            simulate(game_map, count=SELF_PLAY, seed=100, rules=Rules(physics=VARIANTS["without limits"])),
        )
