"""How a round of defuse begins, as a user describes it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any, TypeVar

import numpy as np

from ..._base.errors import InputError

# A name, a point (x, y) or (x, y, z), or a list of them to draw from.
Where = str | Sequence[float] | Sequence[str | Sequence[float]]
Described = TypeVar("Described", "Start", "Scenario")


@dataclass(frozen=True, kw_only=True)
class Start:
    """How a player begins a round. A field that is None keeps the value of an ordinary spawn.

    Args:
        at: the name of a place or site; "site", the scenario's own; "anywhere"; a point in world units; or a
            list of these, of which one is drawn.
        within: the least and the greatest walk from there, in world units.
        yaw: degrees anticlockwise from +x. For a player who is placed, it is otherwise drawn.
        health: from 1 to 100.
        weapon: "melee", "pistol", "smg", "rifle" or "sniper". With "melee" there is no pistol.
        kit: whether they have a defuse kit.
        smokes, flashes, grenades, molotovs: how many they have, from 0 to 9. `grenades` are explosive.
        alive: False leaves the player out.
    """

    at: Where | None = None
    within: tuple[float, float] | None = None
    yaw: float | None = None
    health: float | None = None
    weapon: str | None = None
    kit: bool | None = None
    smokes: int | None = None
    flashes: int | None = None
    grenades: int | None = None
    molotovs: int | None = None
    alive: bool | None = None


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """How every round begins. What it omits spawns as usual, and its alternatives are drawn each round.

    Args:
        players: a `Start`, or a dict of its fields, by side or agent. An agent's fields replace their side's.
        site: the name of the site that "site" stands for. By default one is drawn.
        bomb: "carried" by any T, or the name of the T who has it; "dropped"; "planted"; or "none", with which
            T win only by elimination.
        bomb_at: where a dropped or planted bomb lies, like `Start.at`.
        clock: the seconds left on the round's clock, or on the fuse of a planted bomb.
    """

    players: Mapping[str, Start | Mapping[str, Any]] = field(default_factory=dict)
    site: str | None = None
    bomb: str = "carried"
    bomb_at: Where = "site"
    clock: float | None = None

    def __post_init__(self) -> None:
        if not hasattr(self.players, "items"):
            raise InputError(f"The scenario's players are {self.players!r}; give a dict by side or agent.")


def described(kind: type[Described], given: Any) -> Described:
    """Return `given` as an instance of `kind`, converting a dict of its fields."""
    if isinstance(given, kind):
        return given
    names = [item.name for item in fields(kind)]
    if not isinstance(given, Mapping) or given.keys() - set(names):
        raise InputError(f"{given!r} is no {kind.__name__}. Give one, or a dict of {', '.join(names)}.")
    return kind(**given)


def plain_scenario(given: Any) -> dict[str, Any] | None:
    """Return a scenario as JSON values, which are the same however it was written."""
    if given is None:
        return None
    scenario = described(Scenario, given)
    starts = {
        name: {key: value for key, value in vars(described(Start, start)).items() if value is not None}
        for name, start in scenario.players.items()
    }
    return _plain(vars(scenario) | {"players": starts})


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _plain(value[key]) for key in sorted(value)}
    if isinstance(value, list | tuple | np.ndarray):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value
