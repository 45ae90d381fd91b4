"""How each player moves, looks, keeps company and fights in each step, alike for logs and live play.

It uses only cells and facing sectors, so that nothing can be told from a log's finer grain.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from ..._base.bits import has_bit
from ..._base.compiled import kernel, part
from ...evaluation.discretisation import FACINGS, Play
from ...evaluation.likeness.features import HALF_VIEW, SECTOR, Terrain
from ...games.engine.actions import short_turn
from ...games.engine.state import State
from ...maps import GameMap
from ...maps.game_map import DISTRICTS
from ...rounds.types import Event
from ...senses.scene import Record
from ...senses.sensing import PLANTED

PAST = 11  # steps that are remembered, the present one included
MOMENT = np.dtype(
    [
        ("cell", "i4"),
        ("step", "i4"),  # of the round
        *((name, "i1") for name in ("facing", "side")),
        *((name, "?") for name in ("alive", "fired", "hit", "planted")),
    ],
    align=True,
)
MEMORY = np.dtype(
    [
        ("cells", "i4", (PAST,)),  # the latest first
        ("facings", "i4", (PAST,)),
        ("rest", "i4"),  # steps in the same cell
        ("steady", "i4"),  # and with the same facing
        ("alive", "?"),
        ("faced", "?"),  # an opponent was in view
    ],
    align=True,
)
SITUATION, MOTION, GAZE, COMPANY, FIGHT = 0, 6 + DISTRICTS, 12 + DISTRICTS, 19 + DISTRICTS, 31 + DISTRICTS
CLOCK, STEP_FEATURES = SITUATION + 1, FIGHT + 5  # the first is the square root of the step


class Scenery(NamedTuple):
    centers: np.ndarray
    sight: np.ndarray
    distance: np.ndarray
    district: np.ndarray
    on_site: np.ndarray
    by_wall: np.ndarray
    exposure: np.ndarray
    depth: np.ndarray  # (cells, facings) of the view


def make_scenery(game_map: GameMap) -> Scenery:
    terrain, district = Terrain(game_map), game_map.district[game_map.zone]
    return Scenery(
        *(game_map.centers, game_map.sight, game_map.distance, district, game_map.site >= 0),
        *(terrain.by_wall, terrain.exposure, terrain.view),
    )


def live_moments(state: State) -> np.ndarray:
    """(games, players) MOMENT, as the games now stand."""
    players = state.scene.players
    moments = np.empty(players.shape, MOMENT)
    for name in ("cell", "side", "alive", "fired"):
        moments[name] = players[name]
    moments["facing"], moments["hit"] = (
        np.rint(players["yaw"] / SECTOR) % FACINGS,
        (state.gear["target"] >= 0).any(axis=-1),
    )
    moments["step"] = state.outcome["steps"][:, None]
    moments["planted"] = (state.scene.round["bomb_state"] == PLANTED)[:, None]
    return moments


def logged_moments(play: Play) -> np.ndarray:
    """(steps, players) MOMENT, without the last step: a live game is reset before that can be read."""
    moments, steps = np.empty(play.cell.shape, MOMENT), np.arange(len(play.cell))[:, None]
    for name in ("cell", "facing", "side", "alive", "fired", "hit"):
        moments[name] = getattr(play, name)
    plants = play.bomb[play.bomb[:, 2] == Event.PLANT, 0]
    moments["step"], moments["planted"] = steps, steps >= plants.min(initial=len(steps))
    return moments[:-1]


def describe(moments: np.ndarray, memory: np.ndarray, scenery: Scenery) -> tuple[np.ndarray, np.ndarray]:
    """From (steps, games, players) moments: who began each step alive, and (those, STEP_FEATURES) of them."""
    step_features, played = (
        np.zeros((*moments.shape, STEP_FEATURES), np.float32),
        np.zeros(moments.shape, bool),
    )
    _describe(moments, memory, scenery, step_features, played)
    return played, step_features[played]


@kernel
def _describe(
    moments: np.ndarray, memory: np.ndarray, scenery: Scenery, step_features: np.ndarray, played: np.ndarray
) -> None:
    for step in range(len(moments)):
        for game in range(moments.shape[1]):
            for index in range(moments.shape[2]):
                me, past, out = (
                    moments[step, game, index],
                    memory[game, index],
                    step_features[step, game, index],
                )
                played[step, game, index] = past.alive and me.step > 0
                _remember(me, past)
                if played[step, game, index]:
                    _put_situation(out, me, scenery)
                    _put_motion(out, me, past, scenery)
                    faces = _put_company(out, moments[step, game], index, scenery)
                    _put(
                        out,
                        FIGHT,
                        (1.0 * me.fired, 1.0 * me.hit, 1.0 - me.alive, 1.0 * faces, 1.0 * past.faced),
                    )
                    past.faced = faces


@part
def _put(out: np.ndarray, at: int, values: tuple[float, ...]) -> None:
    for index in range(len(values)):
        out[at + index] = values[index]


@part
def _remember(me: Record, past: Record) -> None:
    begun = me.step > 0
    past.rest = (past.rest + 1) * (begun and me.cell == past.cells[0])
    past.steady = (past.steady + 1) * (begun and me.facing == past.facings[0])
    for lag in range(PAST - 1, -1, -1):
        past.cells[lag] = past.cells[lag - 1] if begun and lag else me.cell
        past.facings[lag] = past.facings[lag - 1] if begun and lag else me.facing
    past.alive, past.faced = me.alive, past.faced and begun


@part
def _put_situation(out: np.ndarray, me: Record, scenery: Scenery) -> None:
    place = (1.0 * scenery.on_site[me.cell], 1.0 * scenery.by_wall[me.cell], scenery.exposure[me.cell])
    _put(out, SITUATION, (1.0 * me.side, math.sqrt(me.step), 1.0 * me.planted, *place))
    out[MOTION - DISTRICTS + scenery.district[me.cell]] = 1.0


@part
def _line(start: int, end: int, scenery: Scenery) -> tuple[float, float]:
    """Its length, and its bearing in degrees."""
    dx, dy = (
        scenery.centers[end, 0] - scenery.centers[start, 0],
        scenery.centers[end, 1] - scenery.centers[start, 1],
    )
    return np.float64(math.hypot(dx, dy)), np.float64(math.degrees(math.atan2(dy, dx)))


@part
def _put_motion(out: np.ndarray, me: Record, past: Record, scenery: Scenery) -> None:
    cells, facings = past.cells, past.facings
    (length, course), (earlier, old_course) = (
        _line(cells[2], me.cell, scenery),
        _line(cells[4], cells[2], scenery),
    )
    bend = abs(short_turn(course - old_course)) * (length > 0 and earlier > 0)
    stride, far = _line(cells[1], me.cell, scenery)[0], _line(cells[PAST - 1], me.cell, scenery)[0]
    _put(out, MOTION, (stride, length, earlier, far, bend, math.log1p(past.rest)))
    turn, before = (
        short_turn(SECTOR * (facings[0] - facings[1])),
        short_turn(SECTOR * (facings[1] - facings[2])),
    )
    turns = (
        abs(turn),
        abs(before),
        abs(short_turn(SECTOR * (facings[0] - facings[4]))),
        1.0 * (turn * before < 0),
    )
    off_course = abs(short_turn(SECTOR * me.facing - course)) * (length > 0)
    _put(
        out, GAZE, (*turns, math.log1p(past.steady), off_course, math.sqrt(scenery.depth[me.cell, me.facing]))
    )


@part
def _put_company(out: np.ndarray, players: np.ndarray, index: int, scenery: Scenery) -> bool:
    """Teammates and opponents. Says whether one of the latter is in view."""
    me, mates, opponents, mates_in_sight, in_sight, total = players[index], 0.0, 0.0, 0.0, 0.0, 0.0
    mate, opponent, aim, reach, hidden_aim = 4000.0, 4000.0, 180.0, 0.0, 0.0
    for other in range(len(players)):
        them = players[other]
        if other == index or not them.alive:
            continue
        walk, visible = 1.0 * scenery.distance[me.cell, them.cell], has_bit(scenery.sight[me.cell], them.cell)
        if them.side == me.side:
            mates, mates_in_sight, total, mate = (
                mates + 1,
                mates_in_sight + visible,
                total + walk,
                min(mate, walk),
            )
            continue
        length, bearing = _line(me.cell, them.cell, scenery)
        off, opponents, in_sight = (
            abs(short_turn(SECTOR * me.facing - bearing)),
            opponents + 1,
            in_sight + visible,
        )
        if visible and off <= aim:
            aim, reach = off, length
        if walk < opponent:
            opponent, hidden_aim = walk, off
    _put(
        out,
        COMPANY,
        (mates, math.sqrt(mate), 1.0 * (mate == 0), total / max(mates, 1.0), min(mates_in_sight, 1.0)),
    )
    exposed = min(in_sight, 1.0)
    seen = (exposed, in_sight, exposed * math.sqrt(aim), math.sqrt(reach))
    _put(out, COMPANY + 5, (opponents, math.sqrt(opponent), hidden_aim, *seen))
    return aim <= HALF_VIEW
