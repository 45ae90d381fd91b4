"""The keyword arguments that every env takes, and the spaces that adapters declare."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
from gymnasium import spaces

from .._base.errors import InputError
from ..agents.bot import NO_BELIEF, Bot, BotLike, belief_name, borrows_belief
from ..games.control.choices import list_choices
from ..games.defuse.replay import Logs
from ..games.defuse.scenarios import Scenario
from ..games.engine.actions import ACTION_PARTS, SIZES
from ..games.engine.rules import CommonRules
from ..maps.loading import MapLike
from ..predictors.protocol import BeliefLike
from .rewards import Reward
from .tasks import Task

Maps = MapLike | Sequence[MapLike]
ScenarioLike = Scenario | Mapping[str, Any]
Levels = int | Iterable[int]
Beliefs = BeliefLike | Mapping[str, BeliefLike | None]  # one for all, or one by side
Bots = BotLike | Mapping[str, BotLike | None]  # one for all, or one by side or agent


class Options(TypedDict, total=False):
    """The keywords that adapters pass on to `BatchEnv`. `Factories.batch_env` describes each."""

    level: Levels | None
    rules: CommonRules | None
    senses: str
    bots: Bots | None
    images: bool
    max_steps: int | None
    record: bool
    logs: Logs | None
    render_mode: str | None
    threads: int
    task: str | Task | None
    scenario: ScenarioLike | None
    actions: str
    observe_masks: bool
    reward: Reward | None


def step_cap(options: Options, name: str, cap: int | None) -> int | None:
    """Return `max_steps`, which a framework may give as `cap`, under its own `name`."""
    if cap is not None and options.get("max_steps") not in (None, cap):
        raise InputError(f"{name} is another name for max_steps. Give one of them.")
    return options.get("max_steps") if cap is None else cap


def by_name(given: Any, names: Sequence[str], argument: str, kind: str) -> Mapping[str, Any]:
    """Return an `argument` as a mapping by `names`, whether it was one or a single value for all."""
    if not isinstance(given, Mapping):
        return dict.fromkeys(names, given)
    for key in given:
        if key not in names:
            raise InputError(
                f"{argument} has the key {key!r}, which is no {kind}. Choose from {', '.join(names)}."
            )
    return given


def unobserved(belief: BeliefLike, bots: Iterable[Bot]) -> InputError:
    """Make the error for a belief that none of `bots` would observe."""
    reasons = {
        bot.name: f"plays with {belief_name(bot.belief)}" if bot.reads_belief else "reads none"
        for bot in bots
    }
    return InputError(
        f"No bot would observe the belief {belief_name(belief)}: "
        f"{', and '.join(f'{name} {reason}' for name, reason in reasons.items())}. Leave it out, or give it "
        'to a bot in place of its own, as in "hunter(belief=hsmm)" or load_bot(bot, map, belief=...).'
    )


def check_observed(belief: Beliefs | None, bots: Mapping[str, Sequence[Bot]]) -> None:
    """Refuse a belief, for all or by side, that would change the play of none of `bots`, by side."""
    by_side = by_name(belief, list(bots), "belief", "side")
    everybody = [bot for side in bots.values() for bot in side]
    for side, given in by_side.items():
        observers = bots[side] if by_side is belief else everybody
        if belief_name(given) != NO_BELIEF and not any(observes(bot, given) for bot in observers):
            raise unobserved(given, observers)


def observes(bot: Bot, belief: BeliefLike) -> bool:
    """Return whether the bot plays with `belief`, if its side is given that."""
    return borrows_belief(bot) or bot.belief == belief


class ActionSpace(spaces.MultiDiscrete):
    """A `MultiDiscrete` whose `sample` also takes the envs' concatenated action masks."""

    def sample(self, mask: Any = None, probability: Any = None) -> np.ndarray:
        if isinstance(mask, np.ndarray):
            mask = tuple(np.split(mask.astype(np.int8), np.cumsum(self.nvec)[:-1]))
        return super().sample(mask, probability)


class ChoiceSpace(spaces.Discrete):
    """A `Discrete` whose `sample` also takes the envs' Boolean masks."""

    def sample(self, mask: Any = None, probability: Any = None) -> np.int64:
        return super().sample(mask.astype(np.int8) if isinstance(mask, np.ndarray) else mask, probability)


def action_space(actions: str, features: Sequence[str]) -> tuple[Any, list[str]]:
    """Return the "discrete" or "multidiscrete" action space, and the names of its choices or parts."""
    names = list(list_choices(features) if actions == "discrete" else ACTION_PARTS)
    return ChoiceSpace(len(names)) if actions == "discrete" else ActionSpace(SIZES), names


def action_sizes(space: Any) -> np.ndarray:
    """Return the number of choices in each part of an action, or a scalar for a discrete one."""
    return np.asarray(space.nvec if space.shape else space.n)
