"""Experiments of many runs: what a belief is worth, and what likeness costs. Both can be resumed."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import combinations, product
from pathlib import Path
from typing import Any

from ..._base.errors import InputError
from ..._base.folders import check_results_folder, locked, store_results
from ..._base.jobs import run_jobs
from ..._base.progress import progress
from ...agents import LearnedBot
from ...evaluation.intervals import over_seeds
from ...predictors.specs import is_import_path, parse_spec
from ..data import TrainingData, belief_label, check_belief, fit_belief
from ..evaluating import LIKENESS_ROUNDS, likeness, win_rates
from ..opponents import check_rivals, unmet
from ..run_folder import BOT, RESULTS, check_run_folder
from ..runs import Run, file_digests, recalled, remember, write_record
from ..settings import Settings
from .reports import belief_page, likeness_page

SCRIPTED = "scripted"
HEADLINES = ("opening_accuracy", "detector_auc", "occupancy_emd", "occupancy_emd_floor")


def compare_beliefs(
    data: TrainingData,
    beliefs: Sequence[str],
    settings: Settings,
    seeds: int,
    count: int,
    out: Path,
    workers: int = 1,
    restart: bool = False,
    against: Sequence[str] | None = None,
) -> dict[str, Any]:
    """Train the same way with each belief and seed. Each bot meets the rivals, and its seed's others."""
    opponents = check_rivals(data, settings, unmet(data) if against is None else against)
    with _claimed(data, settings, beliefs, [belief_label(name) for name in beliefs], out):
        runs = {
            (name, seed): Run(
                out / f"{belief_label(name)}-{seed}",
                data,
                name,
                replace(settings, seed=seed),
                name,
                restart,
            )
            for seed in range(settings.seed, settings.seed + seeds)
            for name in beliefs
        }
        _train_all(list(runs.values()), workers)
        pairs = [*product(beliefs, opponents), *((later, first) for first, later in combinations(beliefs, 2))]
        meetings = [
            (name, rival, seed) for name, rival in pairs for seed in sorted({seed for _, seed in runs})
        ]
        jobs = [(runs[name, seed], runs.get((rival, seed), rival), count) for name, rival, seed in meetings]
        rates = list(progress(run_jobs(_meet, jobs, workers), "Head to head", len(jobs)))
        table: dict[str, dict[str, Any]] = {name: {} for name in beliefs}
        for index, (name, rival) in enumerate(pairs):
            table[name][rival] = over_seeds(
                [one["mean"] for one in rates[index * seeds : (index + 1) * seeds]], 2 * count
            )
        record = _record(data, runs[beliefs[0], settings.seed]) | {
            "seeds": seeds,
            "rounds": count,
            "opponents": opponents,
            "unmet": [name for name in opponents if name not in settings.pool],
            "win_rates": table,
        }
        store_results(out, RESULTS, partial(write_record, record=record), belief_page(record).save)
    return record


def trade_likeness(
    data: TrainingData,
    belief: str,
    settings: Settings,
    weights: Sequence[float],
    count: int,
    out: Path,
    workers: int = 1,
    restart: bool = False,
) -> dict[str, Any]:
    """Train with each weight of the imitation reward, and measure skill and likeness."""
    names = [f"likeness-{weight:g}" for weight in weights]
    with _claimed(data, settings, [belief], names, out):
        if not len(data.test):
            raise InputError("No match can be held out to judge likeness on. Give --test.")
        runs = [
            Run(out / name, data, belief, replace(settings, likeness=weight), name, restart)
            for name, weight in zip(names, weights, strict=True)
        ]
        _train_all(runs, workers)
        points = progress(
            run_jobs(_judge, [(run, count) for run in runs], workers), "Judging bots", len(runs)
        )
        record = _record(data, runs[0]) | {"belief": belief, "rounds": count, "points": list(points)}
        store_results(out, RESULTS, partial(write_record, record=record), likeness_page(record).save)
    return record


@contextmanager
def _claimed(
    data: TrainingData, settings: Settings, beliefs: Sequence[str], names: Sequence[str], out: Path
) -> Iterator[None]:
    """Check what the experiment is given, and lock its folder."""
    if not names or len(set(names)) < len(names):
        raise InputError(f"The experiment would compare {', '.join(names) or 'nothing'}. Name each once.")
    for belief in beliefs:
        check_belief(belief)
        if is_import_path(parse_spec(belief)[0]):
            raise InputError(f"An experiment cannot store the belief {belief}. Use `train` with it instead.")
    check_results_folder(out, RESULTS)
    check_rivals(data, settings)
    with locked(out):
        yield


def _record(data: TrainingData, run: Run) -> dict[str, Any]:
    bot = _bot(run)
    return {"notes": data.notes, **{key: bot.training[key] for key in ("data", "settings", "versions")}}


def _train_all(runs: Sequence[Run], workers: int) -> None:
    for run in runs:
        check_run_folder(run.folder, run.settings.pool)
    waiting = [run for run in runs if run.finished_bot() is None]
    fitted = {name: fit_belief(runs[0].data, name) for name in {run.recipe["belief"] for run in waiting}}
    jobs = [(run, fitted[run.recipe["belief"]]) for run in waiting]
    for _ in progress(run_jobs(_train, jobs, workers), "Training runs", len(jobs)):
        pass


def _train(run: Run, belief: Any) -> None:
    run.finish(run.train(belief).training)


def _bot(run: Run) -> LearnedBot:
    bot = run.finished_bot()
    if bot is None:
        raise InputError(f"{run.folder / BOT} changed while the experiment ran. Run it again.")
    return bot


def _meet(run: Run, rival: Run | str, count: int) -> dict[str, Any]:
    def play() -> dict[str, Any]:
        other = rival if isinstance(rival, str) else _bot(rival)
        return win_rates(run.data, _bot(run), other, count, run.settings.seed)

    name, known = (
        (belief_label(rival), [rival, file_digests([rival])])
        if isinstance(rival, str)
        else (rival.folder.name, rival.recipe)
    )
    return _remembered(run.folder / f"against-{name}.json", [run.recipe, known, count], play)


def _judge(run: Run, count: int) -> dict[str, Any]:
    def measure() -> dict[str, Any]:
        measures = ("openings", "occupancy", "detector", "copies")
        rounds = min(count, LIKENESS_ROUNDS)
        figures = likeness(run.data, _bot(run), run.settings.seed, rounds, measures=measures).to_dict()
        copies = figures["copy_check"]
        return {name: figures[name] for name in HEADLINES} | {
            "copy_check_passed": copies and copies["passed"]
        }

    figures = _remembered(run.folder / "likeness.json", [run.recipe, count], measure)
    return {"likeness": run.settings.likeness, "win_rate": _meet(run, SCRIPTED, count), **figures}


def _remembered(path: Path, key: Any, measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    """What `measure` gives, from `path` if it was stored there under the same key."""
    found = recalled(path, key)
    return remember(path, key, measure()) if found is None else found
