"""What another game reports to the tracker: checked, and turned into world units."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..._base.errors import InputError
from ...maps import GameMap
from ...senses import BombState, Sound

if TYPE_CHECKING:
    from ...rounds.settings import LogSettings

LARGEST = 1e9  # of any number in a frame
FARTHEST_OFF = 512.0  # world units from the nearest cell; heights, which a game may lack, count half
_BOMB_STATES = {state.name.lower(): state for state in BombState}
_SOUNDS = {kind.name.lower(): kind for kind in Sound}


class Bomb(NamedTuple):
    state: int = BombState.UNKNOWN
    cell: int = -1
    site: int = -1
    carrier: int = -1


class Heard(NamedTuple):
    kind: int
    listener: int
    bearing: float
    distance: float


def numbers(name: str, given: Any, shape: tuple[int, ...], form: str) -> np.ndarray:
    """`given` as an array of finite numbers. `form` says what is expected, for the message."""
    try:
        array = np.asarray(given)
        if array.dtype.kind in "biuf" and array.shape == shape and (np.abs(array) <= LARGEST).all():
            return array.astype(np.float64)
    except ValueError:  # ragged
        pass
    raise InputError(f"{name} is {reprlib.repr(given)}; give {form}.")


def whole(name: str, given: Any, least: int, most: int) -> int:
    form = f"a whole number from {least} to {most}"
    value = float(numbers(name, given, (), form))
    if not (least <= value <= most and value.is_integer()):
        raise InputError(f"{name} is {given}; give {form}.")
    return int(value)


def entries(name: str, given: Any, most: int | None = None) -> list[Any]:
    """A list, where None stands for an empty one."""
    given = given.tolist() if isinstance(given, np.ndarray) else [] if given is None else given
    if not isinstance(given, Sequence) or isinstance(given, str | bytes):
        raise InputError(f"{name} is {reprlib.repr(given)}; give a list.")
    if most is not None and len(given) > most:
        raise InputError(f"{name} has {len(given)} entries, but this tracker allows {most}.")
    return list(given)


def _choice(name: str, given: Any, choices: Mapping[str, int]) -> int:
    if not isinstance(given, str) or given.lower() not in choices:
        raise InputError(f"{name} is {reprlib.repr(given)}; choose from {', '.join(choices) or 'none'}.")
    return choices[given.lower()]


def _fields(name: str, given: Any, known: tuple[str, ...]) -> Mapping[str, Any]:
    if not isinstance(given, Mapping) or not set(given) <= set(known):
        raise InputError(f"{name} is {reprlib.repr(given)}; give a mapping of {', '.join(known)}.")
    return given


class FrameReader:
    """Reads the parts of a frame, in the game's own units and axes."""

    def __init__(self, game_map: GameMap, settings: LogSettings, team: int) -> None:
        self._map, self._settings, self._team = game_map, settings, team
        self._to_world = settings.to_world(np.eye(3), None)

    def to_game(self, points: np.ndarray) -> np.ndarray:
        return points @ np.linalg.inv(self._to_world)

    def point(self, name: str, given: Any) -> np.ndarray:
        """A position in world units, which must be on the map or near it."""
        point = numbers(name, given, (3,), "[x, y, z]") @ self._to_world
        dx, dy, dz = point - self._map.centers[self._map.locate(point)]
        if math.hypot(dx, dy, dz / 2) > FARTHEST_OFF + self._map.cell_size:
            raise InputError(
                f"{name} is at {np.round(given, 2).tolist()}, {math.hypot(dx, dy, dz):.0f} world units off "
                f"the map {self._map.name}. Check the map, and the game's units and axes."
            )
        return point

    def cell(self, name: str, given: Any) -> int:
        """-1 for None."""
        return -1 if given is None else int(self._map.locate(self.point(name, given)))

    def pose(self, name: str, given: Any, needs_yaw: bool = True) -> np.ndarray:
        """x, y, z and yaw."""
        if not needs_yaw and len(entries(name, given)) == 3:
            return np.append(self.point(name, given), 0.0)
        pose = numbers(name, given, (4,), "[x, y, z, yaw]" if needs_yaw else "[x, y, z] or [x, y, z, yaw]")
        return np.append(self.point(name, pose[:3]), self._settings.to_yaw(pose[3], None))

    def by_teammate(self, name: str, given: Any, default: float) -> np.ndarray:
        if given is None:
            return np.full(self._team, default)
        return numbers(name, given, (self._team,), f"a value for each of the {self._team} teammates")

    def visible(self, given: Any) -> np.ndarray:
        """(cells,) bool, from the same, from cell numbers, or from a function of the cells' centres."""
        cells = self._map.n_cells
        given = given(self.to_game(self._map.centers)) if callable(given) else given
        listed = entries("visible", given)
        form = f"true or false for each of the {cells} cells, or the numbers of the visible ones"
        values = numbers("visible", listed, (len(listed),), form)
        if len(values) == cells and np.isin(values, (0, 1)).all():
            return values > 0
        if any(isinstance(value, bool) for value in listed) or not np.isin(values, np.arange(cells)).all():
            raise InputError(f"visible is {reprlib.repr(listed)}; give {form}.")
        return np.bincount(values.astype(np.intp), minlength=cells) > 0

    def bomb(self, given: Any) -> Bomb:
        given = _fields("bomb", given, ("state", "position", "site", "carrier"))
        state = _choice("The bomb's state", given.get("state"), _BOMB_STATES)
        cell = self.cell("The bomb's position", given.get("position"))
        if state == BombState.CARRIED:
            return Bomb(state, cell, -1, whole("The bomb's carrier", given.get("carrier"), 0, self._team - 1))
        sites = np.flatnonzero(self._map.site >= 0)
        if state != BombState.PLANTED or not len(sites):
            return Bomb(state, cell)
        if given.get("site") is None and cell >= 0:
            return Bomb(state, cell, int(self._map.site[sites[self._map.distance[cell, sites].argmin()]]))
        names = {name.lower(): index for index, name in enumerate(self._map.site_names)}
        return Bomb(state, cell, _choice("The bomb's site", given.get("site"), names))

    def sound(self, given: Any) -> Heard:
        given = _fields("A sound", given, ("kind", "listener", "bearing", "distance"))
        kind = _choice("A sound's kind", given.get("kind"), _SOUNDS)
        bearing = numbers("A sound's bearing", given.get("bearing"), (), "an angle")
        distance = (
            0 if kind == Sound.HIT else numbers("A sound's distance", given.get("distance"), (), "a length")
        )
        return Heard(
            kind,
            whole("A sound's listener", given.get("listener"), 0, self._team - 1),
            float(self._settings.to_yaw(bearing, None)) % 360,
            float(distance * np.abs(self._to_world).max()),
        )
