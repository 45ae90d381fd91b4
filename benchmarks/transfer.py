"""How many decisions `quick` needs to win half of its rounds on a map: afresh, and from another map's bot.

python benchmarks/transfer.py --source dust2 --dataset mirage
"""

from __future__ import annotations

import argparse
import tempfile
from pathlib import Path

import numpy as np

from fogstrike._base.jobs import run_jobs
from fogstrike.agents import LearnedBot, adapt_bot
from fogstrike.games import Rules
from fogstrike.training import load_dataset
from fogstrike.training.data import TrainingData, fit_belief, gather
from fogstrike.training.runs import Run
from fogstrike.training.settings import choose_settings

WINDOW = 30  # updates, which hold about a thousand rounds


def curve(data: TrainingData, init: LearnedBot | None, updates: int | None) -> np.ndarray:
    """(windows, 2) the decisions by each window's end, and the mean of both sides' wins in it."""
    with tempfile.TemporaryDirectory() as folder:
        run = Run(
            Path(folder),
            data,
            "tactical",
            choose_settings("quick", {"updates": updates}, bool(init)),
            "quick",
            init=init,
        )
        run.train(fit_belief(data, "tactical"))
    tallies = [[one["wins"].get(f"scripted/{side}", (0, 0)) for side in ("t", "ct")] for one in run.curve]
    won, played = np.lib.stride_tricks.sliding_window_view(tallies, WINDOW, axis=0).sum(axis=3).T
    decisions = np.cumsum([one["decisions"] for one in run.curve])[WINDOW - 1 :]
    return np.column_stack([decisions, (won / np.maximum(played, 1)).mean(axis=0)])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--source", default="dust2", help="the data set whose `strong` is moved")
    parser.add_argument("--dataset", default="mirage")
    parser.add_argument("--updates", type=int)
    parser.add_argument("--workers", type=int, default=2)
    options = parser.parse_args()
    data = gather(None, None, None, options.dataset, Rules())
    starts = {
        "fresh": None,
        "moved": adapt_bot("strong", load_dataset(options.source).map).moved_to(data.game_map),
    }
    jobs = [(data, init, options.updates) for init in starts.values()]
    for name, points in zip(starts, run_jobs(curve, jobs, options.workers), strict=True):
        reached = points[points[:, 1] >= 0.5, 0]
        print(
            f"{name}: 50% after",
            f"{reached[0] / 1e6:.2f} million" if len(reached) else "none of the",
            "decisions",
        )
        print(*(f"{decisions / 1e6:.1f}: {share:.0%}" for decisions, share in points[::WINDOW]), sep=", ")


if __name__ == "__main__":
    main()
