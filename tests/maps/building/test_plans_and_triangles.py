import struct
from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageOps

from fogstrike._base.errors import InputError
from fogstrike.maps import build_map
from fogstrike.maps.geometry import NO_SPANS, blocked, make_geometry
from fogstrike.maps.readers.triangle_files import STL_RECORD, read_triangles


@pytest.fixture
def plan():
    """A hall with a slanted line of one pixel that leaves a gap at the bottom."""
    image = Image.new("L", (200, 150), 255)
    ImageDraw.Draw(image).line((50, 0, 150, 100), fill=0)
    return image


@pytest.mark.parametrize("scale", [3, 10])
def test_a_thin_line_on_a_plan_is_a_wall(scale, plan, check_map, tmp_path):
    plan.save(tmp_path / "plan.png")
    game_map = build_map(plan=tmp_path / "plan.png", plan_scale=scale, plan_origin=(1000, 500))
    check_map(game_map)
    pixels = np.array([(20, -20, 0), (130, -20, 0), (150, -100, 0), (20, -130, 0)])
    left, right, tip, below = pixels * scale + (1000, 500, 0)
    assert game_map.can_see(left, [right, below]).tolist() == [False, True]
    round_the_tip = np.linalg.norm(tip - left) + np.linalg.norm(tip - right)
    assert game_map.walk_distance(left, right) == pytest.approx(round_the_tip, abs=160)


def test_any_kind_of_image_gives_the_same_map(plan, tmp_path):
    on_clear = Image.merge("LA", (Image.new("L", plan.size, 0), ImageOps.invert(plan)))
    deep = Image.fromarray(np.asarray(plan).astype(np.uint16) * 200 + 999)
    images = {"a.png": plan, "b.bmp": plan.convert("1"), "c.gif": plan, "d.png": on_clear, "e.png": deep}
    for name, image in images.items():
        image.save(tmp_path / name)
    assert len({build_map(plan=tmp_path / name, plan_scale=2).hash for name in images}) == 1


def test_a_plan_with_rounds_fits_them_whatever_their_height(plan, walk, tmp_path):
    plan.save(tmp_path / "plan.png")
    played = walk([(50, -400, 300), (550, -400, 300)])
    game_map = build_map(rounds=[played], plan=tmp_path / "plan.png", plan_scale=3)
    assert game_map.on_map(played.position).all()
    with pytest.raises(InputError, match="--plan-origin"):
        build_map(rounds=[played], plan=tmp_path / "plan.png", plan_scale=3, plan_origin=(0, 450))


