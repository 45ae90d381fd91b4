"""The numbers of movement, aim and combat, which `fogstrike fit` learns from rounds."""

from __future__ import annotations

import hashlib
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, fields
from functools import cached_property
from typing import Any, TypeVar

import numpy as np

from ..._base.errors import InputError
from ..._base.files import PathLike, atomic_path
from ..._base.text import read_settings
from .actions import USUAL_TOP

FORMAT, VERSION = "fogstrike physics", 2
GUNS = 4  # pistol, SMG, rifle, sniper
FASTEST = 1400.0
NEVER = -99.0  # log odds
Made = TypeVar("Made")


@dataclass(frozen=True)
class DuelWeights:
    """The weights of a linear model of one shooter and one target, over the features of `duel_terms`."""

    base: tuple[float, ...]  # by gun class
    distance: tuple[float, ...]  # by gun class, per unit of log(distance / 800)
    moving: float = 0.0
    target_moving: float = 0.0
    ready: float = 0.0
    saw_first: float = 0.0
    seen_first: float = 0.0
    off_aim: float = 0.0
    miss: float = 0.0
    cover: float = 0.0
    own_cover: float = 0.0
    stand_off: float = 0.0
    streak: float = 0.0
    hurt: float = 0.0
    bolt: float = 0.0
    unarmoured: float = 0.0

    def __post_init__(self) -> None:
        for item in fields(self):
            _check_numbers(self, item.name, GUNS if item.name in ("base", "distance") else None)

    def as_array(self) -> np.ndarray:
        return np.hstack([getattr(self, item.name) for item in fields(self)])

    @classmethod
    def from_array(cls, weights: np.ndarray) -> DuelWeights:
        values = np.round(weights, 3).tolist()
        return cls(tuple(values[:GUNS]), tuple(values[GUNS : 2 * GUNS]), *values[2 * GUNS :])


@dataclass(frozen=True)
class AimWeights:
    """The weights of a linear model of a player who turns to an opponent, over `aim_terms`."""

    base: float
    angle: float = 0.0
    settled: float = 0.0
    distance: float = 0.0
    told: float = 0.0
    new: float = 0.0
    cover: float = 0.0
    stand_off: float = 0.0
    target_moving: float = 0.0
    hurt: float = 0.0

    def __post_init__(self) -> None:
        for item in fields(self):
            _check_numbers(self, item.name, None)

    def as_array(self) -> np.ndarray:
        return np.array([getattr(self, item.name) for item in fields(self)])

    @classmethod
    def from_array(cls, weights: np.ndarray) -> AimWeights:
        return cls(*np.round(weights, 3).tolist())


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


_HIT = DuelWeights(
    base=(-0.002, 0.65, 0.554, 0.351),
    distance=(-0.84, -0.796, -0.692, -0.492),
    moving=-1.628,
    target_moving=0.558,
    ready=1.6,
    saw_first=-0.17,
    seen_first=0.886,
    off_aim=-2.381,
    miss=-2.313,
    cover=-1.329,
    own_cover=-0.973,
    stand_off=-0.505,
    streak=1.291,
    hurt=0.562,
    bolt=-5.126,
    unarmoured=-0.05,
)
_DAMAGE = DuelWeights(
    base=(4.353, 4.111, 4.582, 5.812),
    distance=(-0.319, -0.516, -0.317, -0.218),
    moving=-1.038,
    target_moving=0.015,
    ready=0.251,
    saw_first=0.03,
    seen_first=0.063,
    off_aim=-0.842,
    miss=-0.291,
    cover=-0.138,
    own_cover=-0.457,
    stand_off=-0.208,
    streak=0.022,
    hurt=-0.172,
    bolt=0.0,
    unarmoured=0.096,
)
_NOISE = DuelWeights(
    base=(-0.753, -0.904, -0.846, -1.887),
    distance=(-0.009, -0.018, 0.079, 0.077),
    moving=-1.002,
    target_moving=0.647,
    ready=1.633,
    saw_first=-0.492,
    seen_first=1.132,
    off_aim=0.11,
    miss=-1.065,
    cover=-0.53,
    own_cover=-0.057,
    stand_off=-0.486,
    streak=1.139,
    hurt=0.889,
    bolt=-4.951,
    unarmoured=0.356,
)
_NOTICE = AimWeights(
    base=0.639,
    angle=-0.685,
    settled=0.0,
    distance=-0.004,
    told=-1.238,
    new=0.325,
    cover=-1.192,
    stand_off=-0.948,
    target_moving=0.274,
    hurt=0.935,
)
_AIM = AimWeights(
    base=0.944,
    angle=-0.148,
    settled=0.338,
    distance=-0.231,
    told=0.59,
    new=0.287,
    cover=0.299,
    stand_off=0.215,
    target_moving=-0.072,
    hurt=-0.201,
)
_WEIGHTS: dict[str, type[DuelWeights | AimWeights]] = {
    **dict.fromkeys(("hit", "damage", "noise"), DuelWeights),
    **dict.fromkeys(("notice", "aim"), AimWeights),
}


