"""What another game reports of one team's frame: checked, and turned into world units."""

from __future__ import annotations

import math
import reprlib
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from ..._base.errors import InputError
from ...maps import GameMap
from ...rounds.types import Weapon
from ...senses import BombState, Sound
from ...senses.scene import MAX_PLAYERS

if TYPE_CHECKING:
    from ...rounds.settings import LogSettings

LARGEST = 1e9  # of any number in a frame
FARTHEST_OFF = 512.0  # world units from the nearest cell; heights, which a game may lack, count half
FARTHEST_STRAY = 32_768.0  # of somebody who has left the map, but not the level
_BOMB_STATES = {state.name.lower(): state for state in BombState}
_SOUNDS = {kind.name.lower(): kind for kind in Sound}
WEAPONS = {weapon.name.lower(): int(weapon) for weapon in Weapon if weapon != Weapon.OTHER}
_AXIS_WEIGHTS = np.array([1.0, 1.0, 0.25])  # in a squared distance, where height counts for less


class Sighting(NamedTuple):
    position: np.ndarray
    yaw: float | None
    cell: int
    viewers: int = 0  # bit i: teammate i sees them; 0 if the game does not say
    weapon: int = Weapon.RIFLE
    identity: int = 0  # among the opponents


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
    """Return `given` as an array of finite numbers. `form` says what is expected, for the message."""
    try:
        array = np.asarray(given)
        if array.dtype.kind in "biuf" and array.shape == shape and (np.abs(array) <= LARGEST).all():
            return array.astype(np.float64)
    except ValueError:  # ragged
        pass
    raise InputError(f"{name} is {reprlib.repr(given)}; give {form}.")


def whole(name: str, given: Any, least: int, most: int) -> int:
    if type(given) is int and least <= given <= most:
        return given
    form = f"a whole number from {least} to {most}"
    value = float(numbers(name, given, (), form))
    if not (least <= value <= most and value.is_integer()):
        raise InputError(f"{name} is {given}; give {form}.")
    return int(value)


def entries(name: str, given: Any, most: int | None = None) -> list[Any]:
    """Check that `given` is a list, and return it. None stands for an empty one."""
    given = given.tolist() if isinstance(given, np.ndarray) else [] if given is None else given
    if not isinstance(given, Sequence) or isinstance(given, str | bytes):
        raise InputError(f"{name} is {reprlib.repr(given)}; give a list.")
    if most is not None and len(given) > most:
        raise InputError(f"{name} has {len(given)} entries, but at most {most} are allowed.")
    return list(given)


def choice(name: str, given: Any, choices: Mapping[str, int]) -> int:
    if not isinstance(given, str) or given.lower() not in choices:
        raise InputError(f"{name} is {reprlib.repr(given)}; choose from {', '.join(choices) or 'none'}.")
    return choices[given.lower()]


def fields(name: str, given: Any, known: tuple[str, ...]) -> Mapping[str, Any]:
    if not isinstance(given, Mapping) or not set(given) <= set(known):
        raise InputError(f"{name} is {reprlib.repr(given)}; give a mapping of {', '.join(known)}.")
    return given


def side_index(side: Any, names: Sequence[str]) -> int:
    if not isinstance(side, str) or (side.isdecimal() and side not in names):
        return whole("side", int(side) if isinstance(side, str) else side, 0, MAX_PLAYERS - 1)
    known = {name.lower(): index for index, name in enumerate(names)}
    if side.lower() not in known:
        raise InputError(
            f"side is {side!r}; give {', '.join(known)}, or the side's index in the training rounds."
        )
    return known[side.lower()]


