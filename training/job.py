"""The main job: rounds in; beliefs, a trained bot and a report out."""

from __future__ import annotations

import os
import pickle
import signal
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from joblib import cpu_count

from .._base.errors import InputError
from .._base.files import PathLike
from .._base.folders import REPORT, locked
from .._base.jobs import end_with
from .._base.progress import progress, say
from ..agents import LearnedBot, adapt_bot
from ..agents.bot import NO_BELIEF, belief_name
from ..envs import defuse_v0
from ..evaluation import score_beliefs
from ..games import Rules
from ..maps.loading import MapLike
from ..predictors import Predictor
from ..predictors.protocol import BeliefLike
from ..predictors.specs import is_import_path, parse_spec
from ..rounds.reading import RoundsLike
from ..viewer.reports.document import Document, listed
from .data import (
    SENSES,
    TrainingData,
    check_belief,
    fit_belief,
    gather,
    inherited_belief,
)
from .evaluating import LIKENESS_ROUNDS, likeness, win_rates
from .opponents import cheating_notes, check_rivals, fitted_pool, unmet
from .report import training_report
from .run_folder import BOT, check_run_folder
from .settings import SettingChanges, choose_settings

if TYPE_CHECKING:
    from .runs import Run

SCORED = ("hsmm", "pf")  # beside the bot's own belief, and the control that every score includes
MOST_SCORED = 200  # test rounds
STAGE_ROUNDS = 200  # a side, at most, for the bot of an earlier stage

Section = tuple[dict[str, Any] | None, Document]


def train(
    map: MapLike | None = None,
    rounds: RoundsLike | None = None,
    test: RoundsLike | None = None,
    *,
    dataset: str | None = None,
    belief: BeliefLike | None = None,
    init: LearnedBot | PathLike | None = None,
    preset: str = "quick",
    out: PathLike = "runs/latest",
    count: int = 500,
    rules: Rules | None = None,
    against: Sequence[str] | None = None,
    workers: int | None = None,
    device: str = "auto",
    restart: bool = False,
    **settings: Unpack[SettingChanges],
) -> dict[str, Any]:
    """Fit and score beliefs, train a bot that observes one, and write `out`/bot and `out`/report.html.

    Args:
        map: a bundled name, a path or a `GameMap` with a bomb site; by default "default".
        rounds: what to fit beliefs on and to clone, as anything that `read_rounds` takes; by default scripted
            play.
        test: what to score beliefs and likeness on; by default the last quarter of the matches. Neither
            the map nor `init` may have been made from them.
        dataset: "dust2", "mirage" or "nuke", in place of those three.
        belief: a model's name with any options, a stored belief's path, your own predictor as `as_predictor`
            takes it, "none" or "cheating-oracle". By default "tactical", or that of `init`.
        init: a learned bot to go on from, of this map or another: its path, "humanlike" or "strong".
        preset: "quick", "strong" or "humanlike". The keywords from `seed` on change its settings.
        out: the run's folder. An unfinished run there is resumed; a finished one moves to `out`/earlier.
        count: rounds a side for each win rate.
        rules: with teams of equal size and the default step.
        against: bots to judge it by, beside the pool's; by default "hunter", and but for "quick" "veteran".
        workers: how many cores; by default all. It changes no result.
        device: for the networks' updates: "cpu", "cuda", "cuda:N", or Apple's "mps", which is untested.
            "auto" takes a CUDA GPU if there is one.
        restart: begin anew, even if `out` holds an unfinished run, which then moves to `out`/earlier too.
        seed: of the whole run.
        likeness: the imitation reward for a step, per unit of log odds; a round won pays 0.5.
        progress: the weight of the env's reward of that name, which hurries players to the objective.
        entropy: the entropy bonus's first weight, against advantages with a standard deviation of 1.
        refits: how often the belief is fitted again, on the rounds and on play of the pool's opponents.
        anchor: the KL coefficient: what a step costs for each nat of divergence from the corrected clone.
        correcting: the share of the updates that only correct the clone, in its games against itself.
        clone_epochs, width: passes over the logs, and units in a hidden layer.
        updates, games, steps: each of PPO's updates plays `steps` in each of `games`.
        epochs, batch, rate: PPO's passes, minibatch size and first learning rate.
        keep: the largest share of the decisions that is learned from, drawn by the size of their advantages.
        discount, trace: gamma, and GAE's lambda, for the reward of the round's result.
        pool: each opponent's share of the games, as in {"scripted": 3, "self": 1, "past": 1}.
            "logged" is the players of the training rounds, and "exploiter" learns only to beat the bot.

    Returns:
        What `out`/run.json holds: the paths "bot" and "report", the settings, and every figure.
    """
    chosen, folder = choose_settings(preset, settings, init is not None), Path(out)
    workers = cpu_count() if workers is None else workers
    if count < 1 or workers < 1:
        raise InputError(f"count is {count} and workers is {workers}; both must be at least 1.")
    check_belief(belief or NO_BELIEF)
    check_run_folder(folder, [*chosen.pool, *(against or ()), *([] if init is None else [str(init)])])
    with locked(folder):
        data = gather(map, rounds, test, dataset, rules or Rules(), init)
        if settings.get("pool") is None:
            chosen = fitted_pool(chosen, data)
        rivals = check_rivals(data, chosen, unmet(data, preset == "quick") if against is None else against)
        start = None if init is None else adapt_bot(init, data.game_map)
        belief, name = (belief, belief_name(belief)) if belief else inherited_belief(start, data)
        if start is not None:
            chosen = replace(chosen, width=start.weights.second.shape[1])
        # torch takes seconds to load, which bad input should not wait for.
        from .networks import choose_device
        from .runs import Run

        device = choose_device(device)
        run = Run(folder, data, name, chosen, preset, restart, start)
        return _carry_out(run, belief, rivals, count, workers, device)


