"""Beliefs put through logged rounds: what one side sensed, recorded once, and each model's errors on it."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, cast

import numpy as np

from ..._base.errors import InputError
from ..._base.streams import branch, sealed
from ...maps import GameMap
from ...predictors import Predictor
from ...predictors.habits import Habits
from ...rounds import Round
from ...senses import BombState, TeamView
from ...senses.logs import LoggedViews, Truth
from .guesses import Guess
from .measures import in_region, log_loss, matched_distances, rank_cells

BATCH = 64  # rounds at a time
OPENING_SECONDS = 20.0
MOST_MISFITS = 0.25  # the share of guessed frames whose marks may not number the hidden opponents
PHASES = ("opening", "middle", "after the plant")
SINCE_LIMITS = (0.0, 2.0, 5.0, 15.0, 30.0, np.finfo(float).max)
SINCE = ("in sight", "up to 2 s", "2 to 5 s", "5 to 15 s", "15 to 30 s", "over 30 s", "never seen")
# The sets of opponent-steps that are scored apart. The last two are the frames that people guessed at.
GROUPS = ("all", "hidden", *PHASES, *SINCE, "guessed", "against guesses")
MEASURES = ("pae", "nll", "coverage_50", "coverage_90")
_BELIEF_STREAM, _NOISE_STREAM = 71, 72
Pasts = Sequence[Sequence[np.ndarray]]  # for each round, the `Habits` occupancies of those before it


@dataclass(frozen=True)
class Perfect:
    """The cheat of Hladky's section 6.4.1: the true positions, plus Gaussian noise along x and y."""

    noise: float = 0.0
    step: float = 0.5
    trained_on: tuple[str, ...] = ()


class Marks(NamedTuple):
    """Participants' guesses, placed at the steps and games of a `Trial`."""

    participant: list[str]
    step: np.ndarray
    game: np.ndarray
    cells: np.ndarray  # (frames, opponents) the sighted opponents, then the marks, then -1


