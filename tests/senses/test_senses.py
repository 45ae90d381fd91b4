import numpy as np
import pytest

from fogstrike._base.bits import unpack
from fogstrike.maps import load_map
from fogstrike.rounds.types import EVENT_DTYPE, FLASHED, Event, Player, Round, Weapon
from fogstrike.senses import BombState, Sound
from fogstrike.senses.hearing import sound_likelihood
from fogstrike.senses.logs import LoggedViews
from fogstrike.senses.scene import empty_scene
from fogstrike.senses.vision import look, make_optics, see_cells


def random_scene(game_map, games, smokes, rng):
    scene = empty_scene(games, 10)
    players, cells = scene.players, rng.integers(game_map.n_cells, size=(games, 10))
    position = game_map.centers[cells] + rng.uniform(-30, 30, (games, 10, 3)) * [1, 1, 0]
    yaw = rng.uniform(0, 2 * np.pi, cells.shape)
    players["x"], players["y"], players["z"] = np.moveaxis(position, -1, 0)
    players["cell"], players["facing_x"], players["facing_y"] = cells, np.cos(yaw), np.sin(yaw)
    players["side"], players["alive"] = np.arange(10) // 5, rng.random(cells.shape) < 0.9
    players["blind"] = rng.random(cells.shape) < 0.1
    scene.round["smokes"] = smokes
    where = position[:, :smokes] + rng.normal(0, 300, (games, smokes, 3)) * [1, 1, 0.1]
    for axis, name in enumerate("xyz"):
        scene.smokes[name][:, :smokes] = where[..., axis]
    return scene


def slowly_sees(game_map, player, smokes, field_of_view, feet):
    """By angles, and by the nearest point of each line to each smoke."""
    eye = np.array([player[axis] for axis in "xyz"], float)
    offset = feet - eye
    turn = np.angle(offset[:, :2] @ (1, 1j) / complex(player["facing_x"], player["facing_y"]), deg=True)
    seen = game_map.can_see(eye, feet) & (abs(turn) <= field_of_view / 2 + 0.005)
    length = np.linalg.norm(offset, axis=1)
    for smoke in smokes:
        centre = np.array([smoke[axis] for axis in "xyz"]) - eye
        nearest = offset * np.clip(offset @ centre / length**2, 0, 1)[:, None]
        seen &= (np.linalg.norm(nearest - centre, axis=1) >= 144) | (length <= 96)
    return (seen | (game_map.locate(feet) == player["cell"])) & player["alive"] & ~player["blind"]


@pytest.mark.parametrize(("smokes", "field_of_view"), [(0, 90), (5, 90), (5, 220), (0, 360)])
def test_sightings_match_plain_geometry_and_nobody_can_hide_in_a_seen_cell(smokes, field_of_view):
    game_map, rng, games = load_map("default"), np.random.default_rng(0), 30
    scene, optics = random_scene(game_map, games, smokes, rng), make_optics(game_map, field_of_view)
    seen = np.ones((games, game_map.sight.shape[1]), np.uint64)
    see_cells(optics, scene, 0, 5, seen)
    look(optics, scene, np.arange(games))
    seen, players = unpack(seen, game_map.n_cells), scene.players

    def team_sees(game, feet):
        clouds = scene.smokes[game, :smokes]
        return np.any(
            [slowly_sees(game_map, one, clouds, field_of_view, feet) for one in players[game, :5]], axis=0
        )

    corners = game_map.centers + np.array([(1, 1, 0), (1, -1, 0), (-1, 1, 0), (-1, -1, 0)])[:, None] * 31
    whole = np.array([np.all([team_sees(game, feet) for feet in corners], axis=0) for game in range(games)])
    assert whole[seen].all() and seen[whole].mean() > 0.75 and seen.sum() > 2000
    feet = np.stack([players[axis][:, 5:] for axis in "xyz"], axis=-1)
    sighted = (
        np.bitwise_or.reduce(players["sees"][:, :5], axis=1)[:, None] >> np.arange(5, 10, dtype="u8") & 1
    )
    assert sighted.any()
    assert np.array_equal(
        sighted, [team_sees(game, feet[game]) for game in range(games)] & players["alive"][:, 5:]
    )


def test_nobody_hides_in_a_seen_cell_of_a_real_map(dust2, dust2_test):
    hidden = in_seen_cells = 0
    for view, truth in LoggedViews(dust2, dust2_test, 0):
        there = np.take_along_axis(unpack(view.seen, dust2.n_cells), truth.cell, axis=1) & truth.alive
        there &= truth.active[:, None]
        hidden, in_seen_cells = hidden + np.sum(there & ~truth.sighted), in_seen_cells + there.sum()
    assert in_seen_cells > 300 and hidden <= 0.002 * in_seen_cells


def logged(tracks, yaw, events=(), **more):
    """A round at 2 Hz from tracks (frames, players, 2); player 0 is the only CT."""
    position = np.pad(np.asarray(tracks, float), [(0, 0), (0, 0), (0, 1)])
    frames, count = position.shape[:2]
    table = np.zeros(len(events), EVENT_DTYPE)
    table["actor"] = table["target"] = table["label"] = -1
    for row, event in zip(table, events, strict=True):
        for name, value in event.items():
            row[name] = value
    players = [Player(f"p{k}", side=int(k == 0)) for k in range(count)]
    yaw = np.broadcast_to(yaw, (frames, count))
    return Round(
        players=players, time=np.arange(frames) / 2, position=position, yaw=yaw, events=table, **more
    )


