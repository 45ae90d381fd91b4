"""One step of Hladky's two filters, against hmmlearn and `particles`, in one run on one core.

    python -m venv .venv-filters && .venv-filters/bin/pip install -r benchmarks/requirements-filters.txt
    python benchmarks/filters.py --peers .venv-filters/bin/python [--map MAP --rounds ROUNDS]

Our time is that of whole updates on logged views, with seen cells, sightings and deaths, divided by
the number of living opponents.
"""

import argparse
import json
import os
import subprocess
import time
from pathlib import Path

import numpy as np

from fogstrike.maps import load_map
from fogstrike.predictors import fit_predictor
from fogstrike.predictors.hladky.squares import lay_squares
from fogstrike.predictors.wandering import wandering_rounds
from fogstrike.rounds import read_rounds
from fogstrike.senses.logs import LoggedViews

STATES = 200
PARTICLES = 1000
STEPS = 100
REPEATS = 5


def step_seconds(predictor, game_map, rounds, games):
    """Per living opponent and step."""
    logged = LoggedViews(game_map, rounds[[game % len(rounds) for game in range(games)]], side=1)
    views = [view.copy() for (view, _), _ in zip(logged, range(STEPS), strict=False)]
    belief = predictor.start(game_map, 1, logged.opponents, logged.seeds)
    times = []
    for _ in range(REPEATS + 1):  # the first compiles
        start = time.process_time()
        for view in views:
            belief.update(view)
        times.append(time.process_time() - start)
    return min(times[1:]) / sum(int(view.opponents_alive.sum()) for view in views)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--peers", required=True, help="the Python that has hmmlearn and particles")
    parser.add_argument("--map", default="default")
    parser.add_argument("--rounds", help="by default, made-up walks")
    arguments = parser.parse_args()

    game_map = load_map(arguments.map)
    rounds = (
        read_rounds(arguments.rounds) if arguments.rounds else wandering_rounds(game_map, 64, steps=STEPS)
    )
    grid = next(size for size in np.arange(1000.0, 0, -1) if lay_squares(game_map, size).total >= STATES)
    states = lay_squares(game_map, grid).total
    hsmm = fit_predictor("hsmm", game_map, rounds, grid=grid)
    pf = fit_predictor("pf", game_map, rounds, particles=PARTICLES)
    ours = [
        (
            f"HSMM, {states} squares x 10 stays, 256 games",
            "hmmlearn",
            step_seconds(hsmm, game_map, rounds, 256),
        ),
        *(
            (
                f"PF, {PARTICLES} particles, batch of {games}",
                "particles",
                step_seconds(pf, game_map, rounds, games),
            )
            for games in (1, 16, 256)
        ),
    ]
    command = [arguments.peers, Path(__file__).with_name("filter_peers.py"), str(STATES), str(PARTICLES)]
    one_thread = {**os.environ, "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    peers = json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE, env=one_thread).stdout)
    for name, peer, seconds in ours:
        ratio = peers[peer] / seconds
        print(
            f"{name:42} {seconds * 1e6:6.2f} us   {peer:9} {peers[peer] * 1e6:6.1f} us   {ratio:5.1f} times"
        )


if __name__ == "__main__":
    main()
