"""What `tactical(adapt=true)` gains, by the round of the half: against people, and against two bots.

python benchmarks/adapting.py --dataset dust2 -o docs/adapting.png

With --folds, people are the training matches, each third held out in turn. Tune with that.
"""

from __future__ import annotations

import argparse
import copy
from collections import Counter

import numpy as np
from matplotlib.figure import Figure

from fogstrike.agents import Bot, load_bot
from fogstrike.envs import simulate
from fogstrike.evaluation import score_beliefs
from fogstrike.predictors import fit_predictor
from fogstrike.predictors.tactical.predictor import FOLDS, split
from fogstrike.training import load_dataset

HALF = 12


class Repeater(Bot):
    """`scripted`, with the same luck in every round of a match of 20, and so the same plan."""

    name, reads_belief, reads_seen_cells = "repeater", False, False

    def start(self, seat):
        policy = load_bot("scripted").start(seat)
        policy.team.stream[:] = policy.team.stream[np.arange(len(seat.seeds)) // 20 * 20]
        return policy


def errors(game_map, plain, rounds, senses):
    """(2, HALF, 2): without and with adapting, by the round of the half, opponent-steps and their error."""
    adapting = copy.copy(plain)
    adapting.adapts = True
    scores = score_beliefs(game_map, rounds, {"plain": plain, "adapting": adapting}, senses=senses)
    sums, met = np.zeros((2, HALF, 2)), Counter()
    for index, one in sorted(enumerate(scores.rounds), key=lambda pair: pair[1].number):
        half = one.match, one.players[0].team, one.players[0].side
        for row, name in zip(sums, ("plain", "adapting"), strict=True):
            row[min(met[half], HALF - 1)] += scores._sums[name][:, index, 0, :2].sum(axis=0)
        met[half] += 1
    return sums


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--dataset", default="dust2")
    parser.add_argument("--senses", default="all")
    parser.add_argument("--folds", action="store_true")
    parser.add_argument("-o", "--out", default="adapting.png")
    options = parser.parse_args()
    (game_map, train, test), senses = load_dataset(options.dataset), options.senses
    fold, found = split(train), {}
    parts = [(train[fold != k], train[fold == k]) for k in range(FOLDS)] if options.folds else [(train, test)]
    unmarked = copy.copy(game_map)
    object.__setattr__(unmarked, "built_from", ())  # the folds built the map, which scoring would refuse
    found["People"] = sum(
        errors(unmarked, fit_predictor("tactical", game_map, known, senses), new, senses)
        for known, new in parts
    )
    plain = fit_predictor("tactical", game_map, simulate(game_map, count=200, seed=1), senses)
    for name, bot in (("A bot that repeats itself", Repeater()), ("scripted, which does not", "scripted")):
        played = simulate(game_map, bot, bot, 100, seed=2 + options.folds)
        found[name] = errors(game_map, plain, played.filter(lambda one: one.number <= HALF), senses)
    figure = Figure((10, 3), layout="constrained")
    for ax, (name, sums) in zip(figure.subplots(1, len(found)), found.items(), strict=True):
        for label, row in zip(("tactical", "tactical(adapt=true)"), sums, strict=True):
            ax.plot(range(1, HALF + 1), row[:, 1] / row[:, 0], "o-", label=label)
        ax.set(title=name, xlabel="Round of the half", ylabel="PAE")
        whole, late = (part.sum(axis=1) for part in (sums, sums[:, HALF // 2 :]))
        print(name, (whole[:, 1] / whole[:, 0]).round(1), "from round 7:", (late[:, 1] / late[:, 0]).round(1))
    ax.legend()
    figure.savefig(options.out, dpi=90)


if __name__ == "__main__":
    main()
