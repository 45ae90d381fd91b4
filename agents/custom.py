"""Users' functions, models and factories as bots."""

from __future__ import annotations

import inspect
from typing import Any

from .._base.errors import InputError
from .bot import Bot, Policy, Seat
from .choosing import start_policy
from .models import ModelPolicy


class Plain(Bot):
    """A policy function, or a model with Stable-Baselines3's `predict`."""

    def __init__(self, policy: Any) -> None:
        if not (callable(policy) or hasattr(policy, "predict")):
            raise InputError(
                f"{policy!r} is not a bot. Give a name, a path, a Bot, or a function of observations."
            )
        self.policy, self.name = policy, getattr(policy, "__name__", type(policy).__name__)
        if hasattr(getattr(policy, "action_space", None), "n"):
            self.actions = "discrete"

    def start(self, seat: Seat) -> Policy:
        return ModelPolicy(self.policy, seat) if hasattr(self.policy, "predict") else self.policy


class Factory(Bot):
    """A function or class that takes the `Seat` and returns a policy."""

    def __init__(self, name: str, factory: Any, options: dict[str, Any]) -> None:
        self.name, self.factory, self.options = name, factory, options

    @classmethod
    def adopt(cls, name: str, factory: Any, options: dict[str, Any]) -> Bot:
        """A factory that needs no seat is called at once, and may return a `Bot` or a policy."""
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
