"""One run: an unmodified algorithm of Stable-Baselines3, from nothing, through the public API."""

from __future__ import annotations

import time
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from ..._base.progress import progress
from ...agents.bot import NO_BELIEF
from ...envs import TASKS, Task, defuse_v0
from ...evaluation.protocol import score_task

GAMES = 32
LEAST_STEPS = 4  # of all the games; DQN waits for 100 samples before it learns
POINTS = 20  # of a curve
_PPO = {"n_steps": 64, "batch_size": 1024, "n_epochs": 4}
# Each one's class, network and settings. The rest are the library's defaults.
ALGORITHMS: dict[str, tuple[str, str, dict[str, Any]]] = {
    "maskable-ppo": ("sb3_contrib.MaskablePPO", "MlpPolicy", _PPO),
    "ppo": ("stable_baselines3.PPO", "MlpPolicy", _PPO),
    "recurrent-ppo": (
        "sb3_contrib.RecurrentPPO",
        "MlpLstmPolicy",
        _PPO | {"policy_kwargs": {"lstm_hidden_size": 64}},
    ),
    "dqn": (
        "stable_baselines3.DQN",
        "MlpPolicy",
        {
            "buffer_size": 200_000,
            "batch_size": 256,
            "learning_rate": 1e-3,
            "train_freq": 1,
            "target_update_interval": 5000,
            "n_steps": 5,
            "exploration_fraction": 0.4,
        },
    ),
}
YARDSTICKS = {"random": "random(actions=discrete)", "scripted": "scripted"}


class Run(NamedTuple):
    task: str
    learner: str  # of ALGORITHMS or YARDSTICKS
    belief: str
    seed: int
    samples: int
    rounds: int  # of evaluation


def least_samples(task: Task) -> int:
    """The smallest budget in which every algorithm takes a gradient step."""
    return LEAST_STEPS * GAMES * task.rules.sides()[task.side]


def carry_out(run: Run) -> dict[str, Any]:
    """The figures of `score_task`; and of a run that learns, its `curve` and its `seconds` of training."""
    if run.learner in YARDSTICKS:
        return score_task(run.task, YARDSTICKS[run.learner], count=run.rounds)
    import torch

    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        return _learn(run)
    finally:
        torch.set_num_threads(threads)


def _learn(run: Run) -> dict[str, Any]:
    name, network, settings = ALGORITHMS[run.learner]
    module, _, kind = name.partition(".")
    belief = None if run.belief == NO_BELIEF else run.belief
    env = defuse_v0.vec_env(GAMES, task=TASKS[run.task], actions="discrete", belief=belief)
    steps, rollout = run.samples // env.num_envs, 1
    if "n_epochs" in settings:  # PPO learns from whole rollouts alone, so one has to fit
        rollout = min(settings["n_steps"], steps)
        batch = settings["batch_size"] if rollout == settings["n_steps"] else rollout * env.num_envs
        settings = settings | {"n_steps": rollout, "batch_size": batch}
    model = getattr(import_module(module), kind)(network, env, seed=run.seed, device="cpu", **settings)
    wins, played = np.zeros((2, POINTS))
    ticks = progress(range(steps), f"{run.task}, {run.learner}, belief {run.belief}, seed {run.seed}; steps")

    def note(facts: dict[str, Any], _: Any) -> bool:
        step = next(ticks)
        point = step * POINTS // steps
        for slot in np.flatnonzero(facts["dones"]):
            wins[point], played[point] = wins[point] + facts["infos"][slot]["is_success"], played[point] + 1
        return step + 1 < steps or steps % rollout == 0  # or PPO would play on to the end of its rollout

    start = time.process_time()
    model.learn(steps * env.num_envs, callback=note)
    seconds = time.process_time() - start
    curve = [won / count if count else None for won, count in zip(wins, played, strict=True)]
    return score_task(run.task, model, belief, run.rounds) | {"curve": curve, "seconds": round(seconds, 1)}
