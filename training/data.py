"""What a run learns from and is judged on, checked before anything is written."""

from __future__ import annotations

import hashlib
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .._base.errors import InputError
from ..agents import LearnedBot, adapt_bot
from ..agents.bot import CHEATING_ORACLE, NO_BELIEF, belief_name
from ..envs import defuse_v0, simulate, unfit_to_clone
from ..evaluation.beliefs.scoring import check_rounds
from ..evaluation.overlap import refuse_overlap
from ..games import Rules
from ..maps import GameMap, load_map
from ..maps.datasets import CREDIT, load_dataset
from ..predictors import MODELS, Predictor, as_predictor
from ..predictors.protocol import BeliefLike
from ..predictors.specs import is_import_path, parse_spec
from ..rounds import Rounds, read_rounds

SENSES = "all"
SCRIPTED_TRAIN, SCRIPTED_TEST, SCRIPTED_SEED = 200, 100, 7_000_001
HELD_OUT = 4  # without test rounds, one match in this many


@dataclass(frozen=True)
class TrainingData:
    game_map: GameMap
    rules: Rules
    train: Rounds
    test: Rounds  # none, if no match can be held out
    notes: tuple[str, ...]  # what a reader must know of where they came from
    has_rounds: bool = True  # if not, scripted play stands in for them

    def describe(self) -> dict[str, Any]:
        """Enough to tell whether another run had the same."""
        sets = {
            name: {
                "rounds": len(rounds),
                "matches": len(rounds.matches),
                "source": rounds.source,
                "hash": _hash(rounds),
            }
            for name, rounds in (("train", self.train), ("test", self.test))
        }
        return {
            "map": self.game_map.name,
            "map_hash": self.game_map.hash,
            "rules": _digest(repr(self.rules)),
            "physics": self.rules.physics.hash,
            **sets,
        }

    def to_clone(self) -> Rounds:
        """The training rounds, or scripted play if they cannot be cloned."""
        if unfit_to_clone(self.train):
            return simulate(self.game_map, count=SCRIPTED_TRAIN, seed=SCRIPTED_SEED, rules=self.rules)
        return self.train


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _hash(rounds: Rounds) -> str:
    return _digest(" ".join(one.fingerprint for one in rounds))


def gather(
    map: Any, rounds: Any, test: Any, dataset: str | None, rules: Rules, init: Any = None
) -> TrainingData:
    """From a data set's name; or a map and rounds; or a map alone, on which `scripted` then plays."""
    if rules.t_players != rules.ct_players or rules.step != Rules.step:
        raise InputError("Training needs teams of equal size and the default step. Change those rules.")
    notes = []
    if dataset is not None:
        if not (map is None and rounds is None and test is None):
            raise InputError(
                "A data set brings its own map and rounds. Give --dataset, or --map and --rounds."
            )
        map, rounds, test = load_dataset(dataset)
        notes.append(CREDIT)
    if rounds is None and test is not None:
        raise InputError("There are test rounds but none to train on. Give --rounds too.")
    game_map = load_map("default" if map is None else map)
    defuse_v0.batch_env(1, game_map, rules=rules)  # refuses a map without sites or spawns
    if rounds is None:
        which = "the bundled map" if map is None else "the map"
        notes.append(
            f"No rounds were given, so this run uses {which} {game_map.name} and simulated, scripted play."
        )
        played = simulate(game_map, count=SCRIPTED_TRAIN + SCRIPTED_TEST, seed=SCRIPTED_SEED, rules=rules)
        return TrainingData(
            game_map, rules, played[:SCRIPTED_TRAIN], played[SCRIPTED_TRAIN:], tuple(notes), False
        )
    train, test = _read(rounds, game_map), None if test is None else _read(test, game_map)
    learned = set() if init is None else _learned(adapt_bot(init, game_map), train, test or Rounds())
    if test is None:
        train, test, note = _hold_out(train, set(game_map.built_from), learned)
        notes.append(note)
    if len(test):
        check_rounds(game_map, test, train)
        refuse_overlap(test, learned, "the rounds that the bot to go on from has learned from")
    if any(len(one.sides) != 2 for one in train):
        raise InputError(
            "The training rounds do not have two sides, which defuse needs. Give rounds of defuse."
        )
    if cause := unfit_to_clone(train):
        notes.append(f"The bot is cloned from scripted play, not from the training rounds: {cause}.")
    return TrainingData(game_map, rules, train, test, tuple(notes))


