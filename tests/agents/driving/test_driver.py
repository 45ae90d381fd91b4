"""The driver against the env, and in game loops of the tests' own."""

import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from fogstrike.agents import Bot, Driver, load_bot
from fogstrike.cli import main
from fogstrike.envs import defuse_v0
from fogstrike.games import CourseRules, DeathmatchRules, Rules
from fogstrike.games.engine.actions import MASK_STARTS, SPEEDS, TURNS
from fogstrike.maps import draw_map, load_map
from fogstrike.rounds import InputError
from fogstrike.senses import BombState, Sound

FIXTURES = Path(__file__).parents[2] / "fixtures"
WEAPONS, FRAME = ["melee", "pistol", "smg", "rifle", "sniper"], 1 / 60
SLOW = pytest.mark.slow


def frame_of(env, side):
    """What the env would report of its game, were it somebody else's."""
    game, game_map = env.shards[0].game, env.game_map
    now = game.senses[side].view._make(array[0] for array in game.senses[side].view)
    bomb = {"state": BombState(now.bomb_state).name, "carrier": int(now.bomb_carrier)}
    bomb |= {"position": game_map.centers[now.bomb_cell]} if now.bomb_cell >= 0 else {}
    bomb |= {"site": game_map.site_names[now.bomb_site]} if now.bomb_site >= 0 else {}
    heard = zip(
        now.sound_kind[: now.sounds], now.sound_listener, now.sound_bearing, now.sound_distance, strict=False
    )
    seen = zip(now.sighting_position[: now.sightings], now.sighting_yaw, now.sighting_weapon, strict=False)
    smokes = game.state.scene.smokes[0, : game.state.scene.round["smokes"][0]]
    fires = game.state.scene.fires[0, : game.state.scene.round["fires"][0]]
    gear = [
        {name: int(one[name]) for name in ("smokes", "flashes", "grenades", "molotovs", "kit")}
        | {
            "weapon": WEAPONS[weapon],
            "weapons": [name for k, name in enumerate(WEAPONS) if one["weapons"] >> k & 1],
        }
        for one, weapon in zip(game.state.gear[0, game.teams[side]], now.weapon, strict=True)
    ]
    return {
        "time": now.time,
        "teammates": np.c_[now.position, now.yaw],
        **{name: getattr(now, name) for name in ("alive", "blind", "health")},
        "sightings": [{"position": [*at, yaw], "weapon": WEAPONS[weapon]} for at, yaw, weapon in seen],
        "deaths": [game_map.centers[cell] if cell >= 0 else None for cell in now.death_cell[: now.deaths]],
        "smokes": np.c_[smokes["x"], smokes["y"], smokes["z"]],
        "fires": np.c_[fires["x"], fires["y"], fires["z"]],
        "bomb": bomb,
        "sounds": [
            {"kind": Sound(kind).name, "listener": listener, "bearing": bearing, "distance": distance}
            for kind, listener, bearing, distance in heard
        ],
        "gear": gear if now.fresh else None,  # the driver keeps count from there
    }


def check_same_choices(bot, game_map, side, rounds=3):
    loaded, name = load_bot(bot, game_map), ["t", "ct"][side]
    env = defuse_v0.batch_env(1, game_map, bots={"t": "scripted", "ct": "scripted", name: loaded})
    env.reset(seed=4)
    running, chosen, compared = env.shards[0].running[side], [], 0
    policy = running.policy
    running.policy = lambda rows: chosen.append(policy(rows)) or chosen[-1]
    driver = Driver(loaded, game_map, name, seed=4)
    driver._reports_hits = True  # or until the first hit, it would take a blast for one
    while rounds:
        frame, masks = frame_of(env, side), running.seat.masks[0].copy()
        commands, alive = driver.update(**frame), frame["alive"].copy()
        ended = len(env.step(np.zeros((1, 10, 7), int))[-1]["ended"])
        legal = chosen[-1][0] * np.take_along_axis(masks, chosen[-1][0] + MASK_STARTS, axis=1)
        assert [list(one.action) for one in commands] == (legal * alive[:, None]).tolist()
        for command, (*_, yaw), (way, speed, turn, *_) in zip(
            commands, frame["teammates"], legal, strict=True
        ):
            # Whoever a teammate has held up takes a detour, as round any obstacle.
            if command.velocity.any() and command.climb != "up":
                course = np.exp(1j * np.radians(yaw + 11.25 * way))
                assert (
                    0.87 * SPEEDS[speed]
                    < (complex(*command.velocity[:2]) / course).real
                    < SPEEDS[speed] + 1e-3
                )
                assert (
                    command.target is not None
                    or abs((command.yaw - yaw - TURNS[turn] + 180) % 360 - 180) < 1e-3
                )
                compared += 1
        if ended:
            driver.reset()
            rounds -= 1
    assert compared > 50


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize(
    "bot",
    [
        *("scripted", "scripted(skill=0.3)", "random", "hunter(belief=uniform)"),
        *(
            pytest.param(name, marks=SLOW)
            for name in ("hunter", "veteran", "rusher", "random(actions=discrete)")
        ),
    ],
)
def test_it_chooses_as_the_bot_does_in_the_env(bot, side):
    check_same_choices(bot, load_map("default"), side, 1 if bot.startswith("random") else 3)


