"""The main job: rounds in; beliefs, a trained bot and a report out."""

from __future__ import annotations

import os
import pickle
import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from .._base.errors import InputError
from .._base.files import PathLike
from .._base.folders import locked
from .._base.jobs import end_with
from .._base.progress import say
from ..agents.defuse.logged import Logged
from ..agents.policy.bot import PolicyBot
from ..agents.registry import load_bot
from ..envs.batch import BatchEnv
from ..envs.options import Bots
from ..envs.reenacting import unfit_to_clone
from ..evaluation import score_beliefs
from ..games.defuse.game import Defuse
from ..games.defuse.rules import Rules
from ..maps.loading import MapLike
from ..predictors import Predictor
from ..predictors.specs import parse_spec
from ..rounds.reading import RoundsLike
from ..viewer.reports.document import Document, listed
from .data import SENSES, TrainingData, check_belief, fit_belief, gather
from .judging import LIKENESS_ROUNDS, likeness, win_rates
from .report import training_report
from .run_folder import BOT, REPORT, check_run_folder
from .settings import PAST, SELF, SettingChanges, Settings, choose_settings

if TYPE_CHECKING:
    from .runs import Run

SCORED = ("hsmm", "pf")  # beside the bot's own belief, and the control that every score includes
MOST_SCORED = 200  # test rounds

Section = tuple[dict[str, Any] | None, Document]


def train(
    map: MapLike | None = None,
    rounds: RoundsLike | None = None,
    test: RoundsLike | None = None,
    *,
    dataset: str | None = None,
    belief: str = "tactical",
    preset: str = "quick",
    out: PathLike = "runs/latest",
    count: int = 500,
    rules: Rules | None = None,
    workers: int = 2,
    restart: bool = False,
    **settings: Unpack[SettingChanges],
) -> dict[str, Any]:
    """Fit and score beliefs, train a bot that observes one, and write `out`/bot and `out`/report.html.

    Args:
        map: a bundled name, a path or a `GameMap`, with one or two bomb sites; by default "default".
        rounds: what to fit beliefs on and to clone, as anything that `read_rounds` takes; by default scripted
            play.
        test: what to score beliefs and likeness on; by default the last quarter of the matches.
        dataset: "dust2", "mirage" or "nuke", in place of those three.
        belief: a model's name with any options, a stored belief's path, "none" or "cheating-oracle".
        preset: "quick", "strong" or "humanlike". The keywords from `seed` on change its settings.
        out: the run's folder. An unfinished run there is resumed; a finished one moves to `out`/earlier.
        count: rounds a side for each win rate.
        rules: with five players a side and the default step.
        workers: how many cores. It changes no result.
        restart: begin anew, even if `out` holds an unfinished run.
        seed: of the whole run.
        likeness: the imitation reward for a step, per unit of log odds; a round won pays 1.
        anchor: the KL penalty, against advantages of unit spread.
        follow: the clone's chance of keeping to a guide, a logged track; 0 stores none.
        drill: the weight of the scripted drill against the clone, from 0 to 1.
        explore: the share of choices that start out even.
        clone_epochs, width: passes over the logs, and units in a hidden layer.
        updates, games, steps: each of PPO's updates plays `steps` in each of `games`.
        epochs, batch, rate: PPO's passes, minibatch size and first learning rate.
        discount, trace: gamma for a step, and lambda for a decision.
        pool: each opponent's share of the games, as in {"scripted": 3, "self": 1, "past": 1}.
            "logged" is the players of the training rounds.

    Returns:
        What `out`/run.json holds: the paths "bot" and "report", the settings, and every figure.
    """
    chosen, folder, belief = choose_settings(preset, settings), Path(out), os.fspath(belief)
    if count < 1 or workers < 1:
        raise InputError(f"count is {count} and workers is {workers}; both must be at least 1.")
    check_belief(belief)
    check_run_folder(folder, chosen.pool)
    with locked(folder):
        data = gather(map, rounds, test, dataset, rules or Rules())
        rivals = check_rivals(data, chosen)
        from .runs import Run  # torch takes seconds to load, which bad input should not wait for

        return _carry_out(Run(folder, data, belief, chosen, preset, restart), rivals, count, workers)


def _carry_out(run: Run, rivals: list[str], count: int, workers: int) -> dict[str, Any]:
    folder, data, belief, seed = run.folder, run.data, run.recipe["belief"], run.settings.seed
    for note in data.notes:
        say(note)
    with _helper(workers) as start:
        say(f"Fitting beliefs on {len(data.train)} rounds. A first run also compiles the simulator.")
        fitted = start(fit_belief, data, belief)
        _compile_play(data)
        carried = fitted()
        scored = start(_score, data, belief, carried)
        say(f"Training the {run.name} bot, with the belief {belief}.")
        bot = run.train(carried, workers)
        say(f"Playing {count} rounds a side against {listed(rivals)}, and measuring likeness.")
        compared = start(_compare, data, bot, seed, min(count, LIKENESS_ROUNDS))
        rates = {
            rival: win_rates(data, bot, data.rival(rival, held_out=True), count, seed) for rival in rivals
        }
        (belief_figures, belief_page), (likeness_figures, likeness_page) = scored(), compared()
    record: dict[str, Any] = {
        "bot": str(folder / BOT),
        "report": str(folder / REPORT),
        "notes": data.notes,
        "win_rates": rates,
    }
    record |= bot.training | {"beliefs": belief_figures, "likeness": likeness_figures}
    training_report(record, run.curve, belief_page, likeness_page).save(folder / REPORT)
    run.finish(record)
    return record


def check_rivals(data: TrainingData, settings: Settings) -> list[str]:
    """Whom the bot is judged against: `scripted`, the pool's other bots, and the held-out logged players."""
    rivals = [name for name in dict.fromkeys(["scripted", *settings.pool]) if name not in (SELF, PAST)]
    for rival in rivals:
        load_bot(rival, data.game_map)
    if Logged.name in rivals and (cause := unfit_to_clone(data.train)):
        raise InputError(f"`logged` cannot follow the training rounds: {cause}. Take it out of the pool.")
    wanted = Logged.name in rivals or data.test.source != "simulated"
    held_out = wanted and len(data.test) and not unfit_to_clone(data.test)
    return [name for name in rivals if name != Logged.name] + [Logged.name] * bool(held_out)


def _compile_play(data: TrainingData) -> None:
    """Play a step with a blank bot, so that the kernels compile while the helper fits the belief."""
    bots: Bots = {"t": PolicyBot.blank(data.game_map, data.rules), "ct": "scripted"}
    batch = BatchEnv(Defuse, 1, data.game_map, rules=data.rules, bots=bots)
    batch.reset(seed=0)
    batch.step([[[0] * len(batch.action_names)] * len(batch.agents)])


def _score(data: TrainingData, name: str, carried: Any) -> Section:
    if not len(data.test):
        return None, Document("")
    models: dict[str, Any] = {model: model for model in SCORED}
    if isinstance(carried, Predictor):
        models[name if parse_spec(name)[0] == carried.name else f"{carried.name} (stored)"] = carried
    scores = score_beliefs(data.game_map, data.test[:MOST_SCORED], models, data.train, SENSES)
    return scores.to_dict(), scores.report(animation=False)


def _compare(data: TrainingData, bot: Any, seed: int, count: int) -> Section:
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
