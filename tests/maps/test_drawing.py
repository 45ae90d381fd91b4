from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fogstrike._base.errors import InputError
from fogstrike.maps import draw_map, load_map

ROOMS = """\
##########
#TT..#..A#
#.m..#.+.#
#......é.#
#B.h#..CC#
##########
m = place Café Nord
é = place Yard, marker lever
cell size = 48.5
"""
GRID, LEGEND = ROOMS.splitlines()[:6], ROOMS.splitlines()[6:]
RUNNING = 230  # units/s


def as_sheet(separator):
    return "\n".join([separator.join(row) for row in GRID] + [f'"{line}"{separator * 9}' for line in LEGEND])


def test_a_diagonal_wall_stops_feet_and_sight():
    game_map = draw_map(".....\n.#...\n..#..\n.....")
    a, b = (96, 96, 0), (160, 160, 0)
    assert not game_map.can_see(a, b)
    assert game_map.walk_distance(a, b) == 6 * 64


def test_walks_in_the_open_are_nearly_straight():
    game_map = draw_map("\n".join(["." * 20] * 20))
    straight = np.linalg.norm(game_map.centers[:, None] - game_map.centers, axis=-1)
    ratio = game_map.distance[straight > 0] / straight[straight > 0]
    assert ratio.min() > 0.999 and ratio.max() < 1.03


def test_symbols_and_legend(check_map):
    game_map = draw_map(ROOMS)
    check_map(game_map)
    assert game_map.cell_size == 48.5
    assert game_map.place_names == ("Café Nord", "Yard")
    assert game_map.site_names == ("A", "B")
    assert game_map.column[game_map.site == 0].tolist() == [[8, 4]]
    assert {name: game_map.column[cells].tolist() for name, cells in game_map.markers.items()} == {
        "h": [[3, 1]],
        "lever": [[7, 2]],
    }
    assert game_map.place[game_map.locate(game_map.spawns[:, :3])].tolist() == game_map.spawn_side.tolist()


def test_naming_a_site_keeps_it_a_site():
    game_map = draw_map("A.c.T\nA = place Tower\nc = place Cellar")
    assert game_map.site_names == ("A",)
    assert set(game_map.spawn_side) == {0}


def test_blanks_inside_a_room_are_floor():
    blanks = draw_map("  #######\n###T    #\n# #  #  #\n###    C#\n  #######")
    assert blanks.hash == draw_map("#########\n###T....#\n###..#..#\n###....C#\n#########").hash


@pytest.mark.parametrize(
    "data",
    [
        ROOMS.encode("utf-8-sig"),
        ROOMS.encode("utf-16"),
        ROOMS.encode("cp1252"),
        ROOMS.replace("\n", "\r\n").encode(),
        ROOMS.replace("\n", "  \n\n").encode(),
        ROOMS.replace("é", "e\u0301").encode(),
        ROOMS.replace("48.5", "48,5").encode(),
        ROOMS.lower().encode(),
        ROOMS.upper().encode(),
        ("My first map\nDrawn: last week\n\n" + ROOMS).encode(),
        ("# My first map\n" + ROOMS + "// the end").encode(),
        "\n".join(LEGEND + GRID).encode(),
        "\n".join("\t" + line for line in GRID + LEGEND).encode(),
        "\n".join("    " + line for line in GRID + LEGEND).encode(),
        "\n".join([" ".join(row) for row in GRID] + LEGEND).encode(),
        *(as_sheet(separator).encode() for separator in ",;\t"),
    ],
    ids=range(18),
)
def test_a_file_as_people_save_it_gives_the_same_map(data, tmp_path):
    path = tmp_path / "ma carte à moi.txt"
    path.write_bytes(data)
    clean, messy = draw_map(ROOMS), load_map(path)
    assert messy.hash == clean.hash
    assert (messy.spawns == clean.spawns).all() and (messy.place == clean.place).all()
    assert [name.lower() for name in messy.place_names] == ["café nord", "yard"]


@pytest.mark.parametrize("spelling", ["T", "terrorist", "2"])
def test_spellings_of_a_side(spelling):
    assert set(draw_map(f"x...\nx = spawn {spelling}").spawn_side) == {0}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no drawing"),
        ("###\n###", "no floor"),
        ("####\n#.?#", "line 2: unknown symbol '?'"),
        ("#....#\n#.\t..#", "line 2: a tab"),
        ("######\n#...#T", "line 2: 'T' is walled off"),
        ("x..\nx = plaice Mid", "line 2: cannot read"),
        ("x..\nx = wall\nx = floor", "line 3: 'x' is defined twice"),
        ("x..\nx = wall, site A", "line 2: nobody can stand"),
        ("...\ncellsize = big", "line 2: the cell size must be a number"),
        ("...\ncell size = nan", "line 2: the cell size must be from"),
        ("...\ncolour = red", "line 2: 'colour' is neither"),
        ("....\nthe long way round\n....", "line 2: this reads as words"),
        ("xyz.\n..yz\nx...", "line 1: 'xyz.' may be a title"),
        ("\n".join(["." * 200] * 200), "40,000 cells, past the limit"),
        ("." * 1100, "a walk across the map"),
    ],
    ids=lambda value: value[:20],
)
def test_mistakes_are_named(text, message):
    with pytest.raises(InputError) as caught:
        draw_map(text)
    assert message in str(caught.value)


def test_floor_that_is_walled_off_is_left_out_with_a_note():
    game_map = draw_map("....#.\n....#.")
    assert game_map.n_cells == 8
    assert "2 floor cells" in game_map.notes[0]


@settings(max_examples=80)
@given(st.lists(st.text("....####  +TCAx", min_size=1, max_size=8), min_size=1, max_size=6))
def test_any_grid_is_refused_or_sound(check_map, rows):
    with suppress(InputError):
        check_map(draw_map("\n".join(rows)))


@settings(max_examples=150)
@given(st.lists(st.sampled_from([*'#. \n\n\t,;=:"/Txß²\0', "place ", "site ", "wall", "spawn", "name"])))
def test_any_text_is_refused_or_sound(check_map, pieces):
    with suppress(InputError):
        check_map(draw_map("".join(pieces)))


@pytest.mark.parametrize("name", ["default", "tiny", "arena"])
def test_bundled_maps_hide_the_sides_from_each_other(name, check_map):
    game_map = load_map(name)
    check_map(game_map)
    t, ct = (game_map.spawns[game_map.spawn_side == side, :3] for side in (0, 1))
    assert not game_map.can_see(t[:, None], ct).any()
    assert not game_map.notes


def test_the_default_map_has_the_proportions_of_a_real_one():
    game_map = load_map("default")
    assert 2000 <= game_map.n_cells <= 2500
    assert 0.10 <= game_map.can_see(game_map.centers[::7, None], game_map.centers).mean() <= 0.14
    for side, (least, most) in enumerate([(15, 20), (6, 10)]):
        spawns = game_map.locate(game_map.spawns[game_map.spawn_side == side, :3])
        for site in (0, 1):
            assert least <= game_map.distance[spawns][:, game_map.site == site].mean() / RUNNING <= most


def test_cells_with_near_numbers_are_near():
    blocks = draw_map("\n".join(["." * 16] * 16)).column.reshape(4, 64, 2)
    assert (np.ptp(blocks, axis=1) == 7).all()
