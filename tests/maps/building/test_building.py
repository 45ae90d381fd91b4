import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from fogstrike._base.errors import InputError
from fogstrike.envs import simulate
from fogstrike.maps import build_map, load_map
from fogstrike.maps.building.fit import measure_fit, sight_density
from fogstrike.maps.readers.nav import read_nav
from fogstrike.rounds.types import THROUGH_WALL, Event, Weapon

SOUTH, NORTH = (60, 75, 0), (60, 270, 0)
ROUND_THE_WALL = [SOUTH, (900, 75, 0), (900, 270, 0), NORTH]


def travel(game_map, start, goal):
    return game_map.travel[game_map.locate(goal), game_map.locate(start)]


@pytest.mark.parametrize("gap", [2, 20, 36, 48])
def test_feet_never_pass_a_wall_thinner_than_a_cell(gap, hairpin, check_map, tmp_path):
    game_map = build_map(hairpin(gap, shift=gap).json(tmp_path / "level.json"))
    check_map(game_map)
    assert 1480 < game_map.walk_distance((60, 75 + gap, 0), (60, 225 + 2 * gap, 0)) < 1750


def test_a_mesh_alone_gives_sight_and_landmarks(hairpin, tmp_path):
    game_map = build_map(hairpin().source(tmp_path / "level.nav"))
    assert game_map.can_see(SOUTH, [(700, 75, 0), NORTH, (400, 270, 0)]).tolist() == [True, False, False]
    assert game_map.place_names == ("BombsiteA", "CTSpawn", "TSpawn")
    assert game_map.site[game_map.locate([(900, 170, 0), SOUTH])].tolist() == [0, -1]
    assert ((game_map.spawns[:, 1] > 175) == game_map.spawn_side).all()


def test_missing_landmarks_are_named_and_can_be_given(hairpin, check_map, tmp_path):
    nav = hairpin().json(tmp_path / "level.json")
    assert {"No spawns", "No bomb s"} < {note[:9] for note in build_map(nav).notes}
    game_map = build_map(nav, spawns={"T": SOUTH[:2], "ct": NORTH}, sites={"a": (900, 170)})
    check_map(game_map)
    assert game_map.site_names == ("A",) and set(game_map.spawn_side) == {0, 1}
    assert not any(note.startswith("No ") for note in game_map.notes)
    with pytest.raises(InputError, match="on no floor"):
        build_map(nav, sites={"A": (5000, 0)})


def test_stacked_floors_join_by_a_ladder_only(new_level, check_map, tmp_path):
    level = new_level()
    lower, upper = level.area(0, 0, 640, 200), level.area(0, 0, 600, 200, z=300)
    level.ladders.append(((620, 100, 0), (620, 100, 300), lower, upper))
    game_map = build_map(level.source(tmp_path / "level.nav"))
    check_map(game_map)
    below, above = (40, 100, 0), (40, 100, 300)
    assert game_map.centers[game_map.locate([below, above, (40, 100, 50)]), 2].tolist() == [0, 300, 0]
    assert not game_map.can_see(below, above)
    assert travel(game_map, below, above) == pytest.approx(580 + 300 + 580, abs=150)


@pytest.mark.parametrize("seen_in", ["mesh", "rounds"])
def test_a_drop_is_one_way(seen_in, new_level, walk, check_map, tmp_path):
    level = new_level()
    yard, ledge = level.area(0, 0, 1000, 200), level.area(0, 232, 400, 400, z=200)
    ramp = level.area(400, 232, 900, 400, joins=[ledge])
    level.areas[ramp - 1] = ([(400, 232, 200), (900, 232, 0), (900, 400, 0), (400, 400, 200)], "")
    level.area(900, 200, 1000, 400, joins=[ramp, yard])
    top, bottom = (30, 300, 200), (30, 100, 0)
    rounds = [walk([top, (30, 205, 200), (30, 170, 0), bottom])] if seen_in == "rounds" else None
    level.links[ledge - 1] += [yard] * (rounds is None)
    game_map = build_map(level.json(tmp_path / "level.json"), rounds)
    check_map(game_map)
    assert travel(game_map, top, bottom) < 800 < 1600 < travel(game_map, bottom, top)
    assert game_map.walk_distance(bottom, top) == travel(game_map, top, bottom)


def test_a_door_that_players_use_opens_but_a_glitch_does_not(hairpin, walk, tmp_path):
    nav = hairpin().json(tmp_path / "level.json")
    assert build_map(nav, [walk([SOUTH, NORTH])]).walk_distance(SOUTH, NORTH) < 300
    glitched = walk(ROUND_THE_WALL)
    glitched.position[2, 0, 1] = 215
    glitched.position[3, 0, 1] = 140
    assert build_map(nav, [glitched]).walk_distance(SOUTH, NORTH) > 1400


