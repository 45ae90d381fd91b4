"""Sight by exact positions, against plain geometry."""

from pathlib import Path

import numpy as np
import pytest

from fogstrike._base.bits import unpack
from fogstrike.maps import draw_map, load_map
from fogstrike.maps.geometry import SKY, blocked, make_geometry

ROWS = ["..........", ".#..+..##.", "....#.....", ".##....#..", "....#..#.."]
WALLS = 64.0 * np.argwhere(np.array([list(row) for row in reversed(ROWS)]).T == "#")
FIRST_VERSION = Path(__file__).parents[1] / "fixtures" / "map-v1.map"


def hits_a_box(a, b, low, high):
    """Whether each segment meets one of the boxes, by clipping it to their slabs."""
    near, far = ((side[:, None] - a) / (b - a) for side in (low, high))
    enter, leave = np.minimum(near, far).max(axis=-1), np.maximum(near, far).min(axis=-1)
    return (np.maximum(enter, 0) < np.minimum(leave, 1)).any(axis=0)


def anywhere(game_map, count, seed):
    rng = np.random.default_rng(seed)
    return game_map.centers[rng.integers(game_map.n_cells, size=count)] + rng.uniform(-31, 31, (count, 3)) * (
        1,
        1,
        0,
    )


def test_a_drawn_maps_walls_are_its_geometry():
    game_map = draw_map("\n".join(ROWS))
    a, b = anywhere(game_map, 20_000, 0), anywhere(game_map, 20_000, 1)
    across = ((b - a)[:, :2] @ [[0, 1], [-1, 0]]) / np.linalg.norm(b - a, axis=1, keepdims=True)
    rays = [
        (eye[:, :2], body[:, :2] + aside * across) for eye, body in ((a, b), (b, a)) for aside in (0, 14, -14)
    ]
    truth = ~np.all([hits_a_box(*ray, WALLS, WALLS + 64) for ray in rays], axis=0)
    ours, table = game_map.can_see(a, b), unpack(game_map.sight, game_map.n_cells)
    assert 0.3 < truth.mean() < 0.7 and np.mean(ours != truth) < 0.002
    assert table[game_map.locate(a), game_map.locate(b)][truth].mean() > 0.998
    assert np.array_equal(ours, game_map.can_see(b, a))


def test_a_ray_through_spans_meets_floors_roofs_and_sills():
    rng = np.random.default_rng(0)
    spans = np.full((2, 12, 12, 2), SKY, np.int16)
    spans[0, ..., 0] = 0
    x, y = np.unique(rng.integers(12, size=(25, 2)), axis=0).T
    bottom = rng.integers(1, 100, len(x))
    spans[0, x, y, 1], spans[1, x, y, 0] = bottom, bottom + 60
    low = np.column_stack([x * 8, y * 8, bottom])
    ends = rng.uniform((1, 1, 0), (95, 95, 160), (2, 5000, 3))
    ends[1, :500, :2] = ends[0, :500, :2] + 1e-9  # straight up or down
    truth = hits_a_box(*ends, low, low + (8, 8, 60))
    ours = blocked(make_geometry(spans, np.array([0, 0, 0, 8], "f4")), ends.swapaxes(0, 1))
    # Within a row of columns a ray counts at all of its heights, so it may stop at an edge that it grazes.
    assert 0.2 < truth.mean() < 0.8 and ours[truth].all() and np.mean(ours[~truth]) < 0.05


def test_a_map_with_no_geometry_keeps_its_table(tmp_path):
    load_map(FIRST_VERSION).save(tmp_path / "again")
    game_map = load_map(tmp_path / "again")
    a, b = anywhere(game_map, 2000, 0) + (0, 0, 40), anywhere(game_map, 2000, 1)
    table = unpack(game_map.sight, game_map.n_cells)
    assert np.array_equal(game_map.can_see(a, b), table[game_map.locate(a), game_map.locate(b)])
    assert game_map.hash == "a5ed348b32650f5b"


@pytest.mark.parametrize(
    ("name", "released"),
    [("default", "264dc8b5007be44e"), ("tiny", "a5ed348b32650f5b"), ("arena", "03578bb484d150ef")],
)
def test_a_bundled_map_takes_the_files_that_a_release_made_on_it(name, released):
    assert load_map(name).has_hash(released)


def test_the_dust2_map_takes_the_files_that_a_release_made_on_it(dust2):
    assert dust2.has_hash("16c9b1d31db8beeb")
