"""One run: an unmodified algorithm of Stable-Baselines3, from nothing, through the public API."""

from __future__ import annotations

import time
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np

from ..._base.progress import progress
from ...envs import TASKS, defuse_v0
from ...evaluation.protocol import score_task
from ..data import NO_BELIEF

GAMES = 32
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
    model = getattr(import_module(module), kind)(network, env, seed=run.seed, device="cpu", **settings)
    wins, played = np.zeros((2, POINTS))
    steps = max(run.samples // env.num_envs, 1)
    ticks = progress(range(steps), f"{run.task}, {run.learner}, belief {run.belief}, seed {run.seed}; steps")

    def note(facts: dict[str, Any], _: Any) -> bool:
        point = min(next(ticks, steps) * POINTS // steps, POINTS - 1)
        for slot in np.flatnonzero(facts["dones"]):
            wins[point], played[point] = wins[point] + facts["infos"][slot]["is_success"], played[point] + 1
        return bool(model.num_timesteps + env.num_envs <= run.samples)  # or PPO would finish its rollout

    start = time.process_time()
    model.learn(run.samples, callback=note)
    seconds = time.process_time() - start
    curve = [won / count if count else None for won, count in zip(wins, played, strict=True)]
    return score_task(run.task, model, belief, run.rounds) | {"curve": curve, "seconds": round(seconds, 1)}
