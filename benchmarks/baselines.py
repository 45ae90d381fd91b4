"""Stock MaskablePPO on the RL benchmark's tasks, and what a belief is worth to it."""

from figure import Figure

from fogstrike.envs import TASKS
from fogstrike.training.baselines.running import run_baselines

ROUNDS, WORKERS = 500, 2
OPPONENTS = ("bots/scripted", "bots/hunter", "bots/rusher", "bots/logged", "bots/lurker", "bots/random")


def measure_tasks(folder):
    return run_baselines(
        list(TASKS), ["maskable-ppo"], ["none"], 3, None, ROUNDS, folder / "baselines", WORKERS
    )


def measure_beliefs(folder):
    tasks, beliefs = ["search-v0", "sweep-v0"], ["none", "tactical", "cheating-oracle"]
    return run_baselines(tasks, ["maskable-ppo"], beliefs, 5, None, ROUNDS, folder / "baselines", WORKERS)


FIGURES = [
    Figure(
        "baselines", ("rules/defuse", "tasks", "maps/building", "beliefs/tactical", *OPPONENTS), measure_tasks
    ),
    Figure(
        "belief-worth",
        ("rules/defuse", "tasks/search-v0", "tasks/sweep-v0", "beliefs/tactical", *OPPONENTS),
        measure_beliefs,
    ),
]
