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
from ...rounds.throws import GRENADES
from .actions import USUAL_TOP

FORMAT, VERSION = "fogstrike physics", 3
GUNS = 4  # pistol, SMG, rifle, sniper
FASTEST = 1400.0
MOST_GRENADES = 9  # of a kind, for one player
NEVER = -99.0  # log odds
Made = TypeVar("Made")


@dataclass(frozen=True)
class DuelWeights:
    """The weights of a linear model of one shooter and one target, over the features of `duel_terms`."""

    base: tuple[float, ...]  # by gun class
    distance: tuple[float, ...]  # by gun class, per unit of log(distance / 800)
    moving: float = 0.0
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
    base=(0.268, 0.973, 0.902, 0.871),
    distance=(-0.834, -0.729, -0.747, -0.516),
    moving=-1.625,
    ready=2.016,
    saw_first=0.006,
    seen_first=1.017,
    off_aim=-2.598,
    miss=-1.826,
    cover=-0.707,
    own_cover=-0.819,
    stand_off=-0.795,
    streak=0.976,
    hurt=0.216,
    bolt=-5.865,
    unarmoured=0.012,
)
_DAMAGE = DuelWeights(
    base=(4.343, 4.054, 4.521, 5.784),
    distance=(-0.24, -0.51, -0.305, -0.238),
    moving=-1.02,
    ready=0.319,
    saw_first=0.034,
    seen_first=0.227,
    off_aim=-0.834,
    miss=-0.226,
    cover=-0.112,
    own_cover=-0.401,
    stand_off=-0.253,
    streak=0.006,
    hurt=-0.185,
    bolt=0.0,
    unarmoured=0.146,
)
_NOISE = DuelWeights(
    base=(-0.048, -0.077, -0.189, -1.134),
    distance=(-0.079, -0.145, -0.038, 0.078),
    moving=-1.143,
    ready=1.859,
    saw_first=-0.377,
    seen_first=1.079,
    off_aim=-0.067,
    miss=-0.852,
    cover=-0.155,
    own_cover=-0.158,
    stand_off=-0.67,
    streak=0.606,
    hurt=0.257,
    bolt=-5.636,
    unarmoured=0.355,
)
_NOTICE = AimWeights(
    base=1.15,
    angle=-0.677,
    settled=0.0,
    distance=-0.072,
    told=-1.361,
    new=0.319,
    cover=-0.4,
    stand_off=-0.68,
    hurt=0.504,
)
_AIM = AimWeights(
    base=0.359,
    angle=-0.034,
    settled=0.237,
    distance=-0.322,
    told=0.869,
    new=0.421,
    cover=0.235,
    stand_off=0.276,
    hurt=-0.081,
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
        fire_damage, fire_radius: the health that a fire takes in a second, and how far it reaches.
        light_grenades, full_grenades: the mean numbers of smokes, flashes, explosives and fire grenades that
            a player carries: with only a pistol, and with more. At most 9.
    """

    speeds: tuple[float, ...] = (250.0, 239.0, 238.0, 220.0, 231.0)
    hit: DuelWeights = _HIT
    damage: DuelWeights = _DAMAGE
    damage_spread: tuple[float, ...] = (1.138, 0.808, 0.885, 0.542)
    noise: DuelWeights = _NOISE
    unsighted: float = 1.497
    notice: AimWeights = _NOTICE
    aim: AimWeights = _AIM
    aim_spread: float = 1.036
    blast_damage: float = 61.7
    blast_radius: float = 161.3
    fire_damage: float = 25.1
    fire_radius: float = 164.1
    light_grenades: tuple[float, ...] = (0.55, 0.48, 0.17, 0.18)
    full_grenades: tuple[float, ...] = (0.83, 0.82, 0.49, 0.66)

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
        for name in ("aim_spread", "blast_damage", "blast_radius", "fire_damage", "fire_radius"):
            _check_numbers(self, name, None, least=0.0)
        for name in ("light_grenades", "full_grenades"):
            _check_numbers(self, name, len(GRENADES), least=0.0)
            if max(getattr(self, name)) > MOST_GRENADES:
                raise InputError(
                    f"{name} is {getattr(self, name)}; a player carries at most {MOST_GRENADES}."
                )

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
        name: _made(kind, _without_retired(numbers[name]), f"{where}, in {name}")
        for name, kind in _WEIGHTS.items()
        if name in numbers
    }
    return _made(Physics, {**numbers, **models}, where)


def _without_retired(weights: Any) -> Any:
    """Versions 1 and 2 weigh the target's speed, which only made up for sight through walls."""
    if not isinstance(weights, Mapping):
        return weights
    return {term: weight for term, weight in weights.items() if term != "target_moving"}


def _made(kind: Callable[..., Made], numbers: Any, where: str) -> Made:
    try:
        return kind(**numbers)
    except (TypeError, InputError) as error:
        raise InputError(f"{where}: {str(error).rpartition('__init__() ')[2]}") from None