def test_bad_plans_are_named(plan, tmp_path):
    plan.save(tmp_path / "plan.png")
    Image.new("L", (9, 9)).save(tmp_path / "black.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "plan.png").read_bytes()[:100])
    cases = [
        ("plan", None, "plan-scale"),
        ("plan", 0.01, "too small"),
        ("black", 8, "no floor"),
        ("cut", 8, "cut"),
    ]
    for name, scale, message in cases:
        with pytest.raises(InputError, match=f"{name}.png.*{message}"):
            build_map(plan=tmp_path / f"{name}.png", plan_scale=scale)


@pytest.fixture(scope="module")
def shards():
    generator = np.random.default_rng(0)
    return (generator.uniform(0, 1000, (150, 1, 3)) + generator.normal(0, 80, (150, 3, 3))).astype("<f4")


def encode(triangles, form):
    corners = triangles.reshape(-1, 3)
    if form == "mesh":
        indices = np.arange(len(corners), dtype="<u4")
        return (
            struct.pack("<4s3I", b"AWMH", 1, len(corners), len(triangles))
            + corners.tobytes()
            + indices.tobytes()
        )
    if form == "stl":
        records = np.zeros(len(triangles), STL_RECORD)
        records["corners"] = triangles
        return b"solid".ljust(80) + struct.pack("<I", len(triangles)) + records.tobytes()
    if form == "obj":
        lines = ["v {} {} {}".format(*corner) for corner in corners.tolist()]
        return "\r\n".join(
            ["# é", *lines, *(f"f {at}/1 {at + 1}/1 {at + 2}/1" for at in range(1, len(corners), 3))]
        ).encode()
    return triangles.tobytes()


@pytest.mark.parametrize("form", ["tri", "mesh", "stl", "obj"])
def test_triangle_formats(form, shards, tmp_path):
    path = tmp_path / "walls"
    path.write_bytes(encode(shards, form))
    assert (read_triangles(path) == shards).all()
    path.write_bytes(encode(shards, form)[:-7])
    with pytest.raises(InputError, match="walls"):
        read_triangles(path)


@settings(max_examples=150)
@given(st.sampled_from(["tri", "mesh", "stl", "obj"]), st.integers(0, 999), st.binary(max_size=6))
def test_fuzzed_triangles_are_refused_or_sound(shards, tmp_path_factory, form, at, patch):
    data, path = encode(shards[:2], form), tmp_path_factory.getbasetemp() / "fuzzed"
    path.write_bytes(data[: at % len(data)] + patch + data[at % len(data) + 4 :])
    with suppress(InputError):
        triangles = read_triangles(path)
        assert triangles.shape[1:] == (3, 3) and np.isfinite(triangles).all()


def test_sight_among_triangles_agrees_with_awpy(shards, tmp_path):
    awpy = pytest.importorskip("awpy")
    (tmp_path / "walls.mesh").write_bytes(encode(shards, "mesh"))
    checker = awpy.VisibilityChecker(tmp_path / "walls.mesh")
    eyes = np.random.default_rng(1).uniform(0, 1000, (50, 3))
    expected = np.array([[checker.is_visible(tuple(a), tuple(b)) for b in eyes] for a in eyes])
    assert 0.2 < expected.mean() < 0.8
    segments = np.stack(np.broadcast_arrays(eyes[:, None], eyes), axis=2).reshape(-1, 2, 3)
    assert (blocked(make_geometry(NO_SPANS, np.ones(4, "f4"), shards), segments) != expected.ravel()).all()


@pytest.mark.parametrize(("height", "seen"), [(40, True), (200, False)])
def test_triangles_tell_a_low_wall_from_a_high_one(height, seen, hairpin, tmp_path):
    vertices = [(0, 174, 0), (800, 174, 0), (800, 174, height), (0, 174, height), (0, 0, 0), (0, 350, 0)]
    text = "".join("v {} {} {}\n".format(*vertex) for vertex in vertices) + "f 1 2 3 4\nf -1 -2 2\n"
    (tmp_path / "walls.obj").write_text(text)
    game_map = build_map(hairpin().json(tmp_path / "level.json"), triangles=tmp_path / "walls.obj")
    assert game_map.can_see((60, 75, 0), [(60, 270, 0), (700, 75, 0)]).tolist() == [seen, True]


def build_with_mesh(hairpin, folder, transform=lambda corners: corners, line_end=" "):
    """The hairpin's floor, its outer walls and the wall between its corridors."""
    rim = [(0, 0), (1000, 0), (1000, 348), (0, 348)]
    walls = [*zip(rim, [*rim[1:], rim[0]], strict=True), ((0, 174), (800, 174))]
    quads = [[(*corner, 0) for corner in rim], *([(*a, 0), (*b, 0), (*b, 200), (*a, 200)] for a, b in walls)]
    lines = [f"v {x} {y}{line_end}{z}" for x, y, z in transform(np.reshape(quads, (-1, 3)))]
    lines += [f"f {at} {at + 1}{line_end}{at + 2} {at + 3}" for at in range(1, 4 * len(quads), 4)]
    (folder / "level.obj").write_text("\n".join(lines))
    return build_map(hairpin().json(folder / "level.json"), triangles=folder / "level.obj")


@pytest.mark.parametrize("line_end", [" ", " \\\n", "\\\r\n"])
def test_an_obj_line_may_go_on_after_a_backslash(hairpin, tmp_path, line_end):
    game_map = build_with_mesh(hairpin, tmp_path, line_end=line_end)
    assert game_map.can_see((60, 75, 0), [(60, 270, 0), (700, 75, 0)]).tolist() == [False, True]


@pytest.mark.parametrize(
    ("transform", "message"),
    [
        (lambda corners: corners[:, [0, 2, 1]] * (1, 1, -1), "with y up"),
        (lambda corners: corners * 2.54, "in centimetres"),
        (lambda corners: corners[:, [0, 2, 1]] * 0.0254, "in metres with y up, left-handed"),
        (lambda corners: corners[:, [1, 2, 0]], "axes taken as z, x, y, scaled by 1"),
        (lambda corners: corners * (1, 1, -1), "axes taken as x, y, -z"),
        (lambda corners: corners * 100, "scaled by 0.01"),
        (lambda corners: corners + (0, 0, 500), "above or below"),
        (lambda corners: corners + (9000, 0, 0), "away from the map's floor"),
    ],
)
def test_a_mesh_in_other_axes_or_units_is_refused_with_the_cause(hairpin, tmp_path, transform, message):
    with pytest.raises(InputError, match=f"level.obj.*{message}"):
        build_with_mesh(hairpin, tmp_path, transform)
