"""What a team learns of its opponents in a match, from nothing but what it sensed in earlier rounds.

A finished round is looked back over: what was found later is traced back along the opponents' likely
ways (the smoother of Rauch, Tung and Striebel, over zones). Its *lesson* is where they then turn out
to have been, beside where they were believed to be at the time. Where the first keeps exceeding the
second, later rounds expect more of them; and the more so, the better the habits have foretold so far.
"""

from __future__ import annotations

import numpy as np

from .._base.compiled import f32, kernel
from ..maps import GameMap
from ..maps.game_map import ZONES
from ..senses import TeamView

STRETCH, STRETCHES = 5.0, 25  # a round is noted at the end of each stretch of so many seconds
HINDSIGHT, AT_THE_TIME = range(2)
CAUTION = 0.3  # players, who are added to both sums
# Habits are trusted as far as they have foretold beyond what luck could, which grows as a square root.
LUCK, TRUST_CAUTION, MOST_TRUST = 3.0, 0.5, 1.5
STEEPEST = 3.0  # nats
_STRETCH = np.arange(STRETCHES)
_NEARBY = (0.5 ** np.abs(_STRETCH - _STRETCH[:, None])).astype(np.float32) / 3


class Habits:
    """In each game of a batch.

    Args:
        game_map, games: the batch.
        moves: (STRETCHES, ZONES, ZONES) the chance of going from one zone to another in each stretch.
        spread: (ZONES, ZONES) how much of a lesson about one zone holds for another.
    """

    def __init__(self, game_map: GameMap, games: int, moves: np.ndarray, spread: np.ndarray) -> None:
        self._zone, self._moves, self._spread = game_map.zone, moves, spread
        # Of the round under way: the belief at each stretch's end, and who died in it; and if it was open.
        self.believed, self.died = np.zeros((2, games, STRETCHES, ZONES), np.float32)
        self.unplanted = np.zeros((games, STRETCHES), np.float32)
        self._sums = np.zeros((games, 2, STRETCHES, ZONES), np.float32)
        self._record = np.zeros((games, 2))  # the slope and the curvature of the lessons' likelihood in trust
        self._factors = np.ones((games, STRETCHES, ZONES), np.float32)

    def note(self, view: TeamView, zone_mass: np.ndarray, new: np.ndarray) -> None:
        """Take in a step of the `new` games. `zone_mass` owes nothing to habits, so nor does a lesson."""
        games = np.flatnonzero(new & (view.opponents_alive + view.deaths > 0))
        stretch = np.minimum(np.ceil(view.time[games] / STRETCH - 1e-3), STRETCHES - 1).astype(int).clip(0)
        self.believed[games, stretch], self.unplanted[games, stretch] = (
            zone_mass[games],
            view.bomb_time[games] < 0,
        )
        which, slot = np.nonzero(view.death_cell[games] >= 0)
        np.add.at(
            self.died, (games[which], stretch[which], self._zone[view.death_cell[games[which], slot]]), 1
        )

    def factors(self, view: TeamView) -> np.ndarray:
        """(games, ZONES) by which to tilt the belief now. A planted bomb says more than habits do."""
        stretch = np.rint(view.time / STRETCH).clip(0, STRETCHES - 1).astype(int)
        return np.where(view.bomb_time[:, None] < 0, self._factors[np.arange(len(stretch)), stretch], f32(1))

    def look_back(self, game: int) -> np.ndarray:
        """End a game's round, and give its lesson, (2, STRETCHES, ZONES)."""
        lesson = np.stack([self.believed[game]] * 2)
        _smooth(self._moves, self.died[game], lesson, np.empty((2, ZONES), np.float32))
        lesson *= self.unplanted[game, :, None]
        self.believed[game] = self.died[game] = self.unplanted[game] = 0
        return lesson

    def learn(self, game: int, lesson: np.ndarray) -> None:
        foretold, believed = self._log_ratios(game), lesson[AT_THE_TIME]
        foretold -= (foretold * believed).sum(axis=1, keepdims=True) / (
            believed.sum(axis=1, keepdims=True) + 1e-9
        )
        self._record[game] += (lesson[HINDSIGHT] * foretold).sum(), (believed * foretold**2).sum()
        self._sums[game] += _NEARBY @ lesson @ self._spread
        slope, curvature = self._record[game]
        trust = np.clip((slope - LUCK * curvature**0.5) / (curvature + TRUST_CAUTION), 0, MOST_TRUST)
        self._factors[game] = np.exp(np.clip(trust * self._log_ratios(game), -STEEPEST, STEEPEST))

    def end_rounds(self, ended: np.ndarray) -> None:
        """Learn from the round of each game that is marked, (games,) bool, if it has had one."""
        for game in np.flatnonzero(ended).tolist():
            if self.believed[game].any():
                self.learn(game, self.look_back(game))

    def forget(self, games: np.ndarray) -> None:
        """End the match of each game that is marked."""
        for array in (self.believed, self.died, self.unplanted, self._sums, self._record):
            array[games] = 0
        self._factors[games] = 1

    def _log_ratios(self, game: int) -> np.ndarray:
        return np.log((self._sums[game, HINDSIGHT] + CAUTION) / (self._sums[game, AT_THE_TIME] + CAUTION))


@kernel
def _smooth(moves: np.ndarray, died: np.ndarray, lesson: np.ndarray, scratch: np.ndarray) -> None:
    """Turn `lesson[HINDSIGHT]`, a copy of what was believed, into what was likely given all that followed."""
    hindsight, believed, surprise, weight = lesson[HINDSIGHT], lesson[AT_THE_TIME], scratch[0], scratch[1]
    for stretch in range(STRETCHES - 2, -1, -1):
        before = after = f32(0)
        for zone in range(ZONES):
            surprise[zone] = 1e-4
        for zone in range(ZONES):
            for other in range(ZONES):
                surprise[other] += believed[stretch, zone] * moves[stretch, zone, other]
        for zone in range(ZONES):
            surprise[zone] = (hindsight[stretch + 1, zone] + died[stretch + 1, zone]) / surprise[zone]
        for zone in range(ZONES):
            total = f32(0)
            for other in range(ZONES):
                total += moves[stretch, zone, other] * surprise[other]
            weight[zone] = total * believed[stretch, zone]
            before, after = before + believed[stretch, zone], after + weight[zone]
        for zone in range(ZONES if after > 0 else 0):
            hindsight[stretch, zone] = weight[zone] * before / after
