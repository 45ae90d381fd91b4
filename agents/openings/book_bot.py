"""A bot that opens from a book learned from rounds (Rayner, 7.2), then plays as `scripted`.

Each player draws an opening, then one of the tracks filed under it, and follows that track's
steps and gaze at a pace of its own. So an opening varies as much as it did among people.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._base.compiled import kernel, part
from ..._base.errors import InputError
from ..._base.streams import below, streams, uniform
from ...games.engine.actions import (
    CLIMB,
    DIRECTION,
    RUN,
    SPEED,
    TURN,
    USE,
    direction_choice,
    speed_choice,
    turn_choice,
)
from ...maps import load_map
from ...maps.ground import Ground, make_ground
from ...maps.heights import on_floor
from ...maps.loading import MapLike
from ...rounds import Rounds, read_rounds
from ...rounds.draft import DEFUSE_SIDES
from ...rounds.reading import RoundsLike
from ...rounds.types import FULL_HEALTH
from ...senses import TeamView
from ..bot import Policy, Seat, StoredBot
from ..defuse.scripted import Scripted
from ..steering import angle_to, go_to, nearest_in_sight, range_to
from .models import BOOK_SIZE, Catalogue, catalogue
from .trajectories import LOST, POINTS, SPACING, WON, read_openings

DRAWS = ("frequency", "win-rate")
FRAME = 0.5  # seconds between the points of a stored track
PACE_SPREAD = 0.08
CANDIDATES = 4  # tracks drawn, of which a player takes the one that starts nearest
POSTERIOR_SAMPLES = 4000
_OWN_STREAM = 1  # apart from scripted's


class Book(NamedTuple):
    """One side's openings, with the tracks of each one next to each other."""

    chance: np.ndarray  # (openings,)
    first: np.ndarray  # (openings + 1,) where each opening's tracks begin
    track: np.ndarray  # (tracks, frames, 3) x, y and yaw
    cell: np.ndarray  # (tracks, frames)


class _Plans(NamedTuple):
    track: np.ndarray  # (games, players)
    pace: np.ndarray  # (games, players)
    over: np.ndarray  # (games,) the opening has ended


