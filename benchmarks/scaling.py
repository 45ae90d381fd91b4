"""Likeness against data: a clone of a quarter, a half and all of the training matches, and its correction.

python benchmarks/scaling.py --dataset dust2 -o docs/scaling.png
"""

from __future__ import annotations

import argparse
import tempfile
from dataclasses import replace
from pathlib import Path

from matplotlib.figure import Figure

from fogstrike._base.jobs import run_jobs
from fogstrike.games import Rules
from fogstrike.training.data import TrainingData, fit_belief, gather
from fogstrike.training.judging import likeness
from fogstrike.training.runs import Run
from fogstrike.training.settings import choose_settings

SHARES = (1.0, 0.5, 0.25)
MEASURES = ("Detector AUC", "Opening accuracy", "Occupancy over its floor")


def measure(data: TrainingData, share: float, updates: int) -> tuple[int, dict[str, list[float]]]:
    """The number of rounds, and each stage's `MEASURES`. The map is that of all the matches."""
    matches = data.train.matches[: max(round(share * len(data.train.matches)), 1)]
    some, found = replace(data, train=data.train.filter(lambda one: one.match in matches)), {}
    settings = choose_settings(
        "humanlike", {"updates": updates, "correcting": 1.0, "games": 64, "batch": 2048}
    )
    with tempfile.TemporaryDirectory() as folder:
        run = Run(Path(folder), some, "tactical", settings, "humanlike")
        run.train(fit_belief(some, "tactical"))
    for stage, bot in run.stages.items():
        figures = likeness(some, bot, 0, measures=("openings", "occupancy", "detector")).to_dict()
        ratio = figures["occupancy_emd"] / figures["occupancy_emd_floor"]
        found[stage] = [figures["detector_auc"], figures["opening_accuracy"], ratio]
        print(len(matches), len(some.train), stage, *(f"{value:.2f}" for value in found[stage]), flush=True)
    return len(some.train), found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--dataset", default="dust2")
    parser.add_argument("--updates", type=int, default=100)
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("-o", "--out", default="scaling.png")
    options = parser.parse_args()
    data = gather(None, None, None, options.dataset, Rules())
    jobs = [(data, share, options.updates) for share in SHARES]
    rounds, found = zip(*run_jobs(measure, jobs, options.workers), strict=True)
    figure = Figure((9, 2.8), layout="constrained")
    for index, ax in enumerate(figure.subplots(1, len(MEASURES))):
        for stage in found[0]:
            ax.plot(rounds, [one[stage][index] for one in found], "o-", label=stage)
        ax.set(xlabel="Training rounds", title=MEASURES[index], xticks=rounds)
    ax.legend()
    figure.suptitle(f"Likeness to the test rounds of {options.dataset}; lower is more alike")
    figure.savefig(options.out, dpi=90)


if __name__ == "__main__":
    main()
