"""What every bot is: something that takes a `Seat` and returns a policy from observations to actions."""

from __future__ import annotations

import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from .._base.archives import save_arrays
from .._base.errors import InputError
from .._base.files import PathLike
from ..games.defuse.replay import SideLog
from ..games.engine.actions import SIZES
from ..games.engine.rules import CommonRules
from ..maps import GameMap
from ..predictors.custom import Custom
from ..predictors.protocol import Belief, BeliefLike, Predictor
from ..predictors.registry import MODELS
from ..predictors.specs import is_import_path, parse_spec
from ..senses import TeamView

FILE_KIND, FILE_VERSION = "bot", 2
BELIEF_PREFIX = "belief."
NO_BELIEF, CHEATING_ORACLE = "none", "cheating-oracle"
ADAPTING = "fogstrike train --init BOT --map MAP --rounds ROUNDS"

# Observations (games, players, features) -> actions (games, players, parts), for one side.
Policy = Callable[[np.ndarray], np.ndarray]


@dataclass
class Seat:
    """All that a bot may know of the side that it plays, in a batch of games. It holds no true state.

    Attributes:
        game: "defuse", "deathmatch" or "course".
        game_map, rules: those of every game of the batch.
        side: the index of the bot's side; in defuse, 0 for T and 1 for CT.
        agents: the names of every side's players, in order.
        seeds: one for each game, for the bot's own choices alone.
        blocks: where each block of the observation lies.
        features: the name of each feature, such as "self.health".
        view: up to date whenever the policy is called; `view.fresh` marks a new round.
        masks: (games, players, choices) bool, the legal choices; up to date likewise.
        moves: (games, players) bool, whom the bot's actions move; up to date likewise.
        belief: the one that the bot observes, if any; up to date likewise.
        choices: for a bot with discrete actions, their names. `masks` are then of these.
        skill: the bot's. The view is already as inattentive as that makes it.
        log: for `logged` alone, its own side's part of the logged rounds.
    """

    game: str
    game_map: GameMap
    rules: CommonRules
    side: int
    agents: list[str]
    seeds: list[np.random.SeedSequence]
    blocks: dict[str, slice]
    features: list[str]
    view: TeamView
    masks: np.ndarray
    moves: np.ndarray
    belief: Belief | None
    skill: float = 1.0
    log: SideLog | None = None
    choices: list[str] | None = None


class Bot(ABC):
    """A way to play. It keeps nothing of any game: that belongs to the policy that `start` returns.

    Attributes:
        name: what tables and recorded rounds call it.
        belief: what it brings: anything that an env takes as one side's `belief`. With None it observes
            the one that its side is given, and with "none" it observes none.
        senses: "sight" keeps sounds from it, though its side may hear them.
        actions: "discrete" if its policy gives one of `seat.choices` for each player, (games, players).
        skill: from 0 to 1. Below 1 its players notice later, aim worse, miss sounds and forget.
        reads_belief: False if no belief could change its play. It is then refused one.
        reads_seen_cells: False spares the env the work of filling `view.seen`.
    """

    name: str = "bot"
    belief: BeliefLike | None = None
    senses: str | None = None
    actions: str = "multidiscrete"
    skill: float = 1.0
    reads_belief: bool = True
    reads_seen_cells: bool = True

    @abstractmethod
    def start(self, seat: Seat) -> Policy:
        """A policy for the games of `seat`, which is called once a step.

        It takes observations (games, players, features) and gives integer actions (games, players, 7).
        """


class KernelPolicy:
    """The policy of a compiled `kernel(observations, actions, *state)`, whose `actions` come zeroed."""

    def __init__(self, kernel: Callable[..., None], *state: Any) -> None:
        self.kernel, self.state = kernel, state

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        actions = np.zeros((*observations.shape[:2], len(SIZES)), np.int64)
        self.kernel(np.ascontiguousarray(observations, np.float32), actions, *self.state)
        return actions


class Model(Protocol):
    """A Stable-Baselines3 model, or anything else with its `predict`."""

    def predict(self, observation: np.ndarray, /) -> tuple[np.ndarray, object]: ...


# A built-in name, a stored bot's path, "module:factory", a bot or its class, a policy function, or a model.
BotLike = str | os.PathLike[str] | Bot | type[Bot] | Policy | Model


