"""What a team learns of its opponents in a match, from nothing but what it sensed in earlier rounds.

A round's *occupancy* is the expected number of opponents in each zone at every fifth second. The filtered
one is what was believed at the time. The smoothed one also uses what was found later in the round (the
backward pass of Rauch, Tung and Striebel, over zones). Later rounds' beliefs are multiplied by

    tilt = exp(w r),  r = log((sum of smoothed + PSEUDOCOUNT) / (sum of filtered + PSEUDOCOUNT))

where the sums are over the rounds so far, and the weight w grows with how well r has predicted them.
"""

from __future__ import annotations

import numpy as np

from .._base.compiled import f32, kernel
from ..maps import GameMap
from ..maps.game_map import ZONES
from ..senses import TeamView

STRETCH, STRETCHES = 5.0, 25  # a round is recorded at the end of each stretch of so many seconds
SMOOTHED, FILTERED = range(2)
PSEUDOCOUNT = 0.3  # players, added to both sums
# Habits get weight only as far as they have predicted later rounds better than noise would.
STANDARD_ERRORS, WEIGHT_PRECISION, MAX_WEIGHT = 3.0, 0.5, 1.5
MAX_LOG_TILT = 3.0  # nats
_STRETCH = np.arange(STRETCHES)
_NEARBY = (0.5 ** np.abs(_STRETCH - _STRETCH[:, None])).astype(np.float32) / 3


class Habits:
    """The habits that have been learned in each game of a batch.

    Args:
        game_map, games: the batch.
        transitions: (STRETCHES, ZONES, ZONES) the transition matrix between zones, over each stretch.
        spread: (ZONES, ZONES) a smoothing kernel: how much of what is learned of one zone holds for another.
    """

    def __init__(self, game_map: GameMap, games: int, transitions: np.ndarray, spread: np.ndarray) -> None:
        self._zone, self._transitions, self._spread = game_map.zone, transitions, spread
        # Of the round under way: the belief at each stretch's end, who died in it, and 1 before a plant.
        self.believed, self.died = np.zeros((2, games, STRETCHES, ZONES), np.float32)
        self.unplanted = np.zeros((games, STRETCHES), np.float32)
        self._sums = np.zeros((games, 2, STRETCHES, ZONES), np.float32)
        self._derivatives = np.zeros((games, 2))  # g and h of `learn`
        self._factors = np.ones((games, STRETCHES, ZONES), np.float32)

    def note(self, view: TeamView, zone_mass: np.ndarray, new: np.ndarray) -> None:
        """Record a step of the games marked in `new`. `zone_mass`, (games, ZONES), must be free of habits."""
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
        """Return the (games, ZONES) tilt for now. It is 1 after a plant, which says more than habits do."""
        stretch = np.rint(view.time / STRETCH).clip(0, STRETCHES - 1).astype(int)
        return np.where(view.bomb_time[:, None] < 0, self._factors[np.arange(len(stretch)), stretch], f32(1))

    def smooth_round(self, game: int) -> np.ndarray:
        """End a game's round, and return its smoothed and filtered occupancy, (2, STRETCHES, ZONES)."""
        occupancy = np.stack([self.believed[game]] * 2)
        _smooth(self._transitions, self.died[game], occupancy, np.empty((2, ZONES), np.float32))
        occupancy *= self.unplanted[game, :, None]
        self.believed[game] = self.died[game] = self.unplanted[game] = 0
        return occupancy

    def learn(self, game: int, occupancy: np.ndarray) -> None:
        """Add a round's occupancy, (2, STRETCHES, ZONES), to the sums, and work out the tilt again.

        w is a shrunken Newton step from 0 on the log-likelihood of the smoothed occupancies, each under the r
        of the rounds before it. With g its gradient and -h its second derivative:

            w = clip((g - STANDARD_ERRORS sqrt(h)) / (h + WEIGHT_PRECISION), 0, MAX_WEIGHT)
        """
        log_ratio, believed = self._log_ratios(game), occupancy[FILTERED]
        log_ratio -= (log_ratio * believed).sum(axis=1, keepdims=True) / (
            believed.sum(axis=1, keepdims=True) + 1e-9
        )
        self._derivatives[game] += (occupancy[SMOOTHED] * log_ratio).sum(), (believed * log_ratio**2).sum()
        self._sums[game] += _NEARBY @ occupancy @ self._spread
        gradient, curvature = self._derivatives[game]
        weight = np.clip(
            (gradient - STANDARD_ERRORS * curvature**0.5) / (curvature + WEIGHT_PRECISION), 0, MAX_WEIGHT
        )
        self._factors[game] = np.exp(np.clip(weight * self._log_ratios(game), -MAX_LOG_TILT, MAX_LOG_TILT))

    def end_rounds(self, ended: np.ndarray) -> None:
        """Learn from the round of each game that is marked, (games,) bool, if it has had one."""
        for game in np.flatnonzero(ended).tolist():
            if self.believed[game].any():
                self.learn(game, self.smooth_round(game))

    def forget(self, games: np.ndarray) -> None:
        """End the match of each game that is marked in `games`, (games,) bool."""
        for array in (self.believed, self.died, self.unplanted, self._sums, self._derivatives):
            array[games] = 0
        self._factors[games] = 1

    def _log_ratios(self, game: int) -> np.ndarray:
        return np.log((self._sums[game, SMOOTHED] + PSEUDOCOUNT) / (self._sums[game, FILTERED] + PSEUDOCOUNT))


@kernel
def _smooth(transitions: np.ndarray, died: np.ndarray, occupancy: np.ndarray, scratch: np.ndarray) -> None:
    """Run the backward pass over `occupancy[SMOOTHED]`, which starts as a copy of the filtered one, f.

        smoothed_t(z) ~ f_t(z) sum_y T_t[z, y] (smoothed_t+1(y) + died_t+1(y)) / (f_t T_t)(y)

    Each is scaled to the sum of f_t. `died` is (STRETCHES, ZONES), and `scratch` is (2, ZONES).
    """
    smoothed, believed, ratio, unnormalised = occupancy[SMOOTHED], occupancy[FILTERED], scratch[0], scratch[1]
    for stretch in range(STRETCHES - 2, -1, -1):
        before = after = f32(0)
        for zone in range(ZONES):
            ratio[zone] = 1e-4
        for zone in range(ZONES):
            for other in range(ZONES):
                ratio[other] += believed[stretch, zone] * transitions[stretch, zone, other]
        for zone in range(ZONES):
            ratio[zone] = (smoothed[stretch + 1, zone] + died[stretch + 1, zone]) / ratio[zone]
        for zone in range(ZONES):
            total = f32(0)
            for other in range(ZONES):
                total += transitions[stretch, zone, other] * ratio[other]
            unnormalised[zone] = total * believed[stretch, zone]
            before, after = before + believed[stretch, zone], after + unnormalised[zone]
        for zone in range(ZONES if after > 0 else 0):
            smoothed[stretch, zone] = unnormalised[zone] * before / after
