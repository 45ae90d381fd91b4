"""What one side knew and believed through a logged round, ready to draw."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .._base.errors import InputError
from ..maps import GameMap
from ..predictors import Predictor
from ..rounds.types import TRACKS, Round
from ..senses import BombState, Sound, TeamView
from ..senses.logs import LoggedViews
from .marks import FOREVER, NO_SIDE, TRACER_LENGTH, Mark, Notice, heading

STEP = 0.5
_TRACE_SECONDS, _SOUND_SECONDS = 4.0, 1.5
#: How long the place of an opponent's death stays marked, in a game with respawns.
_RESPAWN_MARK_SECONDS = 5.0


@dataclass(frozen=True)
class Knowledge:
    """One side's senses at each step. It is made from `TeamView`s alone, so it holds nothing hidden."""

    side: int
    rival: int  # the side whose colour opponents get
    step: float
    seen: np.ndarray  # (steps, words) uint64
    teammates: np.ndarray  # (steps,) how many are alive
    opponents: np.ndarray  # (steps,) likewise
    hidden: np.ndarray  # (steps,) how many of those are out of sight
    marks: list[Mark]
    notices: list[Notice]


@dataclass(frozen=True)
class BeliefTrack:
    """A belief at each step, set against the truth."""

    step: float
    density: np.ndarray  # (steps, cells)
    points: np.ndarray  # (steps, opponents) predicted cells, then -1
    matched: np.ndarray  # (steps, opponents) the player that each point is matched with, or -1
    error: np.ndarray  # (steps,) mean matched walking distance; NaN with nobody to predict


def side_index(one: Round, side: int | str) -> int:
    """Return a side of a round, by its index or its name in any letter case."""
    names = [name.casefold() for name in one.sides]
    index = names.index(side.casefold()) if isinstance(side, str) and side.casefold() in names else side
    if isinstance(index, str) or not 0 <= index < len(names):
        raise InputError(f"Round {one.number} has no side {side!r}. Choose from {', '.join(one.sides)}.")
    return int(index)


def observing_sides(one: Round) -> list[int]:
    """Return the sides that have both players and opponents."""
    sides = np.unique(one.side).tolist()
    return sides if len(sides) > 1 else []


def watch(game_map: GameMap, one: Round, side: int, senses: str = "sight", step: float = STEP) -> Knowledge:
    """Return what `side` sensed through a round."""
    views = [first_game(view) for view, _ in LoggedViews(game_map, [one], side, senses, step)]
    marks: list[Mark] = []
    notices: list[Notice] = []
    rival = rival_side(side, len(one.sides))
    for index, view in enumerate(views):
        time = index * step
        marks += view_marks(game_map, view._replace(time=np.array(time)), step, rival, one.game)
        notices += [(time, text) for text in view_notices(game_map, views[max(index - 1, 0)], view)]
    return Knowledge(
        side=side,
        rival=rival,
        step=step,
        seen=np.stack([view.seen for view in views]),
        teammates=np.array([view.alive.sum() for view in views]),
        opponents=np.array([view.opponents_alive for view in views]),
        hidden=np.array([view.opponents_alive - view.sightings for view in views]),
        marks=_joined(marks),
        notices=notices,
    )


def follow(game_map: GameMap, one: Round, side: int, predictor: Predictor) -> BeliefTrack:
    """Run a predictor for `side` through a round. The error is Hladky's equation 6.1."""
    from scipy.optimize import linear_sum_assignment

    views = LoggedViews(game_map, [one], side, predictor.senses, predictor.step)
    belief = predictor.start(game_map, side, views.opponents, views.seeds)
    players = np.argsort(one.side, kind="stable")
    players = players[one.side[players] != side]
    slots = np.full((len(views), views.opponents), -1, np.int32)
    density = np.zeros((len(views), game_map.n_cells), np.float32)
    track = BeliefTrack(predictor.step, density, slots, slots.copy(), np.full(len(views), np.nan, np.float32))
    for step, (view, truth) in enumerate(views):
        belief.update(view)
        track.density[step], track.points[step] = belief.density()[0], belief.points()[0]
        guessed, present = np.flatnonzero(track.points[step] >= 0), np.flatnonzero(truth.alive & truth.valid)
        if len(guessed) and len(present):
            cost = game_map.distance[np.ix_(track.points[step, guessed], truth.cell[0, present])]
            rows, columns = linear_sum_assignment(cost)
            track.matched[step, guessed[rows]] = players[present[columns]]
            track.error[step] = cost[rows, columns].mean()
    return track