@pytest.mark.parametrize("side", [0, 1])
@pytest.mark.parametrize("bot", ["humanlike", "strong"])
def test_the_shipped_bots_choose_as_in_the_env(dust2, bot, side):
    check_same_choices(bot, dust2, side)


class Walker(Bot):
    """Runs along +x and fires at will."""

    def start(self, seat):
        def policy(_):
            actions = np.zeros((*seat.view.yaw.shape, 7), int)
            actions[..., 0], actions[..., 1], actions[..., 4] = np.rint(-seat.view.yaw / 11.25) % 32, 13, 1
            return actions

        return policy


def loop(driver, poses, seconds, fits=lambda x, y: True, times=None, facts=lambda time: {}):
    """A game in which a player who would touch something stands still. Yields the time and the commands."""
    times = np.arange(0, seconds, FRAME) if times is None else times
    for time, later in zip(times, times[1:], strict=False):
        commands = driver.update(time, poses, **facts(time))
        for pose, command in zip(poses, commands, strict=True):
            moved = pose[:3] + command.velocity * (later - time)
            pose[:3], pose[3] = moved if fits(*moved[:2]) else pose[:3], command.yaw
        yield time, commands


@pytest.mark.parametrize("dropped", [0.0, 0.7])
def test_attackers_plant_with_smooth_commands(spawned, dropped):
    game_map, times = load_map("default"), np.arange(0, 115, 2 * FRAME)
    poses, times = spawned(game_map, 0, 2), times[np.random.default_rng(0).random(len(times)) >= dropped]
    driver, past = Driver("rusher", game_map, "t", 2), []
    for _, commands in loop(driver, poses, 0, lambda x, y: game_map.on_map([x, y, poses[0, 2]]), times):
        past.append([*commands[0].velocity, commands[0].yaw])
        if commands[0].interact:
            break
    assert commands[0].interact and game_map.site[game_map.locate(poses[0, :3])] >= 0
    changes = np.diff(past, axis=0)
    if not dropped:
        assert np.linalg.norm(changes[:, :3], axis=1).max() < 70
        assert np.abs((changes[:, 3] + 180) % 360 - 180).max() < 15


@pytest.mark.parametrize("width", [20, 60, 100])
def test_it_gets_round_a_crate_that_the_map_lacks(hall, at, width):
    (x, y), poses = at(10), np.array([[*at(2), 0.0, 0.0]])
    for _ in loop(
        Driver(Walker(), hall, "t", 1), poses, 12, lambda u, v: abs(u - x) > 40 or abs(v - y) > width
    ):
        pass
    assert poses[0, 0] > x + 500


@pytest.mark.parametrize("side", ["t", "ct"])
def test_work_that_the_game_ignores_is_taken_to_the_middle(hall, at, side):
    middle, poses = at(45), np.array([[*at(44) - (10, 0), 0, 0]])
    bomb = {"t": {"state": "carried", "carrier": 0}, "ct": {"state": "planted", "position": [*middle, 0]}}

    def worker(rows):
        return np.broadcast_to([0, 0, 0, 0, 0, 0, 1], (*rows.shape[:2], 7))

    driver = Driver(worker, hall, side, 1)
    played = loop(driver, poses, 16 if side == "ct" else 8, facts=lambda _: {"bomb": bomb[side]})
    working = [commands[0].interact for _, commands in played]
    assert all(working[: 3 * 60]) and all(working[-60:])
    assert np.linalg.norm(poses[0, :2] - middle) < 17
    if side == "t":  # and if the middle is no good either, on to another cell
        list(loop(driver, poses, 0, times=np.arange(8, 14, FRAME), facts=lambda _: {"bomb": bomb[side]}))
        assert np.linalg.norm(poses[0, :2] - middle) > 45 and hall.site[hall.locate(poses[0, :3])] == 0


