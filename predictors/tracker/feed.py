"""`Feed`: from another game's frames, at any rate, to one team's `TeamView` at each step."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..._base.bits import bit, pack
from ..._base.compiled import pinned
from ..._base.errors import InputError
from ..._base.streams import game_seeds
from ...senses import BombState
from ...senses.scene import Scene, empty_scene
from ...senses.sensing import Senses, Team
from ...senses.view import MAX_FIRES, MAX_SMOKES
from ...senses.vision import Optics, sees
from .frames import Bomb, FrameReader, Heard, Sighting, entries, numbers, whole

ON_TIME = 1e-3  # of a step: a frame this early still counts for the step
LONGEST_GAP = 600  # steps that are made up for when frames are missing
SAME_PLAYER = 200.0  # world units; a sighting this near to one just before it is of the same opponent
SAME_SOUND = 45.0  # degrees; likewise for sounds

Points = np.ndarray | Sequence[ArrayLike | None]  # a row of numbers each; None where `update` allows it
Sightings = np.ndarray | Sequence[ArrayLike | Mapping[str, Any]]
Visible = ArrayLike | Callable[[np.ndarray], ArrayLike]


class Frame(NamedTuple):
    """One checked frame of a game, in world units, seconds and degrees."""

    time: float
    poses: np.ndarray  # (team, 4) x, y, z, yaw
    cells: np.ndarray
    alive: np.ndarray
    blind: np.ndarray
    health: np.ndarray
    sightings: list[Sighting]
    smokes: list[tuple[np.ndarray, int]]
    fires: list[tuple[np.ndarray, int]]
    bomb: Bomb
    visible: np.ndarray | None
    # What has happened since the frame before.
    died: list[int]  # cells, or -1
    respawns: int
    heard: list[Heard] | None  # None if the frame does not speak of sounds


class Feed:
    """Resamples a game's frames to a belief's steps. `read` checks a frame, and `take` then takes it in.

    Attributes:
        view: at the last step. It is the same object in every round.
        frame: the last of this round, in which every sighting has its viewers.
        deaths, respawns, sightings: the news that the next step will bring, if `between_steps`.
        hurry_at: when to take the next step if it is not due before. Later steps follow on from it.
    """

    sightings: list[Sighting]

    def __init__(
        self,
        reader: FrameReader,
        optics: Optics,
        step: float,
        senses: str,
        glimpses: bool,
        identities: Sequence[int] = (),
        strays: bool = False,
    ) -> None:
        """`identities` are the opponents' indices among all players, in a game where they show.

        With `strays`, teammates may be off the map while another is on it.
        """
        self._identities, self._strays = identities, strays
        self.reader, self._step_seconds, self._glimpses = reader, step, glimpses
        # A game that has never spoken of sounds may have none to give, so their absence means nothing.
        self._wants_sounds, self._hears = senses == "all", False
        # The scene holds only the team itself: what it senses of the others is written into the view.
        scene = empty_scene(1, reader.team + reader.opponents)
        scene.players["side"][0, reader.team :] = 1
        self._senses = Senses(optics, scene, Team(0, 0, False, False), reader.team, game_seeds(0, 1))
        self.view, self.players = self._senses.view, scene.players[0, : reader.team]
        self.reset()

    def reset(self) -> None:
        self.frame: Frame | None = None
        self._tick, self._origin, self._planted_at, self._alive = -1, 0.0, 0.0, self.reader.opponents
        self._clear_news()

    def read(
        self,
        time: Any,
        teammates: Any,
        sightings: Any,
        deaths: Any,
        respawns: Any,
        alive: Any,
        blind: Any,
        health: Any,
        smokes: Any,
        fires: Any,
        bomb: Any,
        sounds: Any,
        visible: Any,
    ) -> Frame:
        """Check the arguments of `Tracker.update` and return them as a `Frame`, changing nothing."""
        read, last = self.reader, self.frame
        time = float(numbers("time", time, (), "seconds since the round began"))
        if time < (last.time if last else 0):
            raise InputError(f"time is {time:g} s, which is in the past. Reset for a new round.")
        frame = Frame(
            time,
            *self._read_teammates(teammates, read.by_teammate("alive", alive, 1) > 0),
            read.by_teammate("blind", blind, 0) > 0,
            read.by_teammate("health", health, 100),
            [read.sighting(one) for one in entries("sightings", sightings)],
            [read.point("A smoke", one) for one in entries("smokes", smokes, MAX_SMOKES)],
            [read.point("A fire", one) for one in entries("fires", fires, MAX_FIRES)],
            read.bomb(bomb) if bomb is not None else last.bomb if last else Bomb(),
            read.visible(visible) if visible is not None and self._is_due(time) else None,
            [read.cell("A death", one) for one in entries("deaths", deaths, read.opponents)],
            whole("respawns", respawns, 0, read.opponents),
            None if sounds is None else [read.sound(one) for one in entries("sounds", sounds)],
        )
        living = self._alive + frame.respawns - len(frame.died)
        if not len(frame.sightings) <= living <= read.opponents:
            raise InputError(
                f"The deaths and respawns leave {living} of {read.opponents} opponents alive, and "
                f"{len(frame.sightings)} are sighted. Report each death and each respawn once."
            )
        return frame

    def take(self, frame: Frame) -> Iterator[bool]:
        """Take in a frame. Yield whenever `view` is at a new step: False if it had no frame, else True."""
        last, due, tick = self.frame, self._is_due(frame.time), self._tick_at(frame.time)
        if last:
            for missed in range(max(self._tick + 1, tick - LONGEST_GAP), tick):
                self.sightings = self.sightings if self._glimpses else []
                self._step(missed, last._replace(visible=np.zeros(self.reader.game_map.n_cells, bool)))
                self.view.hears[0] = False
                yield False
        if frame.bomb.state == BombState.PLANTED and not (last and last.bomb.state == BombState.PLANTED):
            self._planted_at = frame.time
        if frame.sightings:
            self._stage(frame)
            frame = frame._replace(sightings=[self._completed(one, frame) for one in frame.sightings])
        self.frame, self._alive = frame, self._alive + frame.respawns - len(frame.died)
        self._add_news(frame)
        if due:
            if tick <= self._tick:
                tick = self._tick + 1
                self._origin = frame.time - tick * self._step_seconds
            self._step(tick, frame)
            yield True

    def _tick_at(self, time: float) -> int:
        return math.floor((time - self._origin) / self._step_seconds + ON_TIME)

    def _is_due(self, time: float) -> bool:
        return self._tick_at(time) > self._tick or time >= self.hurry_at

    def _read_teammates(self, teammates: Any, alive: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return their poses and cells, in which the dead stay where they fell, and which are alive."""
        read, last, listed = self.reader, self.frame, entries("teammates", teammates)
        if len(listed) != read.team:
            raise InputError(
                f"teammates has {len(listed)} entries, but the team has {read.team} players. "
                "List them all, with None (null) for the dead, or set the team's size."
            )
        poses = last.poses.copy() if last else np.zeros((read.team, 4))
        cells = last.cells.copy() if last else np.zeros(read.team, np.int32)
        alive = alive & [pose is not None for pose in listed]
        living = [listed[mate] for mate in alive.nonzero()[0]]
        poses[alive], cells[alive] = read.poses("A teammate", living, self._strays)
        if self._strays and read.is_off(poses[alive, :3], cells[alive]).all():
            read.poses("A teammate", living)
        for mate in (last.alive > alive).nonzero()[0] if last else ():
            try:
                (pose,), (cell,) = read.poses("A teammate", [listed[mate]])
            except InputError:  # a dead player's camera may be anywhere
                continue
            if math.dist(pose[:2], poses[mate, :2]) < SAME_PLAYER:
                poses[mate], cells[mate] = pose, cell
        return poses, cells, alive

    def _completed(self, sighting: Sighting, frame: Frame) -> Sighting:
        """Fill in what a sighting lacks: its viewers by the map or by who looks that way, and its yaw."""
        optics, scene, feet = self._senses.optics, self._senses.scene, sighting.position.astype(np.float32)
        viewers = sighting.viewers or _viewers(optics, scene, feet, sighting.cell)
        if not viewers and frame.alive.any():
            x, y = (sighting.position[:2] - frame.poses[:, :2]).T
            off = np.abs((np.degrees(np.arctan2(y, x)) - frame.poses[:, 3] + 180) % 360 - 180)
            viewers = 1 << int(np.where(frame.alive, (off + 45) * np.hypot(x, y), np.inf).argmin())
        yaw = sighting.yaw
        if yaw is None:
            x, y = frame.poses[max(viewers.bit_length() - 1, 0), :2] - sighting.position[:2]
            yaw = math.degrees(math.atan2(y, x)) % 360
        return sighting._replace(viewers=viewers, yaw=yaw)

    def _clear_news(self) -> None:
        self.deaths: list[int] = []
        self.sightings = []
        self._sounds: list[Heard] = []
        self.respawns, self.between_steps, self.hurry_at = 0, False, math.inf

    def _add_news(self, frame: Frame) -> None:
        """Keep what the next step must hear of. A newer report of one opponent replaces an older."""
        heard, centers = frame.heard or [], self.reader.game_map.centers
        self._hears |= self._wants_sounds and frame.heard is not None
        self.deaths += frame.died
        self.respawns, self.between_steps = self.respawns + frame.respawns, True
        self._sounds = heard + [old for old in self._sounds if not any(_alike(old, new) for new in heard)]
        known = [one.position for one in frame.sightings] + [
            centers[cell] for cell in frame.died if cell >= 0
        ]
        glimpsed = [
            one
            for one in (self.sightings if self._glimpses else ())
            if all(math.dist(one.position, point) > SAME_PLAYER for point in known)
        ]
        # A death in an unknown place is most likely that of whoever has just gone out of sight.
        self.sightings = (frame.sightings + glimpsed[frame.died.count(-1) :])[: self._alive]

    def _stage(self, frame: Frame) -> None:
        team, scene, (x, y, z, yaw) = self.players, self._senses.scene, frame.poses.T
        team["x"], team["y"], team["z"], team["cell"], team["yaw"] = x, y, z, frame.cells, yaw
        team["facing_x"], team["facing_y"] = np.cos(np.radians(yaw)), np.sin(np.radians(yaw))
        team["alive"], team["blind"], team["health"] = frame.alive, frame.blind, frame.health * frame.alive
        for name, given, areas in (
            ("smokes", frame.smokes, scene.smokes),
            ("fires", frame.fires, scene.fires),
        ):
            for slot, (point, cell) in enumerate(given):
                areas[0, slot] = (*point, np.inf, cell, -1, 0)
            scene.round[name] = len(given)

    def _step(self, tick: int, frame: Frame) -> None:
        now, bomb, time = self._senses.scene.round, frame.bomb, self._origin + tick * self._step_seconds
        self._stage(frame)
        now["time"], now["fresh"], now["planted_at"] = time, self._tick < 0, min(self._planted_at, time)
        now["bomb_state"], now["bomb_site"], now["bomb_carrier"] = bomb.state, bomb.site, bomb.carrier
        now["bomb_cell"] = frame.cells[bomb.carrier] if bomb.carrier >= 0 else bomb.cell
        self._senses.update(np.zeros(1, np.intp))
        if frame.visible is None:
            # Whoever is off the map does not see what their nearest cell does.
            self.players["blind"] |= self.reader.is_off(frame.poses[:, :3], frame.cells)
            self._senses.update_seen()
            self.players["blind"] = frame.blind
        else:
            self.view.seen[0] = pack(frame.visible)
        self._write_news(time)
        self._tick = tick
        self._clear_news()

    def _write_news(self, time: float) -> None:
        """Put the opponents into the view, in the order that senses give."""
        view, deaths = self.view, sorted(self.deaths, reverse=True)[: self.reader.opponents]
        view.opponents_alive[0], view.respawns[0] = self._alive, self.respawns
        view.deaths[0], view.death_cell[0, : len(deaths)] = len(deaths), deaths
        view.sightings[0] = len(self.sightings)
        for slot, one in enumerate(sorted(self.sightings, key=lambda one: one.position.tolist())):
            view.sighting_cell[0, slot], view.sighting_yaw[0, slot] = one.cell, one.yaw
            view.sighting_position[0, slot], view.last_sighting[0] = one.position, (*one.position, time)
            view.sighting_viewers[0, slot], view.sighting_weapon[0, slot] = one.viewers, one.weapon
            view.sighting_identity[0, slot] = self._identities[one.identity] if self._identities else -1
        sounds = self._sounds[: view.sound_kind.shape[1]] if self._hears else []
        view.hears[0], view.sounds[0] = self._hears, len(sounds)
        for slot, sound in enumerate(sorted(sounds, key=lambda sound: sound.bearing)):
            view.sound_kind[0, slot], view.sound_listener[0, slot] = sound.kind, sound.listener
            view.sound_bearing[0, slot], view.sound_distance[0, slot] = sound.bearing, sound.distance
            view.sound_origin[0, slot] = view.position[0, sound.listener]


def _alike(one: Heard, other: Heard) -> bool:
    return one[:2] == other[:2] and abs((one.bearing - other.bearing + 180) % 360 - 180) < SAME_SOUND


@pinned
def _viewers(optics: Optics, scene: Scene, feet: np.ndarray, cell: int) -> int:
    viewers = np.uint64(0)
    for mate in range(scene.players.shape[1]):
        if sees(optics, scene, 0, scene.players[0, mate], (feet[0], feet[1], feet[2], cell)):
            viewers |= bit(mate)
    return int(viewers)
