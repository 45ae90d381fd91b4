"""Controls for `compare`, and how its time grows.

python benchmarks/likeness.py controls MAP TRAIN TEST [BOT ...]
python benchmarks/likeness.py scaling MAP TRAIN TEST
"""

from __future__ import annotations

import argparse
import time
from collections.abc import Iterator

import numpy as np

from fogstrike.agents import fit_book_bot
from fogstrike.envs import retrace, simulate
from fogstrike.evaluation import compare
from fogstrike.evaluation.intervals import show_interval
from fogstrike.evaluation.likeness.controls import random_gaze, sped_up, turned_gaze, without_stops
from fogstrike.maps import GameMap, load_map
from fogstrike.rounds import Rounds, read_rounds

BOT_ROUNDS = 200
SCALES = (300, 3000)


def candidates(game_map: GameMap, train: Rounds, bots: list[str]) -> Iterator[tuple[str, Rounds]]:
    rng = np.random.default_rng(0)
    yield "Other humans", train
    yield "Other humans, driven through the env's actions", retrace(game_map, train)
    yield "Other humans, sped up by a fifth", Rounds(map(sped_up, train))
    yield "Other humans, without their stops", Rounds(map(without_stops, train))
    yield "Other humans, with a random gaze", Rounds(random_gaze(one, rng) for one in train)
    yield "Other humans, with their gaze offset", Rounds(turned_gaze(one, rng) for one in train)
    players = {name: name for name in ("random", "rusher", "scripted", *bots)}
    for name, bot in (players | {"book": fit_book_bot(game_map, train)}).items():
        yield f"`{name}`", simulate(game_map, bot, bot, BOT_ROUNDS)


def controls(game_map: GameMap, train: Rounds, test: Rounds, bots: list[str]) -> None:
    print("| Against the test humans | Detector AUC | Opening accuracy | Occupancy EMD (floor) ", end="")
    print("| Copied | Least variety | In band, consistent | Strongest tell |\n" + "|---" * 8 + "|")
    for name, rounds in candidates(game_map, train, bots):
        measures = ("detector", "openings", "occupancy", "copies", "consistency")
        found = compare(game_map, test, rounds, train=train, measures=measures).to_dict()
        if found["detector_auc"] is None or found["opening_accuracy"] is None:
            raise SystemExit(" ".join(found["skipped"].values()))
        cells = [
            name,
            *(
                show_interval(found[key], found[f"{key}_interval"])
                for key in ("detector_auc", "opening_accuracy")
            ),
            f"{found['occupancy_emd']:.0f} ({found['occupancy_emd_floor']:.0f})",
            f"{found['copy_check']['copied']:.0%}",
            f"{min(found['copy_check']['variety'].values()):.2f}",
            "{within_band:.0%}, {consistent:.0%}".format(**found["consistency"]["bots"]),
            "{feature}, {auc:.2f}".format(**found["tells"][0]),
        ]
        print(f"| {' | '.join(cells)} |", flush=True)


def scaling(game_map: GameMap, humans: Rounds) -> None:
    """There are not thousands of human rounds, so both sets are simulated for the ratio."""

    def seconds(first: Rounds, second: Rounds) -> float:
        start = time.process_time()
        compare(game_map, first, second).report()
        return time.process_time() - start

    first, second = (simulate(game_map, count=SCALES[-1], seed=seed) for seed in (1, 2))
    print(
        f"{len(humans)} human with {SCALES[0]} simulated rounds: {seconds(humans, second[: SCALES[0]]):.1f} s"
    )
    small, large = (seconds(first[:count], second[:count]) for count in SCALES)
    print(f"{SCALES[0]} with {SCALES[0]} simulated: {small:.1f} s")
    print(f"{SCALES[1]} with {SCALES[1]} simulated: {large:.1f} s, {large / small:.1f} times as long")


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("what", choices=["controls", "scaling"])
    for name in ("map", "train", "test"):
        parser.add_argument(name)
    parser.add_argument("bots", nargs="*", help="more bots for the table of controls")
    given = parser.parse_args()
    game_map, train, test = load_map(given.map), read_rounds(given.train), read_rounds(given.test)
    if given.what == "controls":
        controls(game_map, train, test, given.bots)
    else:
        scaling(game_map, train + test)


if __name__ == "__main__":
    main()
