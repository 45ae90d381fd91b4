"""Stock MaskablePPO on the RL benchmark's tasks, and what a belief is worth to it."""

import numpy as np
from figure import Figure
from markup import estimate, number, paragraphs, table

from fogstrike.envs import TASKS
from fogstrike.training.baselines.running import run_baselines
from fogstrike.viewer.reports.plots import new_figure

ROUNDS, WORKERS = 500, 2
OPPONENTS = ("bots/scripted", "bots/hunter", "bots/rusher", "bots/logged", "bots/lurker", "bots/random")
LEARNER, YARDSTICKS = "maskable-ppo", {"random": ":", "scripted": "--"}  # with their lines' styles
COLUMNS = 4  # of the chart


def measure_tasks(folder):
    return run_baselines(
        list(TASKS), ["maskable-ppo"], ["none"], 3, None, ROUNDS, folder / "baselines", WORKERS
    )


def measure_beliefs(folder):
    tasks, beliefs = ["search-v1", "sweep-v1"], ["none", "tactical", "cheating-oracle"]
    return run_baselines(tasks, ["maskable-ppo"], beliefs, 5, None, ROUNDS, folder / "baselines", WORKERS)


def by_task(result, key):
    """Each task's rows, by their "learner", or by the "belief" of those that learn."""
    tasks = {}
    for row in result["rows"]:
        if key == "learner" or row["learner"] == LEARNER:
            tasks.setdefault(row["task"], {})[row[key]] = row
    return tasks


def show_tasks(result):
    header = ["Task", "Random actions", "`scripted`", "MaskablePPO", "Against the held-out opponent"]
    rows = [
        [f"`{task}`", *(number(own[name]["wins"]["mean"]) for name in YARDSTICKS)]
        + [estimate(own[LEARNER][key], "mean") for key in ("wins", "held_out_wins")]
        + [f"{own[LEARNER]['samples']:,}", number(own[LEARNER]["seconds"], ".0f")]
        for task, own in by_task(result, "learner").items()
    ]
    first = next(row for row in result["rows"] if row["learner"] == LEARNER)
    return paragraphs(
        f"The win rate over {first['rounds']} rounds for each of {len(first['wins']['by_seed'])} seeds:",
        table([*header, "Samples", "CPU seconds a run"], rows),
        "![The win rate during training, for each task](curves.png)",
    )


def headline_tasks(result):
    tasks = by_task(result, "learner")
    rusher, scripted = (tasks[f"dust2-{name}-v1"][LEARNER] for name in ("rusher", "scripted"))
    text = (
        f"Wins {rusher['wins']['mean']:.0%} of whole rounds against `rusher` and "
        f"{scripted['wins']['mean']:.0%} against `scripted`, after {scripted['samples']:,} samples: "
        f"{scripted['seconds']:.0f} s of one core"
    )
    return [("Stock MaskablePPO, from scratch", text)]


def draw_curves(result):
    tasks = by_task(result, "learner")
    rows = len(tasks) // COLUMNS + 1
    chart, axes = new_figure(rows, COLUMNS, (3.2 * COLUMNS, 2.5 * rows), squeeze=False)
    for ax, (task, own) in zip(axes.flat, tasks.items(), strict=False):
        samples, mean, interval = (
            np.array([point[key] for point in own[LEARNER]["curve"]])
            for key in ("samples", "mean", "mean_interval")
        )
        ax.plot(samples / 1e6, 100 * mean, label="MaskablePPO")
        ax.fill_between(samples / 1e6, *(100 * interval.T), alpha=0.15, linewidth=0)
        for name, style in YARDSTICKS.items():
            ax.axhline(100 * own[name]["wins"]["mean"], color="grey", linestyle=style, label=name)
        ax.set(title=task, xlabel="Million samples", ylabel="Win rate (%)", ylim=(-2, 102))
    for ax in axes.flat[len(tasks) :]:
        ax.axis("off")
    axes.flat[-1].legend(*axes.flat[0].get_legend_handles_labels(), loc="center", frameon=False)
    return chart


def show_beliefs(result):
    rows = [
        [f"`{task}`", f"`{belief}`", estimate(row["wins"], "mean")]
        + [", ".join(f"{100 * share:.0f}" for share in row["wins"]["by_seed"])]
        for task, own in by_task(result, "belief").items()
        for belief, row in own.items()
    ]
    return table(["Task", "Belief", "Win rate", "Each seed's (%)"], rows)


FIGURES = [
    Figure(
        "baselines",
        ("rules/defuse", "tasks", "maps/building", "beliefs/tactical", *OPPONENTS),
        measure_tasks,
        {"baselines": show_tasks},
        headline_tasks,
        {"curves.png": draw_curves},
        alone=True,
    ),
    Figure(
        "belief-worth",
        ("rules/defuse", "tasks/search-v1", "tasks/sweep-v1", "beliefs/tactical", *OPPONENTS),
        measure_beliefs,
        {"belief-worth": show_beliefs},
        alone=True,
    ),
]
