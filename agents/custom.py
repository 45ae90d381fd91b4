"""Users' functions and models as bots. They observe the belief that the env has for their side."""

from __future__ import annotations

import inspect
from typing import Any

import numpy as np

from .._base.errors import InputError
from ..games.engine.actions import SIZES
from .bot import Bot, Policy, Seat
from .choosing import start_policy

ENVS_BELIEF = "the env's"  # as a bot's `belief`: it brings none, and observes whatever its side has


class Plain(Bot):
    """A policy function, or a model with Stable-Baselines3's `predict`."""

    belief = ENVS_BELIEF

    def __init__(self, policy: Any) -> None:
        if not (callable(policy) or hasattr(policy, "predict")):
            raise InputError(
                f"{policy!r} is not a bot. Give a name, a path, a Bot, or a function of observations."
            )
        self.policy, self.name = policy, getattr(policy, "__name__", type(policy).__name__)
        if hasattr(getattr(policy, "action_space", None), "n"):
            self.actions = "discrete"

    def start(self, seat: Seat) -> Policy:
        return _Predicting(self.policy, seat) if hasattr(self.policy, "predict") else self.policy


class Factory(Bot):
    """A function or class that takes the `Seat` and returns a policy."""

    belief = ENVS_BELIEF

    def __init__(self, name: str, factory: Any, options: dict[str, Any]) -> None:
        self.name, self.factory, self.options = name, factory, options

    @classmethod
    def adopt(cls, name: str, factory: Any, options: dict[str, Any]) -> Bot:
        """A factory that needs no seat is called at once, and may return a `Bot` or a policy."""
        if not callable(factory):
            return Plain(factory)
        if _accepts(factory, **options):
            made = factory(**options)
            if isinstance(made, Bot):
                return made
        elif not _accepts(factory, None, **options):
            raise InputError(
                f"{name} must take the seat or nothing, apart from the arguments in its brackets."
            )
        return cls(name, factory, options)

    def start(self, seat: Seat) -> Policy:
        arguments = () if _accepts(self.factory, **self.options) else (seat,)
        return start_policy(Plain(self.factory(*arguments, **self.options)), seat)


def _accepts(function: Any, *arguments: Any, **options: Any) -> bool:
    try:
        inspect.signature(function).bind(*arguments, **options)
    except TypeError:
        return False
    return True


class _Predicting:
    """Feeds a Stable-Baselines3 model one row for each player, with masks and memory if it takes them."""

    def __init__(self, model: Any, seat: Seat) -> None:
        self.model, self.seat, self.memory = model, seat, None
        self.takes = inspect.signature(model.predict).parameters
        takes, gives = getattr(model, "observation_space", None), getattr(model, "action_space", None)
        self.observes_masks = set(getattr(takes, "spaces", ())) == {"observation", "action_mask"}
        takes = takes["observation"] if takes is not None and self.observes_masks else takes
        if takes is not None and takes.shape != (len(seat.features),):
            raise InputError(
                f"The model observes {takes.shape or 'a dict'}, and a bot gets ({len(seat.features)},): "
                "one step of this game, with no images. Wrap the model in a function that builds its "
                "input, such as stacked frames."
            )
        if gives is not None and (
            gives.n != len(seat.choices) if seat.choices else gives.shape != SIZES.shape
        ):
            raise InputError(
                f"The model's actions are {gives}, and a bot's are {len(SIZES)} integers or one of the env's "
                "discrete choices. Wrap it in a function that translates them."
            )
        # A saved model may lack the last ones.
        self.choices = len(seat.choices) if seat.choices else int(np.sum(getattr(gives, "nvec", SIZES)))

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        games, players, _ = observations.shape
        offered = {
            "state": self.memory,
            "episode_start": np.repeat(self.seat.view.fresh, players),
            "action_masks": self.seat.masks.reshape(games * players, -1)[:, : self.choices],
        }
        options = {name: value for name, value in offered.items() if name in self.takes}
        rows: Any = observations.reshape(games * players, -1)
        if self.observes_masks:
            rows = {"observation": rows, "action_mask": np.asarray(offered["action_masks"], np.int8)}
        actions, self.memory = self.model.predict(rows, **options)
        return actions.reshape(games, players, *actions.shape[1:])