def views(game_map, one, senses="all"):
    return [view.copy() for view, _ in LoggedViews(game_map, [one], 1, senses)]


def test_only_running_and_gunfire_within_range_are_heard(hall, at):
    def heard(distance, speed, events=(), senses="all"):
        tracks = [[at(5), at(5) + [distance, speed * (k - 1) / 2]] for k in range(2)]
        last = views(hall, logged(tracks, 180, events), senses)[-1]
        return last.sound_kind[0, : last.sounds[0]].tolist()

    shot = [{"kind": Event.SHOT, "time": 0.3, "actor": 1, "weapon": Weapon.RIFLE}]
    assert heard(1000, 200) == [Sound.FOOTSTEP]
    assert heard(1000, 130) == heard(1200, 200) == heard(2600, 0, shot) == []
    assert heard(2400, 0, shot) == [Sound.GUNFIRE]
    assert heard(1000, 200, shot, senses="sight") == []


def test_sounds_are_as_noisy_as_documented(hall, at):
    shots = [{"kind": Event.SHOT, "time": k / 2, "actor": 1, "weapon": Weapon.RIFLE} for k in range(1500)]
    seen = views(hall, logged([[at(5), at(5) + [1500, 0]]] * 1500, 180, shots))
    bearing = (np.array([view.sound_bearing[0, 0] for view in seen]) + 180) % 360 - 180
    ratio = np.log([view.sound_distance[0, 0] / 1500 for view in seen])
    assert (bearing.mean(), bearing.std()) == pytest.approx((0, 15), abs=1.2)
    assert (ratio.mean(), ratio.std()) == pytest.approx((0, 0.25), abs=0.02)
    assert sound_likelihood(1, 15.0, 1500.0, 1500.0, 0.0, 0.0) == pytest.approx(np.exp(-0.5))


def test_a_view_does_not_tell_which_opponent_is_which(hall, at):
    tracks = np.array([[at(5), at(20), at(12), at(30)]] * 3)
    first, second = (
        views(hall, logged(tracks[:, order], 0), "sight") for order in ([0, 1, 2, 3], [0, 3, 1, 2])
    )
    assert first[-1].sightings[0] == 3
    assert all(np.array_equal(a, b) for a, b in zip(first[-1], second[-1], strict=True))


def test_smoke_and_flashes_hide_an_opponent_while_they_last(hall, at):
    smoke = [{"kind": Event.SMOKE, "time": 0.7, "until": 1.7, "position": (*at(12), 0)}]
    flags = np.zeros((7, 2), np.uint8)
    flags[5, 0] = FLASHED
    seen = views(hall, logged([[at(5), at(20)]] * 7, 0, smoke, flags=flags))
    assert [view.sightings[0] for view in seen] == [1, 1, 0, 0, 1, 0, 1]
    assert [view.smokes[0] for view in seen] == [0, 0, 1, 1, 0, 0, 0]


def test_a_death_has_a_place_only_if_the_team_caused_or_saw_it(hall, at):
    def death_cell(killer):
        kill = [{"kind": Event.KILL, "time": 0.4, "actor": killer, "target": 1, "weapon": Weapon.OTHER}]
        last = views(hall, logged([[at(5), at(20)]] * 2, 180, kill, alive=[[True, True], [True, False]]))[-1]
        assert (last.deaths[0], last.opponents_alive[0]) == (1, 0)
        return last.death_cell[0, 0]

    assert death_cell(killer=0) == hall.locate([*at(20), 0])
    assert death_cell(killer=-1) == -1


def test_defenders_learn_the_site_at_once_and_the_bombs_place_when_near(hall, at):
    bomb = hall.centers[hall.site == 0][0]
    plant = [{"kind": Event.PLANT, "time": 0.4, "actor": 1, "position": bomb}]
    tracks = [[bomb[:2] - [gap, 0], at(1)] for gap in (900, 900, 500, 900)]
    seen = views(hall, logged(tracks, 180, plant))
    assert [view.bomb_state[0] for view in seen] == [BombState.UNKNOWN] + [BombState.PLANTED] * 3
    assert [view.bomb_site[0] for view in seen] == [-1, 0, 0, 0]
    assert [view.bomb_cell[0] for view in seen] == [-1, -1] + [hall.locate(bomb)] * 2


def test_a_rounds_views_do_not_depend_on_its_batch(dust2, dust2_train):
    alone = [view.copy() for view, _ in LoggedViews(dust2, dust2_train[3:4], 0, "all")]
    together = LoggedViews(dust2, dust2_train[:6], 0, "all")
    assert sum(view.sounds[0] for view in alone) > 0
    for one, (many, truth) in zip(alone, together, strict=False):
        assert all(np.array_equal(a[0], b[3]) for a, b in zip(one, many, strict=True))
        assert truth.sighted[3].sum() == one.sightings[0]
