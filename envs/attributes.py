"""Attributes of an env for which assignment must do something, or be refused."""

from __future__ import annotations

from typing import Any

from .._base.errors import InputError


class Fixed:
    """Set once, when the env is made. With no `__get__`, it is read as fast as any attribute."""

    def __set_name__(self, owner: type, name: str) -> None:
        self._name = name

    def __set__(self, env: object, value: Any) -> None:
        if vars(env).setdefault(self._name, value) is not value:
            raise InputError(f"An env's {self._name} cannot be changed. Make a new env.")


def fixed() -> Any:
    return Fixed()


def of_batch(name: str) -> Any:
    """An attribute that is read from, and assigned to, the `batch` of an adapter."""
    return property(lambda env: getattr(env.batch, name), lambda env, value: setattr(env.batch, name, value))