def _learned(bot: LearnedBot, *sets: Rounds) -> set[str]:
    """The fingerprints of its training rounds. A bot that lists none still has a hash of them all."""
    whole = bot.training.get("data", {}).get("train", {}).get("hash")
    return {
        *bot.trained_on,
        *(one.fingerprint for rounds in sets if _hash(rounds) == whole for one in rounds),
    }


def _hold_out(rounds: Rounds, built_from: set[str], learned: set[str]) -> tuple[Rounds, Rounds, str]:
    """Split off the last matches of those that made neither the map nor the bot, and say so."""
    on_map, by_bot = (
        {one.match for one in rounds if one.fingerprint in known} for known in (built_from, learned)
    )
    unseen = [match for match in rounds.matches if match not in on_map | by_bot]
    if len(rounds.matches) == 1 or not unseen:
        makers = ["the map was built"] * bool(on_map) + ["the bot has learned"] * bool(by_bot)
        cause = (
            "there is one match" if len(rounds.matches) == 1 else f"{' or '.join(makers)} from every match"
        )
        return rounds, Rounds(), f"Neither beliefs nor likeness are judged, since {cause}. Give --test."
    held = unseen[-max(len(rounds.matches) // HELD_OUT, 1) :]
    return (
        rounds.filter(lambda one: one.match not in held),
        rounds.filter(lambda one: one.match in held),
        f"No test rounds were given, so the last {len(held)} of the matches are held out.",
    )


def _read(given: Any, game_map: GameMap) -> Rounds:
    rounds, subject = read_rounds(given), f"{given}: " if isinstance(given, str | os.PathLike) else ""
    if not len(rounds):
        raise InputError(f"{subject}There are no rounds. Give at least one.")
    try:
        game_map.check_rounds(rounds)
    except InputError as error:
        raise InputError(f"{subject}{error}") from None
    return rounds


def belief_label(belief: str) -> str:
    """A belief's name, as part of a file's."""
    return re.sub(r"[^\w.-]+", "-", Path(belief).name).strip("-.")


def check_belief(belief: BeliefLike) -> None:
    if not isinstance(belief, str) or belief in (NO_BELIEF, CHEATING_ORACLE) or Path(belief).is_file():
        return
    if parse_spec(belief)[0] not in MODELS and not is_import_path(parse_spec(belief)[0]):
        raise InputError(
            f"There is no belief {belief!r} to train with. Give a stored belief, your own as "
            f"FILE.py:CLASS, or one of {', '.join((NO_BELIEF, *MODELS, CHEATING_ORACLE))}."
        )


def fit_belief(data: TrainingData, belief: BeliefLike) -> Predictor | str | None:
    """What the bot is to carry."""
    if isinstance(belief, str) and belief in (NO_BELIEF, CHEATING_ORACLE):
        return None if belief == NO_BELIEF else belief
    predictor = as_predictor(belief, data.game_map, lambda: data.train, SENSES)
    refuse_overlap(data.test, predictor.trained_on, f"the rounds that {belief_name(belief)} was fitted on")
    return predictor


def inherited_belief(init: LearnedBot | None, data: TrainingData) -> tuple[BeliefLike, str]:
    """The belief, and its name. A bot that stays on its map and gets no rounds keeps its own."""
    if init is None:
        return "tactical", "tactical"
    carried = belief_name(init.belief)
    for name in (str(init.training.get("belief", carried)), carried):
        if name in (NO_BELIEF, CHEATING_ORACLE) or parse_spec(name)[0] in MODELS:
            return name if init.belief is None or data.has_rounds else init.belief, name
        if init.belief is None:
            break
    raise InputError(
        f"The bot {init.name} had the belief {name}, which cannot be fitted again. Give --belief."
    )
