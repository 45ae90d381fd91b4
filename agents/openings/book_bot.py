"""A bot that opens from a book learned from rounds (Rayner, 7.2), then plays as `scripted`.

Each player draws an opening, then one of the tracks filed under it, and follows that track's
steps and gaze at a pace of its own. So an opening varies as much as it did among people.
"""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from ..._base.compiled import part, pinned
from ..._base.errors import InputError
from ..._base.streams import below, quantile_index, streams, uniform
from ...games.engine.actions import CLIMB, TURN, USE, set_move, turn_choice
from ...maps import load_map
from ...maps.heights import on_floor
from ...maps.loading import MapLike
from ...rounds import Rounds, read_rounds
from ...rounds.draft import DEFUSE_SIDES
from ...rounds.reading import RoundsLike
from ...rounds.types import FULL_HEALTH
from ..bot import KernelPolicy, Policy, Seat, StoredBot
from ..defuse.plans import Team, run_to
from ..defuse.scripted import make_team, play_scripted
from ..defuse.tactics import Tactics
from ..perception.sensed import Agent, bearing, distance_to, sense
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

    chance: np.ndarray  # (openings,) the probability of each
    first: np.ndarray  # (openings + 1,) where each opening's tracks begin
    track: np.ndarray  # (tracks, frames, 3) x, y and yaw
    cell: np.ndarray  # (tracks, frames)


class _Opening(NamedTuple):
    """How one side of a batch plays its book."""

    book: Book
    stream: np.ndarray
    track: np.ndarray  # (games, players)
    pace: np.ndarray  # (games, players)
    over: np.ndarray  # (games,) the opening has ended


class BookBot(StoredBot):
    name = kind = "book"
    reads_belief = reads_seen_cells = False

    def __init__(self, books: dict[str, Book]) -> None:
        self.books = books  # by side; a side without one plays as `scripted` throughout

    def start(self, seat: Seat) -> Policy:
        team = make_team(seat, Tactics())
        book, shape = self.books.get(DEFUSE_SIDES[seat.side]), seat.moves.shape
        if book is None:
            return KernelPolicy(play_scripted, team)
        state = np.zeros(shape, np.int64), np.ones(shape), np.zeros(shape[0], bool)
        return KernelPolicy(_play, team, _Opening(book, streams(seat.seeds, _OWN_STREAM), *state))

    def to_arrays(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        books = self.books.items()
        arrays = {f"{side}.{key}": getattr(book, key) for side, book in books for key in Book._fields}
        return {"sides": list(self.books)}, arrays

    @classmethod
    def from_arrays(cls, header: dict[str, Any], arrays: dict[str, np.ndarray]) -> BookBot:
        return cls({one: Book(*(arrays[f"{one}.{key}"] for key in Book._fields)) for one in header["sides"]})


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
            chance=_probabilities(filed, tracks > 0, draw, seed),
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


def _probabilities(filed: Catalogue, playable: np.ndarray, draw: str, seed: int) -> np.ndarray:
    """For "win-rate", by Thompson sampling: each opening's rate is Beta(1 + wins, 1 + losses)."""
    size = len(playable)
    counts = np.bincount(filed.category, minlength=size)
    if draw == "win-rate":
        wins, losses = (np.bincount(filed.category, filed.openings.outcome == k, size) for k in (WON, LOST))
        rates = np.random.default_rng(seed).beta(1 + wins, 1 + losses, (POSTERIOR_SAMPLES, size))
        counts = np.bincount((rates * playable).argmax(axis=1), minlength=size)
    return counts * playable / counts[playable].sum()


def _play(rows: np.ndarray, actions: np.ndarray, team: Team, opening: _Opening) -> None:
    play_scripted(rows, actions, team)
    _open(actions, team, opening)


@pinned
def _open(actions: np.ndarray, team: Team, opening: _Opening) -> None:
    """Overwrite the moves of those who are still in their opening."""
    view, last = team.sensed, opening.book.cell.shape[1] - 1
    for game in range(len(actions)):
        # The first damage ends an opening (definition 6.1.1), as far as the team can tell.
        opening.over[game] = view.deaths[game] > 0 or (opening.over[game] and not view.fresh[game])
        for health in view.health[game]:
            opening.over[game] |= health < FULL_HEALTH
        for mate, action in enumerate(actions[game]):
            me = sense(view, game, mate)
            if view.fresh[game]:
                opening.track[game, mate] = _draw_track(me, opening.book, opening.stream)
                opening.pace[game, mate] = 1 + PACE_SPREAD * (2 * uniform(opening.stream, game) - 1)
            frame = (view.time[game] + team.tables.step) * opening.pace[game, mate] / FRAME
            if not opening.over[game] and frame < last and me.target < 0:
                _follow(action, me, team, opening.book, opening.track[game, mate], frame)


@part
def _draw_track(me: Agent, book: Book, stream: np.ndarray) -> int:
    opening, nearest, least = quantile_index(book.chance, uniform(stream, me.game)), 0, math.inf
    for _ in range(CANDIDATES):
        track = book.first[opening] + below(stream, me.game, book.first[opening + 1] - book.first[opening])
        distance = distance_to(me, book.track[track, 0, 0], book.track[track, 0, 1])
        if distance < least:
            nearest, least = track, distance
    return nearest


@part
def _follow(action: np.ndarray, me: Agent, team: Team, book: Book, track: int, frame: float) -> None:
    points, before, share = book.track[track], int(frame), frame % 1
    x = (1 - share) * points[before, 0] + share * points[before + 1, 0]
    y = (1 - share) * points[before, 1] + share * points[before + 1, 1]
    nearest, tables = before + (share > 0.5), team.tables
    if book.cell[track, nearest] == me.cell:
        speed = distance_to(me, x, y) / tables.step
        set_move(action, bearing(me, x - me.x, y - me.y), speed, tables.top_speed)
        action[CLIMB] = 0
    else:
        run_to(action, me, team, book.cell[track, nearest])
    action[TURN], action[USE] = turn_choice(points[nearest, 2] - me.yaw), 0
