"""A belief inside someone else's game loop, which was Hladky's purpose for it (7.3)."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ..._base.bits import pack
from ..._base.errors import InputError
from ..._base.files import PathLike
from ..._base.streams import game_seeds
from ...maps import load_map
from ...maps.loading import MapLike
from ...rounds.reading import WorldOptions
from ...senses import BombState
from ...senses.scene import MAX_PLAYERS, empty_scene
from ...senses.sensing import Senses, Team
from ...senses.view import MAX_SMOKES
from ...senses.vision import FIELD_OF_VIEW, make_optics
from ..decoding import decode_team
from ..protocol import Belief, BeliefLike
from ..registry import as_predictor
from .frames import Bomb, FrameReader, Heard, entries, numbers, whole

SIDES = {"t": 0, "ct": 1}
ON_TIME = 1e-3  # of a step: a frame this early still counts for the step
LONGEST_GAP = 600  # steps that are made up for when frames are missing
SAME_PLAYER = 200.0  # world units; a sighting this near to one just before it is of the same opponent
SAME_SOUND = 45.0  # degrees; likewise for sounds

Points = np.ndarray | Sequence[ArrayLike | None]  # a row of numbers each; None where `update` allows it


class _Frame(NamedTuple):
    time: float
    poses: np.ndarray  # (team, 4) x, y, z, yaw
    alive: np.ndarray
    blind: np.ndarray
    health: np.ndarray
    sightings: list[np.ndarray]
    smokes: list[np.ndarray]
    bomb: Bomb
    visible: Any


class Tracker:
    """One team's belief about its opponents, fed frame by frame by any game. See docs/tracker.md.

    Args:
        belief: a stored belief's path, or a fitted predictor.
        game_map: the map that it was fitted on: a name, a path or a `GameMap`.
        side: the tracking team's own side: "t", "ct", or its index among the rounds' sides.
        team: how many players that team has.
        opponents: how many players it faces.
        glimpses: keep sightings that begin and end between two steps. False drops them, as scoring does.
        seed: for beliefs that draw random numbers.
        settings: a file or a mapping of the settings that the game's logs are read with.
        units, up_axis, mirror, yaw_unit, yaw_zero, yaw_clockwise, sides, field_of_view: those that matter
            here, as for `read_rounds`. Frames and answers then use the game's own units and axes, in place
            of world units with z up and degrees anticlockwise from +x.
    """

    def __init__(
        self,
        belief: BeliefLike,
        game_map: MapLike,
        side: str | int,
        team: int = 5,
        opponents: int = 5,
        *,
        glimpses: bool = True,
        seed: int = 0,
        settings: Mapping[str, Any] | PathLike | None = None,
        **options: Unpack[WorldOptions],
    ) -> None:
        from ...rounds.settings import make_settings

        game = make_settings(settings, options)
        self.game_map = load_map(game_map)
        self._predictor = as_predictor(belief, self.game_map)
        self._side = _side_index(side, game.sides)
        self._team = whole("team", team, 1, MAX_PLAYERS - 1)
        self._opponents = whole("opponents", opponents, 1, MAX_PLAYERS - self._team)
        self._glimpses, self._seed = glimpses, seed
        self._read = FrameReader(self.game_map, game, self._team)
        self._optics = make_optics(self.game_map, game.field_of_view or FIELD_OF_VIEW)
        self.reset()

    def reset(self) -> None:
        """Start a new round."""
        seeds = game_seeds(self._seed, 1)
        self._belief = self._predictor.start(self.game_map, self._side, self._opponents, seeds)
        scene = empty_scene(1, self._team + self._opponents)
        scene.players["side"][0, self._team :] = 1
        # The scene holds only the team itself: what it senses of the others is written into the view.
        self._senses = Senses(self._optics, scene, Team(0, 0, False, False), self._team, seeds)
        self._frame: _Frame | None = None
        self._tick = -1
        self._alive, self._planted_at = self._opponents, 0.0
        self._clear_news()

    def update(
        self,
        time: float,
        teammates: Points,
        sightings: Points | None = None,
        deaths: Points | None = None,
        *,
        respawns: int = 0,
        alive: ArrayLike | None = None,
        blind: ArrayLike | None = None,
        health: ArrayLike | None = None,
        smokes: Points | None = None,
        bomb: Mapping[str, Any] | None = None,
        sounds: Sequence[Mapping[str, str | float]] | None = None,
        visible: ArrayLike | Callable[[np.ndarray], ArrayLike] | None = None,
    ) -> None:
        """Take in one frame. A frame that is refused changes nothing.

        Args:
            time: seconds since the round began.
            teammates: [x, y, z, yaw] of each, always in the same order; None for the dead.
            sightings: [x, y, z] of each opponent now in sight.
            deaths: [x, y, z], or None if unknown, of each opponent who has died since the last frame.
            respawns: how many opponents have come back since the last frame.
            alive: (team,) bool, in place of None in `teammates`.
            blind, health: (team,) bool, and from 0 to 100.
            smokes: [x, y, z] of each smoke that blocks sight now.
            bomb: its "state", with any "position", "site" and "carrier". It holds until given again.
            sounds: the "kind", "listener", "bearing" and "distance" of each since the last frame.
            visible: what the team sees, in place of the map's sight: (cells,) bool, or cell numbers, or a
                function from `cells()` to either, which is called only at the belief's steps.
        """
        read, last = self._read, self._frame
        time = float(numbers("time", time, (), "seconds since the round began"))
        if time < (last.time if last else 0):
            raise InputError(f"time is {time:g} s, which is in the past. Reset the tracker for a new round.")
        poses, present = self._read_teammates(teammates, read.by_teammate("alive", alive, 1) > 0)
        frame = _Frame(
            time,
            poses,
            present,
            read.by_teammate("blind", blind, 0) > 0,
            read.by_teammate("health", health, 100),
            [read.pose("A sighting", one, False) for one in entries("sightings", sightings)],
            [read.point("A smoke", one) for one in entries("smokes", smokes, MAX_SMOKES)],
            read.bomb(bomb) if bomb is not None else last.bomb if last else Bomb(),
            None,
        )
        died = [read.cell("A death", one) for one in entries("deaths", deaths, self._opponents)]
        heard = [read.sound(one) for one in entries("sounds", sounds)]
        respawns = whole("respawns", respawns, 0, self._opponents)
        living = self._alive + respawns - len(died)
        if not len(frame.sightings) <= living <= self._opponents:
            raise InputError(
                f"The deaths and respawns leave {living} of {self._opponents} opponents alive, and "
                f"{len(frame.sightings)} are sighted. Report each death and each respawn once."
            )
        tick = math.floor(time / self._predictor.step + ON_TIME)
        if tick > self._tick and visible is not None:
            frame = frame._replace(visible=read.visible(visible))

        if last:
            for missed in range(max(self._tick + 1, tick - LONGEST_GAP), tick):
                self._step_unseeing(missed, last)
        if frame.bomb.state == BombState.PLANTED and not (last and last.bomb.state == BombState.PLANTED):
            self._planted_at = time
        self._frame, self._alive = frame, living
        self._add_news(frame, died, respawns, heard)
        if tick > self._tick:
            self._step(tick, frame)
        else:
            self._between_steps = True

    def probabilities(self) -> np.ndarray:
        """(living opponents, cells) a distribution for each, in no particular order."""
        rows = self._started().probabilities()[0]
        rows = rows[rows.sum(axis=1) > 0]
        if not self._between_steps:
            return rows
        # The belief has yet to hear of what came after its last step.
        spawns = self.game_map.locate(self.game_map.spawns[:, :3])
        spawned = np.bincount(spawns, minlength=self.game_map.n_cells) + 1 / self.game_map.n_cells
        free = [*rows, *[spawned / spawned.sum()] * self._respawns]
        sighted = [int(self.game_map.locate(pose[:3])) for pose in self._sightings]
        for cell in sighted + self._deaths:
            near = np.exp(-(self.game_map.distance[cell] / SAME_PLAYER)) * (cell >= 0)
            del free[int(np.argmax([row @ near for row in free]))]
        certain = [np.arange(self.game_map.n_cells) == cell for cell in sighted]
        return np.array(certain + free, np.float32).reshape(-1, self.game_map.n_cells)

    def density(self) -> np.ndarray:
        """(cells,) the expected number of opponents in each of the map's cells."""
        return self.probabilities().sum(axis=0) if self._between_steps else self._started().density()[0]

    def points(self) -> np.ndarray:
        """(living opponents, 3) the best guess at their positions, in the game's units."""
        if self._between_steps:
            cells = decode_team(self.game_map, self.probabilities()[None])[0]
        else:
            cells = self._started().points()[0]
        return self._read.to_game(self.game_map.centers[cells[cells >= 0]])

    def places(self) -> dict[str, float]:
        """The expected number of opponents in each named place, the fullest first."""
        mass = np.bincount(self.game_map.place, self.density(), len(self.game_map.place_names))
        return {self.game_map.place_names[place]: float(mass[place]) for place in np.argsort(-mass)}

    def cells(self) -> np.ndarray:
        """(cells, 3) the centre of each cell, in the game's units."""
        return self._read.to_game(self.game_map.centers)

    def forecast(self, seconds: float) -> np.ndarray:
        """(cells,) the density `seconds` after the belief's last step."""
        seconds = float(numbers("forecast", seconds, (), "a number of seconds"))
        if seconds < 0:
            raise InputError(f"forecast is {seconds:g} s; give a time ahead.")
        return self._started().forecast(seconds)[0]

    def _started(self) -> Belief:
        if self._frame is None:
            raise InputError("The tracker has had no frame of this round. Update it first.")
        return self._belief

    def _read_teammates(self, teammates: Any, alive: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Their poses, in which the dead stay where they last were, and which of them are alive."""
        listed = entries("teammates", teammates)
        if len(listed) != self._team:
            raise InputError(
                f"teammates has {len(listed)} entries, but the team has {self._team} players. "
                "List them all, with None (null) for the dead, or set the team's size."
            )
        poses = self._frame.poses.copy() if self._frame else np.zeros((self._team, 4))
        alive = alive & [pose is not None for pose in listed]
        for mate in np.flatnonzero(alive):
            poses[mate] = self._read.pose("A teammate", listed[mate])
        return poses, alive

    def _clear_news(self) -> None:
        self._deaths: list[int] = []
        self._sounds: list[Heard] = []
        self._sightings: list[np.ndarray] = []
        self._respawns, self._between_steps = 0, False

    def _add_news(self, frame: _Frame, died: list[int], respawns: int, heard: list[Heard]) -> None:
        """Keep what the next step must hear of. A newer report of one opponent replaces an older."""
        self._deaths += died
        self._respawns += respawns
        self._sounds = heard + [old for old in self._sounds if not any(_alike(old, new) for new in heard)]
        known = [pose[:3] for pose in frame.sightings] + [
            self.game_map.centers[cell] for cell in died if cell >= 0
        ]
        glimpsed = [
            pose
            for pose in (self._sightings if self._glimpses else ())
            if all(np.linalg.norm(pose[:3] - point) > SAME_PLAYER for point in known)
        ]
        # A death in an unknown place is most likely that of whoever has just gone out of sight.
        self._sightings = (frame.sightings + glimpsed[died.count(-1) :])[: self._alive]

    def _step_unseeing(self, tick: int, last: _Frame) -> None:
        """A step for which no frame came: nothing is in sight."""
        self._sightings = self._sightings if self._glimpses else []
        self._step(tick, last._replace(visible=np.zeros(self.game_map.n_cells, bool)))

    def _step(self, tick: int, frame: _Frame) -> None:
        view, scene, time = self._senses.view, self._senses.scene, tick * self._predictor.step
        team, (x, y, z, yaw) = scene.players[0, : self._team], frame.poses.T
        team["x"], team["y"], team["z"], team["cell"] = x, y, z, self.game_map.locate(frame.poses[:, :3])
        team["yaw"], team["facing_x"], team["facing_y"] = (
            yaw,
            np.cos(np.radians(yaw)),
            np.sin(np.radians(yaw)),
        )
        team["alive"], team["blind"], team["health"] = frame.alive, frame.blind, frame.health * frame.alive
        for slot, smoke in enumerate(frame.smokes):
            scene.smokes[0, slot] = (*smoke, np.inf, self.game_map.locate(smoke))
        now, bomb = scene.round, frame.bomb
        now["time"], now["fresh"], now["smokes"] = time, self._tick < 0, len(frame.smokes)
        now["bomb_state"], now["bomb_site"], now["bomb_carrier"] = bomb.state, bomb.site, bomb.carrier
        now["bomb_cell"] = team["cell"][bomb.carrier] if bomb.carrier >= 0 else bomb.cell
        now["planted_at"] = min(self._planted_at, time)
        self._senses.update(np.zeros(1, np.intp))
        if frame.visible is None:
            self._senses.update_seen()
        else:
            view.seen[0] = pack(frame.visible)
        self._write_news(time)
        self._belief.update(view)
        self._tick = tick
        self._clear_news()

    def _write_news(self, time: float) -> None:
        """Put the opponents into the view, in the order that senses give."""
        view = self._senses.view
        deaths = sorted(self._deaths, reverse=True)[: self._opponents]
        view.opponents_alive[0], view.respawns[0] = self._alive, self._respawns
        view.deaths[0], view.death_cell[0, : len(deaths)] = len(deaths), deaths
        view.sightings[0] = len(self._sightings)
        for slot, pose in enumerate(sorted(self._sightings, key=tuple)):
            cell = int(self.game_map.locate(pose[:3]))
            word, mask = cell >> 6, np.uint64(1 << (cell & 63))
            view.sighting_cell[0, slot], view.sighting_yaw[0, slot] = cell, pose[3]
            view.sighting_position[0, slot], view.last_sighting[0] = pose[:3], (*pose[:3], time)
            view.sighting_viewers[0, slot] = pack(
                view.alive[0] & (self.game_map.sight[view.cell[0], word] & mask > 0)
            )[0]
            view.seen[0, word] |= mask
        sounds = self._sounds[: view.sound_kind.shape[1]] if self._predictor.senses == "all" else []
        view.sounds[0] = len(sounds)
        for slot, sound in enumerate(sorted(sounds, key=lambda sound: sound.bearing)):
            view.sound_kind[0, slot], view.sound_listener[0, slot] = sound.kind, sound.listener
            view.sound_bearing[0, slot], view.sound_distance[0, slot] = sound.bearing, sound.distance
            view.sound_origin[0, slot] = view.position[0, sound.listener]


def _alike(one: Heard, other: Heard) -> bool:
    return one[:2] == other[:2] and abs((one.bearing - other.bearing + 180) % 360 - 180) < SAME_SOUND


def _side_index(side: str | int, names: tuple[str, ...]) -> int:
    known = {name.lower(): index for index, name in enumerate(names)} or SIDES
    if not isinstance(side, str):
        return whole("side", side, 0, MAX_PLAYERS - 1)
    if side.lower() in known:
        return known[side.lower()]
    if side.isdecimal():
        return whole("side", int(side), 0, MAX_PLAYERS - 1)
    raise InputError(
        f"side is {side!r}; give {', '.join(known)}, or the side's index in the training rounds."
    )