def test_a_perch_that_nobody_left_is_kept(hairpin, walk, tmp_path):
    played = walk([(700, 75, 0), SOUTH, (-10, 75, 0), (-30, 75, 150), (-200, 75, 150)])
    game_map = build_map(hairpin().json(tmp_path / "level.json"), [walk(ROUND_THE_WALL)] * 4 + [played])
    assert game_map.on_map(played.position).all()


@pytest.mark.parametrize(
    ("change", "opens"), [({}, True), ({"flags": THROUGH_WALL}, False), ({"weapon": Weapon.MELEE}, False)]
)
def test_gun_kills_lower_the_obstacle_that_they_crossed(change, opens, hairpin, walk, tmp_path):
    kill = {"kind": Event.KILL, "weapon": Weapon.RIFLE, "position": SOUTH, "target_position": NORTH, **change}
    game_map = build_map(
        hairpin().json(tmp_path / "level.json"), [walk(ROUND_THE_WALL, [NORTH] * 2, events=[kill])]
    )
    assert game_map.can_see(SOUTH, NORTH) == opens
    assert not game_map.can_see((500, 75, 0), (500, 270, 0))


@pytest.mark.parametrize("rate", [64, 8, 1])
def test_rounds_alone_make_a_map(rate, walk, check_map):
    plant = {"kind": Event.PLANT, "position": (900, 170, 0), "label": 0}
    spectator = [(20_000, 9000, -9000)] * 2
    rounds = [
        walk(
            ROUND_THE_WALL,
            ROUND_THE_WALL[::-1],
            spectator,
            rate=rate,
            speed=speed,
            events=[plant],
            labels=("B",),
        )
        for speed in range(100, 250, 10)
    ]
    game_map = build_map(rounds=rounds)
    check_map(game_map)
    assert 1650 < game_map.walk_distance(SOUTH, NORTH) < 1950
    assert game_map.can_see(SOUTH, [(800, 75, 0), NORTH]).tolist() == [True, False]
    assert game_map.site_names == ("B",) and game_map.site[game_map.locate((900, 170, 0))] == 0
    assert game_map.spawns[game_map.spawn_side == 1][0, :3].tolist() == list(NORTH)
    assert max(game_map.grid.shape) < 20


def test_places_and_fit_come_from_rounds(hairpin, walk, tmp_path):
    played = walk(ROUND_THE_WALL, labels=("Low road", "High road"))
    played = replace(played, place=played.position[..., 1] > 170)
    game_map = build_map(hairpin().json(tmp_path / "level.json"), [played])
    places = game_map.place[game_map.locate([(300, 10, 0), (300, 340, 0)])]
    assert [game_map.place_names[place] for place in places] == ["Low road", "High road"]
    assert measure_fit(game_map, [played])["walkable"] == 1
    assert measure_fit(game_map, [walk([SOUTH, NORTH])])["walkable"] < 0.8
    assert measure_fit(game_map, [walk([SOUTH, (60, -900, 0)])])["on_map"] < 0.2


def test_a_log_without_heights_is_put_on_the_floor(new_level, walk, tmp_path):
    level = new_level()
    level.area(0, 0, 640, 200, z=500)
    played = walk([(50, 50, 0), (600, 50, 0)], extra={"missing": ["z"]})
    game_map = build_map(level.json(tmp_path / "level.json"), [played])
    assert np.allclose(game_map.centers[:, 2], 500)
    game_map.check_rounds([played])
    assert measure_fit(game_map, [played])["on_map"] == 1


def test_rounds_that_cannot_make_this_map_are_refused(hairpin, walk, tmp_path):
    nav = hairpin().json(tmp_path / "level.json")
    with pytest.raises(InputError, match="do not lie on this map"):
        build_map(nav, [walk([(0, 0, 0), (0, 4000, 0)])])
    with pytest.raises(InputError, match="several maps"):
        build_map(nav, [walk(ROUND_THE_WALL, map_name=name) for name in "ab"])
    with pytest.raises(InputError, match="no floor"):
        build_map(rounds=[replace(played := walk(ROUND_THE_WALL), alive=~played.alive)])
    with pytest.raises(InputError, match="needs a nav mesh"):
        build_map()


@pytest.mark.parametrize("cell_size", [24, 200])
def test_other_cell_sizes(cell_size, hairpin, walk, check_map, tmp_path):
    game_map = build_map(hairpin().json(tmp_path / "level.json"), [walk(ROUND_THE_WALL)], cell_size=cell_size)
    check_map(game_map)
    assert game_map.walk_distance(SOUTH, NORTH) == pytest.approx(1560, abs=2 * cell_size + 30)


CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_DATA, (1 << 30, 1 << 30))
from fogstrike._base.errors import InputError
from fogstrike.maps import build_map
for path in sys.argv[1:]:
    try:
        build_map(plan=path, plan_scale=1) if path.endswith("png") else build_map(path)
    except InputError as error:
        print(error)