class StoredBot(Bot):
    """A bot that `save` stores and `load_bot` opens. `registry.STORED` finds its class by `kind`."""

    kind: str
    game: str = "defuse"
    map_name: str = ""
    map_hash: str = ""  # empty if it suits any map

    @abstractmethod
    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        """A JSON header and arrays of its own. The belief and the attributes above are stored for it."""

    @classmethod
    @abstractmethod
    def from_arrays(cls, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> StoredBot:
        """The bot whose `to_arrays` gave this `header` and these `arrays`."""

    def check(self, game_map: GameMap, game: str) -> None:
        """Raise `InputError` unless the bot was made for `game_map` and `game`."""
        check_suits(f"The bot {self.name}", {key: getattr(self, key) for key in DESCRIPTION}, game_map, game)

    def save(self, path: PathLike) -> None:
        """Store the bot and its belief at `path`. Of a user's own belief only the name is kept."""
        own, arrays = self.to_arrays()
        header = {key: getattr(self, key) for key in DESCRIPTION} | {"own": own, "skill": float(self.skill)}
        belief = self.belief
        if isinstance(belief, Predictor) and belief.name in MODELS and not isinstance(belief, Custom):
            belief_header, belief_arrays = belief.to_arrays()
            header["belief"] = {**belief_header, **belief.describe()}
            arrays = arrays | {BELIEF_PREFIX + key: value for key, value in belief_arrays.items()}
        elif isinstance(belief, str | os.PathLike | None):
            header["belief"] = belief and os.fspath(belief)
        else:
            header["belief"] = _import_path(belief)
        save_arrays(path, FILE_KIND, FILE_VERSION, header, arrays)


DESCRIPTION = ("kind", "name", "game", "senses", "map_name", "map_hash")


def borrows_belief(bot: Bot) -> bool:
    """Whether it observes its side's belief. A stored bot that has none was made to play with none."""
    return bot.belief is None and bot.reads_belief and not isinstance(bot, StoredBot)


def is_borrowing_instance(given: object) -> bool:
    """Such a bot is lent a belief, and not copied to hold one, since its user may look into it afterwards."""
    return isinstance(given, Bot) and borrows_belief(given)


def senses_less(bot: Bot) -> bool:
    """Whether it may take in less than its side senses."""
    return bot.skill < 1 or bot.senses == "sight"


def belief_name(belief: BeliefLike | None) -> str:
    """The name by which records and reports know a belief."""
    if belief is None or isinstance(belief, str | os.PathLike):
        return NO_BELIEF if belief is None else os.fspath(belief)
    return str(getattr(belief, "name", None) or getattr(belief, "__name__", type(belief).__name__))


def cheats(belief: BeliefLike | None) -> bool:
    """Whether the belief is the opponents' true positions."""
    return belief_name(belief) == CHEATING_ORACLE


def marked(name: str, belief: BeliefLike | None) -> str:
    """A player's name, which says so if they cheat."""
    return f"{name} ({CHEATING_ORACLE})" if cheats(belief) and CHEATING_ORACLE not in name else name


def _import_path(belief: Any) -> str:
    """The "module:name" of a user's own belief. That form marks it as code."""
    if isinstance(belief, Custom) and is_import_path(parse_spec(belief.name)[0]):
        return belief.name
    belief = belief.model if isinstance(belief, Custom) else belief
    named = belief if hasattr(belief, "__qualname__") else type(belief)
    return re.sub(r"[<>]", "", f"{named.__module__}:{named.__qualname__}")


def training_pool(record: Any) -> list[str]:
    """The opponents that a bot's record of its training says it played against."""
    settings = record.get("settings") if isinstance(record, Mapping) else None
    if not isinstance(settings, Mapping) or not record.get("updates_done", settings.get("updates")):
        return []
    return [str(name) for name in settings.get("pool", ())]


def check_suits(subject: str, facts: dict[str, Any], game_map: GameMap, game: str) -> None:
    if facts["game"] != game:
        raise InputError(f"{subject} plays {facts['game']}, not {game}.")
    if facts["map_hash"] and not game_map.has_hash(facts["map_hash"]):
        raise InputError(
            f"{subject} was made on the map {facts['map_name']!r} ({facts['map_hash'][:8]}), not on "
            f"{game_map.name!r} ({game_map.hash[:8]}). Give that map, or "
            + (f"adapt the bot: {ADAPTING}" if facts["kind"] == "learned" else "train the bot again.")
        )
