import pickle
from contextlib import suppress
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fogstrike._base.archives import load_arrays, save_arrays
from fogstrike._base.errors import InputError
from fogstrike.maps import draw_map, load_map, loading

FIXTURE = Path(__file__).parents[1] / "fixtures" / "map-v1.map"


@pytest.fixture(scope="module")
def tiny():
    return load_map("tiny")


def test_locate_finds_the_nearest_square(tiny):
    points = np.random.default_rng(0).uniform(-600, 1600, (2000, 3)) * (1, 1, 0)
    outside = np.maximum(np.abs(points[:, None, :2] - tiny.centers[:, :2]) - 32, 0)
    gaps = np.linalg.norm(outside, axis=-1)
    assert np.allclose(gaps[np.arange(len(points)), tiny.locate(points)], gaps.min(axis=1), atol=0.01)
    assert (tiny.on_map(points) == (gaps.min(axis=1) == 0)).all()


def test_height_decides_whether_a_point_is_on_the_map(tiny):
    points = tiny.centers[7] + np.array([(0, 0, 60), (0, 0, 500), (0, 0, -500)])
    assert tiny.on_map(points).tolist() == [True, False, False]
    assert tiny.locate(points).tolist() == [7, 7, 7]


def test_queries_keep_the_shape_of_their_input(tiny):
    assert tiny.locate(np.zeros((2, 4, 3))).shape == (2, 4)
    assert tiny.locate([1e30, -1e30, 0]).shape == ()
    assert tiny.can_see(np.empty((0, 3)), np.empty((0, 3))).shape == (0,)
    assert (tiny.walk_distance(tiny.centers[0], tiny.centers) == tiny.distance[0]).all()


@pytest.mark.parametrize("points", [np.zeros((4, 2)), [(0, np.nan, 0)], np.zeros((3, 3)), "here"])
def test_bad_positions_are_refused(tiny, points):
    with pytest.raises(InputError, match="Positions"):
        tiny.can_see(points, np.zeros((4, 3)))


def test_one_match_from_elsewhere_is_named(tiny, walk):
    good = [walk([(100, 350, 0), (900, 350, 0)], number=number) for number in range(9)]
    tiny.check_rounds(good)
    with pytest.raises(InputError, match=r"match away .*do not lie on the map tiny"):
        tiny.check_rounds([*good, walk([(100, 350, 0), (100, 3000, 0)], match="away")])


def test_a_map_survives_storage_and_pickling(tmp_path):
    drawn = draw_map("T.x#A\n..1.C\nx = place Café")
    drawn.save(tmp_path / "drawn.map")
    for copy in (load_map(tmp_path / "drawn.map"), pickle.loads(pickle.dumps(drawn))):
        for field in fields(drawn):
            np.testing.assert_equal(getattr(copy, field.name), getattr(drawn, field.name))


def test_the_hash_follows_geometry_and_not_names(tiny):
    assert replace(tiny, name="other", place_names=tiny.place_names[::-1]).hash == tiny.hash
    assert len({draw_map(text).hash for text in ("...\n.#.", "...\n.+.", "..A\n.#.", "...\n...")}) == 4


def test_version_1_opens(check_map):
    game_map = load_map(FIXTURE)
    check_map(game_map)
    drawn = draw_map((loading.HERE / "bundled" / "tiny.txt").read_text())
    assert drawn.has_hash(game_map.hash) and not game_map.has_hash(drawn.hash)


def test_a_newer_version_is_refused(tmp_path):
    save_arrays(tmp_path / "new.map", "map", 3, *load_arrays(FIXTURE, "map", 1))
    with pytest.raises(InputError, match="version 3"):
        load_map(tmp_path / "new.map")


@pytest.mark.parametrize("name", ["exits", "grid", "zone", "place", "sight", "centers", "spawns"])
@pytest.mark.parametrize("damage", [lambda array: array[:-1], lambda array: array.astype(float), None])
def test_tables_that_do_not_fit_are_refused(name, damage, tmp_path):
    header, arrays = load_arrays(FIXTURE, "map", 1)
    arrays[name] = damage(arrays[name][:-1]) if damage else None
    save_arrays(tmp_path / "bad.map", "map", 1, header, {k: v for k, v in arrays.items() if v is not None})
    with pytest.raises(InputError, match="damaged"):
        load_map(tmp_path / "bad.map")


@given(st.integers(0, 10**6), st.integers(1, 255))
def test_a_changed_byte_is_refused_or_harmless(tmp_path_factory, at, flip):
    data = bytearray(FIXTURE.read_bytes())
    data[at % len(data)] ^= flip
    path = tmp_path_factory.getbasetemp() / "flipped.map"
    path.write_bytes(data)
    with suppress(InputError):
        assert (load_map(path).distance == load_map(FIXTURE).distance).all()


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (None, "no such map"),
        (b"", "is empty"),
        (b"PK\3\4 and no more", "cut short"),
        (b'{"areas": []}', "map build"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "map build"),
    ],
)
def test_files_that_are_not_maps(data, message, tmp_path):
    if data is not None:
        (tmp_path / "file").write_bytes(data)
    with pytest.raises(InputError, match=message):
        load_map(tmp_path / "file")


def test_a_damaged_or_unwritable_cache_only_costs_time(tiny, tmp_path, monkeypatch):
    load = loading._bundled_map.__wrapped__
    monkeypatch.setenv("FOGSTRIKE_CACHE", str(tmp_path))
    load("tiny")
    (cached,) = tmp_path.glob("maps/*")
    cached.write_bytes(b"PK")
    assert load("tiny").hash == load_map(cached).hash == tiny.hash
    monkeypatch.setenv("FOGSTRIKE_CACHE", str(cached))
    assert load("tiny").hash == tiny.hash
