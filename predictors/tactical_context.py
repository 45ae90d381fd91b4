"""The context of a step: the part of the round that the team knows it is in."""

from __future__ import annotations

import numpy as np

from .._base.compiled import inline, kernel
from ..maps import GameMap
from ..senses import TeamView
from .decoding import spread_cells
from .tactical_settings import Settings

PHASE_STARTS = (0.0, 3.0, 6.0, 9.0, 12.0, 16.0, 21.0, 28.0, 38.0, 50.0, 65.0, 80.0, 95.0)  # seconds
FUSE_STARTS = (0.0, 8.0, 18.0, 30.0)  # seconds since the plant
PHASES, FUSE_PHASES = len(PHASE_STARTS), len(FUSE_STARTS)
FRONTS = 4  # none yet, and three regions
NEAR_SITE = 0.2  # of the longest walk on the map


def fronts(game_map: GameMap) -> np.ndarray:
    """(cells,) the front of each cell, from 1: around each of two sites, and the rest."""
    sites = [game_map.site == site for site in range(2)]
    if not all(site.any() for site in sites):
        return (1 + game_map.distance[spread_cells(game_map.distance, FRONTS - 1)].argmin(axis=0)).astype(
            "u1"
        )
    walk = np.stack([game_map.distance[site].mean(axis=0) for site in sites])
    lead = (walk[0] - walk[1]) / walk[0, sites[1]].mean()
    return np.select([lead < -0.4, lead > 0.4], [1, 2], 3).astype("u1")


def context_kinship(game_map: GameMap, settings: Settings) -> list[np.ndarray]:
    """(contexts, contexts) tables of how much each context borrows from each other, broad to narrow."""
    sites = len(game_map.site_names)
    planted = np.repeat([False, True], [FRONTS * PHASES, sites * FUSE_PHASES])
    where = np.r_[np.arange(FRONTS).repeat(PHASES), FRONTS + np.arange(sites).repeat(FUSE_PHASES)]
    phase = np.r_[np.tile(np.arange(PHASES), FRONTS), np.tile(np.arange(FUSE_PHASES), sites)]
    apart = np.abs(phase - phase[:, None])
    same_place = where == where[:, None]
    same_stage = same_place | (~planted & ~planted[:, None])
    return [same_stage * 0.7**apart, same_stage * 0.25**apart, same_place * 0.7**apart]


@inline
def context_at(time: float, front: int, site: int, fuse: float, contexts: int) -> int:
    """The index of a context. `site` is -1 before a plant."""
    phase = 0
    if site >= 0 and FRONTS * PHASES + site * FUSE_PHASES < contexts:
        for start in FUSE_STARTS[1:]:
            phase += fuse >= start
        return FRONTS * PHASES + site * FUSE_PHASES + phase
    for start in PHASE_STARTS[1:]:
        phase += time >= start
    return front * PHASES + phase


@inline
def read_front(front_of: np.ndarray, view: TeamView, game: int, front: int, mode: int) -> int:
    if view.fresh[game]:
        front = 0
    if mode == 1:
        if view.sightings[game]:
            front = front_of[view.sighting_cell[game, 0]]
    if mode == 2 or mode == 3:
        a = b = n = 0
        for mate in range(view.alive.shape[1]):
            if view.alive[game, mate]:
                n += 1
                a += front_of[view.cell[game, mate]] == 1
                b += front_of[view.cell[game, mate]] == 2
        front = 1 if 2 * a > n else 2 if 2 * b > n else 0
        if front == 0 and mode == 3 and view.opponents_alive[game] + n < 9:
            front = 3
    return front


@kernel
def read_contexts(
    front_of: np.ndarray, view: TeamView, mode: int, contexts: int, front: np.ndarray, context: np.ndarray
) -> None:
    for game in range(len(front)):
        front[game] = read_front(front_of, view, game, front[game], mode)
        context[game] = context_at(
            view.time[game], front[game], view.bomb_site[game], view.bomb_time[game], contexts
        )
