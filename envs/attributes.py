"""Attributes of an env for which assignment must do something, or be refused."""

from __future__ import annotations

from operator import attrgetter
from typing import Any

from .._base.errors import InputError


def fixed(path: str) -> Any:
    """Make a read-only property that follows the dotted `path`."""

    def refuse(env: object, value: Any) -> None:
        raise InputError(
            f"An env's {path.rpartition('.')[2]} cannot be changed. Make a new env, or reset it with a task."
        )

    return property(attrgetter(path), refuse)


def of_batch(name: str) -> Any:
    """Make a property that is read from, and assigned to, the `batch` of an adapter."""
    return property(lambda env: getattr(env.batch, name), lambda env, value: setattr(env.batch, name, value))
