"""The numbers of movement and combat, which `fogstrike fit` learns from rounds."""

from __future__ import annotations

import json
import math
from dataclasses import asdict, dataclass, field, fields
from typing import Any

import numpy as np

from ..._base.errors import InputError
from ..._base.files import PathLike, atomic_path
from ..._base.text import read_settings

FORMAT, VERSION = "fogstrike physics", 1
GUNS = 4  # pistol, SMG, rifle, sniper


@dataclass(frozen=True)
class DuelWeights:
    """A linear score of a shooter's situation in one step; `combat.duel_features` defines the terms."""

    base: tuple[float, ...]  # by gun class
    distance: tuple[float, ...]  # by gun class, per unit of log(distance / 800)
    moving: float
    target_moving: float
    ready: float
    saw_first: float
    seen_first: float
    off_aim: float

    def __post_init__(self) -> None:
        for item in fields(self):
            _check_numbers(self, item.name, GUNS if item.name in ("base", "distance") else None)

    def as_array(self) -> np.ndarray:
        return np.hstack([getattr(self, item.name) for item in fields(self)])

    @classmethod
    def from_array(cls, weights: np.ndarray) -> DuelWeights:
        values = np.round(weights, 3).tolist()
        return cls(tuple(values[:GUNS]), tuple(values[GUNS : 2 * GUNS]), *values[2 * GUNS :])


def _default_hit() -> DuelWeights:
    base, distance = (-1.415, -0.46, -0.81, -1.814), (-1.368, -1.192, -1.268, -1.178)
    return DuelWeights(base, distance, -1.723, 0.542, 1.198, -0.023, 1.454, -5.456)


def _default_damage() -> DuelWeights:
    base, distance = (4.109, 3.831, 4.321, 5.273), (-0.216, -0.48, -0.298, -0.322)
    return DuelWeights(base, distance, -0.874, 0.127, 0.015, 0.065, -0.154, -0.792)


def _default_noise() -> DuelWeights:
    base, distance = (-0.887, -0.819, -0.94, -2.313), (-0.627, -0.597, -0.469, -0.309)
    return DuelWeights(base, distance, -0.865, 0.494, 1.025, -0.41, 1.796, -2.903)


@dataclass(frozen=True)
class Physics:
    """The numbers of movement and combat. The defaults were fitted to 191 professional rounds on dust2.

    Args:
        speeds: top speeds in world units a second, with melee, pistol, SMG, rifle and sniper rifle.
        hit: gives the log odds of a hit within half a second.
        damage: gives the mean logarithm of its damage.
        damage_spread: that logarithm's deviation, for each of the four guns.
        noise: gives the log odds of a shot, when there is no hit.
    """

    speeds: tuple[float, ...] = (250.0, 239.0, 239.0, 222.0, 230.0)
    hit: DuelWeights = field(default_factory=_default_hit)
    damage: DuelWeights = field(default_factory=_default_damage)
    damage_spread: tuple[float, ...] = (1.129, 0.794, 0.957, 0.556)
    noise: DuelWeights = field(default_factory=_default_noise)

    def __post_init__(self) -> None:
        _check_numbers(self, "speeds", GUNS + 1, least=0.0)
        _check_numbers(self, "damage_spread", GUNS, least=0.0)

    def save(self, path: PathLike) -> None:
        """Store the numbers at `path` as JSON, which may be edited."""
        with atomic_path(path) as temporary:
            text = json.dumps({"format": FORMAT, "version": VERSION, **asdict(self)}, indent=2)
            temporary.write_text(text + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: PathLike) -> Physics:
        """The physics that `save` or `fogstrike fit` stored at `path`."""
        settings = read_settings(path)
        if settings.pop("format", None) != FORMAT:
            raise InputError(f"{path} does not hold fitted physics. Make one with `fogstrike fit`.")
        version = settings.pop("version", None)
        if version != VERSION:
            raise InputError(
                f"{path} has format version {version}; this fogstrike reads {VERSION}. Upgrade fogstrike."
            )
        try:
            duels: dict[str, Any] = {
                key: DuelWeights(**settings[key]) for key in ("hit", "damage", "noise") if key in settings
            }
            return cls(**{**settings, **duels})
        except (TypeError, InputError) as error:
            raise InputError(f"{path}: {error}") from None


def _check_numbers(owner: object, name: str, count: int | None, least: float = -math.inf) -> None:
    value = getattr(owner, name)
    values = [value] if count is None else list(value) if isinstance(value, list | tuple | np.ndarray) else []
    sound = all(isinstance(v, int | float | np.number) and math.isfinite(v) and v >= least for v in values)
    if not sound or len(values) != (count or 1):
        wanted = f"{count} numbers" if count else "a number"
        raise InputError(
            f"{name} is {value!r}; it must be {wanted}{', none negative' if least == 0 else ''}."
        )
    object.__setattr__(owner, name, tuple(map(float, values)) if count else float(value))
