"""What the detector knows of a track: speed, stops, turning, looking, spacing, routes and fights.

Everything comes from cells, facing sectors and steps. NaN marks what a track had no
occasion to show, such as its aim when it met nobody.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ...maps import GameMap
from ...maps.game_map import DISTRICTS, LEVEL, STAY
from ...rounds.types import wrap_degrees
from ..discretisation import FACINGS, Discretisation, Play

Features = dict[str, np.ndarray]  # name -> (players,)

SECTOR = 360 / FACINGS
STOP_SECONDS = 1.5  # a walk can take a second to cross a cell
HALF_VIEW = 45.0
LONGEST_VIEW = 24  # cells


class CellTables:
    """For each cell: whether it is by a wall, the share of the map that sees it, and how far one sees."""

    def __init__(self, game_map: GameMap) -> None:
        self.by_wall = np.asarray((np.delete(game_map.exits[:, LEVEL], STAY, axis=1) < 0).any(axis=1))
        self.exposure = np.bitwise_count(game_map.sight).sum(axis=1) / game_map.n_cells
        self.view = _view_depth(game_map)


def _view_depth(game_map: GameMap) -> np.ndarray:
    """Return (cells, facings): how far away the last visible cell straight ahead lies, in world units."""
    angle = np.radians(np.arange(FACINGS) * SECTOR)
    ahead = np.column_stack([np.cos(angle), np.sin(angle)])
    grid = np.pad(game_map.grid, ((LONGEST_VIEW,) * 2, (LONGEST_VIEW,) * 2, (0, 0)), constant_values=-1)
    stands, depth = game_map.footing.stands, np.zeros((game_map.n_cells, FACINGS))
    for reach in range(1, LONGEST_VIEW + 1):
        column = game_map.column[:, None] + np.rint(reach * ahead).astype(int) + LONGEST_VIEW
        cells = grid[column[..., 0], column[..., 1]]
        own, facing, _ = found = np.nonzero(cells >= 0)
        seen = game_map.can_see(stands[own], stands[cells[found]])
        depth[own[seen], facing[seen]] = reach
    return depth * game_map.cell_size


def _ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
    return top / np.where(bottom > 0, bottom, np.nan)


def _mean(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    return _ratio(np.where(where, values, 0).sum(axis=0), where.sum(axis=0))


def _quantile(values: np.ndarray, where: np.ndarray, share: float) -> np.ndarray:
    ordered = np.sort(np.where(where, values, np.nan), axis=0)
    rank = np.rint(share * np.maximum(where.sum(axis=0) - 1, 0)).astype(int)
    return ordered[rank, np.arange(len(rank))]


def _earlier(values: np.ndarray, lag: int) -> np.ndarray:
    """Return the values `lag` frames before, with zeros before the round."""
    shifted = np.zeros_like(values)
    shifted[lag:] = values[:-lag]
    return shifted


def _streak(flags: np.ndarray) -> np.ndarray:
    """Count for how many frames in a row each flag has been set."""
    total = flags.cumsum(axis=0)
    return total - np.maximum.accumulate(np.where(flags, 0, total), axis=0)


def _anyone(pairs: np.ndarray) -> np.ndarray:
    """Reduce (frames, players, other players) to whether it holds for any of the others."""
    return np.asarray(pairs.any(axis=2))


def _angle(vectors: np.ndarray) -> np.ndarray:
    """Return the bearings in degrees, of vectors held as complex numbers."""
    return np.angle(vectors, deg=True)


def _apart(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.abs(wrap_degrees(a - b))


class TrackFeatures:
    """Holds the time series of one round, each (frames, players), and sums them up as features."""

    def __init__(self, play: Play, discretisation: Discretisation, cell_tables: CellTables) -> None:
        self.play, self.discretisation, self.cell_tables = play, discretisation, cell_tables
        self.map, self.step = discretisation.game_map, discretisation.step
        centers = self.map.centers[play.cell].astype(np.float64)
        self.point = centers[..., 0] + 1j * centers[..., 1]
        self.yaw = play.facing * SECTOR
        self.present = play.present
        self._unbroken = _streak(play.present)
        self.stepped = self._unbroken > 1
        self.moved = self.stepped & (play.cell != _earlier(play.cell, 1))
        self.rest = _streak(self.stepped & ~self.moved)
        self.stopped = self.rest >= discretisation.frames(STOP_SECONDS)
        self.minutes = self.present.sum(axis=0) * self.step / 60

    def describe(self) -> dict[str, Features]:
        """Return the features by group, without those that rest on facts that a log lacks."""
        lacking = self.discretisation.lacking
        return {
            "speed": self._speed(),
            "stops": self._stops(),
            "turning": self._turning(),
            "looking": {} if "yaw" in lacking else self._looking(),
            "spacing": self._spacing(),
            "routes": self._routes(),
            "fights": self._survival() | ({} if "events" in lacking else self._gunplay()),
        }

    def _velocity(self, seconds: float) -> tuple[np.ndarray, np.ndarray]:
        """Return the mean velocity over the last seconds, and where it is known."""
        lag = self.discretisation.frames(seconds)
        return (self.point - _earlier(self.point, lag)) / (lag * self.step), self._unbroken > lag

    def _first(self, flags: np.ndarray) -> np.ndarray:
        return np.where(flags.any(axis=0), flags.argmax(axis=0) * self.step, np.nan)

    def _at(self, values: np.ndarray, seconds: float) -> np.ndarray:
        frame = self.discretisation.frames(seconds)
        if frame >= len(values):
            return np.full(values.shape[1], np.nan)
        return np.where(self.present[frame], values[frame], np.nan)

    def _speed(self) -> Features:
        found = {}
        for seconds in (1, 2, 5):
            velocity, known = self._velocity(seconds)
            speed = np.abs(velocity)
            found[f"mean speed over {seconds} s"] = _mean(speed, known)
            found[f"median speed over {seconds} s, on the move"] = _quantile(speed, known & self.moved, 0.5)
            found[f"high speed over {seconds} s"] = _quantile(speed, known, 0.9)
            found[f"top speed over {seconds} s"] = _quantile(speed, known, 1.0)
        velocity, known = self._velocity(1)
        lag = self.discretisation.frames(1)
        change = np.abs(np.abs(velocity) - _earlier(np.abs(velocity), lag))
        found["change of speed per second"] = _mean(change, known & _earlier(known, lag))
        stride = np.abs(self.point - _earlier(self.point, 1)) / self.map.cell_size
        found["share of moves of two cells or more"] = _mean(stride > 1.9, self.moved)
        found["share of moves of three cells or more"] = _mean(stride > 2.9, self.moved)
        return found

    def _stops(self) -> Features:
        begun = self.rest == self.discretisation.frames(STOP_SECONDS)
        return {
            "share of steps in the same cell": _mean(~self.moved, self.stepped),
            "share of time stopped": _mean(self.stopped, self.stepped),
            "stops per minute": _ratio(begun.sum(axis=0), self.minutes),
            "pauses per minute": _ratio((self.rest == 1).sum(axis=0), self.minutes),
            "mean stop (s)": _ratio(self.stopped.sum(axis=0) * self.step, begun.sum(axis=0)),
            "longest stop (s)": self.rest.max(axis=0) * self.step,
            "longest run without a pause (s)": _streak(self.moved).max(axis=0) * self.step,
            "time of the first move (s)": self._first(self.moved),
            "time of the first stop (s)": self._first(self.stopped),
        }

    def _turning(self) -> Features:
        velocity, known = self._velocity(1)
        lag = self.discretisation.frames(1)
        going = known & (velocity != 0)
        going &= _earlier(going, lag)
        bend = _apart(_angle(velocity), _earlier(_angle(velocity), lag))
        far, far_known = self._velocity(5)
        span = self.discretisation.frames(5)
        path = (np.abs(self.point - _earlier(self.point, 1)) * self.stepped).cumsum(axis=0)
        walked = path - _earlier(path, span)
        straightness = _ratio(np.abs(far) * span * self.step, walked)
        went_back = self.play.cell == _earlier(self.play.cell, 2)
        return {
            "mean bend of the path (degrees)": _mean(bend, going),
            "share of the path that is straight": _mean(bend < 20, going),
            "share of the path that doubles back": _mean(bend > 130, going),
            "share of moves back to the last cell": _mean(went_back, self.moved),
            "straightness over 5 s": _mean(straightness, far_known & (walked > 0)),
        }

    def _looking(self) -> Features:
        turn = wrap_degrees(self.yaw - _earlier(self.yaw, 1))
        size, lag = np.abs(turn), self.discretisation.frames(2)
        velocity, known = self._velocity(1)
        going = known & self.moved & (velocity != 0)
        off_course = _apart(self.yaw, _angle(velocity))
        view = self.cell_tables.view[self.play.cell, self.play.facing]
        turning_on = (self._unbroken > 2) & (turn != 0) & (_earlier(turn, 1) != 0)
        exposed = _anyone(self._visible_opponents)
        aim = np.where(self._visible_opponents, self._off_aim, np.inf).min(axis=2)
        nearest = np.where(self._opponents, self._walk, np.inf).argmin(axis=2)[..., None]
        blind_aim = np.take_along_axis(self._off_aim, nearest, axis=2)[..., 0]
        return {
            "mean turn per step (degrees)": _mean(size, self.stepped),
            "mean turn per step when stopped (degrees)": _mean(size, self.stopped),
            "mean turn over 2 s (degrees)": _mean(
                _apart(self.yaw, _earlier(self.yaw, lag)), self._unbroken > lag
            ),
            "share of steps without a turn": _mean(size == 0, self.stepped),
            "share of steps with a turn of 90 degrees or more": _mean(size >= 90, self.stepped),
            "share of turns reversed at once": _mean(turn * _earlier(turn, 1) < 0, turning_on),
            "longest steady gaze (s)": _streak(self.stepped & (size == 0)).max(axis=0) * self.step,
            "mean angle between gaze and course (degrees)": _mean(off_course, going),
            "share of moves made forwards": _mean(off_course < 30, going),
            "share of moves made backwards": _mean(off_course > 120, going),
            "depth of view on the move": _mean(view, self.moved),
            "depth of view when stopped": _mean(view, self.stopped),
            "share of time facing a wall": _mean(view <= self.map.cell_size, self.present),
            "angle to an opponent in sight (degrees)": _mean(aim, exposed),
            "angle to the nearest hidden opponent (degrees)": _mean(
                blind_aim, _anyone(self._opponents) & ~exposed
            ),
        }

    def _spacing(self) -> Features:
        mates = self._pairs & ~self._opponents
        accompanied, opposed = _anyone(mates), _anyone(self._opponents)
        mate = np.where(mates, self._walk, np.inf).min(axis=2)
        opponent = np.where(self._opponents, self._walk, np.inf).min(axis=2)
        team = _ratio((self._walk * mates).sum(axis=2), mates.sum(axis=2))
        return {
            "mean distance to the nearest teammate": _mean(mate, accompanied),
            "low distance to the nearest teammate": _quantile(mate, accompanied, 0.1),
            "high distance to the nearest teammate": _quantile(mate, accompanied, 0.9),
            "mean distance to teammates": _mean(team, accompanied),
            "share of time in a teammate's cell": _mean(mate == 0, accompanied),
            "share of time in sight of a teammate": _mean(_anyone(mates & self.play.in_line), accompanied),
            "mean distance to the nearest opponent": _mean(opponent, opposed),
            "least distance to an opponent": _quantile(opponent, opposed, 0.0),
        }

    def _routes(self) -> Features:
        cell, present = self.play.cell, self.present
        from_start = self.map.distance[cell[0], cell]
        visited = np.sort(np.where(present, cell, -1), axis=0)
        distinct = (np.diff(visited, axis=0, prepend=-1) != 0).sum(axis=0)
        zone = self.map.zone[cell]
        crossings = (self.stepped & (zone != _earlier(zone, 1))).sum(axis=0)
        found = {
            "side": self.play.role.astype(float),
            "farthest walk from the start": _quantile(from_start, present, 1.0),
            "new cells per move": _ratio(distinct - 1, self.moved.sum(axis=0)),
            "zones entered per minute": _ratio(crossings, self.minutes),
            "share of moves along a wall": _mean(self.cell_tables.by_wall[cell], self.moved),
            "share of stops by a wall": _mean(self.cell_tables.by_wall[cell], self.stopped),
            "share of the map in sight on the move": _mean(self.cell_tables.exposure[cell], self.moved),
            "share of the map in sight when stopped": _mean(self.cell_tables.exposure[cell], self.stopped),
            "share of time on a bomb site": _mean(self.map.site[cell] >= 0, present),
        }
        for seconds in (5, 10, 20, 40):
            found[f"walk from the start at {seconds} s"] = self._at(from_start, seconds)
            found[f"x at {seconds} s"] = self._at(self.point.real, seconds)
            found[f"y at {seconds} s"] = self._at(self.point.imag, seconds)
        districts = self.map.district[zone][..., None] == np.arange(DISTRICTS)
        shares = _mean(districts, present[..., None]).T
        return found | {f"share of time in district {index}": share for index, share in enumerate(shares)}

    def _survival(self) -> Features:
        return {
            "time alive (s)": self.play.alive.sum(axis=0) * self.step,
            "share of time in an opponent's sight": _mean(_anyone(self._visible_opponents), self.present),
        }

    def _gunplay(self) -> Features:
        play = self.play
        # A shot is fired during the step that ends at its frame, so either end may show the target.
        in_view = self._visible_opponents
        if "yaw" not in self.discretisation.lacking:
            in_view = in_view & (self._off_aim <= HALF_VIEW)
        facing_one = _anyone(in_view)
        target = facing_one | _earlier(facing_one, 1)
        frame, killer, victim = play.kills.T
        kills = np.bincount(killer, minlength=len(play.side))
        reach = np.abs(self.point[frame - 1, killer] - self.point[frame - 1, victim])
        return {
            "alive at the end": play.alive[-1].astype(float),  # only events show a log's last kill
            "kills": kills.astype(float),
            "mean kill distance": _ratio(np.bincount(killer, reach, len(kills)), kills),
            "steps with gunfire per minute": _ratio(play.fired.sum(axis=0), self.minutes),
            "time of the first shot (s)": self._first(play.fired),
            "share of gunfire that hits": _mean(play.hit, play.fired),
            "share of gunfire with nobody in view": _mean(~target, play.fired),
            "share of gunfire on the move": _mean(self.moved, play.fired & self.stepped),
            "share of sightings answered with fire": _mean(play.fired, _earlier(facing_one, 1)),
        }

    # The tables below are (frames, players, other players).

    @cached_property
    def _pairs(self) -> np.ndarray:
        return self.present[:, :, None] & self.present[:, None] & ~np.eye(len(self.play.side), dtype=bool)

    @cached_property
    def _opponents(self) -> np.ndarray:
        return self._pairs & (self.play.side[:, None] != self.play.side)

    @cached_property
    def _walk(self) -> np.ndarray:
        return self.map.distance[self.play.cell[:, :, None], self.play.cell[:, None]].astype(np.float32)

    @cached_property
    def _visible_opponents(self) -> np.ndarray:
        return self._opponents & self.play.in_line

    @cached_property
    def _off_aim(self) -> np.ndarray:
        return _apart(self.yaw[..., None], _angle(self.point[:, None] - self.point[:, :, None]))
