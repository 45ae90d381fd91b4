"""The keyword arguments that every env takes, and the spaces that adapters declare."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
from gymnasium import spaces

from ..agents.bot import BotLike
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
    """What adapters pass on to `BatchEnv`. `Factories.batch_env` describes each."""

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


class ActionSpace(spaces.MultiDiscrete):
    """A `MultiDiscrete` whose `sample` also takes the envs' flat masks: every part's choices end to end."""

    def sample(self, mask: Any = None, probability: Any = None) -> np.ndarray:
        if isinstance(mask, np.ndarray):
            mask = tuple(np.split(mask.astype(np.int8), np.cumsum(self.nvec)[:-1]))
        return super().sample(mask, probability)


class ChoiceSpace(spaces.Discrete):
    """A `Discrete` whose `sample` also takes the envs' Boolean masks."""

    def sample(self, mask: Any = None, probability: Any = None) -> np.int64:
        return super().sample(mask.astype(np.int8) if isinstance(mask, np.ndarray) else mask, probability)


def action_space(actions: str, features: Sequence[str]) -> tuple[Any, list[str]]:
    """The space of a layout of actions, and the names of its parts or choices."""
    names = list(list_choices(features) if actions == "discrete" else ACTION_PARTS)
    return ChoiceSpace(len(names)) if actions == "discrete" else ActionSpace(SIZES), names


def action_sizes(space: Any) -> np.ndarray:
    """How many choices each part has; one number if the action is one."""
    return np.asarray(space.nvec if space.shape else space.n)
