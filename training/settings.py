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

MOST_ROUNDS = 512  # more would only cost memory and time
TRAINING_SEEDS = 2**40  # added to a seed, so that training plays no round on which a bot is judged
SELF, PAST = "self", "past"  # as opponents: the learner on both sides, and its earlier weights


@dataclass(frozen=True)
class Settings:
    """All that decides what bot comes of given rounds and a belief. `train` describes each."""

    seed: int = 0
    follow: float = 0.0
    drill: float = 0.98
    explore: float = 0.02
    clone_epochs: int = 4
    width: int = 64
    anchor: float = 0.0003
    likeness: float = 0.0
    updates: int = 120
    games: int = 128
    steps: int = 64
    epochs: int = 2
    batch: int = 1024
    rate: float = 1e-3
    discount: float = 0.997
    trace: float = 0.9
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
    follow: float | None
    drill: float | None
    explore: float | None
    clone_epochs: int | None
    width: int | None
    anchor: float | None
    likeness: float | None
    updates: int | None
    games: int | None
    steps: int | None
    epochs: int | None
    batch: int | None
    rate: float | None
    discount: float | None
    trace: float | None
    pool: dict[str, float] | None


_RANGES = {
    "seed": (0, 2**32 - 1),
    "updates": (0, math.inf),
    "likeness": (0, math.inf),
    "anchor": (0, math.inf),
    "steps": (24, math.inf),
    "batch": (2, math.inf),
    **dict.fromkeys(("follow", "drill", "explore", "rate", "discount", "trace"), (0, 1)),
}
PRESETS = {
    "quick": Settings(),
    "humanlike": Settings(
        follow=0.997,
        drill=0.997,
        explore=0.01,
        clone_epochs=10,
        width=96,
        anchor=0.004,
        likeness=0.008,
        updates=240,
        games=256,
        epochs=3,
        batch=4096,
        pool={"scripted": 11, SELF: 4, PAST: 1},
    ),
    "strong": Settings(
        explore=0.04,
        clone_epochs=6,
        anchor=0,
        updates=290,
        rate=0.0015,
        pool={"scripted": 12, "hunter": 2, SELF: 1, PAST: 1},
    ),
}


def choose_settings(preset: str, changes: Mapping[str, Any]) -> Settings:
    """A preset, with the changes that are not None."""
    if preset not in PRESETS:
        raise InputError(f"There is no preset {preset!r}. Choose from {', '.join(PRESETS)}.")
    names = [item.name for item in fields(Settings)]
    if unknown := [name for name in changes if name not in names]:
        raise InputError(f"There is no setting {unknown[0]!r}. Choose from {', '.join(names)}.")
    return replace(PRESETS[preset], **{name: value for name, value in changes.items() if value is not None})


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
