"""The way from rounds to a bot: clone, correct the clone's drift in its own games, and improve it."""

from __future__ import annotations

import copy
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
import torch

from .._base.progress import say
from ..agents import LearnedBot
from ..envs import demonstration_dataset, unfit_to_clone
from ..rounds import Rounds
from .cloning import clone
from .data import SENSES, TrainingData
from .networks import Samples
from .ppo.league import League
from .ppo.learner import Learner, Stage
from .refitting import refit
from .settings import SELF, Settings

ADAPTED, CLONED, CORRECTED, IMPROVED = "initial", "cloned", "corrected", "improved"
MOST_ROUNDS = 512  # that are cloned; more would take gigabytes
PLACE_EPOCHS = 2
CORRECTING_ANCHOR = 0.15  # the KL coefficient while correcting, against the imitation reward at a weight of 1


def begin(
    data: TrainingData, belief: Any, settings: Settings, init: LearnedBot | None, device: str, resumes: bool
) -> tuple[League, dict[str, float]]:
    """A league whose first stage is done, and facts of the clone. One that `resumes` is left untrained.

    A bot that is given as `init` goes on as it is, and a copy of it is cloned, to be its anchor. One that
    has been moved from another map first learns the places of this one by cloning, if it is to be like
    the rounds; that costs it wins.
    """
    bot = copy.copy(init) if init else LearnedBot(data.game_map, settings.width, settings.seed)
    bot.belief, bot.senses = belief, SENSES
    if init is None or data.has_rounds:
        bot.trained_on = tuple(sorted({*bot.trained_on, *(one.fingerprint for one in data.train)}))
    start = anchor = copy.copy(bot)
    people: Samples | None = None
    facts: dict[str, float] = {}
    if init is None or (data.has_rounds and not unfit_to_clone(data.train)):
        people = study(data, bot, settings.seed, device)
        if not resumes:
            say(f"Cloning {len(people.values):,} logged steps.")
            if init and settings.likeness and not init.weights.places.any():
                start = clone(start, people, PLACE_EPOCHS, settings.seed, only_zeros=True)[0]
            anchor, facts = clone(start, people, settings.clone_epochs, settings.seed)
    bot.weights = (start if init else anchor).weights
    torch.manual_seed(settings.seed)
    league = League(Learner(bot, anchor, people, settings, device))
    league.stages[ADAPTED if init else CLONED] = bot.weights._asdict()
    return league, facts


def study(data: TrainingData, bot: LearnedBot, seed: int, device: str) -> Samples:
    rounds = data.to_clone()
    rounds = rounds[np.sort(np.random.default_rng(seed).permutation(len(rounds))[:MOST_ROUNDS]).tolist()]
    # Rounds are read by their own rules. Those that have none, or another step, are read by the run's.
    usual = {"rules": data.rules.to_dict()}
    rounds = Rounds(
        one
        if one.extra.get("rules", {}).get("step") == data.rules.step
        else replace(one, extra=one.extra | usual)
        for one in rounds
    )
    episodes = demonstration_dataset(data.game_map, rounds, bot.belief, senses=SENSES)
    return Samples.of(*bot.study(data.game_map, episodes), device)


def go_on(
    league: League, data: TrainingData, done: int, helpers: Executor | None, model: str | None = None
) -> Iterator[dict[str, Any]]:
    """The figures of each update after the first `done`. `model` is what to refit the belief as."""
    settings, first = league.settings, 0
    correcting = 0 if ADAPTED in league.stages else round(settings.correcting * settings.updates)
    likeness = settings.likeness * (league.learner.people is not None)
    for stage in (
        Stage(CORRECTED, correcting, {SELF: 1.0}, 0.0, 1.0, CORRECTING_ANCHOR),
        Stage(IMPROVED, settings.updates - correcting, settings.pool, 1.0, likeness, settings.anchor),
    ):
        refitted = model if stage.name == IMPROVED else None
        yield from _carry_on(league, data, stage, first, done, helpers, refitted)
        first += stage.updates


def _carry_on(
    league: League,
    data: TrainingData,
    stage: Stage,
    first: int,
    done: int,
    helpers: Executor | None,
    model: str | None,
) -> Iterator[dict[str, Any]]:
    """What is left of a stage that begins at the run's update `first`, with a refit between its legs."""
    legs = 1 + league.settings.refits if model else 1
    for start, stop in pairwise(stage.updates * leg // legs for leg in range(legs + 1)):
        if not (updates := range(max(start, done - first), stop)):
            continue
        seed = int(np.random.SeedSequence([league.settings.seed, first + updates.start]).generate_state(1)[0])
        if model and 0 < start == updates.start:
            league.bot.belief = refit(data, model, league.bot, stage.pool, seed)
        learned = league.learn(data, stage, updates, seed, helpers)
        for update, figures in enumerate(learned, updates.start + 1):
            if update == stage.updates:
                league.end_stage(stage)
            yield figures
