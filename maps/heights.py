"""Heights for logs that have none, from the floors that each track could have walked."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

import numpy as np

from .._base.compiled import kernel

if TYPE_CHECKING:
    from ..rounds import Round

NEVER = 1e30  # the length of a walk by way of a layer that has no cell


class Floors(Protocol):
    """The part of a `GameMap` that this module reads."""

    @property
    def cell_size(self) -> float: ...
    @property
    def origin(self) -> np.ndarray: ...
    @property
    def centers(self) -> np.ndarray: ...
    @property
    def column(self) -> np.ndarray: ...
    @property
    def grid(self) -> np.ndarray: ...
    @property
    def distance(self) -> np.ndarray: ...
    def locate(self, points: np.ndarray) -> np.ndarray: ...


def is_flat(played: Round) -> bool:
    """Return whether the log has no heights, or has zeros in their place. Simulated play means its zeros."""
    return played.lacks("z") or (played.source != "simulated" and not played.position[..., 2].any())


def on_floor(game_map: Floors, played: Round) -> Round:
    """Return the round, with the heights of the map's floors if it is flat. Its fingerprint stays the same.

    Where floors stack, each track takes those that make its whole walk shortest.
    """
    if not is_flat(played) or not (played.lacks("z") or game_map.centers[:, 2].any()):
        return played
    floors = _floors_under(game_map, played.position.swapaxes(0, 1))
    cells = np.empty(floors.shape[:2], np.int32)
    _shortest_walks(floors, game_map.distance, np.empty(floors.shape[1:]), cells)
    position, events = played.position.copy(), played.events.copy()
    position[..., 2] = game_map.centers[cells.T, 2]
    frames = played.frames_at(events["time"])
    for role, name in (("actor", "position"), ("target", "target_position")):
        known = events[role] >= 0
        points = events[name][known]
        points[:, 2] = position[frames[known], events[role][known], 2]
        events[name][known, 2] = game_map.centers[game_map.locate(points), 2]
    extra = played.extra | {"missing": sorted({"z", *played.extra.get("missing", ())})}
    return replace(played, position=position, events=events, extra=extra)


def _floors_under(game_map: Floors, points: np.ndarray) -> np.ndarray:
    """Return (..., layers): the cells of the column that is nearest to each point, and then -1."""
    # Out of reach of every floor, `locate` goes by x and y alone.
    aloft = points.copy()
    aloft[..., 2] = game_map.centers[:, 2].max() + 1000.0
    column = game_map.column[game_map.locate(aloft)]
    own = np.floor((points[..., :2] - game_map.origin) / game_map.cell_size)
    own = np.clip(own, 0, np.array(game_map.grid.shape[:2]) - 1).astype(np.intp)
    column = np.where(game_map.grid[own[..., 0], own[..., 1], :1] >= 0, own, column)
    return np.ascontiguousarray(game_map.grid[column[..., 0], column[..., 1]])


@kernel
def _shortest_walks(floors: np.ndarray, distance: np.ndarray, walked: np.ndarray, cells: np.ndarray) -> None:
    """Run Viterbi's algorithm over `floors` (players, frames, layers); `walked` is scratch space."""
    players, frames, layers = floors.shape
    for player in range(players):
        for frame in range(frames):
            for layer in range(layers):
                cell = floors[player, frame, layer]
                least = 0.0 if frame == 0 and cell >= 0 else NEVER
                for before in range(layers if frame and cell >= 0 else 0):
                    step = distance[floors[player, frame - 1, before], cell]
                    least = min(least, walked[frame - 1, before] + step)
                walked[frame, layer] = least
        for frame in range(frames - 1, -1, -1):
            least = NEVER
            for layer in range(layers):
                cell, total = floors[player, frame, layer], walked[frame, layer]
                if frame + 1 < frames:
                    total += distance[cell, cells[player, frame + 1]]
                if total < least:
                    least, cells[player, frame] = total, cell
