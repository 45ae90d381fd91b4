"""One bot's training in a folder: cloning, PPO, logs, and checkpoints to resume from."""

from __future__ import annotations

import json
import platform
import time
from contextlib import closing
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch.utils.tensorboard import SummaryWriter

from .._base.archives import load_arrays, save_arrays
from .._base.digests import code_digest, file_digest
from .._base.errors import InputError
from .._base.files import atomic_path
from .._base.progress import progress, say
from ..agents.policy.bot import PolicyBot
from ..agents.registry import load_bot
from ..predictors import Predictor
from ..predictors.specs import mentioned_files
from .cloning.examples import prepare
from .cloning.fitting import clone, teach_drill
from .cloning.rehearsal import rehearse
from .data import SENSES, TrainingData
from .networks import Actor
from .ppo.imitation import Discriminator
from .ppo.learner import Learner
from .run_folder import BELIEF, BOT, CHECKPOINT, LOGS, RECORD, make_room
from .settings import Settings

CHECKPOINT_VERSION = RECORD_VERSION = 1
CHECKPOINT_SECONDS = 20.0
PACKAGES = ("fogstrike", "numpy", "numba", "torch", "stable-baselines3")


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
    ) -> None:
        self.folder, self.data, self.settings, self.name = folder, data, settings, name
        self.recipe: dict[str, Any] = {
            "settings": asdict(settings),
            "belief": belief,
            "data": data.describe(),
            "files": [
                file_digest(file)
                for name in (belief, *settings.pool)
                for file in mentioned_files(name)
                if file.is_file()
            ],
            "code": code_digest("training"),
        }
        self.facts: dict[str, Any] = {}  # of the clone
        self.curve: list[dict[str, Any]] = []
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
                "Resume it with its own command, give another --out, or give --restart to replace it."
            )
        self.facts, self.curve = header["clone"], header["curve"]

    def train(self, belief: Any, threads: int = 1) -> PolicyBot:
        """The finished bot. After Ctrl-C, the folder holds the bot so far and a checkpoint."""
        before = torch.get_num_threads()
        torch.set_num_threads(1)  # a second thread gains little here, and would change the sums
        try:
            learner = self._begin(belief) if self._saved is None else self._resume(self._saved)
            self._learn(learner, threads)
        finally:
            torch.set_num_threads(before)
        return learner.bot

    def _begin(self, belief: Any) -> Learner:
        game_map, rules, settings = self.data.game_map, self.data.rules, self.settings
        examples, frames = prepare(game_map, self.data.to_clone(), belief, rules, settings.seed)
        cloned, self.facts = clone(examples, settings)
        bot = PolicyBot(
            cloned.export(), frames if settings.follow else frames[:0], game_map.n_cells, rules.step
        )
        bot.name, bot.belief, bot.senses = self.name, belief, SENSES
        bot.map_name, bot.map_hash = game_map.name, game_map.hash
        inputs, offers = rehearse(game_map, rules, bot, settings)
        logged = slice(None, None, len(examples.inputs) // len(inputs) + 1)
        both = np.vstack([inputs, examples.inputs[logged]]), np.vstack([offers, examples.offers[logged]])
        actor = teach_drill(cloned, *both, settings)
        bot.weights = actor.export()
        make_room(self.folder)
        if isinstance(belief, Predictor):
            belief.save(self.folder / BELIEF)
        return self._learner(bot, actor)

    def _resume(self, saved: dict[str, Any]) -> Learner:
        say(f"Resuming {self.folder} after {len(self.curve)} of {self.settings.updates} updates.")
        bot = cast(PolicyBot, load_bot(self.folder / BOT, self.data.game_map))
        learner = self._learner(bot, Actor(self.settings.width))
        learner.restore(saved, self.curve)
        return learner

    def _learner(self, bot: PolicyBot, actor: Actor) -> Learner:
        data, settings = self.data, self.settings
        judge = Discriminator(data.game_map, data.to_clone(), data.rules.step) if settings.likeness else None
        return Learner(data.game_map, data.rules, bot, actor, settings, judge, data.rival)

    def _learn(self, learner: Learner, threads: int) -> None:
        # An interrupt can leave the learner halfway through an update, so its last whole state is kept apart.
        whole, due = (learner.to_arrays(), list(learner.curve)), time.monotonic() + CHECKPOINT_SECONDS
        self._save(learner.bot, *whole)
        try:
            with closing(SummaryWriter(self.folder / LOGS, purge_step=len(learner.curve) + 1)) as log:
                for done in progress(range(len(learner.curve), self.settings.updates), "PPO updates"):
                    for name, value in learner.update(threads).items():
                        log.add_scalar(name, value, done + 1)
                    whole = learner.to_arrays(), list(learner.curve)
                    if time.monotonic() >= due:
                        self._save(learner.bot, *whole)
                        due = time.monotonic() + CHECKPOINT_SECONDS
        except KeyboardInterrupt:
            self._save(learner.bot, *whole)
            say(f"Stopped at update {len(self.curve)}. {self.folder / BOT} plays; run again to resume.")
            raise
        self._save(learner.bot, *whole)

    def _save(self, bot: PolicyBot, arrays: dict[str, Any], curve: list[dict[str, Any]]) -> None:
        self.curve = curve
        versions = {"python": platform.python_version()} | {name: version(name) for name in PACKAGES}
        decisions = sum(update["decisions"] for update in curve)
        done = {"clone": self.facts, "updates_done": len(curve), "decisions": decisions}
        bot.training = self.recipe | {"versions": versions} | done
        bot.save(self.folder / BOT)
        header = self.recipe | {"clone": self.facts, "curve": curve}
        save_arrays(self.folder / CHECKPOINT, CHECKPOINT, CHECKPOINT_VERSION, header, arrays)
        write_record(self.folder / RECORD, bot.training)

    def finish(self, record: dict[str, Any]) -> None:
        """Write the final record. There is then nothing to resume."""
        write_record(self.folder / RECORD, record)
        (self.folder / CHECKPOINT).unlink()

    def finished_bot(self) -> PolicyBot | None:
        """The folder's bot, if this very recipe has been trained to its end."""
        if not (self.folder / BOT).is_file():
            return None
        try:
            bot = load_bot(self.folder / BOT, self.data.game_map)
        except InputError:
            return None
        wanted = self.recipe | {"updates_done": self.settings.updates}
        return bot if isinstance(bot, PolicyBot) and wanted.items() <= bot.training.items() else None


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
