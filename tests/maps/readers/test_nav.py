import json
import struct
import sys
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fogstrike._base.errors import InputError
from fogstrike.maps import build_map
from fogstrike.maps.readers.nav import read_nav
from fogstrike.maps.readers.source_nav import parse_source_nav

CORNERS = [{"x": x, "y": y, "z": 0} for x, y in ((0, 0), (99, 0), (0, 99))]


def mesh_of(*changes):
    areas = [{"id": 1, "corners": CORNERS, "neighbors": [], **change} for change in changes]
    return json.dumps({"areas": areas}).encode()


@pytest.mark.parametrize("form", ["json", "awpy", "source", "cs2"])
def test_every_format_gives_the_same_mesh(form, hairpin, tmp_path):
    if form == "cs2":
        pytest.importorskip("awpy")
    level, path = hairpin(), tmp_path / "level.data"
    mesh = read_nav(level.json(path, awpy=True) if form == "awpy" else getattr(level, form)(path))
    assert np.array_equal(mesh.polygons, [corners for corners, _ in level.areas])
    assert mesh.links.tolist() == [[0, 2], [1, 2], [2, 0], [2, 1]]


def test_a_cs2_mesh_without_awpy_names_the_extra(hairpin, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "awpy", None)
    with pytest.raises(InputError, match=r"`demos` extra"):
        read_nav(hairpin().cs2(tmp_path / "level.nav"))


def test_json_saved_on_windows(hairpin, tmp_path):
    path = hairpin().json(tmp_path / "level.json")
    path.write_text(path.read_text().replace(",", ",\r\n"), encoding="utf-16")
    assert len(read_nav(path).polygons) == 3


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (b"", "is empty"),
        (b"\0\1\2\3", "not a nav mesh"),
        (b'{"rounds": []}', "no `areas`"),
        (b'{"areas": [', "cut short"),
        (b'{"areas": ' + b"[" * 100_000, "nested too deeply"),
        (b'{"areas": []}', "has 0 areas"),
        (b'{"areas": [7]}', "area 0 needs"),
        (mesh_of({"corners": CORNERS[:2]}), "2 corners"),
        (mesh_of({"corners": [*CORNERS, {"x": float("nan"), "y": 0, "z": 0}]}), "not numbers"),
        (mesh_of({}, {}), "same id"),
        (struct.pack("<5I", 0xFEEDFACE, 9, 0, 0, 0), "version 9"),
        (struct.pack("<4IBHBI", 0xFEEDFACE, 16, 1, 0, 0, 0, 0, 2**32 - 1), "past the limit"),
        (struct.pack("<5I", 0xFEEDFACE, 35, 1, 1, 99), "awpy"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_meshes_are_named(data, message, tmp_path):
    (tmp_path / "bad.nav").write_bytes(data)
    with pytest.raises(InputError, match=f"bad.nav.*{message}"):
        read_nav(tmp_path / "bad.nav")


def test_a_binary_mesh_cut_anywhere_is_refused(hairpin):
    data = hairpin().source_bytes()
    for length in range(len(data)):
        with pytest.raises(InputError, match="cut short"):
            parse_source_nav(data[:length], "cut", "cut.nav")


def damaged(data, edits):
    data = bytearray(data)
    for at, patch in edits:
        data[at % len(data) : at % len(data) + len(patch)] = patch
    return bytes(data)


EDITS = st.lists(st.tuples(st.integers(0, 9999), st.binary(min_size=1, max_size=4)), min_size=1, max_size=4)


@settings(max_examples=400)
@given(EDITS)
def test_fuzzed_binary_meshes_are_refused_or_sound(hairpin, edits):
    level = hairpin()
    level.ladders.append(((0, 0, 0), (0, 0, 99), 1, 2))
    with suppress(InputError):
        mesh = parse_source_nav(damaged(level.source_bytes(), edits), "fuzzed", "fuzzed.nav")
        assert np.isfinite(mesh.polygons).all() and np.isfinite(mesh.ladders).all()
        assert (mesh.links < len(mesh.polygons)).all()


@pytest.mark.slow
@settings(max_examples=120)
@given(EDITS)
def test_fuzzed_binary_meshes_build_or_are_refused(hairpin, check_map, tmp_path_factory, edits):
    path = tmp_path_factory.getbasetemp() / "fuzzed.nav"
    path.write_bytes(damaged(hairpin().source_bytes(), edits))
    with suppress(InputError):
        check_map(build_map(path))


def test_real_meshes(data_dir):
    plain = read_nav(data_dir / "dust2" / "de_dust2.nav.json")
    awpy = read_nav(data_dir / "formats" / "awpy-nav" / "de_dust2.json")
    assert np.allclose(np.concatenate(plain.polygons), np.concatenate(awpy.polygons))
    assert set(map(tuple, plain.links)) == set(map(tuple, awpy.links))
    mirage = read_nav(data_dir / "formats" / "csgo" / "de_mirage.nav")
    assert {"TSpawn", "BombsiteB"} < set(mirage.places)
    assert len(mirage.ladders) and (mirage.ladders[:, 1, 2] > mirage.ladders[:, 0, 2] + 64).all()
