"""The time that `Driver.update` takes at 60 frames a second, beside `Tracker.update` on the same frames.

python benchmarks/driver.py --dataset dust2
"""

from __future__ import annotations

import argparse
import time

import numpy as np

from fogstrike.agents import Driver
from fogstrike.predictors import Tracker, fit_predictor
from fogstrike.training import load_dataset

FRAME = 1 / 60


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--dataset", default="dust2")
    parser.add_argument("--bots", default="hunter,veteran,humanlike,strong")
    parser.add_argument("--rounds", type=int, default=4)
    options = parser.parse_args()
    game_map, train, test = load_dataset(options.dataset)
    belief = fit_predictor("tactical", game_map, train, "all")
    print("| Bot | Median (ms) | 99th percentile | The tracker's median | Its 99th percentile |")
    for bot in options.bots.split(","):
        users, taken = (Driver(bot, game_map, "t", belief=belief), Tracker(belief, game_map, "t")), []
        for one in test[: options.rounds]:
            fine = one.resample(FRAME)
            ours = np.array([player.side == 0 for player in fine.players])
            for user in users:
                user.reset()
            for index, (position, yaw) in enumerate(zip(fine.position[:2400], fine.yaw, strict=False)):
                if not fine.alive[index].all():
                    break
                poses, others = np.column_stack([position, yaw])[ours], position[~ours]
                seen = others[game_map.can_see(poses[:, None, :3], others).any(axis=0)]
                for user in users:
                    start = time.perf_counter()
                    user.update(index * FRAME, poses, seen)
                    taken.append(time.perf_counter() - start)
        figures = np.percentile(np.reshape(taken, (-1, 2)) * 1e3, [50, 99], axis=0).T
        print(f"| `{bot}`", *(f"{value:.2f}" for value in figures.flat), sep=" | ", end=" |\n", flush=True)


if __name__ == "__main__":
    main()
