"""The settings that all games share. Times are in seconds."""

from __future__ import annotations

import json
import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any, TypeVar

import numpy as np

from ..._base.errors import InputError
from ...senses.vision import FIELD_OF_VIEW
from .physics import Physics, physics_from

Kind = TypeVar("Kind", bound="CommonRules")


@dataclass(frozen=True, kw_only=True)
class CommonRules:
    """The base of each game's rules, which checks that numbers are in range."""

    step: float = 0.5
    field_of_view: float = FIELD_OF_VIEW
    smoke_seconds: float = 20.0
    flash_seconds: float = 1.5
    fire_seconds: float = 6.0
    shaping: float = 1.0  # scales every reward but the result; 0 turns shaping off
    physics: Physics = field(default_factory=Physics)

    def __post_init__(self) -> None:
        self.require("step", 0.05, 2.0)
        self.require("field_of_view", 1.0, 360.0)
        for item in fields(self):
            if item.type in ("int", "float"):
                self.require(item.name, 0.0, math.inf)
            elif item.type == "bool" and (value := getattr(self, item.name)) not in (True, False):
                raise InputError(f"{item.name} is {value!r}; it must be True or False.")
        if not isinstance(self.physics, Physics):
            raise InputError(f"physics is {self.physics!r}; give a Physics, such as Physics.load(path).")

    def sides(self) -> dict[str, int]:
        """Return the number of players of each side, by its name."""
        raise NotImplementedError

    def require(self, name: str, least: float, most: float, whole: bool = False) -> None:
        """Raise `InputError` unless the field `name` is from `least` to `most`, and `whole` if asked."""
        value = getattr(self, name)
        number = isinstance(value, int | np.integer if whole else int | float | np.number)
        if not number or isinstance(value, bool) or not least <= value <= most:
            span = f"from {least:g} to {most:g}" if most < math.inf else f"of at least {least:g}"
            raise InputError(f"{name} is {value!r}; it must be a {'whole ' if whole else ''}number {span}.")

    def _numeric_fields(self) -> list[str]:
        return [item.name for item in fields(self) if item.type in ("int", "float", "bool")]

    def numbers(self, **more: float) -> np.ndarray:
        """Return the numeric settings and `more` as a (1,) structured array, which kernels read by field."""
        values = {name: getattr(self, name) for name in self._numeric_fields()} | more
        return np.array([tuple(values.values())], np.dtype([(name, "f4") for name in values], align=True))

    def to_dict(self) -> dict[str, Any]:
        """Return the rules as JSON values, as in a round's `extra["rules"]`. Default physics are omitted."""
        values = asdict(self)
        if self.physics == Physics():
            del values["physics"]
        return dict(json.loads(json.dumps(values, default=np.generic.item)))


def rules_from(kind: type[Kind], plain: Mapping[str, Any]) -> Kind:
    """Rebuild rules of the class `kind` from what `to_dict` gave."""
    try:
        return kind(**{**plain, "physics": physics_from(plain.get("physics", {}), "The physics")})
    except TypeError as error:
        raise InputError(f"These are no rules that this fogstrike knows ({error}). Upgrade it.") from None
