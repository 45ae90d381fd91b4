"""`tactical` away from its home ground, and its speed.

    python benchmarks/tactical.py --map MAP --train ROUNDS --test ROUNDS [--other-map MAP]

It is fitted on few rounds, on scripted play, and on `--other-map`: another build of the same map,
such as one from rounds alone. Errors are always walks on `--map`. Senses are sight alone.
"""

import argparse
import time

import numpy as np

from fogstrike.envs import simulate
from fogstrike.evaluation.beliefs.measures import matched_distances
from fogstrike.evaluation.beliefs.trials import Trial, batches
from fogstrike.maps import load_map
from fogstrike.predictors import fit_predictor
from fogstrike.rounds import read_rounds
from fogstrike.senses.logs import LoggedViews

MODELS = ("tactical", "clock", "hsmm")
FEW = 12  # rounds
SCRIPTED_TRAIN, SCRIPTED_TEST = 100, 40
GAMES, STEPS = 256, 120


def trials(game_map, rounds):
    return [
        Trial(game_map, rounds[batch], side, "sight", 0.5)
        for side in (0, 1)
        for batch in batches(rounds, side)
    ]


def pae(model, sensed, judged=None):
    """The mean over both sides. The model follows the trials `sensed`, and `judged` hold the truth."""
    by_side = [[], []]
    for own, trial in zip(sensed, judged or sensed, strict=True):
        points = own.run(model, 0, distributions=False)[0]
        points = np.where(points >= 0, trial.game_map.locate(own.game_map.centers)[points], -1)
        errors = matched_distances(trial.game_map.distance, points, trial.cells)
        by_side[trial.side].extend(errors.sum(axis=(0, 2)) / (trial.cells >= 0).sum(axis=(0, 2)))
    return np.mean([np.mean(side) for side in by_side])


def fit_all(game_map, rounds):
    return [fit_predictor(name, game_map, rounds) for name in MODELS]


def show(label, models, tested):
    ours, clock, hsmm = (pae(model, tested) for model in models)
    print(
        f"| {label} | {ours:.0f} | {clock:.0f} | {hsmm:.0f} | {ours / clock:.2f} | {ours / hsmm:.2f} |",
        flush=True,
    )


def step_microseconds(models, game_map, rounds):
    """For update and zone_mass, per team, with both sides' beliefs taking turns as in an env."""
    long_enough = rounds.filter(lambda one: one.duration >= STEPS / 2) or rounds
    chosen = np.arange(GAMES) % len(long_enough)
    logs = [LoggedViews(game_map, long_enough, side) for side in (0, 1)]
    views = [
        [view._make(a[chosen] for a in view) for (view, _), _ in zip(log, range(STEPS), strict=False)]
        for log in logs
    ]
    out, times = np.zeros((GAMES, 64), np.float32), []
    for model in models:
        beliefs = [
            model.start(game_map, side, log.opponents, [log.seeds[i] for i in chosen])
            for side, log in enumerate(logs)
        ]
        start = time.process_time()
        for pair in zip(*views, strict=True):
            for belief, view in zip(beliefs, pair, strict=True):
                belief.update(view)
                belief.zone_mass(out)
        times.append((time.process_time() - start) / (2 * GAMES * len(views[0])) * 1e6)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("map", "train", "test"):
        parser.add_argument(f"--{name}", required=True)
    parser.add_argument("--other-map")
    arguments = parser.parse_args()
    game_map, train, test = load_map(arguments.map), read_rounds(arguments.train), read_rounds(arguments.test)
    tested, few = trials(game_map, test), fit_all(game_map, train[:FEW])
    scripted = simulate(game_map, count=SCRIPTED_TRAIN + SCRIPTED_TEST)
    scripted_trials, models = trials(game_map, scripted[SCRIPTED_TRAIN:]), fit_all(game_map, train)

    print("| Fitted on, scored on | tactical | clock | hsmm | Of clock's | Of hsmm's |\n" + "|---" * 6 + "|")
    show(f"The first {FEW} training rounds, the test rounds", few, tested)
    show("Scripted play, scripted play", fit_all(game_map, scripted[:SCRIPTED_TRAIN]), scripted_trials)
    show("The training rounds, scripted play", models, scripted_trials)
    if arguments.other_map:
        other_map = load_map(arguments.other_map)
        own = pae(models[0], tested)
        other = pae(fit_predictor("tactical", other_map, train), trials(other_map, test), tested)
        print(f"\nPAE {other:.0f} on the other map against {own:.0f} on this one: {other / own - 1:+.1%}")
    for name, microseconds in zip(MODELS, step_microseconds(models, game_map, train), strict=True):
        print(f"{name}: {microseconds:.1f} microseconds per team and step")


if __name__ == "__main__":
    main()