@pytest.mark.parametrize("appears", [1.02, 1.25, 1.45])
@pytest.mark.parametrize(
    ("bot", "soonest", "latest"), [("scripted", 0.2, 0.35), ("scripted(skill=0)", 0.6, 0.8)]
)
def test_a_new_sighting_is_shot_at_in_a_human_time(hall, at, appears, bot, soonest, latest):
    poses, opponent = np.array([[*at(58), 0.0, 180.0]]), [*at(48) + (0, 100), 0]
    sightings = [{"position": [*at(0), 0], "seen_by": [1]}, {"position": opponent, "seen_by": [0]}]
    played = loop(
        Driver(bot, hall, "ct", 2),
        np.vstack([poses, poses]),
        3,
        facts=lambda time: {"sightings": sightings * bool(time >= appears)},
    )
    time, command = next((time, commands[0]) for time, commands in played if commands[0].fire)
    assert soonest < time - appears < latest and command.target == 1


def test_units_and_axes_change_nothing_but_the_numbers(tiny, spawned):
    def to_game(poses):
        return np.c_[poses[:, [0, 2, 1]] * (0.0254, 0.0254, -0.0254), np.radians(90 + poses[:, 3])]

    options = {
        "units": "m",
        "up_axis": "y",
        "mirror": True,
        "yaw_unit": "rad",
        "yaw_zero": 90,
        "yaw_clockwise": True,
    }
    own, poses = Driver("scripted", tiny, "reds", sides=["reds", "blues"], **options), spawned(tiny, 0) + 0.3
    driver, moved = Driver("scripted", tiny, "t"), 0
    for time in np.arange(0, 2, 0.1):
        pairs = zip(driver.update(time, poses), own.update(time, to_game(poses)), poses, strict=True)
        for plain, turned, pose in pairs:
            expected = to_game(np.array([[*plain.velocity, plain.yaw]]))[0]
            assert turned.velocity == pytest.approx(expected[:3], abs=1e-4)
            assert np.exp(1j * turned.yaw) == pytest.approx(np.exp(1j * expected[3]), abs=1e-4)
            pose[:3], pose[3], moved = (
                pose[:3] + 0.1 * plain.velocity,
                plain.yaw,
                moved + plain.velocity.any(),
            )
    assert moved > 20


@pytest.mark.parametrize("bot", ["scripted", pytest.param("veteran(belief=uniform)", marks=SLOW)])
def test_a_bot_fetches_the_bomb_that_a_nearer_person_leaves(hall, at, bot):
    poses, bomb = np.array([[*at(2), 0, 0], [*at(30), 0, 0]]), {"state": "dropped", "position": [*at(0), 0]}
    driver, nearest = Driver(bot, hall, "t", 2, people=[0]), np.inf
    for _, commands in loop(driver, poses, 15, facts=lambda _: {"bomb": bomb}):
        assert not commands[0].velocity.any()
        nearest = min(nearest, np.linalg.norm(poses[1, :2] - at(0)))
    assert nearest < 96
    driver.people = []
    assert driver.people == []
    assert any(driver.update(15 + step / 2, poses)[0].velocity.any() for step in range(8))


def test_draws_and_throws_come_once_and_only_of_what_is_carried(hall, at):
    def eager(rows):
        return np.broadcast_to([0, 0, 0, 0, 0, 2, 5], (*rows.shape[:2], 7))

    def facts(time):
        return {"gear": None if time else [{"flashes": 2}, {"weapons": ["sniper"]}]}

    poses = np.array([[*at(2), 0, 0]] * 2)
    frames = [commands for _, commands in loop(Driver(eager, hall, "t", 2), poses, 3, facts=facts)]
    throws = [first for first, _ in frames if first.throw]
    assert [one.throw for one in throws] == ["flash"] * 2 and frames[0][0].draw == "pistol"
    assert throws[0].throw_at[:2] == pytest.approx(at(12))
    assert not any(second.throw or second.draw for _, second in frames)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"time": 0.2}, "in the past"),
        ({"teammates": [[0, 0, float("nan"), 0]] * 5}, "A teammate"),
        ({"teammates": []}, "team has 5"),
        ({"sightings": [[1e6, 0, 0]]}, "off the map"),
        ({"sightings": [{"position": [0, 0, 0], "seen_by": [7]}]}, "seen_by"),
        ({"deaths": [None] * 6}, "at most 5"),
        ({"gear": [{}]}, "each of the 5"),
        ({"gear": [{"weapon": "axe"}] * 5}, "choose from melee"),
        ({"gear": [{"smokes": 1}] * 4 + [{"smoke": 1}]}, "mapping of weapon"),
    ],
)
def test_a_bad_frame_is_refused_and_changes_nothing(tiny, spawned, change, message):
    drivers, poses = [Driver("random", tiny, "t") for _ in range(2)], spawned(tiny, 0)
    for driver in drivers:
        driver.update(0.3, poses)
    with pytest.raises(InputError, match=message):
        drivers[0].update(**{"time": 3.0, "teammates": poses, "bomb": {"state": "unknown"}, **change})
    for time in np.arange(0.4, 4, 0.3):
        first, second = (repr(driver.update(time, poses)) for driver in drivers)
        assert first == second


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"side": "blue"}, "give t, ct"),
        ({"side": 2}, "2 sides"),
        ({"team": 6}, "from 1 to 5"),
        ({"people": [5]}, "from 0 to 4"),
        ({"rules": CourseRules()}, "Rules or DeathmatchRules"),
        ({"bot": "logged"}, "only as one of an env's bots"),
        ({"game_map": draw_map("####\n#..#\n####")}, "lacks a bomb site"),
    ],
)
def test_what_it_cannot_drive_is_named(arguments, message):
    with pytest.raises(InputError, match=message):
        Driver(**{"bot": "random", "game_map": "tiny", "side": "t"} | arguments)


