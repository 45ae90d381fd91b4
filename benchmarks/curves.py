"""Draw the curves of `fogstrike baselines` in one picture, for the manual.

python benchmarks/curves.py PICTURE.png RESULTS.json [MORE.json ...]
"""

import json
import sys
from pathlib import Path

from fogstrike.training.baselines.report import learner_name, plot_curves
from fogstrike.viewer.reports.plots import new_figure

COLUMNS = 4


def main(picture, *results):
    tasks = {}
    for path in results:
        for row in json.loads(Path(path).read_text(encoding="utf-8"))["rows"]:
            tasks.setdefault(row["task"], {})[learner_name(row)] = row
    rows = len(tasks) // COLUMNS + 1
    figure, axes = new_figure(rows, COLUMNS, (3.2 * COLUMNS, 2.5 * rows), squeeze=False)
    entries = {}
    for ax, (task, learners) in zip(axes.flat, tasks.items(), strict=False):
        plot_curves(ax, task, list(learners.values()))
        entries |= dict(zip(*ax.get_legend_handles_labels()[::-1], strict=True))
    for ax in axes.flat[len(tasks) :]:
        ax.axis("off")
    axes.flat[-1].legend(entries.values(), entries.keys(), loc="center", frameon=False)
    figure.savefig(picture, dpi=80)


if __name__ == "__main__":
    main(*sys.argv[1:])