def batches(rounds: Sequence[Round], side: int) -> Iterator[list[int]]:
    """Yield the indices of the rounds in which `side` has opponents, in batches of similar length."""
    played = [
        index for index, one in enumerate(rounds) if (one.side == side).any() and (one.side != side).any()
    ]
    played.sort(key=lambda index: rounds[index].duration)
    for part in np.array_split(played, -(-len(played) // BATCH)) if played else ():
        yield part.tolist()


def earlier_occupancies(
    game_map: GameMap, rounds: Sequence[Round], side: int, senses: str, model: Predictor
) -> Pasts:
    """Return, for each round, what `side` saw in that match's earlier rounds against the same team."""
    occupancies: dict[int, np.ndarray] = {}
    for batch in batches(rounds, side):
        logged = LoggedViews(game_map, [rounds[index] for index in batch], side, senses, model.step)
        belief = model.start(game_map, side, logged.opponents, logged.seeds)
        for view, truth in logged:
            belief.update(_without_ended_rounds(view, truth))
        occupancies |= {
            index: cast(Habits, belief.habits).smooth_round(game) for game, index in enumerate(batch)
        }
    pasts: list[list[np.ndarray]] = [[] for _ in rounds]
    halves: dict[tuple[str, frozenset[str]], list[np.ndarray]] = {}
    for index in sorted(occupancies, key=lambda index: rounds[index].number):
        opponents = frozenset(one.team or one.id for one in rounds[index].players if one.side != side)
        if "stretches" in rounds[index].extra:  # sides stay on a server, while people come and go
            opponents = frozenset()
        half = halves.setdefault((rounds[index].match, opponents), [])
        pasts[index] = half.copy()
        half.append(occupancies[index])
    return pasts


class Trial:
    """What one side sensed in a batch of rounds, and the truth. Arrays are (steps, games, opponents)."""

    def __init__(
        self,
        game_map: GameMap,
        rounds: Sequence[Round],
        side: int,
        senses: str,
        step: float,
        guesses: Sequence[Guess] = (),
    ) -> None:
        logged = LoggedViews(game_map, rounds, side, senses, step)
        self.game_map, self.rounds, self.side, self.step = game_map, rounds, side, step
        self.opponents, self.seeds = logged.opponents, logged.seeds
        self.views, truths = zip(
            *((_without_ended_rounds(view, truth), truth) for view, truth in logged), strict=True
        )
        self.truth = Truth._make(map(np.stack, zip(*truths, strict=True)))
        self.living = self.truth.alive & self.truth.active[..., None]
        self.cells = np.where(self.living & self.truth.valid, self.truth.cell, -1).astype(np.int32)
        self.marks = self._place_guesses(guesses)
        self._members = self._group_members()

    def run(
        self, model: Predictor | Perfect, seed: int, distributions: bool = True, pasts: Pasts = ()
    ) -> tuple[np.ndarray, np.ndarray | None]:
        """Return the predicted cells and, if `distributions`, the `rank_cells` of the true ones."""
        if isinstance(model, Perfect):
            return self._noisy_truth(model.noise, seed), None
        belief = model.start(
            self.game_map, self.side, self.opponents, sealed(self.seeds, _BELIEF_STREAM, seed)
        )
        for game, occupancies in enumerate(pasts):
            for occupancy in occupancies:
                cast(Habits, belief.habits).learn(game, occupancy)
        points = np.empty_like(self.cells)
        ranks = np.zeros((*self.cells.shape, 3), np.float32) if distributions else None
        for step, view in enumerate(self.views):
            belief.update(view)
            points[step] = belief.points()
            if ranks is not None:
                rank_cells(np.ascontiguousarray(belief.density(), np.float32), self.cells[step], ranks[step])
        return points, ranks

    def tally(
        self, model: Predictor | Perfect, seed: int, distributions: bool = True, pasts: Pasts = ()
    ) -> np.ndarray:
        """Return (games, GROUPS, 1 + MEASURES): each round's count of opponent-steps, and sums over them."""
        points, ranks = self.run(model, seed, distributions, pasts)
        values = np.full((*self.cells.shape, 1 + len(MEASURES)), np.nan)
        values[..., 0] = 1
        values[..., 1] = matched_distances(self.game_map.distance, points, self.cells)
        if ranks is not None:
            values[..., 2] = log_loss(ranks, self.game_map.n_cells)
            values[..., 3], values[..., 4] = in_region(ranks, 0.5), in_region(ranks, 0.9)
        by_game = values.transpose(1, 0, 2, 3).reshape(len(self.rounds), -1, values.shape[-1])
        guessed = points[self.marks.step, self.marks.game]
        return np.concatenate([self._members @ by_game, self._tally_guessed(guessed, slice(None))], axis=1)

    def tally_people(self, participants: set[str]) -> np.ndarray:
        """Do as `tally` does, for these participants' own guesses. Only the group "guessed" is filled."""
        theirs = np.array([name in participants for name in self.marks.participant], bool)
        sums = np.zeros((len(self.rounds), len(GROUPS), 1 + len(MEASURES)))
        sums[:, -2] = self._tally_guessed(self.marks.cells[theirs], theirs)[:, 0]
        return sums

    def _tally_guessed(self, points: np.ndarray, frames: slice | np.ndarray) -> np.ndarray:
        sums = np.zeros((len(self.rounds), 2, 1 + len(MEASURES)))
        sums[..., 2:] = np.nan
        games = self.marks.game[frames]
        for group, references in enumerate(
            [self.cells[self.marks.step[frames], games], self.marks.cells[frames]]
        ):
            errors = matched_distances(self.game_map.distance, points, references)
            np.add.at(sums[:, group, 0], games, (references >= 0).sum(axis=1))
            np.add.at(sums[:, group, 1], games, errors.sum(axis=1))
        return sums

    def _group_members(self) -> np.ndarray:
        """Return (games, groups, steps * opponents), with 1 for the opponent-steps of each group."""
        time = np.arange(len(self.views))[:, None, None] * self.step
        sighted_at = np.maximum.accumulate(np.where(self.truth.sighted, time, -np.inf))
        dead_at = np.maximum.accumulate(np.where(self.truth.alive, -np.inf, time))
        since = np.searchsorted(SINCE_LIMITS, np.where(sighted_at > dead_at, time - sighted_at, np.inf))
        planted = np.stack([view.bomb_state == BombState.PLANTED for view in self.views])[..., None]
        phase = np.where(planted, 2, time >= OPENING_SECONDS)
        groups = [self.living, ~self.truth.sighted]
        groups += [phase == index for index in range(len(PHASES))]
        groups += [since == index for index in range(len(SINCE))]
        members = np.stack([group & (self.cells >= 0) for group in groups]).transpose(2, 0, 1, 3)
        return members.reshape(len(self.rounds), len(groups), -1).astype(np.float64)

    def _noisy_truth(self, noise: float, seed: int) -> np.ndarray:
        position = self.truth.position.copy()
        for game, own in enumerate(branch(self.seeds, _NOISE_STREAM, seed)):
            position[:, game, :, :2] += np.random.default_rng(own).normal(
                0, noise, (*position[:, 0].shape[:2], 2)
            )
        return np.where(self.living, self.game_map.locate(position), -1)

    def _place_guesses(self, guesses: Sequence[Guess]) -> Marks:
        games = {one.fingerprint: game for game, one in enumerate(self.rounds)}
        own = [guess for guess in guesses if guess.side == self.side and guess.fingerprint in games]
        steps = np.array([round(guess.time / self.step) for guess in own], np.int64)
        played = np.array([games[guess.fingerprint] for guess in own], np.int64)
        cells = np.full((len(own), self.opponents), -1, np.int32)
        misfits = []
        for row, guess, step, game in zip(cells, own, steps, played, strict=True):
            one = self.rounds[game]
            where = f"{guess.participant}'s guess at {guess.time:g} s of round {one.number} of {one.match}"
            if not 0 <= step < len(self.views) or not self.truth.active[step, game]:
                raise InputError(
                    f"{where} is outside the round. Give the rounds that the study was made from."
                )
            living, view = self.living[step, game].sum(), self.views[step]
            marked = self.game_map.locate(np.reshape(guess.points, (-1, 3)))
            if len(marked) + view.sightings[game] == living:
                marked = np.concatenate([view.sighting_cell[game, : view.sightings[game]], marked])
            if len(marked) == living:
                row[:living] = marked
            else:
                hidden = living - view.sightings[game]
                misfits.append(f"{where} has {len(marked)} marks, but {hidden} opponents were hidden.")
        # A log that is read anew can differ in a sighting here and there. Those frames are left out.
        if len(misfits) > MOST_MISFITS * len(own):
            raise InputError(f"{misfits[0]} Give the map and the rounds that the study was made from.")
        if misfits:
            warnings.warn(f"Guessed frames left out: {len(misfits)}. {misfits[0]}", stacklevel=1)
        kept = np.flatnonzero((cells >= 0).any(axis=1))
        return Marks([own[index].participant for index in kept], steps[kept], played[kept], cells[kept])


def _without_ended_rounds(view: TeamView, truth: Truth) -> TeamView:
    """Copy the view, with no opponents in rounds that have ended, so that beliefs spend nothing on them."""
    view = view.copy()
    view.opponents_alive[~truth.active] = view.sightings[~truth.active] = 0
    view.sighting_cell[~truth.active] = -1
    return view