class FrameReader:
    """Reads the parts of a frame, in the game's own units and axes.

    A position far off the map is refused, unless it is on ground that the map's builder had to cut off.
    """

    def __init__(self, game_map: GameMap, settings: LogSettings, team: int, opponents: int) -> None:
        self.game_map, self.settings, self.team, self.opponents = game_map, settings, team, opponents
        self._to_world = settings.to_world(np.eye(3), None)
        self._to_game = np.linalg.inv(self._to_world)

    def to_game(self, points: np.ndarray) -> np.ndarray:
        return points @ self._to_game

    def _located(self, name: str, given: np.ndarray, anywhere: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return (n, 3) positions in world units, and their nearest cells."""
        points = given @ self._to_world
        cells = self.game_map.locate(points)
        for index in np.flatnonzero(self.is_off(points, cells)):
            away = math.dist(points[index], self.game_map.centers[cells[index]])
            cut_off = np.square(self.game_map.cut_off - points[index]) @ _AXIS_WEIGHTS < FARTHEST_OFF**2
            if not (cut_off.any() or (anywhere and away < FARTHEST_STRAY)):
                raise InputError(
                    f"{name} is at {given[index].round(2).tolist()}, {away:.0f} world units off the map "
                    f"{self.game_map.name}. Check the map, and the game's units and axes."
                )
        return points, cells

    def is_off(self, points: np.ndarray, cells: np.ndarray) -> np.ndarray:
        """Return (n,): whether each of the points, in world units, is far from its cell."""
        squares = np.square(points - self.game_map.centers[cells])
        return squares @ _AXIS_WEIGHTS > (FARTHEST_OFF + self.game_map.cell_size) ** 2

    def point(self, name: str, given: Any) -> tuple[np.ndarray, int]:
        """Return a position and its cell."""
        points, cells = self._located(name, numbers(name, given, (3,), "[x, y, z]")[None])
        return points[0], int(cells[0])

    def cell(self, name: str, given: Any) -> int:
        """Return the cell of a position, or -1 for None."""
        return -1 if given is None else self.point(name, given)[1]

    def poses(self, name: str, given: Sequence[Any], anywhere: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return (n, 4) rows of x, y, z and yaw in world units and degrees, and their cells."""
        try:
            poses = numbers(name, given or np.zeros((0, 4)), (len(given), 4), "")
        except InputError:  # again, to name the one at fault
            poses = np.array([numbers(name, one, (4,), "[x, y, z, yaw]") for one in given])
        poses[:, :3], cells = self._located(name, poses[:, :3], anywhere)
        poses[:, 3] = self.settings.to_yaw(poses[:, 3], None) % 360
        return poses, cells

    def sighting(self, given: Any) -> Sighting:
        facts = given if isinstance(given, Mapping) else {"position": given}
        fields("A sighting", facts, ("position", "seen_by", "weapon", "identity"))
        listed = entries("A sighting", facts.get("position"))
        pose = numbers("A sighting", listed, (3 if len(listed) == 3 else 4,), "[x, y, z] or [x, y, z, yaw]")
        points, cells = self._located("A sighting", pose[None, :3])
        yaw = float(self.settings.to_yaw(pose[3], None)) % 360 if len(pose) == 4 else None
        if len(facts) == 1:
            return Sighting(points[0], yaw, int(cells[0]))
        viewers = {
            whole("seen_by", one, 0, self.team - 1) for one in entries("seen_by", facts.get("seen_by"))
        }
        return Sighting(
            points[0],
            yaw,
            int(cells[0]),
            sum(1 << mate for mate in viewers),
            choice("A sighting's weapon", facts.get("weapon", "rifle"), WEAPONS),
            whole("A sighting's identity", facts.get("identity", 0), 0, self.opponents - 1),
        )

    def by_teammate(self, name: str, given: Any, default: float) -> np.ndarray:
        if given is None:
            return np.full(self.team, default)
        return numbers(name, given, (self.team,), f"a value for each of the {self.team} teammates")

    def visible(self, given: Any) -> np.ndarray:
        """Return a (cells,) mask, from a mask, from cell numbers, or from a function of cell centres."""
        cells = self.game_map.n_cells
        given = given(self.to_game(self.game_map.centers)) if callable(given) else given
        listed = entries("visible", given)
        form = f"true or false for each of the {cells} cells, or the numbers of the visible ones"
        values = numbers("visible", listed, (len(listed),), form)
        if len(values) == cells and np.isin(values, (0, 1)).all():
            return values > 0
        if any(isinstance(value, bool) for value in listed) or not np.isin(values, np.arange(cells)).all():
            raise InputError(f"visible is {reprlib.repr(listed)}; give {form}.")
        return np.bincount(values.astype(np.intp), minlength=cells) > 0

    def bomb(self, given: Any) -> Bomb:
        given = fields("bomb", given, ("state", "position", "site", "carrier"))
        state = choice("The bomb's state", given.get("state"), _BOMB_STATES)
        cell = self.cell("The bomb's position", given.get("position"))
        if state == BombState.CARRIED:
            return Bomb(state, cell, -1, whole("The bomb's carrier", given.get("carrier"), 0, self.team - 1))
        sites = np.flatnonzero(self.game_map.site >= 0)
        if state != BombState.PLANTED or not len(sites):
            return Bomb(state, cell)
        if given.get("site") is None and cell >= 0:
            return Bomb(
                state, cell, int(self.game_map.site[sites[self.game_map.distance[cell, sites].argmin()]])
            )
        names = {name.lower(): index for index, name in enumerate(self.game_map.site_names)}
        return Bomb(state, cell, choice("The bomb's site", given.get("site"), names))

    def sound(self, given: Any) -> Heard:
        given = fields("A sound", given, ("kind", "listener", "bearing", "distance"))
        kind = choice("A sound's kind", given.get("kind"), _SOUNDS)
        bearing = numbers("A sound's bearing", given.get("bearing"), (), "an angle")
        distance = (
            0 if kind == Sound.HIT else numbers("A sound's distance", given.get("distance"), (), "a length")
        )
        return Heard(
            kind,
            whole("A sound's listener", given.get("listener"), 0, self.team - 1),
            float(self.settings.to_yaw(bearing, None)) % 360,
            float(distance * np.abs(self._to_world).max()),
        )
