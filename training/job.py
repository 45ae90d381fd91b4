"""The main job: rounds in; beliefs, a trained bot and a report out."""

from __future__ import annotations

import os
import pickle
import signal
from collections.abc import Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from .._base.errors import InputError
from .._base.files import PathLike
from .._base.folders import locked
from .._base.jobs import end_with
from .._base.progress import say
from ..agents.policy import PolicyBot
from ..agents.registry import load_bot
from ..envs.batch import BatchEnv
from ..evaluation import score_beliefs
from ..games.defuse import Defuse
from ..games.rules import Rules
from ..predictors import Predictor
from ..predictors.specs import parse_spec
from ..viewer.document import Document
from .judging import LIKENESS_ROUNDS, likeness, win_rates
from .material import SENSES, Material, check_belief, fit_belief, gather
from .report import training_report
from .run_folder import BOT, REPORT, check_run_folder
from .settings import PAST, SELF, Settings, choose_settings

if TYPE_CHECKING:
    from .runs import Run

SCORED = ("hsmm", "pf")  # beside the bot's own belief, and the control that every score includes
MOST_SCORED = 200  # test rounds

Section = tuple[dict[str, Any] | None, Document]


def train(
    map: Any = None,
    rounds: Any = None,
    test: Any = None,
    *,
    dataset: str | None = None,
    belief: str = "tactical",
    preset: str = "quick",
    out: PathLike = "runs/latest",
    count: int = 500,
    rules: Rules | None = None,
    workers: int = 2,
    restart: bool = False,
    **settings: Any,
) -> dict[str, Any]:
    """Fit and score beliefs, train a bot that observes one, and write `out`/bot and `out`/report.html.

    `settings` change those of the preset, as in `seed=1, likeness=0.1`. `count` rounds a side give the
    win rates. An unfinished run in `out` is resumed, unless `restart`; a finished one moves to
    `out`/earlier. `workers` changes no result. Returns what `out`/run.json holds.
    """
    chosen, folder, belief = choose_settings(preset, settings), Path(out), os.fspath(belief)
    if count < 1 or workers < 1:
        raise InputError(f"count is {count} and workers is {workers}; both must be at least 1.")
    check_belief(belief)
    check_run_folder(folder, chosen.pool)
    with locked(folder):
        material = gather(map, rounds, test, dataset, rules or Rules())
        rivals = check_rivals(material, chosen)
        from .runs import Run  # torch takes seconds to load, which bad input should not wait for

        return _carry_out(Run(folder, material, belief, chosen, preset, restart), rivals, count, workers)


def _carry_out(run: Run, rivals: list[str], count: int, workers: int) -> dict[str, Any]:
    folder, material, belief, seed = run.folder, run.material, run.recipe["belief"], run.settings.seed
    for note in material.notes:
        say(note)
    with _helper(workers) as helper:
        say(f"Fitting beliefs on {len(material.train)} rounds. A first run also compiles the simulator.")
        fitted = helper.submit(fit_belief, material, belief)
        _compile_play(material)
        carried = fitted.result()
        scored = helper.submit(_score, material, belief, carried)
        say(f"Training the {run.name} bot, with the belief {belief}.")
        bot = run.train(carried, workers)
        say(f"Playing {count} rounds a side against {' and '.join(rivals)}, and measuring likeness.")
        compared = helper.submit(_compare, material, bot, seed, min(count, LIKENESS_ROUNDS))
        rates = {rival: win_rates(material, bot, rival, count, seed) for rival in rivals}
        (belief_figures, belief_page), (likeness_figures, likeness_page) = scored.result(), compared.result()
    record: dict[str, Any] = {
        "bot": str(folder / BOT),
        "report": str(folder / REPORT),
        "notes": material.notes,
        "win_rates": rates,
    }
    record |= bot.training | {"beliefs": belief_figures, "likeness": likeness_figures}
    training_report(record, run.curve, belief_page, likeness_page).save(folder / REPORT)
    run.finish(record)
    return record


def check_rivals(material: Material, settings: Settings) -> list[str]:
    """`scripted`, and the other bots of the pool."""
    rivals = [name for name in dict.fromkeys(["scripted", *settings.pool]) if name not in (SELF, PAST)]
    for rival in rivals:
        load_bot(rival, material.game_map)
    return rivals


def _compile_play(material: Material) -> None:
    """Play a step with a blank bot, so that the kernels compile while the helper fits the belief."""
    bots = {"t": PolicyBot.blank(material.game_map, material.rules), "ct": "scripted"}
    batch = BatchEnv(Defuse, 1, material.game_map, rules=material.rules, bots=bots)
    batch.reset(seed=0)
    batch.step([[[0] * len(batch.single_action_space)] * len(batch.agents)])


def _score(material: Material, name: str, carried: Any) -> Section:
    if not len(material.test):
        return None, Document("")
    models: dict[str, Any] = {model: model for model in SCORED}
    if isinstance(carried, Predictor):
        models[name if parse_spec(name)[0] == carried.name else f"{carried.name} (stored)"] = carried
    scores = score_beliefs(material.game_map, material.test[:MOST_SCORED], models, material.train, SENSES)
    return scores.to_dict(), scores.report(animation=False)


def _compare(material: Material, bot: Any, seed: int, count: int) -> Section:
    comparison = likeness(material, bot, seed, count)
    return comparison.to_dict(), comparison.report()


class _InTurn(Executor):
    """Does each task at once."""

    def submit(self, function: Any, /, *arguments: Any, **options: Any) -> Future[Any]:
        done: Future[Any] = Future()
        done.set_result(function(*arguments, **options))
        return done


class _Copying(Executor):
    """Pickles a task at once. A process pool does so later, in a thread, while its arguments may change."""

    def __init__(self, pool: Executor) -> None:
        self._pool = pool

    def submit(self, function: Any, /, *arguments: Any, **options: Any) -> Future[Any]:
        return self._pool.submit(_call, pickle.dumps((function, arguments, options)))


def _call(task: bytes) -> Any:
    function, arguments, options = pickle.loads(task)
    return function(*arguments, **options)


def _start_helper(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    end_with(parent)


@contextmanager
def _helper(workers: int) -> Iterator[Executor]:
    """A second process for the work around training. Unlike multiprocessing's, loky's needs no main guard."""
    if workers == 1:
        yield _InTurn()
        return
    from joblib.externals.loky import ProcessPoolExecutor

    # POT would spend seconds importing torch, which the helper never needs.
    quiet = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "POT_BACKEND_DISABLE_PYTORCH"), "1")
    helper = ProcessPoolExecutor(1, initializer=_start_helper, initargs=(os.getpid(),), env=quiet)
    try:
        yield _Copying(helper)
    finally:
        helper.shutdown(kill_workers=True)