@SLOW
@pytest.mark.parametrize(
    ("bot", "map_name", "rules"),
    [
        *((FIXTURES / f"{kind}-v1.bot", "tiny", Rules()) for kind in ("book", "policy", "learned")),
        *(
            (FIXTURES / f"{kind}-v1.bot", "arena", DeathmatchRules(players=2))
            for kind in ("kronis", "modeller")
        ),
        ("lurker(rest=0)", "tiny", Rules()),
        ("scripted", "arena", DeathmatchRules(teams=2)),
    ],
    ids=lambda value: getattr(value, "name", ""),
)
def test_every_kind_of_bot_moves_through_deaths_and_respawns(bot, map_name, rules):
    game_map, size = load_map(map_name), next(iter(rules.sides().values()))
    poses, other = np.resize(game_map.spawns[0], (size, 4)).astype(float), game_map.centers[-1]

    def facts(time):
        if 5 <= time < 5 + FRAME:
            return {"deaths": [other], "alive": [False] * size}
        return {"sightings": [other] * bool(3 < time < 5), "respawns": int(6 <= time < 6 + FRAME)}

    played = loop(
        Driver(bot, game_map, 0, rules=rules), poses, 10, lambda x, y: game_map.on_map([x, y, 0]), None, facts
    )
    commands = [commands[0] for _, commands in played]
    assert 50 < max(np.linalg.norm(one.velocity) for one in commands) < 250.001
    assert "kronis" not in str(bot) or any(one.fire for one in commands)


def test_json_lines(tiny, spawned, tmp_path, monkeypatch, capsys):
    frame = {"time": 0, "teammates": spawned(tiny, 0, 2).tolist()}
    requests = [frame | {"id": 1}, frame | {"people": [1], "time": -1}, {"guns": 1}, frame | {"time": 0.1}]
    requests += [{"reset": True}, frame | {"people": [1]}]
    (tmp_path / "rules.toml").write_text("t_players = 2\nround_seconds = 60")
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO("\n".join(map(json.dumps, requests)).encode()))
    )
    command = ["bot", "drive", "rusher", "--map", "tiny", "--side", "T", "--rules", tmp_path / "rules.toml"]
    assert main(command) == 0
    ready, first, late, wrong, second, reset, shared = map(json.loads, capsys.readouterr().out.splitlines())
    expected = Driver("rusher", tiny, "t", rules=Rules(t_players=2, round_seconds=60)).update(**frame)[1]
    assert ready["ready"] and first["id"] == 1 and reset == {}
    assert first["commands"][1]["velocity"] == pytest.approx(expected.velocity, abs=1e-5)
    assert "in the past" in late["error"] and "'guns' is not a key" in wrong["error"]
    assert any(second["commands"][1]["velocity"]) and not any(shared["commands"][1]["velocity"])
    (tmp_path / "rules.toml").write_text("round_second = 60")
    assert main(command) == 1 and "rules.toml: 'round_second' is not a rule" in capsys.readouterr().err


@SLOW
def test_a_learned_bot_is_driven_without_torch():
    code = (
        "import sys; from fogstrike.agents import Driver;"
        "driver = Driver(sys.argv[1], 'tiny', 't'); driver.update(0, driver.game_map.spawns[[0] * 5]);"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, FIXTURES / "learned-v1.bot"], check=True)