class BookBot(StoredBot):
    kind = "book"
    name = "book"
    reads_belief = reads_seen_cells = False

    def __init__(self, books: dict[str, Book]) -> None:
        self.books = books  # by side; a side without one plays as `scripted` throughout
        self._scripted = Scripted()

    def start(self, seat: Seat) -> Policy:
        scripted, book = self._scripted.start(seat), self.books.get(DEFUSE_SIDES[seat.side])
        return scripted if book is None else _BookPolicy(seat, book, scripted)

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        arrays = {
            f"{side}.{key}": array
            for side, book in self.books.items()
            for key, array in book._asdict().items()
        }
        return {"sides": list(self.books)}, arrays

    @classmethod
    def from_arrays(cls, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> BookBot:
        return cls(
            {side: Book(*(arrays[f"{side}.{key}"] for key in Book._fields)) for side in header["sides"]}
        )


def fit_book_bot(
    game_map: MapLike,
    rounds: RoundsLike,
    *,
    draw: str = "frequency",
    side: str | None = None,
    team: str | None = None,
    count: int = BOOK_SIZE,
    method: str = "kmeans",
    spacing: float = SPACING,
    walking: bool = False,
    seed: int = 0,
) -> BookBot:
    """Learn a bot from the books that `analyse_openings` finds with the same settings.

    Args:
        game_map: a bundled name, a path or a `GameMap`.
        rounds: anything that `read_rounds` takes.
        draw: how often it plays an opening: by its "frequency", or by "win-rate", as often as it is likely to
            be the best one.
        side: keep only the side of this name.
        team: keep only the teams whose names hold these words, in any letter case.
        count: openings in each side's book.
        method: "kmeans", or "kmedoids" for prototypes that someone really walked.
        spacing: seconds between an opening's ten points.
        walking: measure walking distance in place of straight lines.
        seed: of the clustering, and of the estimate for "win-rate".

    Returns:
        A bot to play or to `save`. After its opening it plays as `scripted`.
    """
    if draw not in DRAWS:
        raise InputError(f"Openings are drawn by {' or '.join(DRAWS)}, not {draw!r}.")
    game_map, rounds = load_map(game_map), read_rounds(rounds)
    game_map.check_rounds(rounds)
    rounds = Rounds(on_floor(game_map, one) for one in rounds)
    found = read_openings(rounds, spacing=spacing, side=side, team=team)
    books = {}
    for name in DEFUSE_SIDES:
        own = found[found.side == name]
        if not own.complete.any():
            continue
        filed = catalogue(own, method, count, game_map if walking else None, seed)
        rows = np.flatnonzero(own.complete)
        rows = rows[np.argsort(filed.category[rows], kind="stable")]
        sampled = {
            i: replace(rounds[i], duration=POINTS * spacing).resample(FRAME) for i in set(own.round[rows])
        }
        chosen = [(sampled[own.round[row]], own.player[row]) for row in rows]
        position = np.array([one.position[:, player] for one, player in chosen])
        yaw = np.array([one.yaw[:, player] for one, player in chosen])
        tracks = np.bincount(filed.category[rows], minlength=len(filed.book.prototypes))
        books[name] = Book(
            chance=_chances(filed, tracks > 0, draw, seed),
            first=np.cumsum([0, *tracks]),
            track=np.dstack([position[..., :2], yaw]),
            cell=game_map.locate(position),
        )
    if not books:
        raise InputError(
            f"A book bot needs an opening of side t or ct that lasts {POINTS * spacing:g} s before any "
            "damage, and these rounds have none. Give more rounds, or a shorter spacing."
        )
    bot = BookBot(books)
    bot.map_name, bot.map_hash = game_map.name, game_map.hash
    return bot


def _chances(filed: Catalogue, playable: np.ndarray, draw: str, seed: int) -> np.ndarray:
    size = len(playable)
    counts = np.bincount(filed.category, minlength=size)
    if draw == "win-rate":
        wins, losses = (
            np.bincount(filed.category, filed.openings.outcome == one, size) for one in (WON, LOST)
        )
        rates = np.random.default_rng(seed).beta(1 + wins, 1 + losses, (POSTERIOR_SAMPLES, size))
        counts = np.bincount((rates * playable).argmax(axis=1), minlength=size)
    return counts * playable / counts[playable].sum()


class _BookPolicy:
    def __init__(self, seat: Seat, book: Book, scripted: Policy) -> None:
        self.seat, self.book, self.scripted = seat, book, scripted
        self.ground, self.stream = make_ground(seat.game_map), streams(seat.seeds, _OWN_STREAM)
        shape = seat.view.alive.shape
        self.plans = _Plans(np.zeros(shape, np.int64), np.ones(shape), np.zeros(shape[0], bool))

    def __call__(self, observations: np.ndarray) -> np.ndarray:
        actions = self.scripted(observations)
        step, top = self.seat.rules.step, self.seat.rules.physics.top_speed
        _open(self.seat.view, self.ground, self.book, self.plans, self.stream, step, top, actions)
        return actions


@kernel
def _open(
    view: TeamView,
    ground: Ground,
    book: Book,
    plans: _Plans,
    stream: np.ndarray,
    step: float,
    top: float,
    actions: np.ndarray,
) -> None:
    """Overwrite the moves of those who are still in their opening."""
    last = book.cell.shape[1] - 1
    for game in range(len(actions)):
        if view.fresh[game]:
            plans.over[game] = False
        for mate in range(actions.shape[1]):
            if view.fresh[game]:
                plans.track[game, mate] = _draw_track(view, game, mate, book, stream)
                plans.pace[game, mate] = 1 + PACE_SPREAD * (2 * uniform(stream, game) - 1)
            # The first damage ends an opening (definition 6.1.1), as far as the team can tell.
            plans.over[game] |= view.health[game, mate] < FULL_HEALTH or view.deaths[game] > 0
        for mate in range(actions.shape[1]):
            frame = (view.time[game] + step) * plans.pace[game, mate] / FRAME
            if not plans.over[game] and frame < last and nearest_in_sight(view, game, mate) < 0:
                _follow(
                    actions[game, mate],
                    view,
                    game,
                    mate,
                    ground,
                    book,
                    plans.track[game, mate],
                    frame,
                    step,
                    top,
                )


@part
def _draw_track(view: TeamView, game: int, mate: int, book: Book, stream: np.ndarray) -> int:
    opening, left = 0, uniform(stream, game)
    for index in range(len(book.chance)):
        if book.chance[index] > 0 and left >= 0:
            opening, left = index, left - book.chance[index]
    nearest, least = 0, math.inf
    for _ in range(CANDIDATES):
        track = book.first[opening] + below(stream, game, book.first[opening + 1] - book.first[opening])
        distance = range_to(view, game, mate, book.track[track, 0, 0], book.track[track, 0, 1])
        if distance < least:
            nearest, least = track, distance
    return nearest


@part
def _follow(
    action: np.ndarray,
    view: TeamView,
    game: int,
    mate: int,
    ground: Ground,
    book: Book,
    track: int,
    frame: float,
    step: float,
    top: float,
) -> None:
    before, share = int(frame), frame % 1
    x = (1 - share) * book.track[track, before, 0] + share * book.track[track, before + 1, 0]
    y = (1 - share) * book.track[track, before, 1] + share * book.track[track, before + 1, 1]
    nearest = before + (share > 0.5)
    goal = book.cell[track, nearest]
    if goal == view.cell[game, mate]:
        action[DIRECTION], action[CLIMB] = direction_choice(angle_to(view, game, mate, x, y)), 0
        action[SPEED] = speed_choice(range_to(view, game, mate, x, y) / step, top)
    else:
        go_to(action, view, game, mate, ground, goal, RUN, step, top)
    action[TURN], action[USE] = turn_choice(book.track[track, nearest, 2] - view.yaw[game, mate]), 0