"""


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_absurd_input_is_refused_within_a_gigabyte(new_level, tmp_path, monkeypatch):
    from PIL import Image

    levels = {name: new_level() for name in ("vast", "wide", "heap", "tower")}
    levels["vast"].area(-9e5, -9e5, 9e5, 9e5)
    levels["wide"].area(0, 0, 8000, 8000)
    for _ in range(3000):
        levels["heap"].area(0, 0, 64, 64)
    levels["tower"].area(0, 0, 1000, 1000)
    levels["tower"].area(0, 0, 10, 10, z=9e5)
    Image.new("1", (12_000, 12_000), 1).save(tmp_path / "huge.png")
    paths = [level.json(tmp_path / name) for name, level in levels.items()] + [tmp_path / "huge.png"]
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    result = subprocess.run(
        [sys.executable, "-c", CAPPED, *paths], capture_output=True, text=True, check=True
    )
    causes = ["points, past the limit", "cells, past the limit", "on top of each other", "too much", "pixels"]
    for line, cause in zip(result.stdout.splitlines(), causes, strict=True):
        assert cause in line


@pytest.mark.slow
def test_dust2_fits_unseen_matches(dust2, dust2_test, check_map):
    check_map(dust2)
    fit = measure_fit(dust2, dust2_test)
    assert fit["on_map"] >= 0.995 and fit["walkable"] >= 0.995
    assert fit["kills_in_sight"] >= 0.95 and sight_density(dust2) <= 0.14
    # Sites are drawn round 95 training plants, so a new plant can lie just past a rim: 1 of these 59 does.
    # A second miss, or one by more than a cell, means that a site has shrunk. Nor may they pass by growing:
    # they cover 6.4% of the map.
    plants = np.concatenate([one.events["position"][one.events["kind"] == Event.PLANT] for one in dust2_test])
    to_site = dust2.distance[dust2.locate(plants)][:, dust2.site >= 0].min(axis=1)
    assert fit["plants_on_site"] >= 58 / 59 and to_site.max() <= dust2.cell_size
    assert (dust2.site >= 0).mean() < 0.08


@pytest.mark.slow
def test_sight_agrees_with_the_games_engine(data_dir):
    nav = data_dir / "formats" / "csgo" / "de_dust2.nav"
    traced = np.array([list(line) for line in nav.with_suffix(".vis").read_text().split()]) == "t"
    middles = np.mean(read_nav(nav).polygons, axis=1)
    ours = np.triu(build_map(nav).can_see(middles[:, None], middles), 1)
    assert 2 * (ours & traced).sum() / (ours.sum() + np.triu(traced, 1).sum()) >= 0.85


def test_played_ground_that_no_walk_joins_is_noted_and_kept_in_the_file(walk, tmp_path):
    main, island = [(0, 0, 0), (3000, 0, 0), (3000, 800, 0)], [(0, 3000, 0), (900, 3000, 0)]
    joined = build_map(rounds=[walk(main, main[::-1])])
    assert not len(joined.cut_off) and not any("left off" in note for note in joined.notes)
    build_map(rounds=[walk(main, main[::-1], main, island)]).save(tmp_path / "map")
    game_map = load_map(tmp_path / "map")
    assert any(note.startswith("25.0% of the rounds' positions are left off") for note in game_map.notes)
    assert len(game_map.cut_off) and (game_map.cut_off[:, 1] == 3000).all()


def test_a_wall_is_learned_where_opponents_faced_each_other_and_nobody_reacted(hairpin, walk, tmp_path):
    """The mesh leaves so little room between the corridors that it does not show the wall."""
    nav, south, north = hairpin(gap=30).json(tmp_path / "level.json"), (400, 75, 0), (400, 255, 0)
    hit = {"kind": Event.DAMAGE, "weapon": Weapon.RIFLE, "position": SOUTH, "target_position": (700, 75, 0)}
    played = walk(ROUND_THE_WALL, [NORTH] * 2, events=[hit])
    played = replace(played, position=np.broadcast_to([south, north], played.position.shape))
    played = replace(played, players=[replace(one, side=side) for side, one in enumerate(played.players)])
    walked = replace(walk(ROUND_THE_WALL), number=2)
    assert build_map(nav, [walked]).can_see(south, north)
    learned = build_map(nav, [walked, played])
    assert learned.can_see(south, [north, SOUTH]).tolist() == [False, True]


def test_nobody_stands_inside_a_wall_that_runs_through_their_cell(hairpin, tmp_path):
    nav = hairpin().json(tmp_path / "level.json")
    build_map(nav, spawns={"t": SOUTH, "ct": NORTH}, sites={"a": (900, 170)}).save(tmp_path / "map")
    x, y, _ = np.concatenate([one.position for one in simulate(tmp_path / "map", "random", "random", 5)]).T
    assert (
        not ((x < 792) & (y > 158) & (y < 190)).any() and np.abs(y - 174).min(initial=99, where=x < 700) < 30
    )
    assert min(x.min(), y.min()) >= -8 and y.max() <= 356 and x.max() <= 1008
