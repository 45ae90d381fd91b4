import json
import struct

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from fogstrike._base.bits import unpack
from fogstrike.maps.footing import onto_floor
from fogstrike.rounds import Player, Round
from fogstrike.rounds.types import EVENT_DTYPE


class Level:
    """A small level of rectangular areas, which can be written as each kind of nav mesh."""

    def __init__(self):
        self.areas, self.links, self.ladders = [], [], []

    def area(self, x0, y0, x1, y1, z=0.0, place="", joins=()):
        self.areas.append(([(x0, y0, z), (x1, y0, z), (x1, y1, z), (x0, y1, z)], place))
        self.links.append(list(joins))
        for other in joins:
            self.links[other - 1].append(len(self.areas))
        return len(self.areas)

    def listed(self):
        for number, ((corners, place), links) in enumerate(zip(self.areas, self.links, strict=True), 1):
            yield number, corners, place, links

    def json(self, path, awpy=False):
        areas = [
            {
                "area_id" if awpy else "id": number,
                "corners": [dict(zip("xyz", corner, strict=True)) for corner in corners],
                "connections" if awpy else "neighbors": links,
            }
            for number, corners, _, links in self.listed()
        ]
        path.write_text(json.dumps({"areas": {area["area_id"]: area for area in areas} if awpy else areas}))
        return path

    def source_bytes(self):
        places = sorted({place for _, place in self.areas} - {""})
        data = struct.pack("<IIIIBH", 0xFEEDFACE, 16, 1, 0, 1, len(places))
        data += b"".join(struct.pack("<H", len(place) + 1) + place.encode() + b"\0" for place in places)
        data += struct.pack("<BI", 1, len(self.areas))
        for number, corners, place, links in self.listed():
            data += struct.pack("<II8f", number, 0, *corners[0], *corners[2], corners[1][2], corners[3][2])
            data += struct.pack(f"<I{len(links)}I3I", len(links), *links, 0, 0, 0)
            data += b"\1" + bytes(17) + struct.pack("<I", 1) + bytes(10) + b"\2" + bytes(10)
            data += struct.pack("<HII", ["", *places].index(place), 0, 0) + bytes(24)
            data += struct.pack("<I", 1) + bytes(5 + 4) + b"\1" + bytes(14)
        data += struct.pack("<I", len(self.ladders))
        for bottom, top, below, above in self.ladders:
            data += struct.pack("<If6ffI5I", 1, 20, *top, *bottom, 0, 0, above, 0, 0, 0, below)
        return data

    def source(self, path):
        path.write_bytes(self.source_bytes())
        return path

    def cs2(self, path):
        corners = [corner for polygon, _ in self.areas for corner in polygon]
        data = struct.pack("<5I", 0xFEEDFACE, 35, 1, 1, len(corners)) + np.array(corners, "<f4").tobytes()
        data += struct.pack("<I", len(self.areas))
        data += b"".join(struct.pack("<B5I", 4, *range(at, at + 4), 0) for at in range(0, len(corners), 4))
        data += struct.pack("<3I", 0, 0, len(self.areas))
        for number, _, _, links in self.listed():
            data += struct.pack("<IqBIII", number, 0, 0, number - 1, 0, len(links))
            data += b"".join(struct.pack("<II", other, 0) for other in links) + bytes(12 + 5 + 8)
        path.write_bytes(data)
        return path


@pytest.fixture(scope="session")
def new_level():
    return Level


@pytest.fixture(scope="session")
def hairpin():
    """Makes two corridors along x that join at the east end, with a wall of some thickness between."""

    def make(gap=48, shift=0):
        level = Level()
        south = level.area(0, shift, 800, shift + 150, place="TSpawn")
        north = level.area(0, shift + 150 + gap, 800, shift + 300 + gap, place="CTSpawn")
        level.area(800, shift, 1000, shift + 300 + gap, place="BombsiteA", joins=(south, north))
        return level

    return make


@pytest.fixture(scope="session")
def walk():
    """Makes a round in which each player follows a route of corners, and then stands still."""

    def make(*routes, rate=8, speed=200, events=(), **fields):
        lengths = [np.r_[0, np.linalg.norm(np.diff(route, axis=0), axis=1).cumsum()] for route in routes]
        time = np.arange(int(max(length[-1] for length in lengths) / speed * rate) + 4) / rate
        position = [
            [np.interp(time * speed, length, axis) for axis in np.transpose(route)]
            for route, length in zip(routes, lengths, strict=True)
        ]
        table = np.zeros(len(events), EVENT_DTYPE)
        table["label"], table["target"] = -1, 1
        for index, event in enumerate(events):
            for key, value in event.items():
                table[key][index] = value
        players = [Player(f"p{index}", side=index % 2) for index in range(len(routes))]
        return Round(
            players=players, time=time, position=np.transpose(position, (2, 0, 1)), events=table, **fields
        )

    return make


@pytest.fixture(scope="session")
def check_map():
    """Asserts all that the rest of the library relies on in a map."""

    def check(game_map):
        count, (start, end) = game_map.n_cells, game_map.moves.T
        cells = np.arange(count)
        assert np.allclose(
            game_map.centers[:, :2], game_map.origin + (game_map.column + 0.5) * game_map.cell_size
        )
        assert sorted(game_map.grid[game_map.grid >= 0]) == list(cells)
        assert (game_map.locate(game_map.centers) == cells).all()
        corners = onto_floor(game_map.footing, game_map.centers + (99, -99, 0), cells)
        assert (game_map.locate([game_map.footing.stands, corners]) == cells).all()
        graph = csr_array((np.ones(len(start)), (start, end)), shape=(count, count))
        assert connected_components(graph, connection="strong")[0] == 1
        step = game_map.column[end] - game_map.column[start]
        assert (np.abs(step) <= 1).all()
        assert (game_map.exits[start, :, (step + 1) @ (3, 1)] == end[:, None]).any(axis=1).all()
        seen = unpack(game_map.sight, count)
        assert (seen == seen.T).all() and seen.diagonal().all()
        assert (game_map.distance == game_map.distance.T).all()
        assert (game_map.travel >= game_map.distance).all()
        for goal in cells[:: count // 5 + 1]:  # a bot that always takes the best exit arrives
            best = np.full(count, np.inf)
            np.minimum.at(best, start, game_map.travel[goal, end])
            assert ((best < game_map.travel[goal]) | (cells == goal)).all()
        assert set(game_map.place) == set(range(len(game_map.place_names)))
        assert (game_map.zone[game_map.zone_centers] == np.arange(min(count, 64))).all()
        assert game_map.district.max() < 16
        assert game_map.on_map(game_map.spawns[:, :3]).all()
        for side in {0, 1} & set(game_map.spawn_side):
            assert len(np.unique(game_map.spawns[game_map.spawn_side == side, :3], axis=0)) >= 5

    return check
