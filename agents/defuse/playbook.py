"""Routes to each site and posts that watch them, worked out from a map's geometry alone."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ..._base.bits import unpack
from ..._base.compiled import kernel
from ...games.defuse.bomb import CT, T
from ...games.engine.map_tables import MapTables
from ...maps import GameMap
from ...maps.ground import Ground, next_hop

APPROACHES, POSTS = 3, 5  # at most: for each side and site, and for each approach
LONGEST_DETOUR = 1.8
# Shares of the walk from the attackers' spawn to the site, so that they suit any size of map.
APPROACHES_APART, SITE_AREA, STAGING = 0.14, 0.2, 0.26
POST_AREA = {T: 0.35, CT: SITE_AREA}  # by the side that comes: a site is held from farther out than a bomb
GOOD_RANGE = 600.0


class Playbook(NamedTuple):
    """The first three axes are the side that comes along an approach, the site, and the approach."""

    approaches: np.ndarray  # (2, sites) how many there are
    path: np.ndarray  # (2, sites, APPROACHES, longest) cells, the last one repeated
    length: np.ndarray  # (2, sites, APPROACHES)
    staging: np.ndarray  # (2, sites, APPROACHES) the place on the path at which to gather unseen
    posts: np.ndarray  # (2, sites, APPROACHES, POSTS, 2) a cell from which to meet that side; one to watch
    outposts: np.ndarray  # likewise, but far forward, where both sides can first meet
    gaze: np.ndarray  # (2, sites, cells) the cell to look at while closing in on a site, or -1
    scale: float  # the mean walk from the attackers' spawn to a site


_PLAYBOOKS: dict[tuple[str, bytes], Playbook] = {}


def playbook(game_map: GameMap, tables: MapTables) -> Playbook:
    key = game_map.hash, game_map.spawns.tobytes()
    if key not in _PLAYBOOKS:
        _PLAYBOOKS[key] = _Planner(game_map, tables).plan()
    return _PLAYBOOKS[key]


class _Planner:
    def __init__(self, game_map: GameMap, tables: MapTables) -> None:
        self.map, self.ground, self.sites, self.homes = game_map, tables.ground, tables.sites, tables.spawns
        self.scale = max(float(game_map.travel[self.sites, self.homes[T]].mean()), game_map.cell_size)

    def plan(self) -> Playbook:
        paths = [[self._approaches(side, site) for site in self.sites] for side in (T, CT)]
        longest = max(len(path) for side in paths for site in side for path in site)
        shape = (2, len(self.sites), APPROACHES)
        book = Playbook(
            approaches=np.array([[len(site) for site in side] for side in paths]),
            path=np.zeros((*shape, longest), np.int64),
            length=np.zeros(shape, np.int64),
            staging=np.zeros(shape, np.int64),
            posts=np.zeros((*shape, POSTS, 2), np.int64),
            outposts=np.zeros((*shape, POSTS, 2), np.int64),
            gaze=np.zeros((2, len(self.sites), self.map.n_cells), np.int64),
            scale=self.scale,
        )
        for side, site, approach in np.ndindex(shape):
            path, at = paths[side][site][approach % len(paths[side][site])], (side, site, approach)
            book.path[at], book.length[at] = np.pad(path, (0, longest - len(path)), "edge"), len(path)
            area = self.map.distance[self.sites[site]] <= POST_AREA[side] * self.scale
            book.posts[at] = self._posts(path, area)
            book.outposts[at] = self._outposts(path, side)
            book.staging[at] = self._staging(path, book.posts[at][:, 0])
        for side, site in np.ndindex(shape[:2]):
            book.gaze[side, site] = self._gaze(self.sites[site], book.posts[side, site, ..., 0].ravel())
        return book

    def _sees(self, cells: np.ndarray, others: np.ndarray) -> np.ndarray:
        """(cells, others) whether players who stand in them are in line."""
        stands = self.map.footing.stands
        return self.map.can_see(stands[cells, None], stands[others])

    def _gaze(self, site: int, posts: np.ndarray) -> np.ndarray:
        """Of the places where opponents wait, those about to come into view; and of them, the middle one."""
        hops, spots = self.ground.hops["cell"], np.append(posts, [site] * 3)
        onward = hops[np.arange(len(hops)), self.map.travel[site, hops].argmin(axis=1)]
        shows = self._sees(onward[onward], spots)
        offset = self.map.centers[spots, :2] - self.map.centers[:, None, :2]
        length = np.linalg.norm(offset, axis=-1, keepdims=True) + self.map.cell_size
        way = offset / length * shows[..., None]
        agreement = (way * way.sum(axis=1, keepdims=True)).sum(axis=-1)
        near = self.map.travel[site] < 2 * SITE_AREA * self.scale
        return np.where(near & (agreement.max(axis=1) > 0.5), spots[agreement.argmax(axis=1)], -1)

    def _path(self, start: int, goal: int) -> np.ndarray:
        cells = np.empty(self.map.n_cells, np.int64)
        return cells[: _trace(self.ground, int(start), int(goal), cells)].copy()

    def _approaches(self, side: int, site: int) -> list[np.ndarray]:
        """The shortest way, and then the shortest ones that are unlike those before and never turn back."""
        travel, distance, home = self.map.travel, self.map.distance, self.homes[side]
        approaches = [self._path(home, site)]
        vias = self.map.zone_centers
        lengths = travel[vias, home].astype(float) + travel[site, vias]
        allowed = LONGEST_DETOUR * travel[site, home] if side == T else travel[site, home] + self.scale
        avoided = [self.homes[1 - side], *(other for other in self.sites if other != site)]
        for via in vias[np.argsort(lengths, kind="stable")][: np.count_nonzero(lengths <= allowed)]:
            there, on = self._path(home, via), self._path(via, site)
            before, after = there[max(len(there) - 9, 0)], on[min(8, len(on) - 1)]
            path = np.concatenate([there, on[1:]])
            turns_back = distance[before, after] < 0.7 * (float(distance[before, via]) + distance[via, after])
            trespasses = distance[np.ix_(avoided, path)].min() < 0.1 * self.scale
            apart = min(distance[np.ix_(path[len(path) // 2 :], one)].min(axis=1).max() for one in approaches)
            if not (turns_back or trespasses) and apart > APPROACHES_APART * self.scale:
                approaches.append(path)
            if len(approaches) == APPROACHES:
                break
        return approaches

    def _posts(self, path: np.ndarray, area: np.ndarray) -> np.ndarray:
        """Cells of `area` from which the path first shows at a good range."""
        cells = np.flatnonzero(area)
        sees = self._sees(cells, path)
        if not sees.any():
            return np.tile([path[-1], path[max(len(path) - 6, 0)]], (POSTS, 1))
        cells, sees = cells[sees.any(axis=1)], sees[sees.any(axis=1)]
        # A glimpse through a distant gap is not the angle to hold.
        lasting = sees & np.roll(sees, -1, axis=1) & np.roll(sees, -2, axis=1)
        watched = path[np.where(lasting.any(axis=1), lasting.argmax(axis=1), sees.argmax(axis=1))]
        reach = np.linalg.norm(self.map.centers[watched] - self.map.centers[cells], axis=1) + 1.0
        cost = np.abs(np.log(reach / min(GOOD_RANGE, self.scale / 3)))
        chosen = []
        for _ in range(POSTS):
            chosen.append(cost.argmin())
            cost += self.map.distance[cells[chosen[-1]], cells] < 2.5 * self.map.cell_size
        return np.stack([cells[chosen], watched[chosen]], axis=1)

    def _outposts(self, path: np.ndarray, side: int) -> np.ndarray:
        lead = self.map.travel[:, self.homes[side]].astype(float) - self.map.travel[:, self.homes[1 - side]]
        safe = lead > 0.15 * self.scale
        front = path[safe[path].argmax()] if safe[path].any() else path[-1]
        return self._posts(path, safe & (self.map.distance[front] <= SITE_AREA * self.scale))

    def _staging(self, path: np.ndarray, posts: np.ndarray) -> int:
        hidden = ~unpack(self.map.sight[[*posts, path[-1]]], self.map.n_cells)[:, path].any(axis=0)
        far = self.map.travel[path[-1], path] >= STAGING * self.scale
        return int(np.flatnonzero(hidden & far).max(initial=0))


@kernel
def _trace(ground: Ground, cell: int, goal: int, cells: np.ndarray) -> int:
    cells[0], length = cell, 1
    while cells[length - 1] != goal and length < len(cells):
        cells[length] = next_hop(ground, cells[length - 1], goal)[0]
        length += 1
    return length
