"""A belief inside someone else's game loop, which was Hladky's purpose for it (7.3)."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike

from ..._base.errors import InputError
from ..._base.files import PathLike
from ..._base.streams import game_seeds
from ...maps import load_map
from ...maps.loading import MapLike
from ...rounds.settings import WorldOptions
from ...senses.scene import MAX_PLAYERS
from ...senses.vision import FIELD_OF_VIEW, make_optics
from ..decoding import decode_team
from ..protocol import Belief, BeliefLike
from ..registry import as_predictor
from .feed import SAME_PLAYER, Feed, Points, Sightings, Visible
from .frames import FrameReader, numbers, side_index, whole

SPARSE_FRAMES = 60  # a tracker may be fed seldom, but a round has fewer such frames than this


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
        from ...rounds.settings import world_settings
        from .doubts import Doubts

        game = world_settings(settings, options)
        self.game_map = load_map(game_map)
        self._predictor = as_predictor(belief, self.game_map)
        self._side, self._seed = side_index(side, game.sides or ("t", "ct")), seed
        team = whole("team", team, 1, MAX_PLAYERS - 1)
        self._opponents = whole("opponents", opponents, 1, MAX_PLAYERS - team)
        self._read = FrameReader(self.game_map, game, team, self._opponents)
        optics = make_optics(self.game_map, game.field_of_view or FIELD_OF_VIEW)
        self._feed = Feed(self._read, optics, self._predictor.step, self._predictor.senses, glimpses)
        self._doubts = Doubts(self._read, SPARSE_FRAMES)
        self.reset(match=True)

    def reset(self, match: bool = False) -> None:
        """Start a new round; with `match`, the first against new opponents, for a belief that adapts."""
        if match or not self._predictor.adapts:
            seeds = game_seeds(self._seed, 1)
            self._belief = self._predictor.start(self.game_map, self._side, self._opponents, seeds)
        self._feed.reset()
        self._doubts.reset()

    def update(
        self,
        time: float,
        teammates: Points,
        sightings: Sightings | None = None,
        deaths: Points | None = None,
        *,
        respawns: int = 0,
        alive: ArrayLike | None = None,
        blind: ArrayLike | None = None,
        health: ArrayLike | None = None,
        smokes: Points | None = None,
        fires: Points | None = None,
        bomb: Mapping[str, Any] | None = None,
        sounds: Sequence[Mapping[str, str | float]] | None = None,
        visible: Visible | None = None,
    ) -> None:
        """Take in one frame. A frame that is refused changes nothing.

        Args:
            time: seconds since the round began.
            teammates: [x, y, z, yaw] of each, always in the same order; None for the dead.
            sightings: [x, y, z] or [x, y, z, yaw] of each opponent now in sight; or that as the "position"
                of a mapping, with any "seen_by", "weapon" and "identity".
            deaths: [x, y, z], or None if unknown, of each opponent who has died since the last frame.
            respawns: how many opponents have come back since the last frame.
            alive: (team,) bool, in place of None in `teammates`.
            blind, health: (team,) bool, and from 0 to 100.
            smokes, fires: [x, y, z] of each smoke that blocks sight now, and of each fire that burns.
            bomb: its "state", with any "position", "site" and "carrier". It holds until given again.
            sounds: the "kind", "listener", "bearing" and "distance" of each since the last frame. Once a
                frame has had this, even empty, a frame without any counts as silence.
            visible: what the team sees, in place of the map's sight: (cells,) bool, or cell numbers, or a
                function from `cells()` to either, which is called only at the belief's steps.
        """
        frame = self._feed.read(
            time,
            teammates,
            sightings,
            deaths,
            respawns,
            alive,
            blind,
            health,
            smokes,
            fires,
            bomb,
            sounds,
            visible,
        )
        self._doubts.check(frame)
        for _ in self._feed.take(frame):
            self._belief.update(self._feed.view)

    def probabilities(self) -> np.ndarray:
        """Return a distribution for each living opponent, in no particular order: (opponents, cells)."""
        rows = self._started().probabilities()[0]
        rows = rows[rows.sum(axis=1) > 0]
        if not self._feed.between_steps:
            return rows
        # The belief has yet to hear of what came after its last step.
        spawns = self.game_map.locate(self.game_map.spawns[:, :3])
        spawned = np.bincount(spawns, minlength=self.game_map.n_cells) + 1 / self.game_map.n_cells
        free = [*rows, *[spawned / spawned.sum()] * self._feed.respawns]
        sighted = [one.cell for one in self._feed.sightings]
        for cell in sighted + self._feed.deaths:
            near = np.exp(-(self.game_map.distance[cell] / SAME_PLAYER)) * (cell >= 0)
            del free[int(np.argmax([row @ near for row in free]))]
        certain = [np.arange(self.game_map.n_cells) == cell for cell in sighted]
        return np.array(certain + free, np.float32).reshape(-1, self.game_map.n_cells)

    def density(self) -> np.ndarray:
        """Return the expected number of opponents in each of the map's cells: (cells,)."""
        return self.probabilities().sum(axis=0) if self._feed.between_steps else self._started().density()[0]

    def points(self) -> np.ndarray:
        """Predict the position of each living opponent, in the game's units: (opponents, 3)."""
        if self._feed.between_steps:
            cells = decode_team(self.game_map, self.probabilities()[None])[0]
        else:
            cells = self._started().points()[0]
        return self._read.to_game(self.game_map.centers[cells[cells >= 0]])

    def places(self) -> dict[str, float]:
        """Return the expected number of opponents in each named place, the fullest first."""
        mass = np.bincount(self.game_map.place, self.density(), len(self.game_map.place_names))
        return {self.game_map.place_names[place]: float(mass[place]) for place in np.argsort(-mass)}

    def cells(self) -> np.ndarray:
        """Return the centre of each cell, in the game's units: (cells, 3)."""
        return self._read.to_game(self.game_map.centers)

    def forecast(self, seconds: float) -> np.ndarray:
        """Predict the density, (cells,), `seconds` after the belief's last step."""
        seconds = float(numbers("forecast", seconds, (), "a number of seconds"))
        if seconds < 0:
            raise InputError(f"forecast is {seconds:g} s; give a time ahead.")
        return self._started().forecast(seconds)[0]

    def _started(self) -> Belief:
        if self._feed.frame is None:
            raise InputError("The tracker has had no frame of this round. Update it first.")
        return self._belief