def _carry_out(
    run: Run, belief: BeliefLike, rivals: list[str], count: int, workers: int, device: str
) -> dict[str, Any]:
    folder, data, name, seed = run.folder, run.data, run.recipe["belief"], run.settings.seed
    for note in data.notes:
        say(note)
    # A user's own predictor may not survive the way to another process.
    ours = isinstance(belief, str) and not is_import_path(parse_spec(belief)[0])
    with _helper(workers if ours else 1) as start:
        say(f"Fitting beliefs on {len(data.train)} rounds.")
        fitted = start(fit_belief, data, belief)
        _compile_play(data)
        carried = fitted()
        scored = None if run.settings.refits else start(_score, data, name, carried)
        say(f"Training the {run.name} bot on {device}, with the belief {name}.")
        bot = run.train(carried, workers, device)
        scored = scored or start(_score, data, name, bot.belief)
        judging = ", and measuring likeness" if len(data.test) else ""
        say(f"Playing {count} rounds a side against {listed(rivals)}{judging}.")
        compared = start(_compare, data, bot, seed, min(count, LIKENESS_ROUNDS))
        *earlier, last = run.stages
        meetings = [(bot, rival, count) for rival in rivals]
        meetings += [(run.stages[stage], "scripted", min(count, STAGE_ROUNDS)) for stage in earlier]
        rates = [win_rates(data, *meeting, seed, workers) for meeting in progress(meetings, "Opponents")]
        (belief_figures, belief_page), (likeness_figures, likeness_page) = scored(), compared()
    record: dict[str, Any] = {
        "bot": str(folder / BOT),
        "report": str(folder / REPORT),
        "notes": [*data.notes, *cheating_notes(data, rivals)],
        "win_rates": dict(zip(rivals, rates, strict=False)),
        "stages": dict(zip(earlier, rates[len(rivals) :], strict=True)) | {last: rates[0]},
    }
    record |= bot.training | {"beliefs": belief_figures, "likeness": likeness_figures}
    training_report(record, run.curve, belief_page, likeness_page).save(folder / REPORT)
    run.finish(record | {"curve": run.curve})
    return record | {"curve": run.curve}


def _compile_play(data: TrainingData) -> None:
    """Play with an untrained bot, so that the kernels compile while the helper fits the belief."""
    bots: dict[str, Any] = {"t": LearnedBot(data.game_map, 1), "ct": "scripted"}
    batch = defuse_v0.batch_env(1, data.game_map, rules=data.rules, bots=bots)
    batch.reset(seed=0)
    batch.step([[[0] * len(batch.action_names)] * len(batch.agents)])


def _score(data: TrainingData, name: str, carried: Any) -> Section:
    if not len(data.test):
        return None, Document("")
    models: dict[str, Any] = {model: model for model in SCORED}
    if isinstance(carried, Predictor):
        stored = name != carried.name and parse_spec(name)[0] != carried.name
        models[f"{carried.name} (stored)" if stored else name] = carried
    scores = score_beliefs(data.game_map, data.test[:MOST_SCORED], models, data.train, SENSES)
    return scores.to_dict(), scores.report(animation=False)


def _compare(data: TrainingData, bot: Any, seed: int, count: int) -> Section:
    if not len(data.test):
        return None, Document("")
    comparison = likeness(data, bot, seed, count)
    return comparison.to_dict(), comparison.report()


def _start_helper(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with(parent)


def _call(task: bytes) -> Any:
    return pickle.loads(task)()


@contextmanager
def _helper(workers: int) -> Iterator[Callable[..., Callable[[], Any]]]:
    """Yields `start(function, *arguments)`, which returns a function that waits for the result.

    With two workers, the work is done in a second process. Unlike multiprocessing's, loky's needs no
    main guard.
    """
    if workers == 1:
        yield partial
        return
    from joblib.externals.loky import ProcessPoolExecutor

    # POT would spend seconds importing torch, which the helper never needs.
    quiet = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POT_BACKEND_DISABLE_PYTORCH"), "1")
    pool = ProcessPoolExecutor(1, initializer=_start_helper, initargs=(os.getpid(),), env=quiet)
    try:
        # The pool would pickle a task later, in a thread, while its arguments may change.
        yield lambda function, *given: pool.submit(_call, pickle.dumps(partial(function, *given))).result
    finally:
        pool.shutdown(kill_workers=True)
