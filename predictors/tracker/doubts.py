"""Whether a game's frames are in the units and on the clock that they are taken for."""

from __future__ import annotations

import numpy as np

from ..._base.errors import InputError
from ...rounds.settings import LENGTH_UNITS
from .feed import Frame
from .frames import FrameReader

LONGEST_FRAME = 3.0  # seconds; in milliseconds, frames are further apart than this at up to 333 a second
AT_SPAWN = 150.0  # world units
CRAWL = 10.0  # world units a second, which no walk is under and few runs in metres are over
CRAWLED, CRAWLING_FRAMES = 15.0, 10  # so far, over so many frames, is no jitter
GIVE_SECONDS = "Give time in seconds since the round began"
GIVE_UNITS = 'set units, as in units = "metres"'


class Doubts:
    """Sanity checks on a game's frames, which catch a wrong unit of length or of time.

    Each check is dropped for good once a frame has passed it, so a later pause or stumble is no fault.
    `sparse` is how many frames in a row may come late before the clock is doubted.
    """

    def __init__(self, reader: FrameReader, sparse: int) -> None:
        self._reader, self._sparse = reader, sparse
        self._doubts_clock = self._doubts_pace = True
        self._doubts_places = reader.settings.units is None
        self.reset()

    def reset(self) -> None:
        self._first: Frame | None = None
        self._last: Frame | None = None  # even if it was refused, so that one sound frame ends the refusals
        self._late = self._crawling = 0

    def check(self, frame: Frame) -> None:
        """Raise `InputError` if the frames so far cannot be right."""
        if self._doubts_places and frame.alive.any():
            self._check_places(frame.poses[frame.alive, :3])
        last, self._last, self._first = self._last, frame, self._first or frame
        if last and (seconds := frame.time - last.time) > 0:
            if self._doubts_pace:
                self._check_pace(frame, last, self._first, seconds)
            if self._doubts_clock and self._doubts_pace:  # a true pace shows that slow frames are just slow
                self._check_clock(seconds)

    def _check_places(self, points: np.ndarray) -> None:
        """Positions in a larger unit huddle round the origin, which may well lie on the map."""
        game_map = self._reader.game_map

        def at_spawns(places: np.ndarray) -> np.ndarray:
            return (np.linalg.norm(places[:, None, :2] - game_map.spawns[:, :2], axis=2) < AT_SPAWN).any(
                axis=1
            )

        for unit in ("metres", "feet"):
            for fits, where in ((game_map.on_map, "on its floor"), (at_spawns, "at its spawns")):
                if fits(points * LENGTH_UNITS[unit]).all() and not (fits(points) | at_spawns(points)).any():
                    raise InputError(
                        f"The positions seem to be in {unit}: only then are the teammates on the map "
                        f'{game_map.name} {where}. Set units to "{unit}", or to "units" if they are right.'
                    )
        self._doubts_places = False

    def _check_clock(self, seconds: float) -> None:
        self._doubts_clock, self._late = seconds > LONGEST_FRAME, self._late + 1
        if self._doubts_clock and self._late >= self._sparse:
            raise InputError(
                f"Frames come {seconds:.3g} s apart, as if time were in milliseconds. {GIVE_SECONDS}."
            )

    def _check_pace(self, frame: Frame, last: Frame, first: Frame, seconds: float) -> None:
        def farthest(since: Frame) -> float:
            return np.hypot(*(frame.poses - since.poses)[frame.alive & since.alive, :2].T).max(initial=0.0)

        speed = farthest(last) / seconds
        self._doubts_pace, self._crawling = speed < CRAWL, self._crawling + (speed > 0)
        if self._doubts_pace and self._crawling >= CRAWLING_FRAMES and farthest(first) > CRAWLED:
            raise InputError(
                f"No teammate has moved at {CRAWL:g} world units a second, where a run is 250, so the unit "
                f"of time or of length is wrong. {GIVE_SECONDS}, and {GIVE_UNITS}."
            )
