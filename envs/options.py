"""The keyword arguments that every env takes, and the spaces that adapters declare."""

from __future__ import annotations

from typing import Any, TypedDict

import numpy as np
from gymnasium import spaces

from ..games.replay import Logs
from ..games.rules import CommonRules


class Options(TypedDict, total=False):
    """See docs/rl.md."""

    level: Any  # the course's level, from 1 to 100, in place of a map
    rules: CommonRules | None
    senses: str  # "all" or "sight"
    bots: Any  # who plays without being asked: one bot for all, or a dict by side or agent
    images: bool  # give each learner a picture of the map around them, too
    max_steps: int | None  # a cap that truncates rounds
    record: bool  # keep each finished round for `take_rounds`
    logs: Logs | None  # start from logged rounds, and let players follow their tracks
    render_mode: str | None  # "rgb_array" or "human"
    threads: int


class ActionSpace(spaces.MultiDiscrete):
    """A `MultiDiscrete` whose `sample` also takes the envs' flat masks: every part's choices end to end."""

    def sample(self, mask: Any = None, probability: Any = None) -> np.ndarray:
        if isinstance(mask, np.ndarray):
            mask = tuple(np.split(mask.astype(np.int8), np.cumsum(self.nvec)[:-1]))
        return super().sample(mask, probability)
