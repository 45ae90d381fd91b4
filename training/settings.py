"""The settings of a training run, and the presets."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypedDict

from .._base.errors import InputError
from .._base.files import PathLike
from .._base.text import read_settings
from ..predictors.specs import is_import_path, mentioned

GOING_ON_ANCHOR = 0.0003
SIDES = ("t", "ct")
# As opponents: the learner on both sides, its earlier weights, a copy of it that learns only to beat it, and
# the players of the training rounds.
SELF, PAST, EXPLOITER, LOGGED = "self", "past", "exploiter", "logged"
LEAGUE = (SELF, PAST, EXPLOITER)


@dataclass(frozen=True)
class Settings:
    """All that decides what bot comes of given rounds and a belief. `train` describes each."""

    seed: int = 0
    clone_epochs: int = 3
    width: int = 128
    correcting: float = 0.0
    anchor: float = 0.0
    likeness: float = 0.0
    progress: float = 0.7
    entropy: float = 0.004
    updates: int = 400
    games: int = 128
    steps: int = 32
    epochs: int = 1
    batch: int = 4096
    keep: float = 0.4
    refits: int = 0
    rate: float = 0.005
    discount: float = 0.997
    trace: float = 0.98
    pool: dict[str, float] = field(default_factory=lambda: {"scripted": 1.0})

    def __post_init__(self) -> None:
        for item in fields(self):
            value, whole = getattr(self, item.name), item.type == "int"
            least, most = _RANGES.get(item.name, (1, math.inf))
            if item.type in ("int", "float") and not (
                isinstance(value, int if whole else int | float)
                and not isinstance(value, bool)
                and least <= value <= most
                and value < math.inf
            ):
                span = f"from {least:g} to {most:g}" if most < math.inf else f"of at least {least:g}"
                raise InputError(f"{item.name} is {value!r}; it must be a {'whole ' * whole}number {span}.")
        shares = list(self.pool.values()) if isinstance(self.pool, dict) else []
        if not shares or not all(isinstance(share, int | float) and 0 < share < math.inf for share in shares):
            raise InputError(
                f"pool is {self.pool!r}; give each opponent a share above 0, as in {{scripted = 1}}."
            )


class SettingChanges(TypedDict, total=False):
    """The fields of `Settings`, as keywords. None keeps the preset's value."""

    seed: int | None
    clone_epochs: int | None
    width: int | None
    correcting: float | None
    anchor: float | None
    likeness: float | None
    progress: float | None
    entropy: float | None
    updates: int | None
    games: int | None
    steps: int | None
    epochs: int | None
    batch: int | None
    keep: float | None
    refits: int | None
    rate: float | None
    discount: float | None
    trace: float | None
    pool: dict[str, float] | None


_RANGES = {
    "seed": (0, 2**32 - 1),
    "updates": (0, math.inf),
    "refits": (0, 100),
    "likeness": (0, math.inf),
    "progress": (0, math.inf),
    "anchor": (0, math.inf),
    "entropy": (0, math.inf),
    "steps": (8, math.inf),
    "width": (1, 1024),
    "batch": (2, math.inf),
    "keep": (0.05, 1),
    **dict.fromkeys(("correcting", "rate", "discount", "trace"), (0, 1)),
}
PRESETS = {
    "quick": Settings(),
    "humanlike": Settings(
        clone_epochs=10,
        correcting=0.06,
        anchor=0.001,
        likeness=0.015,
        progress=0.3,
        entropy=0.0,
        updates=400,
        games=192,
        rate=0.003,
        trace=0.95,
        pool={"scripted": 1, SELF: 1},
    ),
    "strong": Settings(
        clone_epochs=4,
        entropy=0.007,
        updates=2000,
        games=384,
        batch=8192,
        refits=2,
        pool={"scripted": 11, "rusher": 1, LOGGED: 1, SELF: 5, PAST: 4, EXPLOITER: 2},
    ),
}


def choose_settings(preset: str, changes: Mapping[str, Any], goes_on: bool = False) -> Settings:
    """A preset, with the changes that are not None. One that `goes_on` heeds new rounds by an anchor."""
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose from {', '.join(PRESETS)}.")
    names = [item.name for item in fields(Settings)]
    if unknown := [name for name in changes if name not in names]:
        raise InputError(f"There is no setting {unknown[0]!r}. Choose from {', '.join(names)}.")
    base = replace(PRESETS[preset], anchor=PRESETS[preset].anchor or GOING_ON_ANCHOR * goes_on)
    return replace(base, **{name: value for name, value in changes.items() if value is not None})


def read_changes(path: PathLike) -> dict[str, Any]:
    """The settings in a TOML or JSON file: at its top, or under `settings` as in a run's record."""
    written = read_settings(path)
    changes = written["settings"] if isinstance(written.get("settings"), dict) else written
    try:
        pool = choose_settings("quick", changes).pool
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    for name in (name for bot in pool for name in mentioned(bot) if changes is not written):
        if is_import_path(name):
            raise InputError(
                f"{path} is a run's record, whose pool names the code {name}. Stored files run no code: "
                "to use it, write the settings in a file of your own."
            )
    return changes