def own_tracks(one: Round, side: int) -> Round:
    """Return the round with one side's players alone, and no events or outcome."""
    players = np.flatnonzero(one.side == side)
    tracks = {name: getattr(one, name)[:, players] for name in ("position", *TRACKS)}
    kept = tuple(one.players[index] for index in players)
    return replace(one, players=kept, events=one.events[:0], winner=-1, reason="unknown", **tracks)


def first_game(view: TeamView) -> TeamView:
    """Return a copy of a batch's first view, without the game axis."""
    return TeamView(*(array[0].copy() for array in view))


def rival_side(side: int, sides: int) -> int:
    """Return the side whose colour opponents get. Among several, a view does not say whose they are."""
    return 1 - side if sides == 2 else NO_SIDE


def view_marks(game_map: GameMap, view: TeamView, step: float, rival: int, game: str) -> Iterator[Mark]:
    """Return the marks of one step, from the view of one game."""
    time = round(float(view.time) / step) * step
    end, death_seconds = time + step, _RESPAWN_MARK_SECONDS if game == "deathmatch" else FOREVER
    for at in view.smoke_position[: view.smokes]:
        yield Mark("smoke", time, end, at)
    for at in view.fire_position[: view.fires]:
        yield Mark("fire", time, end, at)
    if view.bomb_cell >= 0 and view.bomb_state != BombState.CARRIED:
        kind = "planted" if view.bomb_state == BombState.PLANTED else "bomb"
        yield Mark(kind, time, end, game_map.centers[view.bomb_cell])
    for cell in view.death_cell[view.death_cell >= 0]:
        yield Mark("death", time, time + death_seconds, game_map.centers[cell], rival)
    for slot in range(view.sounds):
        at, bearing = view.sound_origin[slot], view.sound_bearing[slot]
        if view.sound_kind[slot] == Sound.HIT:  # it tells a direction, but no distance
            yield Mark("hit", time, end, at, reach=heading(bearing, TRACER_LENGTH))
        else:
            yield Mark(
                "sound", time, time + _SOUND_SECONDS, at, reach=heading(bearing, view.sound_distance[slot])
            )
    for at, yaw in zip(view.sighting_position[: view.sightings], view.sighting_yaw, strict=False):
        yield Mark("trace", end, end + _TRACE_SECONDS, at, rival)
        yield Mark("sighting", time, end, at, rival, heading(yaw, game_map.cell_size))


def view_notices(game_map: GameMap, before: TeamView, view: TeamView) -> Iterator[str]:
    """Return what the team has learned between two steps, in words."""

    def place(cell: int) -> str:
        return f" at {game_map.place_names[game_map.place[cell]]}" if cell >= 0 else ""

    for cell in view.cell[before.alive & ~view.alive]:
        yield f"{'A teammate died' if len(view.alive) > 1 else 'Died'}{place(cell)}"
    for cell in view.death_cell[: view.deaths]:
        yield f"An opponent died{place(cell)}"
    if view.bomb_state == BombState.PLANTED and before.bomb_state != BombState.PLANTED:
        site = f" at {game_map.site_names[view.bomb_site]}" if view.bomb_site >= 0 else ""
        yield f"The bomb was planted{site}"


def _joined(marks: list[Mark]) -> list[Mark]:
    """Return one mark in place of each unbroken run of the same smoke, fire or bomb."""
    joined: list[Mark] = []
    latest: dict[tuple[Any, ...], int] = {}
    for mark in marks:
        key = (mark.kind, *mark.at)
        last = (
            joined[latest[key]]
            if mark.kind in ("smoke", "fire", "bomb", "planted") and key in latest
            else None
        )
        if last is not None and np.isclose(last.until, mark.start):
            joined[latest[key]] = last._replace(until=mark.until)
            continue
        latest[key] = len(joined)
        joined.append(mark)
    return joined