@dataclass(frozen=True)
class Physics:
    """The parameters of movement, aiming and combat.

    The defaults were fitted to 407 professional rounds on dust2, mirage and nuke.

    Args:
        speeds: top speeds in world units a second, with melee, pistol, SMG, rifle and sniper rifle. At
            most 1,400.
        hit: gives the log odds of a hit on one opponent within half a second.
        damage: gives the mean logarithm of its damage.
        damage_spread: that logarithm's standard deviation, for each of the four guns.
        noise: gives the log odds of a shot, when there is no hit.
        unsighted: is added to the log odds of a hit, for fire through smoke or while flashed.
        notice: gives the log odds of noticing an opponent and turning to them within half a second.
        aim: gives the mean logarithm of the aiming error, in degrees.
        aim_spread: that logarithm's standard deviation.
        blast_damage, blast_radius: a grenade's damage where it bursts, and the distance at which that is 1/e.
    """

    speeds: tuple[float, ...] = (250.0, 239.0, 238.0, 220.0, 231.0)
    hit: DuelWeights = _HIT
    damage: DuelWeights = _DAMAGE
    damage_spread: tuple[float, ...] = (1.14, 0.815, 0.901, 0.63)
    noise: DuelWeights = _NOISE
    unsighted: float = 2.288
    notice: AimWeights = _NOTICE
    aim: AimWeights = _AIM
    aim_spread: float = 1.03
    blast_damage: float = 58.9
    blast_radius: float = 157.8

    def __post_init__(self) -> None:
        _check_numbers(self, "speeds", GUNS + 1, least=0.0)
        if max(self.speeds) > FASTEST:
            raise InputError(
                f"speeds is {self.speeds}; a move of over {FASTEST:g} a second is read as a teleport."
            )
        _check_numbers(self, "damage_spread", GUNS, least=0.0)
        _check_numbers(self, "unsighted", None)
        for name, kind in _WEIGHTS.items():
            if not isinstance(getattr(self, name), kind):
                raise InputError(f"{name} must be {kind.__name__}, such as replace(Physics().{name}, ...).")
        for name in ("aim_spread", "blast_damage", "blast_radius"):
            _check_numbers(self, name, None, least=0.0)

    @property
    def top_speed(self) -> float:
        """The fastest choice of speed, in world units a second: 250, or the greatest of `speeds`."""
        return max(float(USUAL_TOP), *self.speeds)

    @cached_property
    def hash(self) -> str:
        """A short digest of these parameters, which simulated rounds and commands' results record."""
        return hashlib.sha256(json.dumps(asdict(self)).encode()).hexdigest()[:12]

    def save(self, path: PathLike) -> None:
        """Store the numbers at `path` as JSON, which may be edited."""
        with atomic_path(path) as temporary:
            text = json.dumps({"format": FORMAT, "version": VERSION, **asdict(self)}, indent=2)
            temporary.write_text(text + "\n", encoding="utf-8")

    @classmethod
    def load(cls, path: PathLike) -> Physics:
        """Read the physics that `save` or `fogstrike fit` stored at `path`.

        A model that the file lacks is the default one. Any other needs its `base`, and the three of fire
        their `distance`; a further term that it lacks weighs nothing. With a `hit` of its own and no
        `unsighted`, nobody is hit unseen.
        """
        settings = read_settings(path)
        if settings.pop("format", None) != FORMAT:
            raise InputError(f"{path} does not hold fitted physics. Make one with `fogstrike fit`.")
        version = settings.pop("version", None)
        if version not in range(1, VERSION + 1):
            raise InputError(
                f"{path} has format version {version}; this fogstrike reads up to {VERSION}. "
                "Upgrade fogstrike."
            )
        if "hit" in settings:
            settings.setdefault("unsighted", NEVER)
        return physics_from(settings, str(path))


def physics_from(numbers: Mapping[str, Any], where: str) -> Physics:
    """Build `Physics` from all or part of what `asdict` gives. Errors name the source, `where`."""
    models = {
        name: _made(kind, numbers[name], f"{where}, in {name}")
        for name, kind in _WEIGHTS.items()
        if name in numbers
    }
    return _made(Physics, {**numbers, **models}, where)


def _made(kind: Callable[..., Made], numbers: Any, where: str) -> Made:
    try:
        return kind(**numbers)
    except (TypeError, InputError) as error:
        raise InputError(f"{where}: {str(error).rpartition('__init__() ')[2]}") from None
