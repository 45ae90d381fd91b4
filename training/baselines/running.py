"""Many runs, over tasks, learners, beliefs and seeds. Each is kept as it ends, so that the whole resumes."""

from __future__ import annotations

import json
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from ..._base.digests import code_digest, file_digest
from ..._base.errors import InputError
from ..._base.folders import REPORT, check_results_folder, locked, set_aside, store_results
from ..._base.jobs import run_jobs
from ..._base.progress import progress
from ...agents.bot import NO_BELIEF
from ...envs.tasks import TASKS, task_named
from ...evaluation.intervals import over_seeds, student
from ...games import Physics
from ...predictors.specs import is_import_path, parse_spec
from ..data import belief_label, check_belief
from ..run_folder import RESULTS
from ..runs import recalled, remember, write_record
from .learners import ALGORITHMS, GAMES, POINTS, YARDSTICKS, Run, carry_out, least_samples
from .report import baselines_page

PACKAGES = ("fogstrike", "stable-baselines3", "sb3-contrib", "torch")


def run_baselines(
    tasks: Sequence[str],
    algorithms: Sequence[str],
    beliefs: Sequence[str],
    seeds: int,
    samples: int | None,
    count: int,
    out: Path,
    workers: int = 1,
    ray_address: str | None = None,
) -> dict[str, Any]:
    """Train and score each combination, beside the yardsticks. `samples` is by default each task's own."""
    _check(tasks, algorithms, beliefs, samples)
    check_results_folder(out, RESULTS)
    rows: list[list[Run]] = []
    for task in tasks:
        rows += [[Run(task, name, NO_BELIEF, 0, 0, count)] for name in YARDSTICKS]
        rows += [
            [
                Run(task, algorithm, belief, seed, samples or TASKS[task].samples, count)
                for seed in range(seeds)
            ]
            for algorithm, belief in product(algorithms, beliefs)
        ]
    with locked(out):
        figures = {run: recalled(_path(out, run), _key(run)) for row in rows for run in row}
        waiting = [run for run, found in figures.items() if found is None]
        if outdated := [_path(out, run) for run in waiting if _path(out, run).exists()]:
            set_aside(out, [*outdated, out / RESULTS, out / REPORT])
        for task in {run.task for run in waiting}:
            TASKS[task].game_map()  # download once, and not in every worker
        done = run_jobs(carry_out, [(run,) for run in waiting], workers, ray_address)
        for result, run in zip(progress(done, "Runs", len(waiting)), waiting, strict=True):
            figures[run] = remember(_path(out, run), _key(run), result)
        record = {
            "rows": [_summary(row[0], [figures[run] for run in row]) for row in rows],
            "settings": {"games": GAMES, **{name: ALGORITHMS[name][2] for name in algorithms}},
            "physics": Physics().hash,
            "versions": {name: version(name) for name in PACKAGES},
        }
        store_results(out, RESULTS, partial(write_record, record=record), baselines_page(record).save)
    return json.loads(json.dumps(record))


def _check(
    tasks: Sequence[str], algorithms: Sequence[str], beliefs: Sequence[str], samples: int | None
) -> None:
    for kind, names in (
        ("tasks", tasks),
        ("algorithms", algorithms),
        ("beliefs", [*map(belief_label, beliefs)]),
    ):
        if not names or len(set(names)) < len(names):
            raise InputError(f"The {kind} are {', '.join(names) or 'missing'}. Name each once.")
    for task in tasks:
        least = least_samples(task_named(task))
        if samples is not None and samples < least:
            raise InputError(
                f"Nothing can be learned from {samples} samples of {task}. Give at least {least}."
            )
    for name in sorted(set(algorithms) - set(ALGORITHMS)):
        raise InputError(f"There is no algorithm {name!r}. Choose from {', '.join(ALGORITHMS)}.")
    for belief in beliefs:
        if not is_import_path(parse_spec(belief)[0]):
            check_belief(belief)


def _path(out: Path, run: Run) -> Path:
    name = f"{run.learner}-{belief_label(run.belief)}-{run.samples}-{run.seed}-{run.rounds}"
    return out / run.task / f"{name}.json"


def _key(run: Run) -> list[Any]:
    """It changes with the code, and with a file that holds the belief."""
    files = [Path(name) for name in (run.belief, run.belief.partition("(")[0].rpartition(":")[0])]
    return [*run, code_digest("training"), *(file_digest(path) for path in files if path.is_file())]


def _summary(run: Run, by_seed: Sequence[Any]) -> dict[str, Any]:
    row = {
        "task": run.task,
        "learner": run.learner,
        "belief": run.belief,
        "samples": run.samples,
        "rounds": run.rounds,
    }
    row |= {
        name: over_seeds([one[name] for one in by_seed], run.rounds) for name in ("wins", "held_out_wins")
    }
    if run.learner in YARDSTICKS:
        return row
    curve = []
    for point, shares in enumerate(zip(*(one["curve"] for one in by_seed), strict=True), 1):
        if known := [share for share in shares if share is not None]:
            curve.append(
                {
                    "samples": run.samples * point // POINTS,
                    "mean": float(np.mean(known)),
                    "mean_interval": list(student(known)),
                }
            )
    return row | {"curve": curve, "seconds": float(np.mean([one["seconds"] for one in by_seed]))}
