"""The keyword arguments that every env takes, and the spaces that adapters declare."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict

import numpy as np
from gymnasium import spaces

from .._base.errors import InputError
from ..agents.bot import BotLike
from ..games.defuse.replay import Logs
from ..games.engine.rules import CommonRules
from ..maps.loading import MapLike
from ..predictors.protocol import BeliefLike

Maps = MapLike | Sequence[MapLike]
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


class ActionSpace(spaces.MultiDiscrete):
    """A `MultiDiscrete` whose `sample` also takes the envs' flat masks: every part's choices end to end."""

    def sample(self, mask: Any = None, probability: Any = None) -> np.ndarray:
        if isinstance(mask, np.ndarray):
            mask = tuple(np.split(mask.astype(np.int8), np.cumsum(self.nvec)[:-1]))
        return super().sample(mask, probability)


def check_options(options: Any) -> None:
    """`reset` has no options, and ignores none but the one that PettingZoo's own tests give."""
    if options is not None and not (isinstance(options, Mapping) and dict(options) in ({}, {"options": 1})):
        raise InputError(f"reset() takes no options, but got {options!r}. Give settings when making the env.")
