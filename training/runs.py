"""One bot's training in a folder: its stages, logs, and checkpoints to resume from."""

from __future__ import annotations

import copy
import hashlib
import json
import platform
import time
from collections.abc import Iterable
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

from torch.utils.tensorboard import SummaryWriter

from .._base.archives import load_arrays, save_arrays
from .._base.digests import code_digest, file_digest
from .._base.errors import InputError
from .._base.files import atomic_path
from .._base.folders import EARLIER, RECORD
from .._base.progress import progress, say
from ..agents import LearnedBot, load_bot
from ..predictors import MODELS, Predictor, load_predictor
from ..predictors.specs import mentioned_files
from . import stages
from .data import TrainingData
from .networks import describe_device, tuned_torch
from .ppo import checkpoints
from .ppo.league import League
from .refitting import refittable
from .run_folder import BELIEF, BOT, CHECKPOINT, LOGS, make_room
from .settings import Settings

CHECKPOINT_VERSION = RECORD_VERSION = 1
CHECKPOINT_SECONDS = 20.0
PACKAGES = ("fogstrike", "numpy", "numba", "torch")


class Run:
    """A folder with an unfinished run of the same recipe is resumed; one with another's is refused."""

    def __init__(
        self,
        folder: Path,
        data: TrainingData,
        belief: str,
        settings: Settings,
        name: str,
        restart: bool = False,
        init: LearnedBot | None = None,
    ) -> None:
        self.folder, self.data, self.settings, self.name = folder, data, settings, name
        self.init = init
        self.recipe: dict[str, Any] = {
            "settings": asdict(settings),
            "belief": belief,
            "init": init and {"name": init.name, "weights": _digest(init)},
            "data": data.describe(),
            "files": file_digests([belief, *settings.pool]),
            "code": code_digest("training"),
        }
        self.facts: dict[str, Any] = {}  # of the clone
        self.curve: list[dict[str, Any]] = []
        self.stages: dict[str, LearnedBot] = {}  # the bot after each, once it is trained
        self._saved: dict[str, Any] | None = None
        if (folder / CHECKPOINT).exists() and not restart:
            self._open_checkpoint()

    def _open_checkpoint(self) -> None:
        try:
            header, self._saved = load_arrays(self.folder / CHECKPOINT, CHECKPOINT, CHECKPOINT_VERSION)
        except InputError as error:
            raise InputError(f"{error} Or give --restart.") from None
        if other := [key for key, value in self.recipe.items() if header.get(key) != value]:
            raise InputError(
                f"{self.folder} holds an unfinished run with other {' and '.join(other)}. "
                "Resume it with its own command, give another --out, or give --restart, which moves it to "
                f"{self.folder / EARLIER}."
            )
        self.facts, self.curve = header["clone"], header["curve"]

    def train(self, belief: Any, workers: int = 1, device: str = "cpu") -> LearnedBot:
        """The finished bot. After Ctrl-C, the folder holds the bot so far and a checkpoint."""
        with tuned_torch(device, workers) as helpers:
            model = refittable(self.data, self.recipe["belief"], belief) if self.settings.refits else None
            if model and self._saved is not None:
                belief = load_predictor(self.folder / BELIEF, self.data.game_map)
            league = self._begin(belief, device)
            self._learn(league, helpers, model)
        for name, weights in league.stages.items():
            self.stages[name] = copy.copy(league.bot)
            self.stages[name].set_weights(weights)
        return league.bot

    def _begin(self, belief: Any, device: str) -> League:
        saved = self._saved
        league, facts = stages.begin(self.data, belief, self.settings, self.init, device, saved is not None)
        league.bot.name = self.name
        if saved is not None:
            say(f"Resuming {self.folder} after {len(self.curve)} of {self.settings.updates} updates.")
            checkpoints.restore(league, saved)
            return league
        self.facts = facts
        make_room(self.folder)
        return league

    def _learn(self, league: League, helpers: Executor | None, model: str | None) -> None:
        due, done = time.monotonic() + CHECKPOINT_SECONDS, len(self.curve)
        self._save(league)
        try:
            with closing(SummaryWriter(self.folder / LOGS, purge_step=done + 1)) as log:
                updates = stages.go_on(league, self.data, done, helpers, model)
                for figures in progress(updates, "PPO updates", self.settings.updates - done):
                    self.curve.append(figures)
                    _log(log, figures, len(self.curve))
                    if time.monotonic() >= due:
                        self._save(league)
                        due = time.monotonic() + CHECKPOINT_SECONDS
        except KeyboardInterrupt:
            # Halfway through an update is as good a state to go on from, once the optimisers have theirs.
            if len(self.curve) > done:
                self._save(league)
            say(f"Stopped at update {len(self.curve)}. {self.folder / BOT} plays; run again to resume.")
            raise
        self._save(league)

    def _save(self, league: League) -> None:
        bot, curve, arrays = league.bot, self.curve, checkpoints.to_arrays(league)
        versions = {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
        decisions = sum(update["decisions"] for update in curve)
        done = {"clone": self.facts, "updates_done": len(curve), "decisions": decisions}
        bot.training = (
            self.recipe | {"versions": versions, "device": describe_device(league.learner.device)} | done
        )
        bot.save(self.folder / BOT)
        if isinstance(bot.belief, Predictor) and bot.belief.name in MODELS:
            bot.belief.save(self.folder / BELIEF)
        header = self.recipe | {"clone": self.facts, "curve": curve}
        save_arrays(self.folder / CHECKPOINT, CHECKPOINT, CHECKPOINT_VERSION, header, arrays)
        write_record(self.folder / RECORD, bot.training)

    def finish(self, record: dict[str, Any]) -> None:
        """Write the final record. There is then nothing to resume."""
        write_record(self.folder / RECORD, record)
        (self.folder / CHECKPOINT).unlink()

    def finished_bot(self) -> LearnedBot | None:
        """The folder's bot, if this very recipe has been trained to its end."""
        if not (self.folder / BOT).is_file():
            return None
        try:
            bot = load_bot(self.folder / BOT, self.data.game_map)
        except InputError:
            return None
        wanted = self.recipe | {"updates_done": self.settings.updates}
        return bot if isinstance(bot, LearnedBot) and wanted.items() <= bot.training.items() else None


def file_digests(names: Iterable[str]) -> list[str]:
    """Of the files that these bots or beliefs are read from."""
    return [file_digest(file) for name in names for file in mentioned_files(name) if file.is_file()]


def _digest(bot: LearnedBot) -> str:
    return hashlib.sha256(b"".join(layer.tobytes() for layer in bot.weights)).hexdigest()[:16]


def _log(log: SummaryWriter, figures: dict[str, Any], update: int) -> None:
    for name, value in figures.items():
        if isinstance(value, float):
            log.add_scalar(f"train/{name}", value, update)
    for name, (won, played) in figures["wins"].items():
        if played:
            log.add_scalar(f"wins/{name}", won / played, update)


def write_record(path: Path, record: dict[str, Any]) -> None:
    """JSON for people and programs to read. Figures that could not be taken are null."""
    plain = json.loads(
        json.dumps(record, default=lambda value: value.tolist()), parse_constant=lambda _: None
    )
    with atomic_path(path) as temporary:
        text = json.dumps({"format": "fogstrike run", "version": RECORD_VERSION, **plain}, indent=2)
        temporary.write_text(text + "\n", encoding="utf-8")


def remember(path: Path, key: Any, figures: dict[str, Any]) -> dict[str, Any]:
    """Store figures for `recalled`, and return them as it would."""
    text = json.dumps({"key": key, "figures": figures}, default=lambda value: value.tolist())
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic_path(path) as temporary:
        temporary.write_text(text, encoding="utf-8")
    return json.loads(text)["figures"]


def recalled(path: Path, key: Any) -> dict[str, Any] | None:
    """The figures that `path` holds, if they were stored under the same key."""
    try:
        stored = json.loads(path.read_text(encoding="utf-8"))
        return stored["figures"] if stored["key"] == key else None
    except (OSError, ValueError, KeyError, TypeError):
        return None
