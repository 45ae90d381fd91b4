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
    base=(0.222, 0.917, 0.845, 0.81),
    distance=(-0.842, -0.728, -0.757, -0.52),
    moving=-1.612,
    ready=1.974,
    saw_first=-0.011,
    seen_first=1.097,
    off_aim=-2.615,
    miss=-1.814,
    cover=-0.777,
    own_cover=-0.827,
    stand_off=-0.718,
    streak=0.99,
    hurt=0.221,
    bolt=-5.557,
    unarmoured=0.012,
)
_DAMAGE = DuelWeights(
    base=(4.337, 4.065, 4.51, 5.782),
    distance=(-0.236, -0.494, -0.306, -0.223),
    moving=-1.024,
    ready=0.337,
    saw_first=0.028,
    seen_first=0.21,
    off_aim=-0.823,
    miss=-0.235,
    cover=-0.094,
    own_cover=-0.463,
    stand_off=-0.255,
    streak=0.002,
    hurt=-0.183,
    bolt=0.0,
    unarmoured=0.147,
)
_NOISE = DuelWeights(
    base=(-0.083, -0.075, -0.207, -1.149),
    distance=(-0.077, -0.158, -0.054, 0.017),
    moving=-1.125,
    ready=1.855,
    saw_first=-0.406,
    seen_first=1.025,
    off_aim=-0.077,
    miss=-0.879,
    cover=-0.172,
    own_cover=-0.176,
    stand_off=-0.684,
    streak=0.656,
    hurt=0.306,
    bolt=-5.354,
    unarmoured=0.385,
)
_NOTICE = AimWeights(
    base=1.228,
    angle=-0.684,
    settled=0.0,
    distance=-0.065,
    told=-1.336,
    new=0.244,
    cover=-0.495,
    stand_off=-0.77,
    hurt=0.522,
)
_AIM = AimWeights(
    base=0.389,
    angle=-0.047,
    settled=0.252,
    distance=-0.301,
    told=0.855,
    new=0.412,
    cover=0.26,
    stand_off=0.298,
    hurt=-0.096,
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
    damage_spread: tuple[float, ...] = (1.135, 0.814, 0.879, 0.544)
    noise: DuelWeights = _NOISE
    unsighted: float = 1.511
    notice: AimWeights = _NOTICE
    aim: AimWeights = _AIM
    aim_spread: float = 1.037
    blast_damage: float = 61.7
    blast_radius: float = 161.2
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
