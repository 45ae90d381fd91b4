"""Wins against `scripted`, and likeness, at each setting of the difficulty dial.

python benchmarks/skill.py --dataset dust2 -o docs/skill.png
"""

from __future__ import annotations

import argparse

from matplotlib.figure import Figure

from fogstrike._base.jobs import run_jobs
from fogstrike.agents import load_bot
from fogstrike.games import Rules
from fogstrike.training.data import TrainingData, gather
from fogstrike.training.judging import likeness, win_rates

SKILLS = (0.0, 0.2, 0.6, 1.0)
MEASURES = ("Wins against scripted", "Detector AUC", "Opening accuracy", "Occupancy over its floor")


def measure(data: TrainingData, name: str, skill: float, count: int) -> list[float]:
    bot = load_bot(name, data.game_map, skill=skill)
    figures = likeness(data, bot, 0, measures=("openings", "occupancy", "detector")).to_dict()
    found = [
        win_rates(data, bot, "scripted", count, 0)["mean"],
        figures["detector_auc"],
        figures["opening_accuracy"],
        figures["occupancy_emd"] / figures["occupancy_emd_floor"],
    ]
    print(name, skill, *(f"{value:.2f}" for value in found), flush=True)
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--dataset", default="dust2")
    parser.add_argument("--bots", default="scripted,hunter,veteran,humanlike,strong")
    parser.add_argument("--count", type=int, default=250, help="rounds a side")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("-o", "--out", default="skill.png")
    options = parser.parse_args()
    data, names = gather(None, None, None, options.dataset, Rules()), options.bots.split(",")
    jobs = [(data, name, skill, options.count) for name in names for skill in SKILLS]
    found = list(run_jobs(measure, jobs, options.workers))
    figure = Figure((11, 2.8), layout="constrained")
    for index, ax in enumerate(figure.subplots(1, len(MEASURES))):
        for place, name in enumerate(names):
            rows = found[place * len(SKILLS) :][: len(SKILLS)]
            ax.plot(SKILLS, [row[index] for row in rows], "o-", label=name)
        ax.set(xlabel="skill", title=MEASURES[index])
    figure.legend(*ax.get_legend_handles_labels(), loc="outside right center")
    figure.savefig(options.out, dpi=90)


if __name__ == "__main__":
    main()
