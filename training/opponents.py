"""Whom a bot meets in training, and whom it is judged against."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace

from .._base.errors import InputError
from ..agents import load_bot
from ..agents.bot import CHEATING_ORACLE, cheats
from ..envs import unfit_to_clone
from .data import TrainingData
from .settings import LEAGUE, LOGGED, Settings

VETERANS_SITES = 2  # at most


def unmet(data: TrainingData, hurried: bool = False) -> list[str]:
    """Bots that no preset trains against. `veteran` takes too long to compile for a `hurried` run."""
    return ["hunter"] + ["veteran"] * (not hurried and len(data.game_map.site_names) <= VETERANS_SITES)


def fitted_pool(settings: Settings, data: TrainingData) -> Settings:
    """The settings, without `logged` among other opponents if the training rounds cannot be followed."""
    others = {name: share for name, share in settings.pool.items() if name != LOGGED}
    return replace(settings, pool=others) if others and unfit_to_clone(data.train) else settings


def check_rivals(data: TrainingData, settings: Settings, others: Sequence[str] = ()) -> list[str]:
    """Whom the bot is judged against: `scripted`, the pool's bots, `others`, and the held-out players."""
    rivals = [name for name in dict.fromkeys(["scripted", *settings.pool, *others]) if name not in LEAGUE]
    for rival in rivals:
        load_bot(rival, data.game_map)
    if LOGGED in settings.pool and (cause := unfit_to_clone(data.train)):
        raise InputError(f"`logged` cannot follow the training rounds: {cause}. Take it out of the pool.")
    wanted = LOGGED in rivals or data.test.source != "simulated"
    held_out = wanted and len(data.test) and not unfit_to_clone(data.test)
    return [name for name in rivals if name != LOGGED] + [LOGGED] * bool(held_out)


def cheating_notes(data: TrainingData, rivals: Sequence[str]) -> list[str]:
    """A line for each of `rivals` that is told where its opponents are."""
    cheaters = [rival for rival in rivals if cheats(load_bot(rival, data.game_map).belief)]
    return [f"The opponent {rival} cheats: its belief is {CHEATING_ORACLE}." for rival in cheaters]
