"""How to read logs: another game's units, axes and teams, and what to keep."""

from __future__ import annotations

import difflib
import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, TypedDict

import msgspec
import numpy as np
from msgspec import Meta, Struct

from .._base.errors import InputError
from .._base.text import read_settings

# A world unit is an inch: a player is 72 units tall and runs at 250 a second.
LENGTH_UNITS = {
    **dict.fromkeys(("units", "unit", "u", "inches", "inch", "in"), 1.0),
    **dict.fromkeys(("metres", "meters", "metre", "meter", "m"), 100 / 2.54),
    **dict.fromkeys(("centimetres", "centimeters", "cm"), 1 / 2.54),
    **dict.fromkeys(("millimetres", "millimeters", "mm"), 1 / 25.4),
    **dict.fromkeys(("feet", "foot", "ft"), 12.0),
}
TIME_UNITS = {
    **dict.fromkeys(("seconds", "second", "secs", "sec", "s"), 1.0),
    **dict.fromkeys(("milliseconds", "millis", "msec", "ms"), 1e3),
    **dict.fromkeys(("microseconds", "us"), 1e6),
    **dict.fromkeys(("minutes", "min"), 1 / 60),
}
ANGLE_UNITS = {
    **dict.fromkeys(("degrees", "degree", "deg"), 1.0),
    **dict.fromkeys(("radians", "radian", "rad"), float(np.degrees(1.0))),
}
_Positive = Annotated[float, Meta(ge=1e-6, le=1e9)]
_Size = Annotated[int, Meta(ge=1)]
_WORDS = ("units", "time_unit", "clock", "yaw_unit", "up_axis", "game", "played_by")
_NUMBERS = ("units", "tick_rate", "yaw_zero", "field_of_view")


class LogSettings(Struct, frozen=True, kw_only=True):
    """The options of `read_rounds` and `fogstrike import`. docs/data.md describes each."""

    columns: dict[str, str] = {}
    event_columns: dict[str, str] = {}
    decimal: Literal[".", ","] | None = None
    units: _Positive | str | None = None
    time_unit: str | None = None
    tick_rate: _Positive | None = None
    clock: Literal["round", "match", "countdown"] | None = None
    up_axis: Literal["z", "y"] = "z"
    mirror: bool = False
    yaw_unit: str | None = None
    yaw_zero: Annotated[float, Meta(ge=-360, le=360)] = 0.0
    yaw_clockwise: bool = False
    game: Literal["defuse", "deathmatch", "course", "other"] | None = None
    map_name: str | None = None
    sides: tuple[str, ...] = ()
    team_size: _Size | tuple[_Size, ...] | None = None
    field_of_view: Annotated[float, Meta(gt=0, le=360)] | None = None
    played_by: Literal["humans", "bots"] | None = None
    only_map: str | None = None
    keep_all: bool = False
    anonymise: bool = False

    def __post_init__(self) -> None:
        for name, known in (("units", LENGTH_UNITS), ("time_unit", TIME_UNITS), ("yaw_unit", ANGLE_UNITS)):
            value = getattr(self, name)
            if isinstance(value, str) and value not in known:
                choices = {factor: unit for unit, factor in reversed(known.items())}
                raise ValueError(f"{name} is {value!r}, and not one of {', '.join(sorted(choices.values()))}")

    def to_world(self, points: np.ndarray, unit: str | None) -> np.ndarray:
        """Return (n, 3) points of a table in world units with z up. `unit` is the one its header states."""
        units = self.units or unit or 1.0
        world = points[:, [0, 2, 1] if self.up_axis == "y" else [0, 1, 2]].astype(np.float64)
        scale = LENGTH_UNITS[units] if isinstance(units, str) else units
        return np.asarray(world * scale * (1, -1 if self.mirror else 1, 1))

    def to_yaw(self, angles: np.ndarray, unit: str | None) -> np.ndarray:
        """Return a table's angles as degrees anticlockwise from the world's +x."""
        degrees = angles * ANGLE_UNITS[self.yaw_unit or unit or "degrees"]
        on_plan = self.yaw_zero + (-degrees if self.yaw_clockwise else degrees)
        return -on_plan if self.mirror else on_plan

    def from_yaw(self, degrees: float) -> float:
        """Invert `to_yaw`, giving angles within half a turn of 0."""
        turned = (-degrees if self.mirror else degrees) - self.yaw_zero
        own = -turned if self.yaw_clockwise else turned
        return ((own + 180.0) % 360.0 - 180.0) / ANGLE_UNITS[self.yaw_unit or "degrees"]


class WorldOptions(TypedDict, total=False):
    """Another game's units, axes and sides. `read_rounds` describes each."""

    units: float | str | None
    up_axis: str | None
    mirror: bool | None
    yaw_unit: str | None
    yaw_zero: float | None
    yaw_clockwise: bool | None
    sides: Sequence[str] | None
    field_of_view: float | None


class LogOptions(WorldOptions, total=False):
    """The fields of `LogSettings`, as keywords. None leaves one unset."""

    columns: Mapping[str, str] | None
    event_columns: Mapping[str, str] | None
    decimal: str | None
    time_unit: str | None
    tick_rate: float | None
    clock: str | None
    game: str | None
    map_name: str | None
    team_size: int | Sequence[int] | None
    played_by: str | None
    only_map: str | None
    keep_all: bool | None
    anonymise: bool | None


def make_settings(
    given: Mapping[str, Any] | str | os.PathLike[str] | None, options: Mapping[str, Any]
) -> LogSettings:
    """Return settings from a file or a mapping, with `options` on top. An option of None is not set."""
    from_file = isinstance(given, str | os.PathLike)
    origin = f"{given}: " if from_file else ""
    values = read_settings(given) if isinstance(given, str | os.PathLike) else dict(given or {})
    values |= {name: value for name, value in options.items() if value is not None}
    for name in values.keys() - set(LogSettings.__struct_fields__):
        close = difflib.get_close_matches(name, LogSettings.__struct_fields__, 1)
        remedy = f"Did you mean {close[0]}?" if close else "docs/data.md lists the settings."
        raise InputError(f"{origin}{name!r} is not a setting of logs. {remedy}")
    try:
        return msgspec.convert({k: _as_typed(k, v) for k, v in values.items()}, LogSettings, strict=False)
    except msgspec.ValidationError as error:
        cause = str(error).replace("`$.", "`").replace("Invalid enum value", "Unknown choice")
        raise InputError(f"{origin}a setting is wrong: {cause}. docs/data.md lists the settings.") from None


def world_settings(
    given: Mapping[str, Any] | str | os.PathLike[str] | None, options: Mapping[str, Any]
) -> LogSettings:
    """Do as `make_settings` does, for a game's live frames. A file may also hold what only its logs need."""
    settings = make_settings(given, options)
    for name in options.keys() - WorldOptions.__annotations__.keys():
        raise InputError(f"{name} is for logs alone. Frames take {', '.join(WorldOptions.__annotations__)}.")
    return settings


def _as_typed(name: str, value: Any) -> Any:
    """Forgive letter case, numbers in quotes, and lists written as "a, b"."""
    if name == "sides" and isinstance(value, list | tuple):
        return [str(side) for side in value]
    if not isinstance(value, str):
        return value
    value = value.strip().lower() if name in _WORDS else value.strip()
    if name in ("sides", "team_size"):
        parts = [part.strip() for part in value.split(",")]
        return parts if name == "sides" or len(parts) > 1 else value
    if name == "played_by":
        return value.removesuffix("s") + "s"
    try:
        return float(value) if name in _NUMBERS else value
    except ValueError:
        return value
